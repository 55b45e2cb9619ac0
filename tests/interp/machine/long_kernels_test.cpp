// Kernels that run for long or for ever: which are stopped, and what the user is told.
#include <gmock/gmock.h>

#include "interp/machine/supervisor.h"
#include "tests/common/kernels.h"
#include "tests/common/shell.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using Supervisor = machine::Supervisor;

Outcome run_supervised(const Launch& launch, double timeout, uint64_t schedule = 0) {
  Supervisor supervisor({.timeout = Supervisor::Seconds(timeout)});
  return Interpreter({.lowering = {.schedule = schedule}, .supervisor = &supervisor}).run(launch);
}

constexpr std::string_view kUnmetBarrier =
    ".shared .b64 bar; setp.eq.u32 p, t, 0; @p mbarrier.init.shared.b64 [bar], 1; bar.sync 0;\n";
constexpr std::string_view kBarrierTest = "mbarrier.test_wait.parity.shared.b64 p, [bar], 0;";

struct LoopCase {
  std::string name;
  std::string body;
  std::string functions = {};
  uint32_t blocks = 1;

  Launch launch() const { return launch_of(kernel_with(body, functions), 64, blocks); }
  static std::string name_of(const ::testing::TestParamInfo<LoopCase>& info) { return info.param.name; }
};

class DeadSpins : public ::testing::TestWithParam<LoopCase> {};

TEST_P(DeadSpins, AreDeadlocks) {
  for (const uint64_t schedule : {0, 1}) {
    const Outcome outcome = run_supervised(GetParam().launch(), 120, schedule);
    ASSERT_TRUE(outcome.fault);
    EXPECT_EQ(outcome.fault->kind, FaultKind::kDeadlock) << outcome.message;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Kinds, DeadSpins,
    ::testing::Values(
        LoopCase{"Empty", "setp.ne.u32 p, t, 0; @p ret; again: bra again;"},
        LoopCase{"Lock", "again: atom.cas.b32 r0, [out], 1, 2; setp.ne.u32 p, r0, 1; @p bra again;", "", 3},
        LoopCase{"CountedTurns",
                 "mov.u32 r1, 0; again: add.u32 r1, r1, 1; ld.volatile.u32 r0, [out]; setp.eq.u32 p, r0, 0;"
                 "@p bra again; st.u32 [out+4], r1;"},
        LoopCase{"BackOffByTheClock",
                 "again: mov.u32 r1, %clock; and.b32 r1, r1, 255; nanosleep.u32 r1; ld.acquire.gpu.u32 r0, [out];"
                 "setp.eq.u32 p, r0, 0; @p bra again;"},
        LoopCase{"OthersAtABarrier",
                 "setp.ne.u32 p, t, 0; @p bra met; again: ld.volatile.u32 r0, [out]; setp.eq.u32 p, r0, 0;"
                 "@p bra again; met: bar.sync 0;"},
        LoopCase{"InACall", "again: call (r0), peek, (out); setp.eq.u32 p, r0, 0; @p bra again;",
                 ".func (.reg .b32 value) peek(.reg .b64 at) { ld.volatile.u32 value, [at]; }"},
        LoopCase{"Mbarrier", std::string(kUnmetBarrier) + "again:" + std::string(kBarrierTest) + "@!p bra again;"}),
    LoopCase::name_of);

class LiveLoops : public ::testing::TestWithParam<LoopCase> {};

TEST_P(LiveLoops, RunUntilTheirTimeout) {
  const Outcome outcome = run_supervised(GetParam().launch(), 1);
  ASSERT_TRUE(outcome.fault);
  EXPECT_EQ(outcome.fault->kind, FaultKind::kTimeout) << outcome.message;
}

// Each keeps its progress in another place, and would end in years.
INSTANTIATE_TEST_SUITE_P(
    Kinds, LiveLoops,
    ::testing::Values(
        LoopCase{"InARegister",
                 "again: add.u64 d0, d0, 1; ld.volatile.u32 r0, [out]; setp.ne.u64 p, d0, 0; @p bra again;"},
        LoopCase{"InGlobalMemory",
                 "again: red.add.u64 [out], 1; ld.volatile.u32 r0, [out+4]; setp.ne.u32 p, r0, -1; @p bra again;"},
        LoopCase{"InSharedMemory",
                 ".shared .u64 s; again: red.shared.add.u64 [s], 1; ld.volatile.shared.u32 r0, [s+4];"
                 "setp.ne.u32 p, r0, -1; @p bra again;"},
        LoopCase{"InTheClock", "again: mov.u64 d0, %clock64; shr.u64 d0, d0, 60; setp.eq.u64 p, d0, 0; @p bra again;"},
        LoopCase{"InACalleesClock", "again: call (r0), is_late; setp.eq.u32 p, r0, 0; @p bra again;",
                 ".func (.reg .b32 late) is_late() { mov.u32 late, %clock_hi; shr.u32 late, late, 28; }"},
        LoopCase{"InADelayLoop",
                 "again: mov.u64 d0, 1; delay: nanosleep.u32 50; add.u64 d0, d0, 1; setp.ne.u64 p, d0, 0; @p bra delay;"
                 "atom.add.u32 r0, [out], 1; setp.eq.u32 p, r0, 0; @p bra again;"},
        LoopCase{"InACallersRegister", "again: call nap; add.u64 d0, d0, 1; setp.ne.u64 p, d0, 0; @p bra again;",
                 ".func nap() { nanosleep.u32 1000000; }"},
        LoopCase{
            "InASleeperWhileOthersSpin",
            "setp.lt.u32 p, t, 32; @p bra spin;"
            "nap: nanosleep.u32 1000000; add.u64 d0, d0, 1; setp.ne.u64 p, d0, 0; @p bra nap; st.u32 [out], 1; ret;"
            "spin: ld.volatile.u32 r0, [out]; setp.eq.u32 p, r0, 0; @p bra spin;"},
        LoopCase{"InAnotherBlock",
                 "mov.u32 r1, %ctaid.x; setp.eq.u32 p, r1, 0; @p bra spin;"
                 "work: add.u64 d0, d0, 1; setp.ne.u64 p, d0, 0; @p bra work; st.u32 [out], 1; ret;"
                 "spin: ld.volatile.u32 r0, [out]; setp.eq.u32 p, r0, 0; @p bra spin;",
                 "", 2}),
    LoopCase::name_of);

/// The first warp lets go of the lock only in the middle of its loop, where no turn of the usual schedule ends.
Launch wait_under_lock(const std::string& space, const std::string& signal) {
  return launch_of(kernel_with(".shared .u32 words[2]; cvta.shared.u64 d0, words;" +
                               std::string(space == "global" ? "mov.u64 d0, out;" : "") +
                               "setp.eq.u32 p, t, 32; @p bra signal; setp.ne.u32 p, t, 0; @p ret; bra lock;"
                               "check: ld.volatile.u32 r1, [d0+4]; atom.exch.b32 r0, [d0], 0; setp.ne.u32 p, r1, 0;"
                               "@p ret; atom.cas.b32 r0, [d0], 0, 1; setp.eq.u32 p, r0, 0; @p bra check;"
                               "lock: atom.cas.b32 r0, [d0], 0, 1; setp.ne.u32 p, r0, 0; @p bra lock; bra check;"
                               "signal: nanosleep.u32 1000; retry: atom.cas.b32 r0, [d0], 0, 1; setp.ne.u32 p, r0, 0;"
                               "@p bra retry;" +
                               signal + "atom.exch.b32 r0, [d0], 0;"),
                   64);
}

TEST(UnfairTurns, AreNoDeadlock) {
  for (const std::string space : {"global", "shared"}) {
    const Outcome outcome = run_supervised(wait_under_lock(space, "st.volatile.u32 [d0+4], 1;"), 120);
    EXPECT_TRUE(outcome.finished()) << outcome.message;
    EXPECT_THAT(run_supervised(wait_under_lock(space, ""), 120).message, HasSubstr("deadlock"));
  }
}

TEST(BoundedWaits, OnAnMbarrierAreNoDeadlock) {
  const Outcome outcome = Interpreter().run(launch_of(
      kernel_with(std::string(kUnmetBarrier) + "mov.u32 r0, 0; again: add.u32 r0, r0, 1;" + std::string(kBarrierTest) +
                  "setp.lt.and.u32 p, r0, 200000, !p; @p bra again; st.u32 [out], r0;")));
  ASSERT_TRUE(outcome.finished()) << outcome.message;
  EXPECT_EQ(words_of(outcome.buffers.at(0)).front(), 200000);
}

TEST(Sleep, PassesOnTheTimerAndKeepsAWarpTogether) {
  const Outcome outcome = Interpreter().run(
      launch_of(kernel_with("mov.u32 r0, %globaltimer_lo; setp.ne.u32 p, t, 5; @p bra awake; nanosleep.u32 500000;"
                            "awake: activemask.b32 r2; mov.u32 r1, %globaltimer_lo; sub.u32 r0, r1, r0;"
                            "@!p st.v2.u32 [out], {r0, r2};"),
                32));
  const std::vector<uint32_t> words = words_of(outcome.buffers.at(0));
  // The manual allows up to twice the time.
  EXPECT_THAT(words[0], ::testing::AllOf(::testing::Ge(500'000), ::testing::Le(1'000'000)));
  EXPECT_EQ(words[1], ~0U);
}

TEST(Sleep, InALoopLetsTheRestOfTheWarpEndIt) {
  const Launch launch =
      launch_of(kernel_with("setp.ne.u32 p, t, 0; @p bra other; again: nanosleep.u32 100; ld.volatile.u32 r0, [out];"
                            "setp.eq.u32 p, r0, 0; @p bra again; other: st.volatile.u32 [out], 1;"),
                32);
  EXPECT_TRUE(Interpreter({.max_steps = 100'000}).run(launch).finished());
}

TEST(ProgressReports, SayWhereTheKernelStands) {
  Supervisor supervisor({.timeout = Supervisor::Seconds(0.2), .first_report = Supervisor::Seconds(0)});
  ::testing::internal::CaptureStderr();
  Interpreter({.supervisor = &supervisor}).run(launch_of(kernel_with("again: add.u64 d0, d0, 1; bra again;")));
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::ContainsRegex("still running after .*\n  in kernel k, block .*\n  #0 k at k.ptx:7"));
}

TEST(RunOfALongKernel, EndsAtItsTimeoutWithWhatItPrinted) {
  const Finished finished = Scratch().run("ptxrun run \"$SOURCE/examples/endless.ptx\" --timeout 0.1");
  EXPECT_EQ(finished.status, 1);
  EXPECT_EQ(finished.out, "counting\n");
  EXPECT_THAT(finished.err, HasSubstr("timeout: the kernel was still running at its limit of 0.1 s"));
}

TEST(RunOfALongKernel, AnswersASignalAndEndsByIt) {
  // The handler is installed once the kernel runs, which the mask of caught signals shows.
  const Finished finished = Scratch().run(
      "ptxrun run \"$SOURCE/examples/endless.ptx\" &\n"
      "until grep -qE '^SigCgt:.*[4-7c-f]...$' /proc/$!/status; do sleep 0.01; done; kill $!; wait $!; kill -l $?");
  EXPECT_EQ(finished.out, "counting\nTERM\n");
  EXPECT_THAT(finished.err, ::testing::ContainsRegex("interrupted: .*\n  in kernel endless"));
}

class ExecFailures : public ::testing::Test, public Scratch {
 protected:
  void SetUp() override {
    if (run("cp \"$BIN/../tests/dropin/programs/failures\" .").status != 0)
      GTEST_SKIP() << "there was no nvcc to build it";
  }
  Finished fail(const std::string& words) const { return run("ptxrun exec --timeout 120 -- ./failures " + words); }
  /// A shell ignores SIGINT for a command in the background, but the program sets its own.
  Finished interrupt(const std::string& handles, const std::string& then) const {
    return run("ptxrun exec -- ./failures count " + handles +
               " 2>err &\nuntil test -e started; do sleep 0.01; done; kill -INT $!;" + then +
               "wait $!; echo $?; cat err >&2");
  }
};

TEST_F(ExecFailures, ADeadLockIsReportedWhileTheProgramWaits) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "TSan has a thread that wakes by itself, and so might release the lock";
#endif
  const Finished finished = fail("lock");
  EXPECT_EQ(finished.out, "locking\ncudaErrorLaunchTimeout\n");
  EXPECT_THAT(finished.err, ::testing::ContainsRegex("deadlock: .*nothing is left to end\n.*spins at line"));
}

TEST_F(ExecFailures, ASpinThatTheHostCouldEndIsLeftToRun) {
  const Finished finished = run("ptxrun exec --timeout 3 -- ./failures lock 1");
  EXPECT_THAT(finished.err, HasSubstr("timeout: "));
  EXPECT_THAT(finished.err, HasSubstr("only a write from the host"));
}

TEST_F(ExecFailures, ALibraryBarrierSaysWhatItLacks) {
  const Finished finished = fail("barrier 3");
  EXPECT_EQ(finished.out, "cudaErrorLaunchTimeout\n");
  EXPECT_THAT(finished.err, HasSubstr("lacks 1 of 65 arrivals"));
}

TEST_F(ExecFailures, ATimeoutFailsTheLaunch) {
  const Finished finished = run("ptxrun exec --timeout 0.2 -- ./failures count");
  EXPECT_EQ(finished.out, "counting\ncudaErrorLaunchTimeout\n");
  EXPECT_THAT(finished.err, HasSubstr("timeout: "));
}

TEST_F(ExecFailures, CtrlCLosesNoText) {
  const Finished finished = interrupt("0", "");
  EXPECT_EQ(finished.out, "counting\n130\n");
  EXPECT_THAT(finished.err, HasSubstr("interrupted: "));
}

TEST_F(ExecFailures, AProgramThatHandlesCtrlCKeepsItsKernelUntilTheSecond) {
  const Finished finished = interrupt("1", "until grep -q handles err; do sleep 0.01; done; sleep 0.5; kill -INT $!;");
  EXPECT_EQ(finished.out, "counting\ncudaErrorLaunchTimeout\n0\n");
  EXPECT_THAT(finished.err, ::testing::ContainsRegex("the kernel goes on(.|\n)*interrupted: "));
}

// The errors of these two tests are an H200's.
TEST_F(ExecFailures, RecursionNeedsItsStackLimit) {
  const Finished finished = fail("recursion");
  EXPECT_EQ(finished.out, "cudaErrorIllegalAddress\n");
  EXPECT_THAT(finished.err, HasSubstr("cudaLimitStackSize"));
  EXPECT_EQ(fail("recursion 32768").out, "cudaSuccess\n");
}

TEST_F(ExecFailures, AFunctionOfAnotherModuleCannotBeCalled) { EXPECT_EQ(fail("pointer").out, "cudaErrorInvalidPc\n"); }

TEST_F(ExecFailures, AnAtomicByteIsCheckedToTheByte) {
  for (const std::string operation : {"add", "load"}) {
    EXPECT_THAT(fail(operation + " 5").err, Not(HasSubstr("out of bounds"))) << operation;
    EXPECT_THAT(fail(operation + " 6").err, HasSubstr("out of bounds")) << operation;
  }
}

}  // namespace
}  // namespace ptxrun::testing
