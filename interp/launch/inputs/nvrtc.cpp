#include "interp/launch/inputs/nvrtc.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "support/binary.h"
#include "support/errors.h"

namespace ptxrun {
namespace {

namespace fs = std::filesystem;

// NVRTC has none of the host's headers. It declares the device's functions itself, so the headers that kernels usually
// include need to give only the types.
constexpr const char* kIntegerTypes =
    "typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;\n"
    "typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;\n"
    "typedef unsigned long uint64_t; typedef long intptr_t; typedef unsigned long uintptr_t;\n"
    "namespace std { using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::uint8_t;\n"
    "using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::intptr_t; using ::uintptr_t; }\n";
constexpr std::array kHeaderNames = {"stdint.h", "cstdint",  "stddef.h",      "cstddef", "stdio.h",
                                     "cstdio",   "stdlib.h", "cstdlib",       "math.h",  "cmath",
                                     "cassert",  "assert.h", "cuda_runtime.h"};

/// Calls a function of nvrtc.h, which the toolchain that builds ptxrun need not have. Zero is success.
template <class... Arguments>
int call_nvrtc(void* library, const char* name, Arguments... arguments) {
  void* const function = dlsym(library, name);
  if (function == nullptr) throw CannotRunHere(std::string("it has no ") + name);
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

std::string text_from_nvrtc(void* library, void* program, const std::string& getter) {
  size_t size = 0;
  call_nvrtc(library, (getter + "Size").c_str(), program, &size);
  std::string text(size + 1, '\0');
  call_nvrtc(library, getter.c_str(), program, text.data());
  return std::string(up_to_nul(text));
}

}  // namespace

std::string compile_with_nvrtc(const fs::path& library, const std::string& text, std::vector<std::string> flags) {
  // NVRTC loads this by its bare name, which the loader would not find in a wheel.
  std::error_code no_folder;
  for (const auto& entry : fs::directory_iterator(library.parent_path(), no_folder)) {
    if (entry.path().filename().string().starts_with("libnvrtc-builtins.so.")) dlopen(entry.path().c_str(), RTLD_LAZY);
  }
  void* const nvrtc = dlopen(library.c_str(), RTLD_LAZY);
  if (nvrtc == nullptr) throw CannotRunHere(dlerror());

  // CUDA's own headers, in a toolkit or CUDA 13's wheels, and then in CUDA 12's wheels.
  const fs::path toolkit = library.parent_path().parent_path();
  for (const char* folder :
       {"include", "include/cccl", "../cuda_runtime/include", "../cuda_cccl/include", "../cuda_nvcc/include"})
    flags.push_back("-I" + (toolkit / folder).lexically_normal().string());
  std::vector<const char*> words(flags.size());
  std::ranges::transform(flags, words.begin(), &std::string::c_str);
  std::vector<const char*> headers(kHeaderNames.size(), "");
  headers[0] = headers[1] = kIntegerTypes;

  void* program = nullptr;
  if (call_nvrtc(nvrtc, "nvrtcCreateProgram", &program, text.c_str(), kNvrtcProgramName,
                 static_cast<int>(headers.size()), headers.data(), kHeaderNames.data()) != 0)
    throw CannotRunHere("nvrtcCreateProgram failed");
  const int result = call_nvrtc(nvrtc, "nvrtcCompileProgram", program, static_cast<int>(words.size()), words.data());
  std::fputs(text_from_nvrtc(nvrtc, program, "nvrtcGetProgramLog").c_str(), stderr);
  return result == 0 ? text_from_nvrtc(nvrtc, program, "nvrtcGetPTX") : "";
}

}  // namespace ptxrun
