// For LD_AUDIT: hands a compiler or a linker to `adapt-command` before it starts, by whatever path it was run.
#include <alloca.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "dropin/build_tools.h"

namespace {

using namespace ptxrun::dropin;

bool is_left_alone() {
  const char* const setting = std::getenv("PTXRUN_BUILDS");
  const char* const adapted = std::getenv(kAdaptedProcess);
  return (setting != nullptr && std::strcmp(setting, "off") == 0) ||
         (adapted != nullptr && std::strtol(adapted, nullptr, 10) == getpid());
}

/// glibc passes a constructor the arguments of main.
[[gnu::constructor]] void hand_over_build_tool(int count, char** words, char** environment) {
  static char tool[PATH_MAX];
  Dl_info self{};
  if (readlink("/proc/self/exe", tool, sizeof tool - 1) < 0 || build_tool_at(tool) == BuildTool::kNone ||
      is_left_alone() || dladdr(tool, &self) == 0)
    return;
  static char adapter[PATH_MAX];
  std::snprintf(adapter, sizeof adapter, "%.*s/adapt-command",
                static_cast<int>(std::strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
  auto** const all = static_cast<char**>(alloca((static_cast<size_t>(count) + 3) * sizeof(char*)));
  all[0] = adapter;
  all[1] = tool;
  std::copy_n(words, count + 1, all + 2);
  execve(adapter, all, environment);
  dprintf(STDERR_FILENO, "ptxrun: cannot run %s, so %s runs as it was called: %m\n", adapter, tool);
}

}  // namespace
