#include <gmock/gmock.h>

#include "tests/common/sanitized.h"

namespace ptxrun::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class StreamRaces : public Sanitized {
 protected:
  void expect_quiet(const std::string& command, const std::string& flags = "") const {
    const Finished finished = sanitize(command, flags);
    EXPECT_EQ(finished.err, "") << command;
    EXPECT_EQ(finished.status, 0) << command;
  }

  /// The racy form has one report, and the mended form has none.
  void expect_race(const std::string& scenario, const std::string& message, const std::string& flags = "") const {
    for (const std::string program : {"streams ", "streams_debug "}) {
      expect_quiet(program + scenario, flags);
      const Finished finished = sanitize(program + scenario + " racy", flags);
      EXPECT_THAT(finished.err, ContainsRegex(": race: " + message)) << program << scenario;
      EXPECT_EQ(finished.err.find(": race: "), finished.err.rfind(": race: ")) << finished.err;
      EXPECT_EQ(finished.status, 1) << program << scenario;
    }
  }
};

TEST_F(StreamRaces, NameBothKernelsAndTheMissingWait) {
  EXPECT_THAT(
      sanitize("streams kernels racy").err,
      AllOf(
          HasSubstr("race: read in stream 2 after write in stream 1, at offset 0 of a buffer"),
          ContainsRegex("read by kernel [^\n]*consume[^\n]* in stream 2\n[^\n]*streams.cu:[0-9]+\n[^\n]*void consume"),
          ContainsRegex("write by kernel [^\n]*produce[^\n]* in stream 1\n[^\n]*streams.cu:[0-9]+\n[^\n]*void produce"),
          HasSubstr("cudaStreamWaitEvent")));
}

TEST_F(StreamRaces, FollowTheOrderThatTheApiPromises) {
  expect_race("kernels", "read in stream 2 after write in stream 1");
  expect_race("early-event", "read in stream 2 after write in stream 1");
  expect_race("memset", "read in stream 3 after write in the default stream");
  expect_race("after-host-function", "(read|write) in stream . after (write|read) in stream .");
  expect_race("stream-values", "(read|write) in stream . after (write|read) in stream .");
  expect_race("graph", "read in node 1 of a graph in stream 1 after write in node 0 of a graph in stream 1");
  expect_race("two-devices", "read in the default stream of device 1 after write in the default stream of device 0",
              "--gpus 2");
  expect_quiet("streams pageable-copy");
}

TEST_F(StreamRaces, AreExactToTheByte) {
  expect_race("odd-tail", "write in stream 2 after write in stream 1, at offset 101 ");
  expect_race("interleaved", "write in stream 2 after write in stream 1, at offset 3 ");
  expect_race("columns", "write in stream 2 after write in stream 1, at offset 40 ");
  expect_race("widened-load", "write in stream 2 after read in stream 1, at offset 8 ");
}

TEST_F(StreamRaces, CoverEachKindOfAccess) {
  expect_race("async-copy", "write in stream 2 after read in stream 1");
  expect_race("constant", "write in stream 2 after read in stream 1");
  expect_race("atomics", "read in stream 2 after atomic update in stream 1");
  expect_race("early-use", "write in stream 2 after allocation in stream 1");
  expect_race("early-free", "free in stream 1 after write in stream 2");
  expect_race("free-by-host", "free by the host after write in stream 1");
}

TEST_F(StreamRaces, LetKernelsStoreOneValueToOneVariable) {
  expect_race("error-flag", "write in stream . after write in stream .");
}

TEST_F(StreamRaces, LetFlagsPassOrder) {
  for (const char* scenario : {"producer-first", "consumer-first", "signal-kernels", "kernel-polls"})
    expect_race(scenario, "read in stream 2 after write in stream 1");
  expect_race("host-polls", "read by the host after write in stream 1, at offset 4 ");
  expect_quiet("streams flag-by-copy");
  for (const char* scenario : {"round-trip", "round-trip-by-host"})
    expect_race(scenario, "read after write, at offset 0");
}

TEST_F(StreamRaces, IncludeTheHost) {
  expect_race("early-read", "read by the host after write in stream 1, at offset 20 of pinned memory");
  expect_race("early-refill", "write by the host after read in stream 1");
  expect_race("managed-variable", "read by the host after write in the default stream");
  expect_race("registered", "read by the host after write in stream 1");
  expect_race("host-function", "read by the host after write in stream 1");
  expect_race("behind-slow-kernel", "read by the host after write in stream 1, at offset 20 ");
  expect_quiet("streams filled-behind-gate");
  expect_quiet("streams callback-signals");
#if defined(__x86_64__)
  expect_race("managed", "read by the host after write in the default stream, at offset 1024 of managed memory");
#endif
}

TEST_F(StreamRaces, LeaveTheProgramAsItWas) {
  expect_race("system-calls", "read by the host after write in stream 1");
  expect_race("own-handler", "read by the host after write in stream 1");
  expect_quiet("streams fork");
  expect_quiet("streams blocked-signals");
  const Finished unchecked = sanitize("streams signals-blocked-early");
  EXPECT_THAT(unchecked.err, HasSubstr("a thread has blocked SIGSEGV"));
  EXPECT_EQ(unchecked.status, 0);
  const Finished crash = sanitize("streams crash");
  EXPECT_THAT(crash.err, Not(HasSubstr("race")));
  EXPECT_GT(crash.status, 1);
}

TEST_F(StreamRaces, AgreeWithAModelOnRandomPrograms) { EXPECT_EQ(sanitize("random_streams 100").out, "agreed\n"); }

}  // namespace
}  // namespace ptxrun::testing
