// The functions of a large file are read when they are needed.
#include <cuda.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "interp/compile.h"
#include "tests/common/fatbins.h"
#include "tests/common/kernels.h"
#include "tests/common/shell.h"

namespace ptxrun::testing {
namespace {

/// Large, with a kernel that is invalid, so that no test passes by reading it all.
std::string enlarged(std::string_view text) {
  return fmt::format("{}\n.entry broken() {{ frobnicate; }}\n//{:>1100000}\n", text, "");
}

Launch large_launch(std::string_view body, std::string_view functions) {
  Launch launch = launch_of(enlarged(kernel_with(fmt::format("{} st.global.u32 [out], r0;", body), functions)));
  launch.kernel = "k";
  return launch;
}

uint32_t large_result(const Launch& launch) {
  return words_of(Interpreter().run(launch, compile_on_demand(launch.files)).buffers.at(0)).at(0);
}

constexpr const char* kSeven = ".func (.reg .b32 n) seven() { mov.u32 n, 7; }\n";

TEST(LargeModules, CalleesComeWithTheirPrototypes) {
  EXPECT_EQ(large_result(large_launch("call (r0), odd, (5);", R"(.func (.reg .b32 is) odd(.reg .b32 n);
    .func (.reg .b32 is) even(.reg .b32 n) { .reg .pred p; mov.u32 is, 1; setp.eq.u32 p, n, 0; @p ret;
      sub.u32 n, n, 1; call.uni (is), odd, (n); }
    .func (.reg .b32 is) odd(.reg .b32 n) { .reg .pred p; mov.u32 is, 0; setp.eq.u32 p, n, 0; @p ret;
      sub.u32 n, n, 1; call.uni (is), even, (n); })")),
            1);
}

TEST(LargeModules, FunctionsAreReachedThroughAddressesAndAliases) {
  const std::string indirect = "shape: .callprototype (.reg .b32 n) _ (); call (r0), d0, shape;";
  EXPECT_EQ(large_result(large_launch("mov.u64 d0, seven;" + indirect, kSeven)), 7);
  EXPECT_EQ(large_result(large_launch("ld.global.u64 d0, [table];" + indirect,
                                      fmt::format("{} .global .u64 table[1] = {{seven}};", kSeven))),
            7);
  EXPECT_EQ(large_result(large_launch("call (r0), other;",
                                      fmt::format("{} .func (.reg .b32 n) other(); .alias other, seven;", kSeven))),
            7);
}

TEST(LargeModules, VariablesInFunctionsHaveMemory) {
  EXPECT_EQ(large_result(large_launch(".global .u32 own = 5; ld.global.u32 r0, [own];", "")), 5);
  EXPECT_EQ(large_result(large_launch(".const .u32 own = 6; ld.const.u32 r0, [own];", "")), 6);
}

TEST(LargeModules, BracesInCommentsAndStringsAreText) {
  EXPECT_EQ(large_result(large_launch("call (r0), seven;", fmt::format(R"(.file 1 "a{{\"b.cu" // .entry k {{
# 3 "}}.ptx"
    .entry idle() .pragma "nounroll"; {{ /* }} */ ret; }} {})",
                                                                       kSeven))),
            7);
}

TEST(LargeModules, AStrongDefinitionInAnotherFileWins) {
  Launch launch = large_launch("call (r0), seven;", ".weak .func (.reg .b32 n) seven() { mov.u32 n, 1; }");
  launch.files.push_back({"other.ptx", fmt::format("{}.visible {}", kHeader, kSeven)});
  EXPECT_EQ(large_result(launch), 7);
}

TEST(LargeModules, ErrorsComeWhenTheKernelIsAskedForAndEachTime) {
  const Launch launch = large_launch("call absent;", ".extern .func absent();");
  for (const auto& [kernel, error] : {std::pair("k", "k.ptx:4:15: error: 'absent' is used but not defined"),
                                      std::pair("broken", "k.ptx:10:19: error:")}) {
    const auto program = compile_on_demand(launch.files);
    const auto ask = [&, name = kernel] { program->function_named(name); };
    for (int time = 0; time < 2; ++time)
      EXPECT_THAT(ask, ::testing::ThrowsMessage<InvalidPtx>(::testing::HasSubstr(error)));
  }
}

TEST(LargeModules, AFileThatIsCutShortIsRefusedLikeASmallOne) {
  const std::string text =
      kernel_with("/* c */ call (r0), seven;", fmt::format(".file 1 \"a\" .section .debug_x {{ .b8 1 }} {}", kSeven));
  const auto is_refused = [](const auto& compiler, const std::string& part) {
    try {
      compiler(std::array{PtxFile{"k.ptx", part}})->kernels();
      return false;
    } catch (const InvalidPtx&) {
      return true;
    }
  };
  for (size_t size = 0; size < text.size(); size += 7) {
    const std::string part = std::string(1 << 20, ' ').append(text, 0, size);
    EXPECT_EQ(is_refused(compile_on_demand, part), is_refused(compile, text.substr(0, size))) << size;
  }
}

TEST(LargeModules, PrototypesNeedNoSemicolonsAndAnythingMayBeNamedCall) {
  EXPECT_EQ(large_result(large_launch("call (r0), call;", R"(.func (.reg .b32 n) call()
    .func (.reg .b32 n) call() { mov.u32 n, 7; })")),
            7);
}

TEST(LargeModules, RunChecksTheWholeFileAndRemembersOnlyThatOne) {
  const Scratch scratch;
  const std::string good = fmt::format("{}.entry other() {{ ret; }}\n//{:>1100000}\n", kernel_with(""), "");
  scratch.write("good.ptx", good);
  scratch.write("bad.ptx", std::string(good).replace(good.find("ret;"), 3, "bad"));
  const auto status = [&](const char* file, const char* cache) {
    return scratch.run(fmt::format("XDG_CACHE_HOME={} ptxrun run {} --kernel k --arg 'u32[1]'", cache, file)).status;
  };
  for (const char* cache : {"$PWD/cache", "$PWD/cache", "/dev/null/unwritable"}) {
    EXPECT_EQ(status("good.ptx", cache), 0);
    EXPECT_EQ(status("bad.ptx", cache), 2);
  }
  EXPECT_EQ(scratch.run("find cache -type f | wc -l").out, "1\n");
}

TEST(LargeModules, TheDriverChecksTextWholeAndAFatbinsKernelsWhenTheyAreAskedFor) {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
  ASSERT_EQ(cuCtxCreate(&context, nullptr, 0, 0), CUDA_SUCCESS);
  const std::string text = enlarged(kernel_with(""));
  EXPECT_EQ(cuModuleLoadData(&module, text.c_str()), CUDA_ERROR_INVALID_PTX);
  // As on an H200, a library's error waits for its first use.
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  ASSERT_EQ(cuLibraryLoadData(&library, text.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0), CUDA_SUCCESS);
  EXPECT_EQ(cuLibraryGetKernel(&kernel, library, "k"), CUDA_ERROR_INVALID_PTX);
  cuLibraryUnload(library);

  ASSERT_EQ(cuModuleLoadData(&module, fatbin_of({{kPtxEntry, 90, text}}).data()), CUDA_SUCCESS);
  EXPECT_EQ(cuModuleGetFunction(&function, module, "k"), CUDA_SUCCESS);
  EXPECT_EQ(cuModuleGetFunction(&function, module, "absent"), CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(cuModuleGetFunction(&function, module, "broken"), CUDA_ERROR_INVALID_PTX);
  cuCtxDestroy(context);
}

}  // namespace
}  // namespace ptxrun::testing
