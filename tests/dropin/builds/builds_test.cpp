// Projects that know nothing of ptxrun, built under `ptxrun exec`.
#include <gmock/gmock.h>

#include "tests/common/shell.h"

namespace ptxrun::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Builds : public ::testing::Test, public Scratch {
 protected:
  void SetUp() override {
    if (std::string_view(PTXRUN_NVCC).empty()) GTEST_SKIP() << "there is no nvcc";
    // Our libraries then need a sanitizer's runtime, which these projects do not link.
    if (run("readelf -d \"$DROPIN\" | grep -q 'lib[at]san'").status == 0) GTEST_SKIP() << "the host is sanitized";
    for (const char* name : {"CUDAHOSTCXX", "NVCC_CCBIN", "CXX"}) setenv(name, PTXRUN_CXX, 1);
    setenv("CUDACXX", PTXRUN_NVCC, 1);
    setenv("CMAKE", PTXRUN_CMAKE, 1);
    setenv("CMAKE_GENERATOR", PTXRUN_GENERATOR, 1);
    // Make's own variables would come from whatever runs the tests.
    for (const char* name : {"MAKEFLAGS", "MAKELEVEL", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) unsetenv(name);
    succeed("cp \"$SOURCE\"/tests/dropin/builds/project/* .");
  }

  std::string succeed(const std::string& command) const {
    const Finished finished = run(command);
    EXPECT_EQ(finished.status, 0) << command << '\n' << finished.out << finished.err;
    return finished.out + finished.err;
  }

  void expect_source_lines(const std::string& program) const {
    EXPECT_THAT(run("ptxrun exec -- " + program + " overrun").err, HasSubstr("squares.cu:4"));
  }

  /// Outside `exec`, as on a machine with a GPU.
  void expect_nvidias_runtime(const std::string& program) const {
    EXPECT_THAT(succeed("env -u LD_LIBRARY_PATH ldd " + program), ContainsRegex("libcudart.so.[0-9]+ => /"));
    EXPECT_THAT(succeed("readelf -d " + program), Not(HasSubstr("lib/ptxrun")));
  }

  /// The steps that nvcc would take.
  std::string plan(const std::string& flags, const std::string& prefix = "ptxrun exec --") const {
    return succeed(prefix + " \"$CUDACXX\" --dryrun -Werror all-warnings squares.cu " + flags);
  }
};

TEST_F(Builds, WithMake) {
  if (run("command -v make").status != 0) GTEST_SKIP() << "there is no make";
  EXPECT_EQ(succeed("ptxrun exec -- make -s test"), "9\n");
  expect_source_lines("./squares");
  expect_nvidias_runtime("./squares");
}

TEST_F(Builds, WithCMakeInSeparateCalls) {
  if (run("\"$CMAKE\" --version | grep ' 3.2[23]'").status == 0) GTEST_SKIP() << "`native` needs CMake 3.24";
  succeed("ptxrun exec -- \"$CMAKE\" -S . -B 'a build' -DCMAKE_MAKE_PROGRAM='" PTXRUN_MAKE_PROGRAM "'");
  succeed("ptxrun exec -- \"$CMAKE\" --build 'a build'");
  EXPECT_THAT(succeed("ptxrun exec -- \"${CMAKE%/*}/ctest\" --test-dir 'a build'"),
              HasSubstr("0 tests failed out of 2"));
  expect_source_lines("'a build/squares'");
  expect_nvidias_runtime("'a build/count'");
}

TEST_F(Builds, KeepPtxHoweverTheTargetIsNamed) {
  write("options", "-gencode \"arch=compute_86,code=[sm_86]\"");
  for (const auto& [flags, sm] : {std::pair("-arch=native", "90"),
                                  {"-arch all-major", "90"},
                                  {"--gpu-architecture=compute_80 --gpu-code sm_90", "80"},
                                  {"--generate-code=code=sm_90a,arch=compute_90a", "90a"},
                                  {"-rdc=true -gencode arch=compute_90,code=lto_90", "90"},
                                  {"-dlto -arch=native", "90"},
                                  {"--options-file options", "86"}}) {
    const std::string steps = plan(std::string("-c ") + flags);
    EXPECT_THAT(steps, HasSubstr(std::string("kind=ptx,sm=") + sm + ',')) << flags;
    EXPECT_THAT(steps, HasSubstr("-generate-line-info")) << flags;
  }
}

TEST_F(Builds, AProgramWithNoKernels) {
  write("ask.cpp", "#include <cuda_runtime.h>\nint main() { int count = 0; return cudaGetDeviceCount(&count); }");
  succeed("ptxrun exec -- \"$CUDACXX\" ask.cpp -o ask && ptxrun exec -- ./ask");
}

TEST_F(Builds, ForTheChosenGpu) {
  succeed("ptxrun exec --gpu l40s -- \"$CUDACXX\" -arch=native which_gpu.cu -o ada");
  EXPECT_EQ(succeed("ptxrun exec --gpu l40s --capture cases -- ./ada 2>/dev/null"),
            "sm_89, 142 x 1536 threads, 99 KiB, clusters 0, cudaErrorInvalidValue, code 890\n");
  EXPECT_THAT(succeed("cat $(find cases -name '*.toml')"), HasSubstr("gpu = \"l40s\""));
  EXPECT_EQ(succeed("ptxrun exec -- ./ada"), "sm_90, 132 x 2048 threads, 227 KiB, clusters 1, cudaSuccess, code 890\n");
  const std::string refused = succeed("ptxrun exec --gpu a100 -- ./ada");
  EXPECT_THAT(refused, HasSubstr("sm_80, 108 x 2048 threads, 163 KiB, clusters 0, cudaErrorNoKernelImageForDevice"));
  EXPECT_THAT(refused, HasSubstr("--gpu l40s"));
}

TEST_F(Builds, ForALaterGpuChooseItWhenTheyRun) {
  succeed("ptxrun exec -- \"$CUDACXX\" -gencode arch=compute_100f,code=sm_100f which_gpu.cu -o blackwell");
  const Finished finished = run("ptxrun exec -- ./blackwell");
  EXPECT_EQ(finished.out, "sm_100, 148 x 2048 threads, 227 KiB, clusters 1, cudaSuccess, code 1000\n");
  EXPECT_THAT(finished.err, HasSubstr("so it runs on b200"));
  EXPECT_THAT(succeed("PTXRUN_GPU=b300 ptxrun exec -- ./blackwell"),
              HasSubstr("sm_103, 148 x 2048 threads, 227 KiB, clusters 1, cudaSuccess"));
  // The code is for one family, and a program that a script starts is seen too late.
  for (const char* command : {"ptxrun exec --gpu rtx5090 -- ./blackwell", "ptxrun exec -- sh -c ./blackwell"})
    EXPECT_THAT(succeed(command), AllOf(HasSubstr("cudaErrorNoKernelImageForDevice"), HasSubstr("--gpu b200")));
}

TEST_F(Builds, AddNothingThatNvccWouldRefuseOrWarnOf) {
  for (const std::string flags : {"-cubin -arch=native", "-ptx -gencode arch=compute_90,code=sm_90", "-c -G", "-E",
                                  "-c -dlto -arch=sm_90", "-c -lineinfo"})
    EXPECT_THAT(plan(flags), Not(HasSubstr("nvcc warning"))) << flags;
}

TEST_F(Builds, HeedTheUsersVariables) {
  const std::string steps = plan("-c", "NVCC_PREPEND_FLAGS=-G NVCC_APPEND_FLAGS='-DMINE -arch=native' ptxrun exec --");
  EXPECT_THAT(steps, HasSubstr("MINE"));
  EXPECT_THAT(steps, HasSubstr("kind=ptx,sm=90,"));
  EXPECT_THAT(steps, Not(HasSubstr("nvcc warning")));
  EXPECT_THAT(plan("-c", "PTXRUN_BUILDS=off ptxrun exec --"), Not(HasSubstr("line-info")));
}

TEST_F(Builds, WithClangKeepPtxAndLines) {
  if (run("clang++ --start-no-unused-arguments --version").status != 0) GTEST_SKIP() << "there is no Clang 14 or later";
  const std::string clang = "ptxrun exec -- clang++ -Werror ";
  write("kernel.cu", "__attribute__((global)) void fill(int* to) { *to = 1; }");
  const std::string cuda = "-nocudainc -nocudalib -Wno-unknown-cuda-version --cuda-gpu-arch=sm_80 -O1 kernel.cu ";
  EXPECT_THAT(succeed(clang + cuda + "--cuda-device-only -S -o -"), HasSubstr(".loc"));
  EXPECT_THAT(succeed(clang + cuda + "--no-cuda-include-ptx=all -c -###"),
              ContainsRegex("profile=compute_80|kind=ptx"));
  EXPECT_THAT(succeed(clang + "-S -o - count.cpp"), Not(HasSubstr(".loc")));
}

TEST_F(Builds, SayWhereEachKernelWasLaunched) {
  succeed("ptxrun exec -- \"$CUDACXX\" -O2 launches.cu -o launches");
  const auto marked = [&](const std::string& mark) {
    const std::string line = succeed("grep -n '// " + mark + "$' launches.cu");
    return HasSubstr("launched at launches.cu:" + line.substr(0, line.find(':')) + ", in ");
  };
  for (const char* flags : {"", "--sanitize"}) {
    for (const std::string way : {"plain", "thread", "late", "graph"}) {
      EXPECT_THAT(run(std::string("ptxrun exec ") + flags + " -- ./launches " + way).err,
                  marked(way == "thread" ? "called" : way))
          << way << flags;
    }
  }
  for (const std::string way : {"race", "streams", "unwritten"})
    EXPECT_THAT(run("ptxrun exec --sanitize -- ./launches " + way).err, marked(way)) << way;
  EXPECT_THAT(run("ptxrun exec --sanitize -- ./launches streams").err, marked("earlier"));
  EXPECT_THAT(succeed("strip -g launches && ptxrun exec -- ./launches plain"),
              ContainsRegex("launched at launches\\+0x[0-9a-f]+, in main\n"));
}

TEST_F(Builds, KeepAllOfThePtxInACubin) {
  write("k.cu", "__global__ void fill(int* to) { int my_own = 3; *to = my_own; }");
  succeed("ptxrun exec -- \"$CUDACXX\" -G -arch=sm_90 -cubin k.cu && \"$CUDACXX\" -G -arch=sm_90 -ptx k.cu");
  const std::string directives = R"( | grep -E '^\s*\.(loc|file|b8|b32|b64)\s' | tr -d ' \t')";
  EXPECT_THAT(succeed("cat k.ptx" + directives), HasSubstr(".b8109,121,95,111,119,110"));
  EXPECT_EQ(succeed("ptxrun list k.cubin --ptx" + directives), succeed("cat k.ptx" + directives));
  // Its messages are those of the user's file.
  succeed("sed 's/ret;/return;/' k.ptx >wrong.ptx");
  const std::string ptxas = "\"${CUDACXX%/*}/ptxas\" -arch sm_90 wrong.ptx";
  EXPECT_THAT(run(ptxas).err, HasSubstr("wrong.ptx, line"));
  EXPECT_EQ(run("ptxrun exec -- " + ptxas).err, run(ptxas).err);
}

/// A toolkit of our own making, whose static runtime finds no device. Its shared one has no link without a version.
class Links : public Builds {
 protected:
  void SetUp() override {
    Builds::SetUp();
    if (IsSkipped()) return;
    write("runtime.cpp", "extern \"C\" int cudaGetDeviceCount(int* count) { *count = COUNT; return 0; }");
    succeed(R"(mkdir "it's a kit" && "$CXX" -c count.cpp && "$CXX" -c -DCOUNT=0 runtime.cpp &&
               ar r "it's a kit/libcudart_static.a" runtime.o &&
               "$CXX" -shared -fPIC -DCOUNT=1 runtime.cpp -Wl,-soname,libcudart.so.99 -o "it's a kit/libcudart.so.99")");
  }
};

TEST_F(Links, TakeTheSharedRuntimeHoweverTheStaticOneIsNamed) {
  write("inputs", "\"it's a kit/libcudart_static.a\"");
  for (const std::string library :
       {R"("it's a kit/libcudart_static.a")", R"(-L"it's a kit" -Wl,-Bstatic -lcudart_static -Wl,-Bdynamic)",
        R"(-l:libcudart_static.a -L "it's a kit")", R"(-L"it's a kit" -Wl,--library,cudart_static)", "@inputs",
        "-Wl,@inputs -Wl,--exclude-libs,libcudart_static.a"}) {
    succeed("ptxrun exec -- \"$CXX\" count.o " + library + " && cd / && \"$SCRATCH/a.out\"");
  }
}

TEST_F(Links, TakeTheSharedCublasButNoClosedLibrary) {
  const std::string symbols = "ptxrun exec -- \"$CXX\" count.o -L. -l${name}_static && nm a.out";
  const std::string copy = "cp it*/*.a lib${name}_static.a && cp it*/*.99 lib$name.so && ";
  EXPECT_THAT(succeed("name=cublas && " + copy + symbols), HasSubstr("U cudaGetDeviceCount"));
  EXPECT_THAT(succeed("name=cufft && " + copy + symbols), HasSubstr("T cudaGetDeviceCount"));
}

TEST_F(Links, KeepTheUsersRunPath) {
  EXPECT_THAT(succeed("ptxrun exec -- \"$CXX\" count.o it*/*.a -Wl,-rpath,/mine && readelf -d a.out"),
              ContainsRegex("/mine:.*a kit"));
  // conda's compiler has an -rpath of its own, so this calls the linker.
  EXPECT_THAT(succeed("LD_RUN_PATH=/mine ptxrun exec -- ld -shared it*/*.a && readelf -d a.out"),
              ContainsRegex("/mine:.*a kit"));
}

TEST_F(Links, AreLeftAloneIfNoSharedLibraryCanServe) {
  EXPECT_THAT(succeed("ptxrun exec -- \"$CXX\" -r count.o it*/*.a -o all.o && nm all.o"),
              HasSubstr("T cudaGetDeviceCount"));
  EXPECT_THAT(succeed("rm it*/*.99 && ptxrun exec -- \"$CXX\" count.o it*/*.a"),
              HasSubstr("no libcudart.so beside it"));
}

TEST_F(Links, FindTheDriverWithoutStubs) {
  write("init.cpp", "extern \"C\" int cuInit(int), nvmlInit_v2(); int main() { return cuInit(0) + nvmlInit_v2(); }");
  succeed("ptxrun exec -- sh -c '\"$CXX\" init.cpp -lcuda -lnvidia-ml && ./a.out'");
}

TEST_F(Links, FindTheDriverThatALibraryNeeds) {
  write("library.cpp", "extern \"C\" int cuInit(int); int start() { return cuInit(0); }");
  write("user.cpp", "int start(); int main() { return start(); }");
  succeed(R"(ptxrun exec -- sh -c '"$CXX" -shared -fPIC library.cpp -lcuda -o libstart.so &&
                                   "$CXX" user.cpp ./libstart.so && ./a.out')");
}

TEST_F(Links, FindWhatNvidiasLibrariesNeedOfEachOther) {
  write("lt.cpp", "int secret() { return 0; }");
  write("blas.cpp", "int secret(); int open_call() { return secret(); }");
  write("user.cpp", "int open_call(); int main() { return open_call(); }");
  // Our libcudart.so.13 is on LD_LIBRARY_PATH, and lacks the secret.
  succeed(R"(mkdir kit && "$CXX" -shared -fPIC lt.cpp -Wl,-soname,libcudart.so.13 -o kit/libcudart.so.13 &&
             "$CXX" -shared -fPIC blas.cpp kit/libcudart.so.13 -Wl,-rpath,'$ORIGIN' -o kit/libcublas.so &&
             ptxrun exec -- "$CXX" user.cpp -Lkit -lcublas)");
}

TEST(NestedExec, ChangesNoVariable) {
  const Scratch scratch;
  EXPECT_EQ(scratch.run("ptxrun exec -- ptxrun exec -- env | sort").out, scratch.run("ptxrun exec -- env | sort").out);
}

/// Stands for one of NVIDIA's libraries, which all start by asking the driver for its private tables.
class ClosedLibrary : public Builds {
 protected:
  void SetUp() override {
    Builds::SetUp();
    write("closed.cpp", R"(extern "C" int cuGetExportTable(void*, void*);
                           extern "C" int CREATE() { void* table; return cuGetExportTable(&table, &table) == 0; }
                           static int started = CREATE();)");
    write("main.cpp", "int main() {}");
  }

  std::string message_from(const std::string& file) const {
    return succeed("\"$CXX\" -shared -fPIC -DCREATE=create closed.cpp \"$DROPIN\" -o " + file +
                   " && ptxrun exec -- env LD_PRELOAD=./" + file + " true");
  }
};

TEST_F(ClosedLibrary, IsNamedAndTheBuildIsNotBlamed) {
  const std::string message = message_from("libcusparseLt.so.0");
  EXPECT_THAT(message, HasSubstr("cuSPARSELt (libcusparseLt.so.0) cannot run"));
  EXPECT_THAT(message, Not(HasSubstr("rebuild")));
  EXPECT_THAT(message_from("libcudart.so.11.0"), ContainsRegex("libcudart.so.11.0.*CUDA 12 and 13"));
}

TEST_F(ClosedLibrary, IsNamedIfItIsLinkedStatically) {
  const std::string build_and_run = " closed.cpp main.cpp -lcuda -o app && ./app'";
  EXPECT_THAT(succeed("ptxrun exec -- sh -c '\"$CXX\" -DCREATE=cufftCreate" + build_and_run),
              ContainsRegex("app has cuFFT linked statically, which is closed"));
  EXPECT_THAT(succeed("ptxrun exec -- sh -c '\"$CXX\" -DCREATE=cublasCreate_v2" + build_and_run),
              ContainsRegex("cuBLAS linked statically.*rebuild it under `ptxrun exec`"));
}

}  // namespace
}  // namespace ptxrun::testing
