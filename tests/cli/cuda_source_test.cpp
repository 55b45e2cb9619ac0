// CUDA source as input to the commands, and the binaries that nvcc makes of it. Each compilation takes half a second.
#include <nlohmann/json.hpp>

#include "tests/common/commands.h"

namespace ptxrun::testing {
namespace {

class CudaSourceInputs : public CommandTest {
 protected:
  void SetUp() override {
    if (run("command -v nvcc").status != 0) GTEST_SKIP() << "there is no nvcc";
  }
};

TEST_F(CudaSourceInputs, TheTutorialsCommandsWork) {
  const std::string launch = "\"$SOURCE/examples/scale.cu\" --kernel scale --block 4 --arg 'x=f32[4]:iota' --arg f32:4";
  EXPECT_EQ(output_of("ptxrun run " + launch + " --print x"), "x = [0, 4, 8, 10]\n");
  EXPECT_EQ(output_of("ptxrun call \"$SOURCE/examples/scale.cu\" clamp -7 2"), "func_retval0 = -2 (0xc0000000)\n");
  output_of("ptxrun diff " + launch + " --driver \"$DROPIN\"");
}

TEST_F(CudaSourceInputs, FlagsIncludesAndAwkwardPathsWork) {
  const std::string folder = "\xC3\xA9 \"$(touch ran)";
  std::filesystem::create_directories(path_of(folder));
  std::filesystem::create_directories(path_of("more headers"));
  write("above.h", "#define ABOVE 100\n");
  write("more headers/far.h", "#define FAR 20\n");
  write(folder + "/k.txt", R"(#include "../above.h"
#include <far.h>
static_assert(__cplusplus >= 202002L);
__global__ void k(int* o) { *o = ABOVE + FAR + GIVEN + OTHER; }
int main() { k<<<1, 1>>>(nullptr); }
)");
  const std::string input = "'" + folder + "/k.txt' -I 'more headers' -DGIVEN=3 -std=c++20 -Xnvcc -DOTHER=4000 ";
  EXPECT_EQ(output_of("ptxrun run " + input + "--arg 'o=s32[1]' --print o --save-case k.toml"), "o = [4123]\n");
  EXPECT_FALSE(exists(path_of("ran")));
  // The stored case needs no compiler, and still knows the source's lines.
  expect_failure("ptxrun run k.toml --nvcc /absent --arg 'o=s32[0]'", 1, folder + "/k.txt:4");
  EXPECT_EQ(output_of("ptxrun list --ptx " + input), read("k.0.ptx"));
}

TEST_F(CudaSourceInputs, ErrorsAreTheCompilersOwn) {
  write("k.cu", "\n__global__ void k() { missing = 1; }\n");
  expect_failure("ptxrun check k.cu", 2, "k.cu(2): error: identifier \"missing\" is undefined");
  expect_failure("ptxrun check k.cu --nvcc /absent", 3, "cannot run /absent");
  expect_failure("env -u LD_LIBRARY_PATH -u CUDA_PATH PATH=\"$BIN\" CUDA_HOME=/absent ptxrun run k.cu", 3,
                 "k.cu is CUDA source, and there is no nvcc or NVRTC");
  expect_failure("echo '__global__ void k() { asm(\"bogus;\"); }' | ptxrun check -", 2, "unknown instruction 'bogus'");
}

TEST_F(CudaSourceInputs, FunctionsThatTheCompilerWouldDropCanBeCalled) {
  write("f.cu", R"(
namespace ns { template <class T> __device__ T twice(T a) { return a + a; }
namespace { inline __device__ signed char negate(short a) { return -a; } } }
__device__ float pick(float a) { return a / 2; }
static __device__ __forceinline__ int pick(int a) { return a / 2; }
extern "C" __device__ float2 swap(float2 a, const double& by) { return make_float2(a.y * by, a.x); }
)");
  EXPECT_EQ(output_of("ptxrun call f.cu 'ns::twice<long>' -4"), "func_retval0 = -8 (0xfffffffffffffff8)\n");
  EXPECT_EQ(output_of("ptxrun call f.cu negate 5"), "func_retval0 = -5 (0xfffffffb)\n");
  EXPECT_EQ(output_of("ptxrun call f.cu 'pick(int)' 3"), "func_retval0 = 1 (0x00000001)\n");
  EXPECT_EQ(output_of("ptxrun call f.cu swap 1,2 4"), "arg1 = [4]\nfunc_retval0 = {8 (0x41000000), 1 (0x3f800000)}\n");
  expect_failure("ptxrun call f.cu pick 3", 2, "which is pick(int)");
}

TEST_F(CudaSourceInputs, AnOverloadInAHeaderIsNotPassedOver) {
  write("f.h", "static __device__ int pick(int a) { return 1; }\n");
  write("f.cu", "#include \"f.h\"\n__device__ int pick(float a) { return 2; }\n");
  expect_failure("ptxrun call f.cu pick 3", 2, "'pick' is overloaded");
}

TEST_F(CudaSourceInputs, ATemplateKernelIsInstantiatedAndDebuggedByItsSourceLines) {
  write("k.cuh", R"(#pragma once
template <unsigned N, class T = int> __global__ void fill(volatile T* o) {
  o[0] = N;
  o[1] = VALUE;
}
)");
  write("k.toml", "ptx = 'k.cuh'\nnvcc_flags = ['-DVALUE=5']\nkernel = 'fill<8>'\nargs = ['o=s32[2]']\n");
  const std::string session =
      output_of("ptxrun debug k.toml -batch -ex 'break 4' -ex run -ex 'print o' -ex c -ex 'print o'");
  EXPECT_THAT(session, ::testing::ContainsRegex("o\\[1\\] = VALUE;.*\\{8, 0\\}.*\\{8, 5\\}"));
  expect_failure("ptxrun record k.toml --driver \"$DROPIN\"", 2, "add --out DIR");
  output_of("ptxrun record k.toml --driver \"$DROPIN\" --out cases && rm k.cuh && ptxrun replay cases");
}

TEST_F(CudaSourceInputs, ObjectsLibrariesAndProgramsAreLinked) {
  write("a.cu",
        "extern __device__ int base; __device__ int twice(int);\n__global__ void k(int* o) { *o = twice(base); }");
  write("b.cu", "__device__ int base = 4; __device__ int twice(int a) { return 2 * a; } int main() {}");
  output_of(
      "nvcc -arch=sm_90 -rdc=true -c a.cu b.cu && ar rc libab.a a.o b.o && nvcc -arch=sm_90 -cudart shared a.o b.o -o "
      "app");
  for (const std::string inputs : {"app", "libab.a", "b.o a.o", "a.cu libab.a"})
    EXPECT_EQ(output_of("ptxrun run " + inputs + " --arg 'o=s32[1]' --print o"), "o = [8]\n") << inputs;
  expect_failure("ptxrun run a.o --arg 's32[1]'", 2, "'_Z5twicei' is used but not defined");
  EXPECT_EQ(output_of("ptxrun call app twice 21"), "func_retval0 = 42 (0x0000002a)\n");
  EXPECT_EQ(nlohmann::json::parse(output_of("ptxrun list app --json"))["modules"].size(), 2);
  EXPECT_THAT(output_of("ptxrun list libab.a"),
              ::testing::HasSubstr("libab.a, module 2 (b.o): PTX for sm_90; machine"));
}

TEST_F(CudaSourceInputs, ACubinRunsOnlyWithLineInformation) {
  const std::string compile = "nvcc -arch=sm_90 -cubin \"$SOURCE/examples/scale.cu\" -o k.cubin ";
  const std::string launch = "ptxrun run k.cubin --arg 'x=f32[1]:3' --arg f32:2 --print x";
  EXPECT_EQ(output_of(compile + "&& ptxrun list k.cubin"),
            "k.cubin: machine code for sm_90; ptxrun cannot run it\n  kernel scale(float*, float)\n    _Z5scalePff\n");
  expect_failure(launch, 2, "-lineinfo");
  EXPECT_EQ(output_of(compile + "-lineinfo && " + launch), "x = [6]\n");
}

}  // namespace
}  // namespace ptxrun::testing
