#include "dropin/driver/order/faults.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>
#include <utility>

#include "dropin/driver/handles.h"
#include "dropin/driver/order/host_accesses.h"
#include "dropin/driver/order/libc_hooks.h"
#include "dropin/driver/order/page_guards.h"

namespace ptxrun::dropin {
namespace {

using SignalAction = struct sigaction;
using SignalHandler = void(int, siginfo_t*, void*);

struct FaultHandling {
  SignalAction programs_action = {};
  pid_t process = 0;  ///< That which has our handler.
};

/// The pages that are open for this thread's next instruction, which may have two operands that each cross a page.
struct SteppedPages {
  std::array<uint64_t, 4> addresses;
  size_t count;
};
thread_local SteppedPages stepped = {};

#if defined(__x86_64__)
constexpr bool kHasSteps = true;
void set_stepping(ucontext_t& context, bool is_on) {
  constexpr greg_t kTrapFlag = 0x100;
  greg_t& flags = context.uc_mcontext.gregs[REG_EFL];
  flags = is_on ? flags | kTrapFlag : flags & ~kTrapFlag;
}
bool is_known_to_write(const ucontext_t& context) { return (context.uc_mcontext.gregs[REG_ERR] & 2) != 0; }
bool is_known_to_be_atomic(const ucontext_t& context) {
  constexpr uint8_t kLockPrefix = 0xF0;
  return *std::bit_cast<const uint8_t*>(context.uc_mcontext.gregs[REG_RIP]) == kLockPrefix;
}
#else
constexpr bool kHasSteps = false;
void set_stepping(ucontext_t& /*context*/, bool /*is_on*/) {}
bool is_known_to_write(const ucontext_t& /*context*/) { return false; }
bool is_known_to_be_atomic(const ucontext_t& /*context*/) { return false; }
#endif

SignalAction action_of(int signal) {
  SignalAction action{};
  sigaction(signal, nullptr, &action);
  return action;
}

void install(int signal, SignalHandler* handler) {
  SignalAction action{};
  action.sa_sigaction = handler;
  // The program's handler for a stack overflow needs the alternate stack.
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
  sigaction(signal, &action, nullptr);
}

bool holds_driver_lock() { return driver_mutex().native_handle()->__data.__owner == syscall(SYS_gettid); }

/// The lock's holder may be running a long kernel, or waiting for a lock of libc that this thread has.
std::unique_lock<std::mutex> try_driver_lock() {
  constexpr int kTries = 500;
  std::unique_lock lock(driver_mutex(), std::try_to_lock);
  for (int tried = 0; !lock && tried < kTries && !lock.try_lock(); ++tried)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  return lock;
}

/// The interrupted thread may be on a small alternate stack, or in the middle of printing.
void report_from_another_thread(std::function<void()> report) {
  std::packaged_task<void()> task([report = std::move(report)] { at_any_time(report); });
  const std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();
  done.wait_for(std::chrono::seconds(10));
}

enum class AccessCheck : uint8_t { kSkipped, kPassed, kReported };

AccessCheck check_in(const WatchedRange& range, uint64_t address, uint64_t size, bool writes) {
  if (holds_driver_lock()) return AccessCheck::kSkipped;
  std::unique_lock lock = try_driver_lock();
  if (!lock) return AccessCheck::kSkipped;
  std::function<void()> report =
      address >= range.address ? check_host_access(range.address, address - range.address, size, writes) : nullptr;
  lock.unlock();
  if (!report) return AccessCheck::kPassed;
  report_from_another_thread(std::move(report));
  return AccessCheck::kReported;
}

void on_step(int signal, siginfo_t* /*info*/, void* context) {
  if (stepped.count == 0) {
    std::signal(signal, SIG_DFL);
    raise(signal);
    return;
  }
  const int error = errno;
  set_stepping(*static_cast<ucontext_t*>(context), false);
  while (stepped.count > 0) close_after_step(stepped.addresses[--stepped.count]);
  errno = error;
}

bool can_step(const ucontext_t& context) {
  if (!kHasSteps || stepped.count == stepped.addresses.size() || sigismember(&context.uc_sigmask, SIGTRAP) != 0)
    return false;
  if (action_of(SIGTRAP).sa_handler == SIG_DFL) install(SIGTRAP, on_step);
  return action_of(SIGTRAP).sa_sigaction == on_step;
}

/// Returns false if the fault is not a guard's.
bool let_through(uint64_t address, ucontext_t& context) {
  const int protection = protection_at(address);
  const std::optional<WatchedRange> range = watched_range_at(address);
  if (!range || (protection & PROT_WRITE) != 0) {
    // Another thread may have lifted the guard since, so only a fault that repeats with no such change is real.
    thread_local std::pair<uint64_t, uint64_t> unexplained;
    const std::pair now(address, protection_changes());
    return std::exchange(unexplained, now) != now;
  }
  const AccessCheck check = check_in(*range, address, 1, protection == PROT_READ || is_known_to_write(context));
  if (check == AccessCheck::kSkipped) {
    lift_guards_near(address);
  } else if (check == AccessCheck::kPassed && is_known_to_be_atomic(context)) {
    // It may be a lock, on which the thread will wait in a system call.
    exempt_from_guards(address, 1);
  } else if (check == AccessCheck::kPassed && open_for_step(address, can_step(context))) {
    stepped.addresses[stepped.count++] = address;
    set_stepping(context, true);
  }
  return true;
}

void on_fault(int signal, siginfo_t* info, void* context);

/// Does what the system would have done without our handler.
void pass_to_program(int signal, siginfo_t* info, void* context) {
  SignalAction& kept = the<FaultHandling>().programs_action;
  SignalAction action = kept;
  const bool was_sent = info->si_code <= 0;
  if (action.sa_handler == SIG_IGN && was_sent) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || action.sa_sigaction == on_fault) {
    std::signal(signal, SIG_DFL);
    if (was_sent) raise(signal);
    return;
  }
  if ((action.sa_flags & SA_RESETHAND) != 0) kept = {};
  if ((action.sa_flags & SA_NODEFER) == 0) sigaddset(&action.sa_mask, signal);
  pthread_sigmask(SIG_BLOCK, &action.sa_mask, nullptr);
  (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(signal, info, context) : action.sa_handler(signal);
}

void on_fault(int signal, siginfo_t* info, void* context) {
  const int error = errno;
  const bool is_ours = info->si_code == SEGV_ACCERR &&
                       let_through(std::bit_cast<uint64_t>(info->si_addr), *static_cast<ucontext_t*>(context));
  errno = error;
  if (!is_ours) pass_to_program(signal, info, context);
}

/// Why the program would notice a guard; empty if it would not. The hooks keep later threads from blocking SIGSEGV.
std::string_view obstacle_among_threads() {
  // While glibc starts a thread it blocks every signal, even this one of its own, which no program can.
  constexpr int kSignalOfLibc = 32;
  std::error_code error;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", error)) {
    std::ifstream status(task.path() / "status");
    for (std::string key, value; std::getline(status, key, '\t') && std::getline(status, value);) {
      if (key == "TracerPid:" && value != "0") return "a debugger is attached";
      const uint64_t blocked = key == "SigBlk:" ? std::strtoull(value.c_str(), nullptr, 16) : 0;
      if ((blocked >> (SIGSEGV - 1) & 1) != 0 && (blocked >> (kSignalOfLibc - 1) & 1) == 0)
        return "a thread has blocked SIGSEGV";
    }
  }
  return {};
}

}  // namespace

bool prepare_for_faults() {
  static std::string_view obstacle = obstacle_among_threads();
  if (obstacle.empty() && !hook_libc_calls()) obstacle = "/proc/self/mem cannot be written";
  if (!obstacle.empty()) {
    complain_once(fmt::format("the host's accesses to pinned and managed memory are not checked: {}", obstacle));
    return false;
  }
  FaultHandling& handling = the<FaultHandling>();
  // A library that was loaded since the last call has had no hooks, and may have replaced the handler.
  if (const SignalAction present = action_of(SIGSEGV); present.sa_sigaction != on_fault) {
    handling = {present, getpid()};
    install(SIGSEGV, on_fault);
  }
  return true;
}

int replace_fault_action(const SignalAction* action, SignalAction* old) {
  FaultHandling& handling = the<FaultHandling>();
  // The child of a vfork shares this memory, but not the handlers.
  if (handling.process != getpid()) return sigaction(SIGSEGV, action, old);
  const SignalAction before = handling.programs_action;
  if (action != nullptr) handling.programs_action = *action;
  if (old != nullptr) *old = before;
  return 0;
}

void admit_system_call(const void* buffer, size_t size, bool writes) {
  const auto address = std::bit_cast<uint64_t>(buffer);
  if (size == 0) return;
  const int error = errno;
  // Registered memory may start before the pages that are watched.
  for (const uint64_t probe : {address, address + std::min<uint64_t>(size - 1, static_cast<uint64_t>(getpagesize()))}) {
    const std::optional<WatchedRange> range = watched_range_at(probe);
    if (!range) continue;
    const uint64_t begin = std::max(address, range->address);
    if (begin < address + size) check_in(*range, begin, address + size - begin, writes);
    break;
  }
  exempt_from_guards(address, size);
  errno = error;
}

}  // namespace ptxrun::dropin
