// How each command comes by the compiler's release, and what it says of departures.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/common/commands.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class Compilers : public CommandTest {
 protected:
  Compilers() {
    write("k.ptx", R"(.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 o) {
  .reg .b64 p; .reg .b32 a, b, d;
  ld.param.u64 p, [o]; ld.global.v2.b32 {a, b}, [p];
  vadd.u32.u32.u32 d.h1, a, a, 0; st.global.b32 [p], d;
  vadd.u32.u32.u32.sat d, b, b; st.global.b32 [p+4], d;
  vadd.u32.u32.u32.sat d, b, 0xf0000001; st.global.b32 [p+8], d;
  st.global.b32 [p+12], 7;
}
)");
    write_case();
  }

  /// With a small `b`, only the departure of .h1 changes a value.
  void write_case(const std::string& more = "", const std::string& b = "0") const {
    write("k.toml",
          fmt::format("ptx = 'k.ptx'\nblock = 1\nargs = ['o=b32[4]:0x10002,{},0,0']\nprint = ['o']\n{}", b, more));
  }
  /// Flags for a ptxas of this release, whose cubin is the text that our libcuda needs.
  std::string with_ptxas(const std::string& release) const {
    write("ptxas",
          fmt::format(
              "#!/bin/sh\ntest $1 = --version && echo 'Cuda compilation tools, release {0}, V{0}.1' || cp $5 $4\n",
              release));
    output_of("chmod +x ptxas");
    return " --ptxas ./ptxas" + kDriver;
  }

  static inline const std::string kOld = "o = [0x00020000, ";
  static inline const std::string kNew = "o = [0x00040000, ";
  static inline const std::string kDriver = " --driver \"$BUGGY\"";
};

TEST_F(Compilers, AreChosenByFlagThenCaseThenVariable) {
  EXPECT_THAT(output_of("ptxrun run k.toml"), StartsWith(kNew));
  for (const std::string name : {"12.8", "13.0", "13", "13.0.88", "V13.2.86", "11.4"})
    EXPECT_THAT(output_of("ptxrun run k.toml --compiler " + name), StartsWith(kOld)) << name;
  for (const std::string name : {"13.3", "13.5.79.post1", "14.1", "newest"})
    EXPECT_THAT(output_of("PTXRUN_COMPILER=13.0 ptxrun run k.toml --compiler " + name), StartsWith(kNew)) << name;
  EXPECT_THAT(output_of("PTXRUN_COMPILER=13.0 ptxrun run k.toml --save-case saved.toml"), StartsWith(kOld));
  EXPECT_THAT(output_of("PTXRUN_COMPILER=13.5 ptxrun run saved.toml"), StartsWith(kOld));
  EXPECT_THAT(output_of("ptxrun run saved.toml --compiler 13.5"), StartsWith(kNew));
  EXPECT_THAT(output_of("ptxrun debug saved.toml --batch -ex run"), HasSubstr("o = {131072, "));
  output_of("ptxrun run k.toml --save-case saved.toml");
  EXPECT_THAT(read("saved.toml"), Not(HasSubstr("compiler")));
  EXPECT_THAT(output_of("ptxrun exec --compiler 13.0.88 -- printenv PTXRUN_COMPILER"), "13.0\n");
}

TEST_F(Compilers, RefuseNonsense) {
  for (const std::string name : {"gcc", "13.x", "13.", "13.0.", "13.0.x", "0.5", "99.9", "13.50", "13,0"})
    expect_failure("ptxrun run k.toml --compiler " + name, 2, "'" + name + "' is not a release of CUDA's compiler");
  expect_failure("ptxrun eval 'mov.b32 d, 1' --compiler 580.178.04", 2, "nvidia-smi");
  expect_failure("PTXRUN_COMPILER=gcc ptxrun run k.toml", 2, "PTXRUN_COMPILER: 'gcc' is not");
  expect_failure("PTXRUN_COMPILER=gcc ptxrun exec -- true", 2, "PTXRUN_COMPILER: 'gcc' is not");
  write_case("compiler = 'gcc'\n");
  expect_failure("ptxrun run k.toml", 2, "k.toml:5: 'gcc' is not");
}

TEST_F(Compilers, RunSaysOnceWhereAValueChanged) {
  EXPECT_EQ(run("ptxrun run k.toml").err, "");
  const Finished finished = run("ptxrun run k.toml --compiler 13.0 --block 64 --json");
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.err,
            "k.ptx:7: compiler 13.0 contradicts the manual: 'vadd.u32.u32.u32 d.h1, a, a, 0' gives 0x00020000, not "
            "0x00040000, because .h1 takes the upper half of the result\n");
  const nlohmann::json note = nlohmann::json::parse(finished.out).at("departures").at(0);
  EXPECT_EQ(note.at("kind"), "video-upper-half");
  EXPECT_EQ(note.at("line"), 7);
  EXPECT_EQ(note.at("manual_value"), "0x00040000");
  EXPECT_EQ(note.at("compiler_value"), "0x00020000");
  EXPECT_THAT(run("ptxrun eval 'fns.b32 d, 1, 0, 0x80000000'").err, HasSubstr("gives 0x00000000, not 0xffffffff"));
}

TEST_F(Compilers, OnlyInstructionsThatMayDepartAreComputedTwice) {
  const std::string comparisons = "ptxrun check --ops k.ptx | grep -c compare_with_manual || true";
  EXPECT_EQ(output_of(comparisons), "2\n");
  output_of("sed -i 's/[.]sat//' k.ptx");
  EXPECT_EQ(output_of(comparisons), "0\n");
}

TEST_F(Compilers, DiffModelsTheOneThatItFaces) {
  const std::string contradicts = "k.toml: compiler contradicts the manual\n  k.ptx:7: compiler 13.0 contradicts";
  write_case("compiler = '13.5'\n");
  // The variable makes our libcuda depart, and diff goes by the version that the driver reports.
  const Finished finished = run("PTXRUN_COMPILER=12.8 ptxrun diff k.toml --compiler 13.5" + kDriver);
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.out, StartsWith(contradicts));
  EXPECT_THAT(finished.out, HasSubstr("1 of 1 agree with"));
  EXPECT_EQ(finished.err, "ptxrun: --compiler 13.5 is ignored, since the driver compiles with release 13.0\n");
  EXPECT_THAT(output_of("ptxrun diff k.toml" + with_ptxas("13.5")), StartsWith("k.toml: agreement\n1 of 1"));
  // In a release that has mended it, the old value is a bug.
  expect_failure("PTXRUN_COMPILER=13.0 ptxrun diff k.toml" + with_ptxas("13.5"), 1, "o[0]: interpreter 262144");
}

TEST_F(Compilers, DiffNeverBlamesTheManualsValue) {
  EXPECT_THAT(output_of("ptxrun diff k.toml" + kDriver),
              StartsWith("k.toml: agreement\n  summary: agreement (it follows the manual where release 13.0"));
  write_case("", "0xf0000000");
  const std::string some = output_of("ptxrun diff k.toml" + kDriver);
  EXPECT_THAT(some, StartsWith("k.toml: compiler contradicts the manual\n  k.ptx:8: "));
  EXPECT_THAT(some, Not(HasSubstr("k.ptx:7")));
  // Of two instructions of one kind, this driver gets one right.
  const std::string replace = "BUG=replace BUG_OLD='vadd.u32.u32.u32.sat d, b, b' BUG_NEW='mov.b32 d, ";
  EXPECT_THAT(output_of(replace + "-1' ptxrun diff k.toml" + kDriver), Not(HasSubstr("differ")));
  expect_failure(replace + "-2' ptxrun diff k.toml" + kDriver, 1, "o: 1 of 4 elements differ\n    o[1]");
  expect_failure("BUG=replace BUG_OLD='], 7' BUG_NEW='], 8' ptxrun diff k.toml" + kDriver, 1,
                 "o: 1 of 4 elements differ\n    o[3]");
}

TEST_F(Compilers, ARecordingRemembersItsOwn) {
  output_of("PTXRUN_COMPILER=13.0 ptxrun record k.toml" + kDriver);
  EXPECT_THAT(read("k.gpu.toml"), Not(HasSubstr("compiler")));
  const std::string agrees = "k.toml: agreement\n  k.ptx:7: compiler 13.0 contradicts the manual";
  EXPECT_THAT(output_of("PTXRUN_COMPILER=13.5 ptxrun replay k.toml"), StartsWith(agrees));
  EXPECT_THAT(output_of("ptxrun debug k.toml --batch -ex run"), HasSubstr("o = {131072, "));
  expect_failure("ptxrun replay k.toml --compiler 13.5", 1, "miscompile");
  // A minimal driver gives no version.
  output_of("sed -i 's/, CUDA 13.0//' k.gpu.toml");
  EXPECT_THAT(output_of("ptxrun replay k.toml"), StartsWith(agrees));
  output_of("ptxrun record k.toml" + with_ptxas("13.4"));
  EXPECT_THAT(read("k.gpu.toml"), HasSubstr("\ncompiler = \"13.4\"\n"));
  EXPECT_THAT(output_of("ptxrun replay k.toml --json"), HasSubstr(R"("compiler":"13.4")"));
}

}  // namespace
}  // namespace ptxrun::testing
