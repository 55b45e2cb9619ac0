// Undefined values and the heap, under the sanitizer.
#include <fmt/format.h>

#include "interp/compile.h"
#include "interp/sanitize/taint/taint_rules.h"
#include "support/stable_hash.h"
#include "tests/common/reports.h"

namespace ptxrun::testing {
namespace {

const std::string kKeepResult = "\nmad.wide.u32 d0, t, 4, out; st.global.b32 [d0], r0;";
const std::string kShared = ".shared .align 128 .b8 s[256]; mov.u32 r3, s; ";
const std::string kHeap = R"(.extern .func (.param .u64 a) malloc(.param .u64 n); .extern .func free(.param .u64 a);
  .extern .func (.param .s32 n) vprintf(.param .u64 f, .param .u64 a); .global .b8 format[3] = {37, 100, 0};)";

const std::vector<Twins> kUndefinedTwins = {
    {"address", "an address depends on register 'r1'.*use by.*st.global.*read of register 'r1' by.*mad.wide",
     "<<~mov.b32 r1, 0;>> mad.wide.u32 d0, r1, 4, out; st.global.b32 [d0], t;"},
    {"branch", "a branch depends on register 'p'", "<<~setp.eq.u32 p, t, 1;>> @p bra L; L:"},
    {"branch_table", "a branch depends", "<<~mov.b32 r0, 0;>> T: .branchtargets L; brx.idx r0, T; L:"},
    {"guard_of_store", "a guard depends", "<<~setp.eq.u32 p, t, 1;>> @p st.global.b32 [out], t;"},
    {"guard_of_move", "register 'p'", "mov.b32 r0, 1; @p mov.b32 <<r0~r1>>, 2;" + kKeepResult},
    {"one_thread_skips_write", R"(offset 132 of buffer 'out'.*use by block \(0,0,0\), thread \(33,0,0\))",
     "setp.ne.u32 p, t, <<33~64>>; @p mov.b32 r0, 2;" + kKeepResult, 64},
    {"overwritten_output", "the output at offset 0", "st.global.b32 [out], r1; st.global.b32 [out+<<4~0>>], t;"},
    {"blame_follows_selection", "register 'r2'", "setp.eq.u32 p, t, 1; selp.b32 r0, r1, <<r2~5>>, p;" + kKeepResult},
    {"cancelled", "register 'r2'", "xor.b32 r0, r1, <<r2~r1>>; <<mov.b32 r0, r2;~>>" + kKeepResult},
    {"settled_condition", "register 'p'", ".reg .pred q; setp.eq.u32 q, t, <<0~1>>; and.pred q, q, p; @q bra L; L:"},
    {"packed_half", "register 'r1'", "mov.b64 d1, {t, r1}; mov.b64 {<<r2, r0~r0, r2>>}, d1;" + kKeepResult},
    {"carry", "the carry flag", "<<~add.cc.u32 r1, t, t;>> addc.u32 r0, t, t;" + kKeepResult},
    {"carry_after_call", "the carry flag", "add.cc.u32 r1, t, t; <<call f;~>> addc.u32 r0, t, t;" + kKeepResult, 1,
     ".func f() { ret; }"},
    {"member_mask", "a member mask depends", "<<~mov.b32 r1, 0;>> or.b32 r1, r1, 1; bar.warp.sync r1;"},
    {"barrier_number", "a barrier depends", "<<~mov.b32 r1, 0;>> bar.sync r1;"},

    {"buffer", "offset 8 of buffer 'out'", "st.global.b32 [out+4], t; ld.global.b32 r0, [out+<<8~4>>];" + kKeepResult},
    {"shared_byte", "offset 1 of shared variable 's'",
     kShared + "st.shared.u8 [s], t; ld.shared.b32 r0, [s]; and.b32 r0, r0, <<0x1FF~0xFF>>;" + kKeepResult},
    {"extended_sign", "offset 1 of shared",
     kShared + "st.shared.u8 [s], t; ld.shared.<<s16~u16>> r0, [s]; shr.u32 r0, r0, 16;" + kKeepResult},
    {"copied_through_memory", "offset 4 of local variable 'l'.*read of.*ld.local",
     kShared +
         ".local .align 8 .b8 l[8]; st.local.b32 [l], t; ld.local.b64 d1, [l]; st.shared.b64 [s], d1;"
         "ld.shared.b32 r0, [s+<<4~0>>];" +
         kKeepResult},
    {"padding_is_no_output", "the output at offset 4 .*offset 4 of shared",
     kShared + "st.shared.u8 [s], t; <<~st.shared.b32 [s+4], t;>> ld.shared.v2.b32 {r0, r1}, [s];"
               "st.global.b32 [out], <<t~r0>>; st.global.b32 [out+4], r1;"},
    {"lone_word_has_no_padding", "the output at offset 3",
     kShared + "st.shared.u16 [s], t; st.shared.u8 [s+2], t; ld.shared.b32 r0, [s]; st.global.b32 [out], r0; "
               "<<~st.global.b32 [out+4], t;>>"},
    {"last_element_is_no_padding", "the output at offset 12",
     kShared + "st.shared.b64 [s], out; st.shared.b32 [s+8], t; ld.shared.v4.b32 {r0, r1, r2, r3}, [s];"
               "st.global.v4.b32 [out], {<<r0, r1, r2, r3~r2, r3, r0, r1>>};"},
    {"sum_is_no_padding", "the output at offset 4",
     kShared + "ld.shared.b32 r0, [s]; <<add.u32 r0, r0, 1;~>> st.global.v4.b32 [out], {t, r0, t, t};"},
    {"bit_field", "local variable 'l'",
     ".local .b32 l; ld.local.b32 r0, [l]; bfi.b32 r0, t, r0, 3, 2; st.local.b32 [l], r0; ld.local.b32 r0, [l];"
     "bfe.u32 r0, r0, 3, <<3~2>>;" +
         kKeepResult},
    {"frame_of_second_call", "local variable 'l'", "call (r0), f, (1); call (r0), f, (<<0~1>>);" + kKeepResult, 1,
     ".func (.reg .b32 y) f(.reg .b32 x) { .local .b32 l; .reg .pred p; setp.ne.u32 p, x, 0; @p st.local.b32 [l], x;"
     "ld.local.b32 y, [l]; }"},
    {"missing_result", "register 'y'", "call (r0), f, (<<0~1>>);" + kKeepResult, 1,
     ".func (.reg .b32 y) f(.reg .b32 x) { .reg .pred p; setp.eq.u32 p, x, 0; @p ret; mov.b32 y, 1; }"},
    {"missing_argument", "param variable 'b'",
     "{ .param .b32 a; st.param.b32 [a], t; call (r0), f, (a); } { .param .b32 b; <<~st.param.b32 [b], t;>>"
     "call (r0), f, (b); }" +
         kKeepResult,
     1, ".func (.reg .b32 y) f(.param .b32 x) { ld.param.b32 y, [x]; }"},
    {"alloca", "local address",
     "stacksave.u64 d2; alloca.u64 d1, 8; st.local.b32 [d1], t; <<stackrestore.u64 d2; alloca.u64 d1, 8;~>>"
     "ld.local.b32 r0, [d1];" +
         kKeepResult},
    {"discard", "offset 128 of buffer",
     "st.global.b32 [out+128], t; discard.global.L2 [out+<<128~256>>], 128; ld.global.b32 r0, [out+128];" +
         kKeepResult},
    {"atomic_sum", "shared variable 's'.*atom.shared",
     kShared + "atom.shared.<<add.u32~exch.b32>> r1, [s], 1; ld.shared.b32 r0, [s];" + kKeepResult},
    {"atomic_clearing", "shared variable 's'",
     kShared + "red.shared.and.b32 [s], <<1~0>>; ld.shared.b32 r0, [s];" + kKeepResult},
    {"asynchronous_copy", "offset 20 of buffer 'out'.*cp.async",
     kShared +
         "st.global.b32 [out+16], t; cp.async.ca.shared.global [s], [out+16], 8, <<8~4>>; cp.async.wait_all;"
         "ld.shared.b32 r0, [s+4];" +
         kKeepResult},
    {"bulk_copy_out", "the output at offset 8.*offset 8 of shared",
     kShared + "st.shared.v2.b32 [s], {t, t}; <<~st.shared.v2.b32 [s+8], {t, t};>>"
               "cp.async.bulk.global.shared::cta.bulk_group [out], [s], 16;"},
    {"mbarrier", "an mbarrier depends",
     kShared + "<<~mbarrier.init.shared.b64 [s], 1;>> mbarrier.test_wait.parity.shared.b64 p, [s], 1;"},
    {"parity_but_not_time_limit", "an operand depends on register 'r1'",
     kShared + "mbarrier.init.shared.b64 [s], 1; and.b32 r1, r1, 1;"
               "mbarrier.try_wait.parity.shared.b64 p, [s], <<r1, 1~1, r1>>;"},
    {"printf", "printed text depends on offset 0 of local",
     ".local .b32 l; <<~st.local.b32 [l], t;>> cvta.local.u64 d1, l; cvta.global.u64 d2, format;"
     "call (r0), vprintf, (d2, d1);",
     1, kHeap},

    {"shuffled", R"(use by block \(0,0,0\), thread \(0,0,0\).*register 'r1' by block \(0,0,0\), thread \(7,0,0\))",
     "setp.ne.u32 p, t, 7; @p mov.b32 r1, 1; shfl.sync.idx.b32 r0, r1, <<7~8>>, 31, -1;" + kKeepResult, 32},
    {"ballot", "register 'p'",
     ".reg .pred q; setp.ne.u32 q, t, 4; @q setp.eq.u32 p, t, 0; vote.sync.ballot.b32 r0, p, -1;"
     "and.b32 r0, r0, <<16~~16>>;" +
         kKeepResult,
     32},
    {"vote", "register 'p'",
     ".reg .pred q; setp.ne.u32 q, t, 4; @q setp.ne.u32 p, t, 4; vote.sync.<<all~any>>.pred q, p, -1; @q bra L; L:",
     32},
    {"vote_at_barrier", "register 'p'",
     ".reg .pred q; setp.ne.u32 q, t, 40; @q setp.ne.u32 p, t, 40; bar.red.<<and~or>>.pred q, 0, p; @q bra L; L:", 64},
    {"unused_row_address", "an address depends on register 'r1'",
     kShared + "setp.lt.u32 p, t, <<7~8>>; @p mov.b32 r1, 0; and.b32 r1, r1, 16; add.u32 r1, r1, r3;"
               "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [r1];",
     32},
    {"product_accumulates", "register 'r0'",
     kShared +
         "and.b32 r1, t, 63; mad.lo.u32 r1, r1, 4, r3; st.shared.b32 [r1], 0; bar.sync 0; shr.u32 r1, r3, 4;"
         "cvt.u64.u32 d1, r1; wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {r0, r2}, d1, d1, <<1~0>>, 1, 1, 0, 0;"
         "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" +
         kKeepResult,
     128},

    {"malloc", "a block from malloc",
     "call (d1), malloc, (8); st.b32 [d1], t; ld.b32 r0, [d1+<<4~0>>]; st.b32 [d1], r1; call free, (d1);" + kKeepResult,
     1, kHeap},
    {"use_after_free",
     "use after free: access at offset 4 of a block of 8 bytes.*access by.*st.b32.*free by.*malloc by",
     "call (d1), malloc, (8); <<call free, (d1);~>> st.b32 [d1+4], t; call free, (d1);", 1, kHeap},
    {"double_free", "freed twice.*second free by.*free by.*malloc by",
     "call (d1), malloc, (8); call free, (d1); call free, (<<d1~0>>);", 1, kHeap},
    {"leak", R"(leak: 2 blocks, of 48 bytes in all.*thread \(3,0,0\))",
     "call (d1), malloc, (24); setp.lt.u32 p, t, <<3~5>>; @p call free, (d1);", 5, kHeap},
};

using UndefinedValue = ::testing::TestWithParam<Twins>;
TEST_P(UndefinedValue, IsReportedAndItsTwinIsNot) { GetParam().check(); }
INSTANTIATE_TEST_SUITE_P(, UndefinedValue, ::testing::ValuesIn(kUndefinedTwins), Twins::name_of);

TEST(UndefinedBuffer, IsOnlyWhatIsSpelledSo) {
  const std::string text = kernel_with("ld.global.b32 r0, [out+4];" + kKeepResult);
  EXPECT_EQ(reports_of(launch_of(text, 1, 1, "u32[2]:undefined")).size(), 1);
  EXPECT_EQ(reports_of(launch_of(text, 1, 1, "u32[2]")).size(), 0);
}

TEST(UndefinedModuleRegister, IsDefinedByAnyFunction) {
  const auto reports_after = [](const std::string& call) {
    const std::string text =
        kernel_with(call + "mov.b32 r0, g;" + kKeepResult, ".reg .b32 g; .func f() { mov.b32 g, 1; }");
    return reports_of(launch_of(".version 2.3\n.target sm_20\n.address_size 64\n" + text.substr(kHeader.size())));
  };
  EXPECT_EQ(reports_after("").size(), 1);
  EXPECT_EQ(reports_after("call f;").size(), 0);
}

TEST(UndefinedSharedMemory, DoesNotOutliveItsBlock) {
  const std::string body =
      "mov.u32 r1, %ctaid.x; setp.eq.u32 p, r1, 0; @p st.shared.b32 [s], t; ld.shared.b32 r0, [s];";
  const auto reports = reports_of(launch_of(kernel_with(kShared + body + kKeepResult), 1, 2));
  ASSERT_EQ(reports.size(), 1);
  EXPECT_EQ(reports.front().sides.back().block.x, 1);
}

/// Runs `instruction` on r1, r2 and r3 in many threads, which agree on the defined bits and on no others.
void check_rule(const std::string& instruction, bool is_exact, StableRandom& random) {
  constexpr uint32_t kThreadCount = 256;
  Launch launch = launch_of(kernel_with("mad.wide.u32 d0, t, 16, out; ld.global.v4.b32 {r0, r1, r2, r3}, [d0];" +
                                        instruction + "; st.global.b32 [d0], r0;"),
                            kThreadCount, 1, "u32[1024]");
  const std::shared_ptr<const ir::Program> program = compile(launch.files);
  const std::vector<ir::Instruction>& body = program->kernels().front()->body;
  const ir::Instruction& tested = body[body.size() - 2];
  for (int round = 0; round < 20; ++round) {
    std::vector<sanitize::Bits> inputs;
    for (const ir::Operand& operand : std::span(tested.operands).subspan(1)) {
      if (!operand.present()) continue;
      const ir::Value& value = operand.values.front();
      const auto bit = [&] { return random.next() % 3 == 0 ? 0 : 1U << random.next() % 32; };
      const uint32_t undefined = value.reg != nullptr ? bit() : 0;
      const auto bits = static_cast<uint32_t>(value.reg != nullptr ? random.next() >> random.next() % 64 : value.bits);
      inputs.push_back({bits, undefined});
      for (size_t thread = 0; value.reg != nullptr && thread < kThreadCount; ++thread) {
        store_as(&launch.buffers[0].data[16 * thread + 4 * static_cast<size_t>(value.reg->name[1] - '0')],
                 bits ^ (undefined & static_cast<uint32_t>(random.next())));
      }
    }
    const std::vector<uint32_t> words = words_of(Interpreter().run(launch, program).buffers[0]);
    uint32_t varying = 0;
    for (size_t thread = 0; thread < kThreadCount; ++thread) varying |= words[4 * thread] ^ words[0];
    const auto undefined = static_cast<uint32_t>(sanitize::taint_rule_of(tested)(inputs, 0));
    EXPECT_EQ(is_exact ? undefined : undefined & varying, varying) << instruction;
  }
}

TEST(TaintRules, CoverEveryBitThatVaries) {
  StableRandom random(1);
  for (const char* exact : {"and.b32 r0, r1, r2",
                            "or.b32 r0, r1, r2",
                            "xor.b32 r0, r1, r2",
                            "not.b32 r0, r1",
                            "lop3.b32 r0, r1, r2, r3, 0xCA",
                            "add.u32 r0, r1, r2",
                            "sub.u32 r0, r1, r2",
                            "neg.s32 r0, r1",
                            "mad.lo.u32 r0, r1, 256, r2",
                            "shl.b32 r0, r1, 7",
                            "shr.u32 r0, r1, 9",
                            "shr.s32 r0, r1, 20",
                            "shf.l.wrap.b32 r0, r1, r2, 37",
                            "shf.r.clamp.b32 r0, r1, r2, 11",
                            "bfe.u32 r0, r1, 5, 20",
                            "bfe.s32 r0, r1, 14, 30",
                            "bfi.b32 r0, r1, r2, 8, 16",
                            "brev.b32 r0, r1",
                            "szext.wrap.s32 r0, r1, 20",
                            "prmt.b32 r0, r1, r2, 0x7C21",
                            "prmt.b32.b4e r0, r1, r2, 1",
                            "cvt.s32.s16 r0, r1",
                            "set.eq.u32.b32 r0, r1, r2",
                            "set.lt.u32.s32 r0, r1, r2",
                            "set.hi.u32.u32 r0, r1, r2",
                            "set.le.u32.s32 r0, r1, 9",
                            "slct.b32.s32 r0, r1, r2, r3"})
    check_rule(exact, true, random);
  for (const char* safe :
       {"mul.lo.u32 r0, r1, r2", "mad.lo.s32 r0, r1, r2, r3", "shl.b32 r0, r1, r2", "min.s16x2 r0, r1, r2",
        "fma.rn.f16x2 r0, r1, r2, r3", "cvt.rn.bf16x2.f32 r0, r1, r2", "slct.b32.f32 r0, r1, r2, r3"})
    check_rule(safe, false, random);
}

std::string vector_of(std::string_view name, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format("{}{}{}", i == 0 ? "{" : ", ", name, i);
  return text + "}";
}

/// Where a test of matrices runs, and two values for 16 bits of its matrices.
struct MatrixSetting {
  std::string gpu = "h100";
  std::string header = ".version 8.3\n.target sm_90a\n.address_size 64\n";
  std::string usual = "3C00";
  std::string other = "4500";
  int rounds = 8;
};

/// Shared memory `s` is full of one value, but for one element, and `body` leaves its results in `sums` registers v0,
/// v1... The words that the sanitizer calls undefined must be those that change with the element.
void check_matrix(const std::string& body, int sums, uint32_t threads, StableRandom& random,
                  const MatrixSetting& setting = {}) {
  const ops::Options options{.profile = isa::profile_named(setting.gpu)};
  std::string all_stores;
  for (int i = 0; i < sums; ++i) all_stores += fmt::format("st.global.b32 [d0+{}], v{};\n", 4 * i, i);
  const auto launch_with = [&](uint64_t element, const std::string& value, std::string_view stores) {
    std::string text = kernel_with(fmt::format(
        R"(.shared .align 1024 .b8 s[1024]; .reg .b32 a<8>, b<8>, c<8>, v<8>; .reg .b16 h; mov.u32 r3, s;
        setp.ne.u32 p, t, 0; @p bra GO; mov.b32 r1, r3; add.u32 r2, r3, 1024;
        L: st.shared.b32 [r1], 0x{0}{0}; add.u32 r1, r1, 4; setp.lt.u32 p, r1, r2; @p bra L;
        st.shared.b16 [s+{1}], {2}; GO: bar.sync 0; and.b32 r1, t, 31; mad.lo.u32 r1, r1, 16, r3;
        {3} mad.wide.u32 d0, t, 32, out; {4})",
        setting.usual, 2 * element, value, body, stores));
    return launch_of(text.replace(0, kHeader.size(), setting.header), threads, 1, "out=u32[1024]");
  };
  size_t spoiled = 0;
  for (int round = 0; round < setting.rounds; ++round) {
    const uint64_t element = random.next() % 512;
    const auto words_with = [&](const std::string& value) {
      return words_of(Interpreter({options}).run(launch_with(element, value, all_stores)).buffers.at(0));
    };
    const std::vector<uint32_t> one = words_with("0x" + setting.usual);
    const std::vector<uint32_t> other = words_with("0x" + setting.other);
    using Store = std::tuple<std::string, uint32_t, uint64_t>;  // Its first thread, and how many.
    std::vector<Store> changed;
    for (size_t i = 0; i < 8; ++i) {
      std::vector<uint32_t> by;
      for (uint32_t thread = 0; thread < threads; ++thread) {
        if (one[size_t{8} * thread + i] != other[size_t{8} * thread + i]) by.push_back(thread);
      }
      if (!by.empty())
        changed.emplace_back(fmt::format("st.global.b32 [d0+{}], v{};", 4 * i, i), by.front(), by.size());
    }
    std::vector<Store> reported;
    // All the uses of one read would share a report, so each store has a launch.
    for (const std::string_view store : split(trim(all_stores), '\n')) {
      for (const sanitize::Report& report : reports_of(launch_with(element, "h", store), options))
        reported.emplace_back(report.sides[0].frame.instruction, report.sides[0].thread.x, report.count);
    }
    EXPECT_THAT(reported, ::testing::UnorderedElementsAreArray(changed)) << body << "\nelement " << element;
    spoiled += changed.size();
  }
  EXPECT_GT(spoiled, 0) << body;
}

TEST(UndefinedMatrices, SpoilTheirOwnRowsAndColumns) {
  StableRandom random(2);
  const auto all = [](std::string_view name, int count) { return vector_of(name, count); };
  const std::string rows = fmt::format(
      "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {}, [r1]; ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 "
      "{{b0, b1, c0, c1}}, [r1+512];",
      all("a", 4));
  check_matrix(
      rows + "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {v0, v1}, {a0, a1, a2, a3}, {b0, b1}, {c0, c1};", 2, 32,
      random);
  check_matrix(rows +
                   "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {v0, v1, v2, v3}, {a0, a1, a2, a3}, {b0, b1}, {c0, "
                   "c1, 0, 0};",
               4, 32, random);
  check_matrix(
      rows + "mma.sync.aligned.m8n8k4.col.col.f16.f16.f16.f16 {v0, v1, v2, v3}, {a0, a1}, {b0, b1}, {c0, c1, a2, a3};",
      4, 32, random);
  check_matrix(rows +
                   "movmatrix.sync.aligned.m8n8.trans.b16 a0, a0; bar.sync 0; "
                   "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [r1], "
                   "{a0, a1, b0, b1}; bar.sync 0; ld.shared.v4.b32 {v0, v1, v2, v3}, [r1];",
               4, 32, random);
  for (const std::string_view shape : {"m16n16k16", "m8n32k16", "m32n8k16"}) {
    check_matrix(fmt::format("wmma.load.a.sync.aligned.row.{0}.shared.f16 {1}, [s]; "
                             "wmma.load.b.sync.aligned.row.{0}.shared.f16 {2}, [s];"
                             "wmma.load.c.sync.aligned.col.{0}.shared.f16 {3}, [s+512];"
                             "wmma.mma.sync.aligned.row.row.{0}.f32.f16 {4}, {1}, {2}, {3};",
                             shape, all("a", 8), all("b", 8), all("c", 4), all("v", 8)),
                 8, 32, random);
  }
  for (const std::string_view transposes : {"0, 0", "1, 0", "0, 1"}) {
    check_matrix(fmt::format("shr.u32 r1, r3, 4; mov.b64 d1, {{r1, 16}}; or.b64 d1, d1, 0x80000; add.u64 d2, d1, 32; "
                             "and.b64 d1, d1, 0xFFFFFF;"
                             "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {}, d1, d2, 0, 1, 1, {};",
                             all("v", 8), transposes),
                 8, 128, random);
  }
}

// The two values differ in every bit, so whatever is not padding changes.
TEST(UndefinedMatrices, OfBytesAndScalesSpoilOnlyWhatUsesThem) {
  StableRandom random(3);
  const MatrixSetting blackwell{"rtx5090", ".version 8.7\n.target sm_120a\n.address_size 64\n", "2A2A", "D5D5", 24};
  const std::string factors =
      "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {a0, a1, a2, a3}, [r1];"
      "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {b0, b1, c0, c1}, [r1+512];";
  const std::string operands = " {v0, v1, v2, v3}, {a0, a1, a2, a3}, {b0, b1}, {0.0, 0.0, 0.0, 0.0}";
  for (const std::string& body : std::vector<std::string>{
           "ldmatrix.sync.aligned.m16n16.x2.trans.shared.b8 {v0, v1, v2, v3}, [r1];",
           "ldmatrix.sync.aligned.m16n16.x2.trans.shared.b8x16.b4x16_p64 {v0, v1, v2, v3}, [r1];",
           "ldmatrix.sync.aligned.m8n16.x4.shared.b8x16.b6x16_p32 {v0, v1, v2, v3}, [r1];",
           factors + "bar.sync 0; stmatrix.sync.aligned.m16n8.x4.trans.shared.b8 [r1], {a0, a1, b0, b1}; bar.sync 0;"
                     "ld.shared.v4.b32 {v0, v1, v2, v3}, [r1];",
           fmt::format("{}mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m3.e2m1.f32{};", factors, operands),
           fmt::format(
               "{}mma.sync.aligned.m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3"
               "{}, c0, {{0, 1}}, c1, {{0, 2}};",
               factors, operands)})
    check_matrix(body, 4, 32, random, blackwell);
}

}  // namespace
}  // namespace ptxrun::testing
