// The programs whose command lines `exec` adapts. The auditor includes this, so nothing here may need libstdc++'s code.
#pragma once

#include <cstdint>
#include <string_view>

namespace ptxrun::dropin {

enum class BuildTool : uint8_t { kNone, kNvcc, kClang, kPtxas, kLinker };

/// Holds the id of the process that has been adapted, which an exec keeps.
constexpr const char* kAdaptedProcess = "PTXRUN_ADAPTED_PROCESS";

/// `path` is that of the executable itself, not of a link to it.
constexpr BuildTool build_tool_at(std::string_view path) {
  std::string_view name = path;
  name.remove_prefix(name.rfind('/') + 1);
  // Triton has a second one, for later GPUs.
  if (name == "ptxas" || name == "ptxas-blackwell") return BuildTool::kPtxas;
  // A version may follow the name, and a target may come before it, as in x86_64-linux-gnu-clang-19.
  const size_t dash = name.find_last_not_of("0123456789.");
  if (dash != name.npos && name[dash] == '-') name.remove_suffix(name.size() - dash);
  name.remove_prefix(name.rfind('-') + 1);
  if (name == "nvcc") return BuildTool::kNvcc;
  if (name == "clang" || name == "clang++") return BuildTool::kClang;
  for (const std::string_view linker : {"ld", "ld.bfd", "ld.gold", "gold", "ld.lld", "lld", "ld.mold", "mold"}) {
    if (name == linker) return BuildTool::kLinker;
  }
  return BuildTool::kNone;
}

}  // namespace ptxrun::dropin
