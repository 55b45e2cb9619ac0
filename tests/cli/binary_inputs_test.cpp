// Fatbins as input to the commands. Those here are written by hand; cuda_source_test.cpp has what nvcc makes.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/common/commands.h"
#include "tests/common/fatbins.h"

namespace ptxrun::testing {
namespace {

class BinaryInputs : public CommandTest {
 protected:
  /// A module whose kernel stores `value`. `unit` stands for what a compiler numbers through a translation unit.
  static std::string storing(std::string_view kernel, int value, int sm = 90, int unit = 1) {
    return fmt::format(R"(.version 8.8
.target sm_{2}
.address_size 64
.file {3} "k.cu"
.visible .entry {0}(.param .u64 o) {{
  .reg .b64 p;
  .loc {3} 4 0
  ld.param.u64 p, [o];
$L__BB{3}_1:
  st.global.u32 [p], {1};
}}
)",
                       kernel, value, sm, unit);
  }
  static std::string fatbin_storing(std::string_view kernel, int value, int unit = 1) {
    return fatbin_of({{kPtxEntry, 90, storing(kernel, value, 90, unit)}});
  }

  static inline const std::string kRun = "ptxrun run code --arg 'o=u32[1]' --print o ";
};

TEST_F(BinaryInputs, TheLatestPtxThatTheGpuRunsIsChosen) {
  write("code", fatbin_of({{kPtxEntry, 75, storing("k", 75, 75)},
                           {kPtxEntry, 100, storing("k", 100, 100)},
                           {kPtxEntry, 86, storing("k", 86, 86)},
                           {kCubinEntry, 90, bare_cubin()}}));
  const Finished finished = run(kRun);
  EXPECT_EQ(finished.out, "o = [86]\n");
  EXPECT_THAT(finished.err, ::testing::HasSubstr("its nearest PTX is for sm_86"));
  EXPECT_EQ(output_of("cat code | ptxrun run - --arg 'o=u32[1]' --print o"), "o = [86]\n");
  EXPECT_EQ(output_of("ptxrun list code"),
            "code: PTX for sm_75, sm_86, sm_100; machine code for sm_90\n  kernel k(u64 o)\n");
  EXPECT_EQ(output_of("ptxrun list code --ptx"), storing("k", 86, 86));
}

TEST_F(BinaryInputs, CodeThatCannotRunIsListedAndExplained) {
  write("code", fatbin_of({{kPtxEntry, 100, storing("_Z1kPi", 1, 100)}}));
  expect_failure(kRun + "--gpu h100", 2, "only PTX for sm_100");
  expect_failure("ptxrun check code --gpu h100", 2, "-gencode arch=compute_90");
  EXPECT_EQ(output_of("ptxrun list code --gpu h100"),
            "code: PTX for sm_100; ptxrun cannot run it\n  kernel k(int*)\n    _Z1kPi(u64 o)\n");
  const auto module = nlohmann::json::parse(output_of("ptxrun list code --gpu h100 --json"))["modules"][0];
  EXPECT_EQ(module["runs"], false);
  EXPECT_EQ(module["kernels"][0]["parameters"].dump(), R"([{"name":"o","size":8,"source_type":"int*","type":"u64"}])");

  write("code", fatbin_storing("other", 1) + read("code"));
  expect_failure(kRun + "--gpu h100 --kernel nothing", 2, "the kernels are: other");
  write("code", fatbin_of({{kCubinEntry, 90, bare_cubin()}}));
  expect_failure(kRun, 2, "only machine code for sm_90");
  expect_failure("ptxrun list code --ptx", 2, "there is no PTX");
  expect_failure("ptxrun list /bin/sh", 2, "/bin/sh has no CUDA device code");
  write("code", fatbin_storing("k", 1).substr(0, 100));
  expect_failure(kRun, 2, "cannot read code: the file is cut short");
  write("code", "Dear reader,\n");
  expect_failure("ptxrun list code", 2, "code is not PTX, CUDA source, or a binary");
}

TEST_F(BinaryInputs, NamesMayRepeatAmongModules) {
  write("code", fatbin_storing("same", 1, 1) + fatbin_storing("same", 1, 2) + std::string(8, '\0') +
                    fatbin_storing("own", 3) + fatbin_storing("own", 4));
  EXPECT_EQ(output_of(kRun + "--kernel same"), "o = [1]\n");
  expect_failure(kRun + "--kernel own", 2, "choose one with --module:\n  code, module 3\n  code, module 4\n");
  EXPECT_EQ(output_of(kRun + "--module 4"), "o = [4]\n");
  expect_failure(kRun + "--module 5", 2, "code has no module 5, only 4");
  expect_failure(kRun, 2, "choose a kernel with --kernel; the kernels are: same, own");
  output_of("ptxrun check code");
  expect_failure("ptxrun run code --module 3 --arg 'u32[0]' --show-ptx", 1, "<PTX of code, module 3>:10: st.global");
  EXPECT_EQ(output_of("ptxrun list code --module 3 --ptx | sed -n 10p"), "  st.global.u32 [p], 3;\n");
}

TEST_F(BinaryInputs, OnlyTheModuleThatIsNeededIsParsed) {
  write("code", fatbin_storing("k", 1) + fatbin_of({{kPtxEntry, 90, storing("other", 2) + "bogus;"}}));
  EXPECT_EQ(output_of(kRun + "--kernel k"), "o = [1]\n");
  expect_failure("ptxrun check code", 2, "<PTX of code, module 2>:12:1: error");
}

TEST_F(BinaryInputs, StoredCasesHaveThePtx) {
  write("code", fatbin_storing("k", 1) + fatbin_storing("k", 2));
  output_of(kRun + "--module 2 --save-case saved.toml");
  output_of("ptxrun record code --module 2 --arg 'u32[1]' --out cases --driver \"$DROPIN\" && rm code");
  EXPECT_EQ(output_of("ptxrun run saved.toml"), "o = [2]\n");
  output_of("ptxrun replay cases");
}

TEST_F(BinaryInputs, CallTakesTypesFromAMangledName) {
  write("code", fatbin_of({{kPtxEntry, 90, storing("k", 1) + R"(
.func (.param .b32 r) _Z4samef(.param .b32 a) { .reg .b32 v; ld.param.b32 v, [a]; st.param.b32 [r], v; })"}}));
  EXPECT_EQ(output_of("ptxrun call code same 2"), "r = 1073741824 (0x40000000)\n");
  EXPECT_EQ(output_of("ptxrun call code same -- -inf"), "r = 4286578688 (0xff800000)\n");
}

}  // namespace
}  // namespace ptxrun::testing
