#include <gmock/gmock.h>

#include "grammar/diagnostics.h"
#include "support/errors.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Fault fault_of(const Launch& launch) { return Interpreter({.max_steps = 10'000'000}).run(launch).fault.value(); }

TEST(Faults, NameTheKernelLineBlockThreadAndCalls) {
  const Fault fault = fault_of(launch_of(
      kernel_with("mov.u32 r0, %ctaid.x; mad.lo.u32 r0, r0, 3, t; mad.wide.u32 d0, r0, 4, out;\ncall put, (d0);",
                  ".func put(.reg .b64 to) { .loc 1 42 1 st.global.u32 [to], 1; } .file 1 \"put.cu\""),
      3, 2));
  EXPECT_EQ(
      to_string(fault),
      "put.cu:42: out of bounds: write of 4 bytes at global address 0x100000000010, 0 bytes past the end of buffer "
      "'out' (16 bytes)\n"
      "  in kernel k, block (1,0,0), thread (1,0,0)\n"
      "  #0 put at put.cu:42\n"
      "     instruction: k.ptx:4: st.global.u32 [to], 1;\n"
      "  #1 k at k.ptx:8: call put, (d0);\n");
}

TEST(Faults, StopEveryKindOfBadKernel) {
  using enum FaultKind;
  constexpr std::string_view kHeap =
      ".extern .func (.param .b64 at) malloc(.param .b64 size); .extern .func free(.param .b64 at);";
  const std::vector<std::tuple<FaultKind, std::string_view, std::string_view>> kernels = {
      {kOutOfBounds, "ld.global.u8 r0, [out+-1];", ""},
      {kOutOfBounds, "mov.u64 d0, 0; st.u32 [d0], 1;", ""},
      {kOutOfBounds, "mov.u64 d0, -16; ld.global.v2.u64 {d1, d2}, [d0];", ""},
      {kOutOfBounds, ".shared .u32 s[4]; st.shared.u32 [s+16], 1;", ""},
      {kOutOfBounds, ".shared .u32 s[4]; cvta.shared.u64 d0, s; ld.global.u32 r0, [d0];", ""},
      {kOutOfBounds, ".local .u32 l[4]; st.local.u32 [l+16], 1;", ""},
      {kOutOfBounds, ".local .u32 l[4]; st.local.u32 [l+-4], 1;", ""},
      {kOutOfBounds, "ld.const.u32 r0, [c+4];", ".const .u32 c;"},
      {kOutOfBounds, "cvta.const.u64 d0, c; st.u32 [d0], 1;", ".const .u32 c;"},
      {kOutOfBounds, "ld.param.u64 d0, [buffer+8];", ""},
      {kOutOfBounds, "call (d0), malloc, (8); call free, (d0); ld.u32 r0, [d0];", kHeap},
      {kOutOfBounds, "call free, (out);", kHeap},
      {kOutOfBounds, "list: .branchtargets end; brx.idx 1, list; end:", ""},
      {kOutOfBounds, "type: .callprototype _ (); call out, type;", ""},
      {kOutOfBounds, "stackrestore.u64 0x7FFFFFF0;", ""},
      {kMisaligned, "atom.global.add.u32 r0, [out+2], 1;", ""},
      {kMisaligned, "st.global.v2.u32 [out+4], {1, 2};", ""},
      {kStackOverflow, "call f;", ".func f() { call f; }"},
      {kStackOverflow, "call f;", ".func f() { .local .b8 frame[4096]; call f; }"},
      {kStackOverflow, "alloca.u64 d0, -16;", ""},
      {kStackOverflow, ".local .b8 huge[1000000000000];", ""},
      {kStepLimit, "again: bra again;", ""},
      {kStepLimit, "again: ld.volatile.global.u32 r0, [out]; setp.eq.u32 p, r0, 0; @p bra again;", ""},
      {kDeadlock, "shr.u32 r0, t, 5; bar.sync r0;", ""},
      {kDeadlock, "bar.sync 0, 96;", ""},
      {kDeadlock, "setp.eq.u32 p, t, 0; @p bar.warp.sync 3; bar.sync 0;", ""},
      {kIllegalInstruction, "bar.warp.sync 1;", ""},
      {kIllegalInstruction, "mov.u32 r0, 16; bar.sync r0;", ""},
      {kIllegalInstruction, "mov.u64 d0, f; type: .callprototype _ (); call d0, type;", ".func f(.param .b8 x[64]) {}"},
      {kTrap, "trap;", ""},
      {kUnimplemented, "txq.normalized_coords.b32 t, [out];", ""},
  };
  for (const auto& [kind, body, functions] : kernels) {
    const Outcome outcome = Interpreter({.max_steps = 1'000'000}).run(launch_of(kernel_with(body, functions), 64));
    EXPECT_THAT(outcome.message, HasSubstr(std::string(": ") + std::string(name_of(kind)) + ": ")) << body;
  }
}

TEST(Faults, SayWhoWaitsForWhat) {
  const Fault fault = fault_of(launch_of(kernel_with("setp.eq.u32 p, t, 0;\n@p bar.warp.sync 3;\nbar.sync 2;"), 32));
  EXPECT_THAT(fault.message, HasSubstr("thread (0,0,0) waits at line 8 for lanes 0x00000002 of its member mask"));
  EXPECT_THAT(fault.message, HasSubstr("thread (1,0,0) waits at line 9 for the rest of its warp at barrier 2"));
}

// On an H100 the first two work, with no flushing of subnormals, and the last two give wrong values.
TEST(Faults, SpareTheAtomicsThatAGpuRunsOnLocalMemory) {
  const auto run = [](const std::string& update, uint32_t threads) {
    return Interpreter().run(
        launch_of(kernel_with(".local .u32 l; cvta.local.u64 d0, l; st.u32 [d0], 7; mov.b32 r1, 5;" + update +
                              "ld.u32 r1, [d0]; st.v2.u32 [out], {r0, r1};"),
                  threads));
  };
  EXPECT_THAT(words_of(run("atom.add.u32 r0, [d0], r1;", 1).buffers.at(0)), ElementsAre(7, 12, 0, 0));
  EXPECT_THAT(words_of(run("atom.add.f32 r0, [d0], r1;", 32).buffers.at(0)), ElementsAre(7, 12, 0, 0));
  EXPECT_THAT(run("atom.add.u32 r0, [d0], r1;", 32).message, HasSubstr("which is local memory"));
  EXPECT_THAT(run("atom.add.noftz.f16x2 r0, [d0], r1;", 1).message, HasSubstr("which is local memory"));
}

TEST(Faults, SpareAnUnimplementedInstructionThatIsNotExecuted) {
  const Outcome outcome = Interpreter().run(
      launch_of(kernel_with("setp.ne.u32 p, t, 0; @p txq.normalized_coords.b32 t, [out]; st.global.u32 [out], 7;")));
  EXPECT_THAT(words_of(outcome.buffers.at(0)), ElementsAre(7, 0, 0, 0));
}

TEST(Launches, AreRefusedWhereTheGpuWouldRefuse) {
  EXPECT_THROW(Interpreter().run(launch_of(kernel_with(""), 1025)), BadInput);
  EXPECT_THROW(Interpreter().run(launch_of(kernel_with(""), 1, 1, "u32:1")), BadInput);
  EXPECT_THROW(Interpreter().run(launch_of(std::string(kHeader) + ".entry k(.param .u64 a) .reqntid 64 {}", 32)),
               BadInput);
  EXPECT_THROW(Interpreter().run(launch_of(kernel_with("call f;", ".extern .func f();"))), InvalidPtx);
  Launch greedy = launch_of(kernel_with(""));
  greedy.shared_bytes = 228 * 1024;
  EXPECT_THROW(Interpreter().run(greedy), BadInput);
}

TEST(Linking, PrefersVisibleToWeakAndRefusesTwoOfThem) {
  const auto defining = [](std::string_view linkage, int value) {
    return PtxFile{"f.ptx", std::string(kHeader) + std::string(linkage) + " .func (.reg .b32 r) f() { mov.b32 r, " +
                                std::to_string(value) + "; }"};
  };
  Launch launch =
      launch_of(kernel_with("call (r0), f; st.global.u32 [out], r0;", ".extern .func (.param .b32 r) f();"));
  launch.files.insert(launch.files.end(), {defining("", 1), defining(".weak", 2), defining(".visible", 3)});
  EXPECT_EQ(words_of(Interpreter().run(launch).buffers.at(0)).front(), 3);
  launch.files.push_back(defining(".visible", 4));
  EXPECT_THROW(Interpreter().run(launch), InvalidPtx);
}

}  // namespace
}  // namespace ptxrun::testing
