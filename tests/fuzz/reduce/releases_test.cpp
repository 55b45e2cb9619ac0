// The locations of crashes in ptxas, and `diff` and `reduce` with several of them.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "gpu/ptxas.h"
#include "tests/common/commands.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

/// It fails as ptxas does, at a place of its own for each instruction.
constexpr const char* kCrashingPtxas = R"(
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static char text[1 << 16];
static jmp_buf top;
static void fatal() { fprintf(stderr, "ptxas fatal   : (C7907) Internal compiler error.\n"); longjmp(top, 1); }
int main(int count, char** words) {
  if (count < 3) return 0;
  fread(text, 1, sizeof text - 1, fopen(words[count - 1], "r"));
  if (setjmp(top)) return 255;
  if (strstr(text, "popc")) *(volatile int*)8 = 1;
  if (strstr(text, "brev")) abort();
  if (void (*volatile nothing)() = 0; strstr(text, "prmt")) nothing();
  if (strstr(text, "clz")) fatal();
  if (strstr(text, "bfind")) fatal();
})";

class Releases : public CommandTest {
 protected:
  Releases() {
    write("k.ptx", kernel_with("ld.global.b32 r0, [out]; brev.b32 r1, r0; popc.b32 r2, r1; st.global.b32 [out], r2;"));
    write("k.toml", "ptx = 'k.ptx'\nargs = ['out=u32[1]:0x10']\n");
  }

  void release(const std::string& version, const std::string& bug) const {
    write(version, fmt::format("#!/bin/bash\n[ $1 = --version ] && echo 'release {0}, V{0}.1' && exit\n"
                               "in=${{!#}} out=${{@: -2:1}}\n{1}\ncp $in $out\n",
                               version, bug));
    run("chmod +x " + version);
  }

  void make_releases() const {
    release("11.0", "echo \"Value 'sm_90' is not defined for option 'gpu-name'\"; exit 255");
    release("12.8", "");
    release("13.0", "[ $2 != -O0 ] && sed s/popc/clz/ $in >$out && exit");
  }

  void build_crashing_ptxas() const {
    write("ptxas.cpp", kCrashingPtxas);
    output_of(PTXRUN_HOST_COMPILER " -std=c++17 -O0 -fno-sanitize=all -w ptxas.cpp -o ptxas");
  }
};

TEST_F(Releases, ACrashOfPtxasHasALocation) {
  build_crashing_ptxas();
  write("wrapper", "#!/bin/sh\n\"$(dirname \"$0\")/ptxas\" \"$@\"\n");
  run("chmod +x wrapper");
  const auto location_of = [&](const std::string& text, const char* program = "ptxas") {
    const auto failure = std::get<Outcome>(Ptxas{path_of(program), 4, 90}.compile({"k.ptx", text}));
    EXPECT_EQ(failure.status, Outcome::Status::kCrashed);
    EXPECT_THAT(failure.message, ::testing::Not(HasSubstr("location")));
    return failure.crash_location;
  };
  std::set<std::string> locations;
  for (const std::string instruction : {"popc", "brev", "prmt", "clz", "bfind"}) {
    const std::string location = location_of(instruction);
    EXPECT_THAT(location, StartsWith(instruction.size() == 4 ? "ptxas+0x" : "ptxas:stack-"));
    EXPECT_EQ(location_of("more text, and " + instruction, "wrapper"), location);
    locations.insert(location);
  }
  EXPECT_EQ(locations.size(), 5);
}

TEST_F(Releases, ACrashIsReducedAtItsLocationWithNoGpu) {
  build_crashing_ptxas();
  const std::string reduce = "ptxrun reduce k.toml --driver ./none.so --json --ptxas ";
  const nlohmann::json result = nlohmann::json::parse(output_of(reduce + "./ptxas"));
  EXPECT_THAT(result["summary"].get<std::string>(), StartsWith("compiler crash at every level (ptxas+0x"));
  EXPECT_THAT(result["instructions"], ::testing::ElementsAre("popc.b32 r, r"));
  EXPECT_THAT(read("reduced/README.md"), HasSubstr("This needs no GPU"));
  make_releases();
  expect_failure(reduce + "./13.0", 3, "running it needs a GPU");
}

TEST_F(Releases, TheCorpusCrashesPtxasAtPlacesOfItsOwn) {
  if (!contains(run("ptxas --version").out, "release 13.0")) GTEST_SKIP() << "needs ptxas 13.0 on the PATH";
  EXPECT_EQ(run("cd \"$SOURCE/corpus/driver-bugs\"; ptxrun diff guarded_sink.toml branch_on_lop3.toml --ptxas ptxas "
                "--driver \"$DROPIN\" --level 4 | grep -o 'ptxas+0x[0-9a-f]*' | sort -u | wc -l")
                .out,
            "2\n");
}

TEST_F(Releases, DiffMakesATable) {
  make_releases();
  const std::string diff = "ptxrun diff k.toml --driver \"$DROPIN\" --ptxas ./11.0 --ptxas ./12.8 ";
  const Finished table = run(diff + "--ptxas ./13.0 --junit out.xml");
  EXPECT_EQ(table.status, 1);
  EXPECT_EQ(table.out,
            "| case | ptxas 11.0.1 | ptxas 12.8.1 | ptxas 13.0.1 |\n| --- | --- | --- | --- |\n"
            "| k.toml | too old for this PTX | agreement | miscompile from level 1 |\n"
            "| cases that fail | 0 of 1 | 0 of 1 | 1 of 1 |\n");
  EXPECT_THAT(read("out.xml"), HasSubstr("failures=\"1\""));
  EXPECT_EQ(run(diff).status, 3);
  expect_failure("ptxrun debug k.toml --batch --driver \"$DROPIN\" --ptxas ./12.8 --ptxas ./13.0", 2, "--ptxas: At");
  EXPECT_THAT(output_of("ptxrun diff k.toml --driver \"$DROPIN\" --ptxas driver --ptxas ./12.8"),
              HasSubstr("| driver (CUDA "));
}

TEST_F(Releases, ReduceSaysWhichHaveTheBug) {
  make_releases();
  release("13.5", "grep -q brev $in && kill -SEGV $$");
  const std::string reduce =
      "ptxrun reduce k.toml --driver \"$DROPIN\" --ptxas ./11.0 --ptxas ./12.8 --ptxas ./13.0 --ptxas ./13.5";
  EXPECT_THAT(output_of(reduce),
              HasSubstr("  popc.b32 r, r\nptxas 11.0.1: too old for this PTX\nptxas 12.8.1: agreement\n"
                        "ptxas 13.0.1: miscompile from level 1\n"
                        "ptxas 13.5.1: agreement; before reduction: compiler crash at every level\n"));
  EXPECT_THAT(read("reduced/README.md"), HasSubstr("    ptxas 13.0.1: miscompile from level 1\n"));
  const nlohmann::json result = nlohmann::json::parse(output_of(reduce + " --json"));
  EXPECT_EQ(result["release"], "ptxas 13.0.1");
  std::vector<bool> fails;
  for (const nlohmann::json& each : result["releases"]) fails.push_back(each["fails"]);
  EXPECT_EQ(fails, std::vector({false, false, true, false}));
}

}  // namespace
}  // namespace ptxrun::testing
