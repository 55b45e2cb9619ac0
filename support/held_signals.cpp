#include "support/held_signals.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <mutex>
#include <utility>

namespace ptxrun {
namespace {

using SignalAction = struct sigaction;
using SignalClock = std::chrono::steady_clock;

constexpr std::array kHeld = {SIGINT, SIGTERM};

struct SignalState {
  std::mutex mutex;
  std::array<SignalAction, kHeld.size()> replaced{};
  std::atomic<int> holders = 0;
  std::atomic<pid_t> process = 0;
  std::atomic<uint64_t> arrivals = 0;
  std::atomic<int> fatal = 0;
  std::atomic<SignalClock::rep> fatal_since = 0;
};
constinit SignalState state;

void end_by(int signal) {
  std::signal(signal, SIG_DFL);
  kill(getpid(), signal);
}

void hold(int signal, siginfo_t* details, void* context) {
  const SignalAction& replaced = state.replaced[signal == kHeld[0] ? 0 : 1];
  const SignalClock::duration now = SignalClock::now().time_since_epoch();
  if (replaced.sa_handler != SIG_DFL) {
    ++state.arrivals;
    return (replaced.sa_flags & SA_SIGINFO) != 0 ? replaced.sa_sigaction(signal, details, context)
                                                 : replaced.sa_handler(signal);
  }
  // Tools such as timeout(1) send each signal twice, so only a later one means that the user is tired of waiting.
  if (state.fatal.exchange(signal) == 0) state.fatal_since = now.count();
  ++state.arrivals;
  const bool is_overdue = now - SignalClock::duration(state.fatal_since) > std::chrono::seconds(1);
  // The child of a fork has the handler, and not the thread that would answer.
  if (is_overdue || state.holders == 0 || state.process != getpid()) end_by(signal);
}

bool is_ours(const SignalAction& action) { return (action.sa_flags & SA_SIGINFO) != 0 && action.sa_sigaction == hold; }

}  // namespace

HeldSignals::HeldSignals() : seen_(state.arrivals) {
  const std::lock_guard lock(state.mutex);
  state.process = getpid();
  if (state.holders++ > 0) return;
  for (size_t i = 0; i < kHeld.size(); ++i) {
    SignalAction action{};
    sigaction(kHeld[i], nullptr, &action);
    if (action.sa_handler == SIG_IGN || is_ours(action)) continue;
    state.replaced[i] = action;
    action.sa_flags |= SA_SIGINFO | (action.sa_handler == SIG_DFL ? SA_RESTART : 0);
    action.sa_sigaction = hold;
    sigaction(kHeld[i], &action, nullptr);
  }
}

HeldSignals::~HeldSignals() {
  const std::lock_guard lock(state.mutex);
  if (--state.holders == 0) {
    for (size_t i = 0; i < kHeld.size(); ++i) {
      SignalAction action{};
      sigaction(kHeld[i], nullptr, &action);
      // The program may have set a handler in the meantime.
      if (is_ours(action)) sigaction(kHeld[i], &state.replaced[i], nullptr);
    }
  }
  if (is_ending()) end_by(state.fatal);
}

bool HeldSignals::take_new() {
  const uint64_t arrivals = state.arrivals;
  return std::exchange(seen_, arrivals) != arrivals;
}

bool HeldSignals::is_ending() { return state.fatal != 0; }

}  // namespace ptxrun
