#pragma once

#include <tuple>

#include "debug/stub.h"

namespace ptxrun::debug {

/// The debugger's handle on a process that runs the kernel under a Stub. The process ends with this object. Each method
/// throws whatever the stub threw.
class Process {
 public:
  /// Takes over the channel, and waits for the first Progress on it.
  explicit Process(Channel channel);
  ~Process() { hang_up(); }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Runs `work(stub, arguments...)` in the process. `work` may capture nothing, and support/wire.h must be able to
  /// send its arguments and result.
  template <class Work, class... Arguments>
  auto call(Work work, const Arguments&... arguments) {
    send(work, arguments...);
    return receive<std::invoke_result_t<Work, Stub&, const Arguments&...>>();
  }

  void run(TimeSlice slice);
  /// Has the monitor check the tick at which the process is paused.
  void check_now();
  std::unique_ptr<Process> fork();

  /// As of the last run() or check_now().
  const Progress& progress() const { return progress_; }
  Tick tick() const { return progress_.tick; }

  /// The checkpoint that it last shared all its pages with, and at most how many bytes it has copied since.
  const Process* base = nullptr;
  uint64_t copied = 0;

 private:
  /// A function has the same address in a fork, so a request is simply its address.
  template <class Work, class... Arguments>
  void send(Work /*work*/, const Arguments&... arguments) const {
    const Stub::Handler handler = [](Stub& stub, [[maybe_unused]] std::string_view message) {
      const std::tuple<Stub&, Arguments...> taken{stub, wire::take<Arguments>(message)...};
      if constexpr (std::is_void_v<std::invoke_result_t<Work, Stub&, const Arguments&...>>) {
        std::apply(Work(), taken);
        return std::string();
      } else {
        return wire::pack(std::apply(Work(), taken));
      }
    };
    channel_.send(wire::pack(handler, arguments...));
  }
  template <class Result>
  Result receive() const {
    const std::string reply = receive_reply();
    [[maybe_unused]] std::string_view rest = reply;
    if constexpr (!std::is_void_v<Result>) return wire::take<Result>(rest);
  }
  void update(Progress progress);
  std::string receive_reply() const;
  void hang_up() const;

  Channel channel_;
  Progress progress_;
};

}  // namespace ptxrun::debug
