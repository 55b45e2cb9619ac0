// This is also part of gpu/crash_reporter, so it needs only the C library.
#include "gpu/crash_location.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <ucontext.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <span>
#include <tuple>

#include "support/stable_hash.h"

namespace ptxrun {
namespace {

int report_descriptor = -1;
const char* report_prefix = "";
std::array<char, size_t{1} << 17> handler_stack;  // The crash may be a stack overflow.

struct CodeAddress {
  const char* file = nullptr;
  size_t offset = 0;
};

bool is_runtime(std::string_view file) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"libc.", "libc-", "libpthread", "libgcc_s", "libstdc++", "libasan", "libtsan", "linux-vdso"});
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return file.starts_with(prefix); });
}

/// Fills `room` from the innermost frame outward, and returns the part that it filled. It allocates nothing, since the
/// heap may be what is broken.
std::span<CodeAddress> foreign_frames(std::span<CodeAddress> room) {
  std::array<void*, 64> frames{};
  const auto depth = static_cast<size_t>(backtrace(frames.data(), frames.size()));
  Dl_info ours{};
  dladdr(&report_descriptor, &ours);
  size_t filled = 0;
  for (void* const frame : std::span(frames).first(depth)) {
    Dl_info found{};
    if (filled == room.size() || dladdr(frame, &found) == 0 || found.dli_fbase == ours.dli_fbase) continue;
    const char* const slash = std::strrchr(found.dli_fname, '/');
    const char* const file = slash != nullptr ? slash + 1 : found.dli_fname;
    if (is_runtime(file)) continue;
    room[filled++] = {file, static_cast<size_t>(static_cast<char*>(frame) - static_cast<char*>(found.dli_fbase))};
  }
  return room.first(filled);
}

void report(const char* file, const char* separator, size_t number) {
  std::array<char, 384> line{};
  std::snprintf(line.data(), line.size(), "%s%s%s%zx\n", report_prefix, file, separator, number);
  std::ignore = write(report_descriptor, line.data(), std::strlen(line.data()));
}

/// No unwinder can leave the frame of a call through a bad pointer, so this goes back to the caller.
void undo_wild_call(mcontext_t& machine) {
  Dl_info found{};
#ifdef __x86_64__
  greg_t* const registers = machine.gregs;
  if (dladdr(std::bit_cast<void*>(registers[REG_RIP]), &found) != 0) return;
  // The address is put within the call, since that may be the last instruction of its function.
  registers[REG_RIP] = *std::bit_cast<greg_t*>(registers[REG_RSP]) - 1;
  registers[REG_RSP] += greg_t{sizeof(greg_t)};
#elif defined(__aarch64__)
  constexpr int kLinkRegister = 30;
  if (dladdr(std::bit_cast<void*>(machine.pc), &found) == 0) machine.pc = machine.regs[kLinkRegister] - 4;
#endif
}

// The signal is blocked here, so it ends the process as this returns.
void on_fatal_signal(int signal, siginfo_t* info, void* context) noexcept {
  undo_wild_call(static_cast<ucontext_t*>(context)->uc_mcontext);
  // A signal from kill() says nothing about the code that it stopped.
  if (std::array<CodeAddress, 1> room; info->si_code != SI_USER) {
    for (const CodeAddress& frame : foreign_frames(room)) report(frame.file, "+0x", frame.offset);
  }
  std::raise(signal);
}

}  // namespace

void report_crash_locations_to(int descriptor, const char* prefix) {
  report_descriptor = descriptor;
  report_prefix = prefix;
  void* frame = nullptr;
  backtrace(&frame, 1);  // The first call loads the unwinder, which a handler cannot do.
  const stack_t stack{.ss_sp = handler_stack.data(), .ss_flags = 0, .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) sigaction(signal, &action, nullptr);
}

void report_stack() {
  // ptxas takes four frames to report an internal error, which leaves the failed check and two callers.
  std::array<CodeAddress, 7> room;
  const std::span<CodeAddress> frames = foreign_frames(room);
  StableHash digest;
  for (const CodeAddress& frame : frames) digest.add(frame.offset);
  if (!frames.empty()) report(frames.front().file, ":stack-", static_cast<uint32_t>(digest.value()));
}

}  // namespace ptxrun
