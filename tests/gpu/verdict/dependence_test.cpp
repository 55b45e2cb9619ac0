#include "gpu/verdict/dependence.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "gpu/recording.h"
#include "interp/compile.h"
#include "interp/launch/case.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

using enum Dependence::Kind;

Dependence dependence_of(const Launch& launch) {
  const std::shared_ptr<const ir::Program> program = compile(launch.files);
  const InterpreterOptions options{.max_steps = 1'000'000};
  const Outcome plain = Interpreter(options).run(launch, program);
  EXPECT_TRUE(plain.finished()) << plain.message;
  return dependence_of(launch, program, plain, options);
}

/// The kernel is well defined with the part of `body` between `<<` and `>>`, and not without it. It stores r0.
struct Flaw {
  std::string name;
  Dependence::Kind kind;
  std::string body;
  uint32_t threads = 1;
  uint32_t blocks = 1;
  std::string functions = {};

  Launch launch(bool is_mended) const {
    std::string text = kernel_with(
        ".shared .align 16 .b32 s[128]; .shared .b64 m; .local .b32 l;\n" + body +
            "\nmov.u32 r1, %ctaid.x; mad.lo.u32 r1, r1, 64, t; mad.wide.u32 d0, r1, 4, out; st.u32 [d0+16], r0;",
        functions);
    const size_t open = text.find("<<");
    const size_t close = text.find(">>");
    is_mended ? text.erase(close, 2).erase(open, 2) : text.erase(open, close + 2 - open);
    return launch_of(text, threads, blocks, "out=u32[256]:iota");
  }
};

const std::string kCopy =
    "mbarrier.init.shared.b64 [m], 1; mbarrier.arrive.expect_tx.shared.b64 _, [m], 16; st.shared.u32 [s+4], 0;"
    "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [out], 16, [m];";

const std::vector<Flaw> kFlaws = {
    {"register", kUndefined, "<<mov.b32 r2, 0;>> add.u32 r0, r2, 1;"},
    {"predicate", kUndefined, "<<setp.eq.u32 p, t, 1;>> selp.b32 r0, 1, 2, p;"},
    {"carry", kUndefined, "<<add.cc.u32 r0, t, t;>> addc.u32 r0, t, t;"},
    {"carry_across_call", kUndefined, "add.cc.u32 r0, t, t; call f; <<add.cc.u32 r0, t, t;>> addc.u32 r0, t, t;", 1, 1,
     ".func f() { ret; }"},
    {"result", kUndefined, "call (r0), f;", 1, 1, ".func (.reg .b32 x) f() { <<mov.b32 x, 0;>> ret; }"},
    {"argument", kUndefined,
     "{ .param .b32 a; st.param.b32 [a], 1; call (r0), f, (a); } { .param .b32 a; <<st.param.b32 [a], 1;>> call (r0), "
     "f, "
     "(a); }",
     1, 1, ".func (.reg .b32 x) f(.param .b32 y) { ld.param.b32 x, [y]; ret; }"},
    {"shared", kUndefined, "<<st.shared.u32 [s], 0;>> ld.shared.u32 r0, [s];"},
    {"local", kUndefined, "<<st.local.u32 [l], 0;>> ld.local.u32 r0, [l];"},
    {"buffer_address", kUndefined, "cvt.u32.u64 r0, out; <<and.b32 r0, r0, 255;>>"},
    {"shared_address", kUndefined, "mov.u32 r0, s; <<and.b32 r0, r0, 15;>>"},
    {"local_address", kUndefined, "mov.u32 r0, l; <<and.b32 r0, r0, 3;>>"},
    {"alignment", kUndefined, "ld.global.v2.u32 {r0, r1}, [g];", 1, 1, ".global <<.align 8>> .b32 g[2];"},
    {"division", kUndefined, "<<or.b32 t, t, 1;>> div.u32 t, 0, t; mov.b32 r0, t; mov.b32 t, 0;"},
    {"fns", kUndefined, "mov.b32 r2, 40; <<and.b32 r2, r2, 31;>> fns.b32 r0, -1, r2, 1;"},
    {"absent_lane", kUndefined, "mov.b32 r2, 9; <<and.b32 r2, r2, 3;>> shfl.sync.idx.b32 r0, t, r2, 31, 15;", 4},
    {"clock", kUndefined, "mov.u32 r0, %clock; <<mov.u32 r1, %clock; set.lt.u32.u32 r0, r1, r0;>>"},
    {"smid", kUndefined, "mov.u32 r0, %smid; <<mov.u32 r1, %nsmid; set.lt.u32.u32 r0, r0, r1;>>"},
    {"mbarrier_state", kUndefined,
     "mbarrier.init.shared.b64 [m], 2; mbarrier.arrive.noComplete.shared.b64 d1, [m], 1; cvt.u32.u64 r0, d1;"
     "<<mbarrier.pending_count.b64 r0, d1;>>"},
    {"divergent_uni", kUndefined, "mov.b32 r0, t; <<shr.u32 r0, t, 5;>> setp.eq.u32 p, r0, 0; @p bra.uni L; L:", 64},
    {"divergent_call", kUndefined, "mov.b32 r0, t; <<shr.u32 r0, t, 5;>> setp.eq.u32 p, r0, 0; @p call.uni f;", 64, 1,
     ".func f() { ret; }"},
    {"skipped_barrier", kUndefined, "mov.b32 r0, 0; setp.eq.u32 p, t, 0; <<@p ret;>> @p bra L; bar.sync 0; L:", 32},
    {"noncoherent", kUndefined, "st.global.u32 [out], 9; ld.global.nc.u32 r0, [out<<+4>>];"},
    {"proxy_fence", kUndefined,
     "mov.b32 r0, 0; st.shared.v4.u32 [s], {t, t, t, t}; <<fence.proxy.async;>>"
     "cp.async.bulk.global.shared::cta.bulk_group [out], [s], 16; cp.async.bulk.commit_group; cp.async.bulk.wait_group "
     "0;"},
    {"warps", kSchedule, "st.shared.u32 s[t], t; <<bar.sync 0;>> xor.b32 r2, t, 32; ld.shared.u32 r0, s[r2];", 64},
    {"lanes", kSchedule, "st.shared.u32 s[t], t; <<bar.warp.sync 3;>> xor.b32 r2, t, 1; ld.shared.u32 r0, s[r2];", 2},
    {"overwrite", kSchedule,
     "st.shared.u32 s[t], t; bar.sync 0; ld.shared.u32 r0, [s]; <<bar.sync 0;>> st.shared.u32 s[t], 7;", 2},
    {"conflicting_stores", kSchedule, "mov.b32 r0, 0; setp.eq.u32 p, t, 0; <<@p>> st.u32 [out], t;", 2},
    {"atomic_order", kSchedule, "atom.add.u32 r0, [out], 1; <<mov.b32 r0, 0;>>", 2},
    {"block_order", kSchedule, "atom.add.u32 r0, [out], 1; <<mov.b32 r0, 0;>>", 1, 2},
    {"lost_update", kSchedule,
     "mov.b32 r0, 0; L: <<red.add.u32 [out], 1; bra M;>> ld.u32 r2, [out]; add.u32 r2, r2, 1; st.u32 [out], r2;"
     "M: add.u32 r0, r0, 1; setp.lt.u32 p, r0, 20; @p bra L;",
     1, 3},
    {"copy_wait", kSchedule,
     "st.shared.u32 [s], 0; cp.async.ca.shared.global [s], [out+4], 4; <<cp.async.wait_all;>> ld.shared.u32 r0, [s];"},
    {"wait_loop", kSchedule,
     kCopy + "L: mbarrier.try_wait.parity.shared.b64 p, [m], 0; <<@!p bra L;>> ld.shared.u32 r0, [s+4];"},
    {"nan", kNanPayload, "sqrt.rn.f32 r0, -1.0; <<testp.number.f32 p, r0; selp.b32 r0, r0, 0, p;>>"},
    {"packed_nan", kNanPayload, "mov.b32 r0, 0x7c000000; sub.f16x2 r0, r0, r0; <<and.b32 r0, r0, 0x7c00ffff;>>"},
};

class Flaws : public ::testing::TestWithParam<Flaw> {};

TEST_P(Flaws, AreFoundUnlessMended) {
  const Dependence flawed = dependence_of(GetParam().launch(false));
  EXPECT_EQ(flawed.kind, GetParam().kind) << flawed.reason;
  const Dependence mended = dependence_of(GetParam().launch(true));
  EXPECT_EQ(mended.kind, kNone) << mended.reason;
}

INSTANTIATE_TEST_SUITE_P(Dependence, Flaws, ::testing::ValuesIn(kFlaws),
                         [](const auto& each) { return each.param.name; });

TEST(Dependence, CompiledKernelsHaveNone) {
  for (const std::string folder : {"clang", "triton"}) {
    for (const auto& file : cases_in(PTXRUN_SOURCE_DIR "/corpus/" + folder))
      EXPECT_EQ(dependence_of(prepare(read_case(file))).reason, "") << file;
  }
}

TEST(Dependence, NamesTheElementsThatVary) {
  const Dependence dependence = dependence_of(launch_of(kernel_with("st.u32 [out], 1; st.u8 [out+8], r0;")));
  EXPECT_THAT(dependence.reason, ::testing::StartsWith("out[2] changes"));
  std::vector<bool> expected(16);
  std::fill_n(expected.begin() + 8, 4, true);
  EXPECT_EQ(dependence.varied.at(0), expected);
}

TEST(Dependence, LanesStillGatherAfterABranch) {
  EXPECT_FALSE(dependence_of(launch_of(
      kernel_with(
          "setp.lt.u32 p, t, 5; @p bra L; red.add.u32 [out], 1; L: activemask.b32 r0; red.and.b32 [out+4], r0;"),
      64, 1, "out=u32[2]:0,0xffffffff")));
}

TEST(Dependence, BlocksMayWaitForThoseBeforeThem) {
  EXPECT_FALSE(dependence_of(
      launch_of(kernel_with("mov.u32 r0, %ctaid.x; L: ld.acquire.gpu.u32 r1, [out]; setp.ne.u32 p, r0, r1; @p bra L;"
                            "red.release.gpu.add.u32 [out], 1;"),
                1, 70)));
}

}  // namespace
}  // namespace ptxrun::testing
