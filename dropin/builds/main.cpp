// adapt-command TOOL NAME ARGUMENT...: becomes the compiler or linker at TOOL, with arguments under which it builds
// what ptxrun can run. dropin/build_hook.cpp starts it.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "dropin/build_tools.h"
#include "dropin/builds/commands.h"
#include "support/child_process.h"
#include "support/errors.h"

namespace ptxrun::builds {
namespace {

using dropin::BuildTool;

Words adapt(BuildTool tool, Words words) {
  if (tool == BuildTool::kNvcc) return adapt_nvcc(std::move(words));
  if (tool == BuildTool::kClang) return adapt_clang(std::move(words));
  if (tool == BuildTool::kPtxas) return adapt_ptxas(std::move(words));
  return adapt_linker(std::move(words));
}

[[noreturn]] void become(const char* tool, char* name, Words words) {
  words = adapt(dropin::build_tool_at(tool), std::move(words));
  words.emplace(words.begin(), name);
  setenv(dropin::kAdaptedProcess, std::to_string(getpid()).c_str(), 1);
  execv(tool, argv_of(words).data());
  throw CannotRunHere(fmt::format("cannot run {}: {}", tool, std::strerror(errno)));
}

}  // namespace
}  // namespace ptxrun::builds

int main(int count, char** words) try {
  if (count < 3) throw ptxrun::BadInput("adapt-command is for `ptxrun exec` to start");
  ptxrun::builds::become(words[1], words[2], {words + 3, words + count});
} catch (const std::exception& error) {
  std::fprintf(stderr, "ptxrun: %s\n", error.what());
  return EXIT_FAILURE;
}
