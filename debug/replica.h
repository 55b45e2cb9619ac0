#pragma once

#include <tuple>

#include "debug/worker.h"

namespace ptxrun::debug {

/// A Worker's process, seen from outside. It ends with this object. Everything here throws what the worker threw.
class Replica {
 public:
  /// Takes over the channel, and waits for the first Progress on it.
  explicit Replica(Channel channel);
  ~Replica() { hang_up(); }
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;

  /// Runs `work(worker, arguments...)` there. It may capture nothing; support/wire.h must know its arguments and
  /// result.
  template <class Work, class... Arguments>
  auto call(Work work, const Arguments&... arguments) {
    send(work, arguments...);
    return receive<std::invoke_result_t<Work, Worker&, const Arguments&...>>();
  }

  void run(Leg leg);
  /// Lets the goal look at the tick that it stands at.
  void look();
  std::unique_ptr<Replica> fork();

  /// From the last run or look.
  const Progress& progress() const { return progress_; }
  Tick tick() const { return progress_.tick; }

 private:
  /// A function has the same address in a fork, so a request is simply its address.
  template <class Work, class... Arguments>
  void send(Work /*work*/, const Arguments&... arguments) const {
    const Worker::Handler handler = [](Worker& worker, [[maybe_unused]] std::string_view message) {
      const std::tuple<Worker&, Arguments...> taken{worker, wire::take<Arguments>(message)...};
      if constexpr (std::is_void_v<std::invoke_result_t<Work, Worker&, const Arguments&...>>) {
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
  std::string receive_reply() const;
  void hang_up() const;

  Channel channel_;
  Progress progress_;
};

}  // namespace ptxrun::debug
