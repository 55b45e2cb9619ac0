// The command language: docs/guides/debugging.md.
#pragma once

#include <filesystem>
#include <ostream>

#include "debug/finding.h"
#include "debug/listing.h"
#include "debug/session.h"

namespace ptxrun::debug {

/// Runs commands on a Session. Its public data is the state that lasts from one command to the next.
class Console {
 public:
  Console(Session& debugged, std::ostream& output)
      : session(debugged), out(output), listing(debugged.program(), debugged.places()) {}

  /// Runs one line. Throws BadInput.
  void execute(std::string_view line);
  /// Runs a command from within another. The outer one runs the actions of any breakpoint that is hit.
  void dispatch(std::string_view line);
  /// Runs a line that was typed, so an empty one repeats the last.
  void enter(std::string_view line);
  /// Runs a script, up to its first error. Throws BadInput.
  void source(const std::filesystem::path& script);
  /// Whether execute() would find a command in it, or take it as an action of `commands`.
  bool is_command(std::string_view line) const;
  /// The completions of the line's last word, which begins at word_start().
  std::vector<std::string> complete(std::string_view line) const;
  static size_t word_start(std::string_view line);

  /// Says why the kernel has stopped, and where. A step by instructions shows the PTX in any session.
  void announce(const Stop& stop, bool with_ptx = false);
  /// Prints the focus's frame and line.
  void show_frame();
  void show_display(uint32_t number, bool with_error);
  void show_displays();

  const Places& places() const { return session.places(); }
  /// "scale at k.cu:5", with the frame's arguments if the source describes them.
  std::string describe_call(const Places& places, const StackFrame& frame) const;
  /// Resolves a location. An empty one stands for the focus's instruction.
  std::vector<Frame> locations_at(std::string_view location) const;
  template <class Query, class... Arguments>
  auto ask(Query query, const Arguments&... arguments) const {
    return session.ask(session.focus(), query, arguments...);
  }

  Session& session;
  std::ostream& out;
  Listing listing;
  std::optional<Stop> last_stop;  ///< Each command that moves in time sets it.
  bool has_quit = false;
  bool wants_ptx = false;  ///< The user has said `set stepping ptx`.
  /// Under `exec --debug`, where the launch is one of many.
  struct Program {
    enum class Next : uint8_t { kStopAtLaunch, kRunToBreakpoint, kDetach };

    bool is_at_prompt = false;  ///< The commands of -ex and -x are over.
    bool was_running = false;   ///< An earlier launch's debugger has handed over to this one.
    Next next = Next::kStopAtLaunch;
  };
  std::optional<Program> program;
  std::optional<Finding> finding;
  std::vector<std::string> results;  ///< The buffers to show when the kernel finishes.
  std::vector<Hit> origins;          ///< The steps that the last `why` listed.
  std::map<uint32_t, std::string> displays;
  uint32_t last_display = 0;
  std::map<uint32_t, std::vector<std::string>> actions;  ///< What `commands` gave each breakpoint.
  std::optional<uint32_t> awaits_end;                    ///< The breakpoint whose actions are being given.

 private:
  /// A thread's call, by its function and depth.
  using Call = std::tuple<ThreadId, std::string, size_t>;

  void show_results();
  void show_location(std::string_view prefix, bool even_if_same, bool with_ptx = false);

  std::string repeated_;
  std::optional<std::vector<std::string>> due_actions_;  ///< Those of the breakpoints at the last stop.
  uint32_t depth_ = 0;                                   ///< How deeply commands are nested.
  // What was last shown, which a step need not say again.
  Call shown_call_;
  std::optional<Line> shown_source_;
};

}  // namespace ptxrun::debug
