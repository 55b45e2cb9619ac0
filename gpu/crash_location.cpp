#include "gpu/crash_location.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <span>
#include <tuple>

namespace ptxrun {
namespace {

int report_descriptor = -1;
std::array<char, size_t{1} << 17> handler_stack;  // The crash may be a stack overflow.

bool is_runtime(std::string_view file) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"libc.", "libc-", "libpthread", "libgcc_s", "libstdc++", "libasan", "libtsan", "linux-vdso"});
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return file.starts_with(prefix); });
}

// It allocates nothing, since the heap may be what is broken.
// NOLINTNEXTLINE(bugprone-exception-escape): the format is constant.
void on_fatal_signal(int signal) noexcept {
  std::array<void*, 64> frames{};
  const auto depth = static_cast<size_t>(backtrace(frames.data(), frames.size()));
  Dl_info ours{};
  dladdr(&report_descriptor, &ours);
  for (void* const frame : std::span(frames).first(depth)) {
    Dl_info found{};
    if (dladdr(frame, &found) == 0 || found.dli_fbase == ours.dli_fbase) continue;
    const std::string_view path = found.dli_fname;
    const std::string_view file = path.substr(path.rfind('/') + 1);
    if (is_runtime(file)) continue;
    std::array<char, 256> site{};
    const char* const end = fmt::format_to_n(site.data(), site.size(), "{}+{:#x}", file,
                                             static_cast<char*>(frame) - static_cast<char*>(found.dli_fbase))
                                .out;
    std::ignore = write(report_descriptor, site.data(), static_cast<size_t>(end - site.data()));
    break;
  }
  std::raise(signal);
}

}  // namespace

void report_crash_locations_to(int descriptor) {
  report_descriptor = descriptor;
  void* frame = nullptr;
  backtrace(&frame, 1);  // The first call loads the unwinder, which a handler cannot do.
  const stack_t stack{.ss_sp = handler_stack.data(), .ss_flags = 0, .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) sigaction(signal, &action, nullptr);
}

}  // namespace ptxrun
