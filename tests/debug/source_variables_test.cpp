// The source's variables in the debugger. The expected values are cuda-gdb's, or follow from the programs' text.
#include <fmt/format.h>

#include <map>

#include "support/text.h"
#include "tests/common/debug_session.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kPrograms = "$SOURCE/tests/debug/programs";
/// As programs/prelude.h launches them.
constexpr std::string_view kLaunch =
    "k.ptx --kernel test --grid 2 --block 64 --shared 256 --arg 's32[256]:iota' --arg s32:5";

class SourceVariables : public SessionTest {
 protected:
  void SetUp() override {
    if (run("command -v nvcc").status != 0) GTEST_SKIP() << "there is no nvcc";
  }

  void compile(std::string_view program, std::string_view command = "nvcc -G -arch=sm_90 -ptx") const {
    output_of(fmt::format("{} \"{}/{}.cu\" -o k.ptx", command, kPrograms, program));
  }
  /// The commands run where thread 37 of block 1 first comes to the place.
  std::string expect_at(std::string_view place, std::string_view commands, const std::vector<std::string>& parts,
                        int status = 0) const {
    return expect(std::string(kLaunch),
                  fmt::format("set stepping source\ntbreak {} if block == 1 && thread == 37\nrun\n{}", place, commands),
                  parts, status);
  }

  /// Asks each question of the program's rows in gpu.txt.
  void expect_recorded_answers(std::string_view program, std::string_view filter = "cat") const {
    const std::string recording = output_of(fmt::format("{} \"{}/gpu.txt\"", filter, kPrograms));
    std::map<std::string_view, std::pair<std::string, std::vector<std::string>>> by_line;
    for (const std::string_view row : split(recording, '\n')) {
      const std::vector<std::string_view> fields = split(row, '\t');
      if (fields.empty() || fields[0] != program) continue;
      auto& [commands, answers] = by_line[fields[1]];
      commands += fmt::format("frame {}\nprint {}\n", fields[2], fields[3]);
      answers.push_back(fmt::format("${} = {}\n", answers.size() + 1, fields[4]));
    }
    ASSERT_FALSE(by_line.empty());
    for (const auto& [line, asked] : by_line)
      expect_at(fmt::format("{}.cu:{}", program, line), asked.first, asked.second);
  }
};

TEST_F(SourceVariables, ANameOfTheSourceWinsOverARegistersAndKeepsToItsScope) {
  compile("branches");
  expect_at("branches.cu:18", "info locals\ninfo args\nprint %tid.x\nwhatis sum\n",
            {"tid = 7\ni = 3\n", "tid = 37\n", "value = 7\n", "n = 5\n", "$1 = 37\n", "type = float\n"});
  expect_at("branches.cu:32", "print i\n", {"'i' is not in scope here; it is declared at line 14"}, 2);
  expect_at("branches.cu:32", "print ntid\n", {"for the register, write '%ntid'"}, 2);
}

TEST_F(SourceVariables, AreShownAcrossAWarpAndUsedInConditions) {
  compile("branches");
  expect_at("branches.cu:7",
            "print/w value\nprint lane(2, tid)\nbreak branches.cu:21 if i == 2 && value == 3\nrun\nprint sum\nprint "
            "threadIdx.x\n",
            {"lane  0: 132  133  134", "$1 = 34\n", "$2 = 4.5\n", "$3 = 3\n"});
}

TEST_F(SourceVariables, AreWatchedThroughEveryRegisterThatHoldsThem) {
  compile("branches");
  expect_at("branches.cu:7", "watch sum\ncontinue\ncontinue\ncontinue\nreverse-continue\n",
            {"Old value = 0.5\nNew value = 137.5\n", "branches.cu:11", "Old value = 137.5\nNew value = 138.5\n",
             "branches.cu:21", "New value = 141.5\n"});
}

TEST_F(SourceVariables, AreSetForTheKernelToo) {
  compile("branches");
  expect_at("branches.cu:32", "set var value = 1000\nnext\nprint data[128 + 64 + 37]\n", {"$1 = 1155\n"});
}

TEST_F(SourceVariables, FinishShowsAResultInItsType) {
  compile("classes");
  expect_at(
      "momentum", "info args\nfinish\nptype particle\n",
      {"scale = @0x", ": 3\n", "Value returned is $1 = 277.5\n", "public Named, public Weighted {", "float speed_;"});
}

TEST_F(SourceVariables, WhyNamesVariablesAndTheirLines) {
  const std::string said = expect(
      fmt::format("\"{}/spaces.cu\" -Xnvcc -G --kernel test --block 64 --shared 256 --arg 's32[256]:iota' --arg s32:5",
                  kPrograms),
      "break 24\nrun\nwhy pairs[1].value\n",
      {"pairs[1].value = 1e+10\n", "spaces.cu:18: if (tid < 2)", "thread (1,0,0)", "best.value"});
  EXPECT_THAT(said, Not(HasSubstr("PTX")));
}

TEST_F(SourceVariables, SayHowToGetThemWhereTheCodeHasNone) {
  compile("branches", "nvcc -lineinfo -arch=sm_90 -ptx");
  expect_at("branches.cu:32", "print value\n", {"there is no 'value'", "nvcc -G"}, 2);
}

class RecordedProgram : public SourceVariables, public ::testing::WithParamInterface<std::string> {};

TEST_P(RecordedProgram, BuiltByNvccShowsWhatCudaGdbDoes) {
  compile(GetParam());
  expect_recorded_answers(GetParam());
}

TEST_P(RecordedProgram, BuiltByClangShowsTheSame) {
  if (run("command -v clang++").status != 0) GTEST_SKIP() << "there is no clang";
  if (GetParam() == "vectors") GTEST_SKIP() << "it needs CUDA's headers";
  compile(GetParam(),
          "clang++ -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc -nocudalib -Xclang -target-feature "
          "-Xclang +ptx70 -w -g -O0 -S");
  // The DWARF of some releases does not say that an enumeration is scoped.
  expect_recorded_answers(GetParam(), "sed '/Mode::/d'");
}

INSTANTIATE_TEST_SUITE_P(Each, RecordedProgram,
                         ::testing::Values("branches", "calls", "classes", "enums", "pointers", "records", "scalars",
                                           "spaces", "templates", "vectors"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace ptxrun::testing
