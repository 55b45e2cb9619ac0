// The worker process, with test drivers in the GPU's place.
#include "gpu/gpu.h"

#include <cuda.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gpu/recording.h"
#include "interp/launch/case.h"
#include "support/errors.h"
#include "tests/common/kernels.h"
#include "tests/common/shell.h"
#include "tests/forms/recorded_case.h"

namespace ptxrun::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Stage = Outcome::Stage;
using Status = Outcome::Status;

Launch verified(std::string_view body, std::string_view declarations = "") {
  Launch launch = launch_of(kernel_with(body, declarations));
  verify(launch);
  return launch;
}

class Worker : public ::testing::Test, public Scratch {
 protected:
  void SetUp() override {
    if (int count = 0; cuDeviceGetCount(&count) == CUDA_SUCCESS)
      GTEST_SKIP() << "an earlier test has initialized CUDA, so a forked worker cannot use it; ctest runs each alone";
  }
  ~Worker() override {
    unsetenv("BUG");
    unsetenv("BUG_IF");
  }

  /// The first word that `good` stores is 7 if the worker is sound.
  uint32_t answer() {
    const Outcome outcome = gpu.run(good);
    return outcome.finished() ? words_of(outcome.buffers[0])[0] : 0;
  }

  Outcome run_with_bug(const char* bug) {
    setenv("BUG", bug, 1);
    setenv("BUG_IF", "marked", 1);
    Gpu hasty({PTXRUN_BUGGY_DRIVER}, Seconds(1));
    Outcome outcome = hasty.run(verified("// marked"));
    EXPECT_TRUE(hasty.run(good).finished()) << "after " << bug;
    return outcome;
  }

  /// How many grids the worker has launched, this one included.
  uint32_t launches_so_far() {
    const Launch launch = verified("mov.u64 d0, %gridid; st.global.u64 [out], d0;");
    return words_of(gpu.run_together(launch.files[0], {&launch, 1}, {})[0].buffers[0])[0];
  }

  std::string script(const std::string& name, const std::string& body) const {
    write(name, "#!/bin/sh\n" + body + '\n');
    return run("chmod +x '" + name + "' && printf %s \"$PWD\"").out + '/' + name;
  }

  Gpu gpu{{PTXRUN_BUGGY_DRIVER}, Seconds(60)};
  const Launch good = verified("st.global.u32 [out], 7;");
};

TEST_F(Worker, TellsFailuresApartAndIsReplaced) {
  const auto expect = [&](const char* bug, Status status, Stage stage) {
    const Outcome outcome = run_with_bug(bug);
    EXPECT_EQ(std::pair(outcome.status, outcome.stage), std::pair(status, stage)) << bug;
    return outcome.crash_location;
  };
  EXPECT_THAT(expect("crash", Status::kCrashed, Stage::kCompiling), StartsWith("libbuggy_driver.so+0x"));
  expect("compiler_hang", Status::kTimedOut, Stage::kCompiling);
  expect("reject", Status::kRejected, Stage::kCompiling);
  expect("kernel_hang", Status::kTimedOut, Stage::kRunning);
  expect("fault", Status::kFaulted, Stage::kRunning);
}

TEST_F(Worker, OutlivesRejectionsButNotFaults) {
  EXPECT_EQ(launches_so_far(), 1);
  Launch invalid = good;
  invalid.files[0].text += "nonsense";
  EXPECT_EQ(gpu.run(invalid).status, Status::kRejected);
  EXPECT_EQ(launches_so_far(), 2);
  EXPECT_EQ(gpu.run(verified("st.global.u32 [out+16], t;")).status, Status::kFaulted);
  EXPECT_EQ(launches_so_far(), 1);
}

TEST_F(Worker, IsLeftAloneByAFork) {
  EXPECT_EQ(launches_so_far(), 1);
  const pid_t child = fork();
  if (child == 0) _exit(static_cast<int>(launches_so_far()));
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 1);
  EXPECT_EQ(launches_so_far(), 2);
}

TEST_F(Worker, ReadsGlobalsBack) {
  const Launch launch = verified("st.global.u32 [g+4], 9;", ".global .u32 g[3] = {5}; .global .u64 where = g;");
  const Outcome outcome = gpu.run(launch);
  EXPECT_EQ(outcome.globals.size(), 1);
  EXPECT_THAT(words_of(outcome.globals.at("g")), ElementsAre(5, 9, 0));
  EXPECT_EQ(Interpreter().run(launch).globals, outcome.globals);
}

TEST_F(Worker, RunsLaunchesTogether) {
  const auto twice = [&](const Launch& launch) {
    const std::vector<Outcome> outcomes = gpu.run_together(launch.files[0], std::vector(2, launch), {});
    EXPECT_EQ(outcomes[0].buffers, outcomes[1].buffers);
    return outcomes[1];
  };
  const std::filesystem::path corpus = PTXRUN_SOURCE_DIR "/corpus";
  for (const char* name : {"clusters/geometry_of_sixteen.toml", "textures/scene.toml"}) {
    const std::filesystem::path file = corpus / name;
    Launch launch = prepare(read_case(file));
    verify(launch);
    EXPECT_EQ(twice(launch).buffers, Recording(recording_of(file)).run(launch).buffers) << file;
  }
  const RecordedCase copy = recorded_cases("tensor_copy").front();
  EXPECT_EQ(digest_of(copy.answer(twice(copy.launch(0)))), stored_digests("tensor_copy").at(copy.name));
  EXPECT_EQ(twice(verified("trap;")).status, Status::kFaulted);
  EXPECT_EQ(answer(), 7);
}

TEST_F(Worker, CompilesWithAnOfflinePtxas) {
  // Our libcuda loads only PTX, so this compiler's cubin is the text with a mistake in it.
  const std::string wrong =
      script("wrong $ptxas", R"(test "$1 $2 $3" = '-arch=sm_90 -O2 -o' && sed 's/, 7;/, 8;/' $5 >$4)");
  EXPECT_EQ(words_of(gpu.run(good, {2, wrong}).buffers.at(0))[0], 8);
  EXPECT_EQ(gpu.run(good, {4, script("crashes", "kill -SEGV $$")}).status, Status::kCrashed);
  EXPECT_THAT(gpu.run(good, {4, script("refuses", "echo \"$5: no\"; exit 255")}).message, HasSubstr("k.ptx: no"));
  EXPECT_EQ(launches_so_far(), 2);
  EXPECT_EQ(Gpu({PTXRUN_DROPIN}, Seconds(0.2)).run(good, {4, script("hangs", "sleep 600")}).status, Status::kTimedOut);
  EXPECT_THROW(gpu.run(good, {4, "./missing"}), CannotRunHere);
}

}  // namespace
}  // namespace ptxrun::testing
