#pragma once

#include <sstream>

#include "debug/dap/adapter.h"
#include "debug/dap/breakpoints.h"

namespace ptxrun::debug::dap {

/// The state of the editor's connection, which outlasts a launch.
struct Editor {
  Connection connection;
  Numbering numbering;
  Breakpoints breakpoints{numbering};
  bool takes_invalidation = false;
  bool wants_sanitizer = false;
  std::function<void()> after_response;  ///< Runs once the current request has been answered.

  void write(std::string_view category, std::string_view text);
};

/// One launch, as the editor moves through it. The methods that take arguments answer the request of their name.
class LaunchSession {
 public:
  struct Settings {
    bool stops_on_entry = false;
    bool stops_at_end = false;
    bool is_plain_run = false;
  };

  LaunchSession(Editor& editor, Debuggee debuggee, Settings settings);

  Console& console() { return console_; }
  Views& views() { return views_; }

  void begin();
  void update_sanitizer();
  /// A run forward is interrupted for any request, and must go on after it.
  bool is_continuing() const { return state_ == State::kContinuing; }
  void run_on();
  /// Tells the editor where the kernel has stopped, or that it is over.
  void announce(const Stop& stop);
  void end();

  Json resume(const Json& arguments);
  Json reverse_continue(const Json& arguments);
  Json next(const Json& arguments) { return step(arguments, Direction::kForward, Calls::kStepOver); }
  Json step_in(const Json& arguments) { return step(arguments, Direction::kForward, Calls::kStepInto); }
  Json step_back(const Json& arguments) { return step(arguments, Direction::kBackward, Calls::kStepOver); }
  Json step_out(const Json& arguments);
  Json pause(const Json& arguments);
  Json terminate(const Json& arguments);
  Json exception_info(const Json& arguments);
  Json evaluate(const Json& arguments);
  Json completions(const Json& arguments);

 private:
  enum class State : uint8_t { kStopped, kContinuing, kInterrupted };

  Json step(const Json& arguments, Direction direction, Calls calls);
  Stop past_logs(Direction direction);
  Stop move_kernel(const std::function<bool(const Request&)>& is_urgent, const std::function<Stop()>& move);
  void move_after_response(const std::function<Stop()>& move);
  std::string take_output() { return std::exchange(output_, {}).str(); }

  Editor& editor_;
  Debuggee debuggee_;
  Settings settings_;
  Session session_;
  std::ostringstream output_;
  Console console_{session_, output_};
  Views views_{console_, editor_.numbering};
  State state_ = State::kStopped;
  Stop stop_;  ///< The last that the editor was told of.
  Tick stop_tick_ = 0;
};

}  // namespace ptxrun::debug::dap
