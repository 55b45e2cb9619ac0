#include "debug/dap/adapter.h"

#include <fmt/format.h>

#include <sstream>

#include "debug/dap/breakpoints.h"
#include "debug/inspect/expression.h"

namespace ptxrun::debug::dap {
namespace {

using enum Way;
using enum Calls;
using Reason = Stop::Reason;

constexpr std::string_view kSanitizerFilter = "sanitizer";

Json capabilities() {
  Json all = {{"exceptionBreakpointFilters",
               {{{"filter", kSanitizerFilter},
                 {"label", "Sanitizer reports"},
                 {"description", "Races, uninitialized values, leaks and misused barriers"}}}}};
  for (const char* feature :
       {"ConfigurationDoneRequest", "FunctionBreakpoints", "ConditionalBreakpoints", "HitConditionalBreakpoints",
        "LogPoints", "DataBreakpoints", "EvaluateForHovers", "StepBack", "SteppingGranularity", "SetVariable",
        "SetExpression", "RestartRequest", "TerminateRequest", "ExceptionInfoRequest", "CompletionsRequest",
        "ReadMemoryRequest", "ValueFormattingOptions", "DelayedStackTraceLoading"})
    all[fmt::format("supports{}", feature)] = true;
  return all;
}

bool ends_run(const Request& request) {
  return is_one_of(request.command, {"pause", "restart", "terminate", "disconnect"});
}

/// One launch, as the editor sees it.
struct Debugging {
  Debugging(Debuggee opened, bool sanitize, Timeline::Print print, Numbering numbering)
      : debuggee(std::move(opened)),
        session(debuggee.target, debuggee.sanitize || sanitize, std::move(print)),
        views(console, numbering) {}

  Debuggee debuggee;
  Session session;
  std::ostringstream output;
  Console console{session, output};
  Views views;
  Stop stop;  ///< The last that the editor was told of.
  Tick stop_tick = 0;
};

class Adapter {
 public:
  explicit Adapter(const Opener& open) : open_(open) {}

  void serve() {
    while (!has_left_) {
      if (state_ == State::kContinuing && !connection_.has_request()) {
        attempt([&] { run_on(); });
      } else if (const std::optional<Request> request = connection_.receive()) {
        answer(*request);
      } else {
        return;
      }
    }
  }

 private:
  /// A run forward is interrupted for any request, and goes on after it. Other moves are only for one that ends them.
  enum class State : uint8_t { kStopped, kContinuing, kInterrupted };

  void answer(const Request& request) {
    try {
      if (!request.flaw.empty()) throw BadInput(request.flaw);
      connection_.respond(request, dispatch(request.command, request.arguments));
    } catch (const Json::exception& error) {
      connection_.refuse(request, fmt::format("bad arguments to '{}': {}", request.command, error.what()));
    } catch (const std::exception& error) {
      connection_.refuse(request, std::string(trim(error.what())));
    }
    if (sequel_) attempt(std::exchange(sequel_, {}));
  }

  /// For work that follows a response: the editor has been told that the kernel runs, and must hear that it does not.
  void attempt(const std::function<void()>& work) try { work(); } catch (const BadInput& error) {
    write("stderr", fmt::format("error: {}\n", error.what()));
    announce({Reason::kInterrupt});
  } catch (const std::exception& error) {
    write("stderr", fmt::format("error: {}\n", error.what()));
    end();
  }

  Json dispatch(const std::string& command, const Json& arguments) {
    static const std::map<std::string, Json (Views::*)(const Json&)> kViews = {
        {"threads", &Views::threads},
        {"stackTrace", &Views::stack_trace},
        {"scopes", &Views::scopes},
        {"variables", &Views::variables},
        {"setVariable", &Views::set_variable},
        {"setExpression", &Views::set_expression},
        {"readMemory", &Views::read_memory},
        {"dataBreakpointInfo", &Views::data_breakpoint_info},
    };
    static const std::map<std::string, Json (Adapter::*)(const Json&)> kActions = {
        {"initialize", &Adapter::initialize},
        {"launch", &Adapter::launch},
        {"restart", &Adapter::restart},
        {"configurationDone", &Adapter::configuration_done},
        {"setExceptionBreakpoints", &Adapter::set_exception_breakpoints},
        {"continue", &Adapter::resume},
        {"reverseContinue", &Adapter::reverse},
        {"next", &Adapter::step<kForward, kPass>},
        {"stepIn", &Adapter::step<kForward, kEnter>},
        {"stepBack", &Adapter::step<kBackward, kPass>},
        {"stepOut", &Adapter::step_out},
        {"pause", &Adapter::pause},
        {"evaluate", &Adapter::evaluate},
        {"completions", &Adapter::completions},
        {"exceptionInfo", &Adapter::exception_info},
        {"terminate", &Adapter::terminate},
        {"disconnect", &Adapter::disconnect},
    };
    if (command == "threads" && !launched_) return {{"threads", Json::array()}};
    if (const auto view = kViews.find(command); view != kViews.end())
      return (launched().views.*view->second)(arguments);
    if (const auto action = kActions.find(command); action != kActions.end()) return (this->*action->second)(arguments);
    if (is_one_of(command, {"setBreakpoints", "setFunctionBreakpoints", "setDataBreakpoints"}))
      return breakpoints_.replace(command, arguments);
    throw BadInput(fmt::format("ptxrun does not support the request '{}'", command));
  }

  Debugging& launched() const {
    if (!launched_) throw BadInput("no kernel has been launched");
    return *launched_;
  }
  Session& session() const { return launched().session; }

  Json initialize(const Json& arguments) {
    if (member<std::string>(arguments, "pathFormat", "path") != "path") throw BadInput("ptxrun takes paths, not URIs");
    numbering_ = {member(arguments, "linesStartAt1", true) ? 1 : 0, member(arguments, "columnsStartAt1", true) ? 1 : 0};
    takes_invalidation_ = member<bool>(arguments, "supportsInvalidatedEvent");
    sequel_ = [this] { connection_.announce("initialized"); };
    return capabilities();
  }

  /// If it fails, an earlier launch stays as it is.
  Json launch(const Json& arguments) {
    auto words = member<std::vector<std::string>>(arguments, "args");
    if (const auto program = member<std::string>(arguments, "program"); !program.empty())
      words.insert(words.begin(), program);
    const Settings settings{arguments, member<bool>(arguments, "stopOnEntry"), member<bool>(arguments, "stopAtEnd"),
                            member<bool>(arguments, "noDebug")};
    const auto folders = member<std::vector<std::string>>(arguments, "sourceFolders");
    const auto view = member<std::string>(arguments, "view", "ptx");
    if (view != "ptx" && view != "source") throw BadInput("'view' is either \"ptx\" or \"source\"");
    if (const auto folder = member<std::string>(arguments, "cwd"); !folder.empty())
      std::filesystem::current_path(start_folder_ / folder);

    const auto print = [this](std::string_view text) { write("stdout", text); };
    launched_ = std::make_unique<Debugging>(open_(words), sanitizes_, print, numbering_);
    launched_->console.listing.folders = folders;
    launched_->console.stride = view == "ptx" ? Stride::kPtxLine : Stride::kSourceLine;
    settings_ = settings;
    state_ = State::kStopped;
    sequel_ = [this, changed = breakpoints_.move_to(launched_->console)] {
      for (const Json& state : changed)
        connection_.announce("breakpoint", {{"reason", "changed"}, {"breakpoint", state}});
      if (is_configured_) begin();
    };
    return {};
  }

  /// The files are read again.
  Json restart(const Json& arguments) {
    launched();
    return launch(member(arguments, "arguments", settings_.arguments));
  }

  Json configuration_done(const Json& /*arguments*/) {
    if (!std::exchange(is_configured_, true) && launched_) sequel_ = [this] { begin(); };
    return {};
  }

  void begin() {
    Debugging& debugging = launched();
    Console& console = debugging.console;
    console.finding = debugging.debuggee.finding;
    connection_.attending(ends_run, [&] {
      if (console.finding) console.execute("finding");
      for (const std::string& command : debugging.debuggee.commands) console.execute(command);
    });
    write("console", take_output());
    if (console.last_stop) return announce(*console.last_stop);
    if (settings_.is_plain_run) session().breakpoints().clear();
    settings_.stops_on_entry && !settings_.is_plain_run ? announce(session().start()) : run_on();
  }

  Json set_exception_breakpoints(const Json& arguments) {
    sanitizes_ = std::ranges::count(member<std::vector<std::string>>(arguments, "filters"), kSanitizerFilter) != 0;
    if (launched_)
      connection_.attending(ends_run, [&] { session().set_sanitizing(sanitizes_ || launched_->debuggee.sanitize); });
    return {};
  }

  void run_on() {
    const auto any = [](const Request& /*request*/) { return true; };
    const Stop stop = travel(any, [&] { return past_logs(kForward); });
    if (stop.reason == Reason::kInterrupt) state_ = State::kContinuing;
  }

  Stop past_logs(Way way) {
    for (;;) {
      Stop stop = session().resume(way);
      const Breakpoints::Hits hits = breakpoints_.hits_at(stop);
      if (!hits.only_logs) return stop;
      write("console", hits.log);
    }
  }

  Stop travel(const std::function<bool(const Request&)>& is_urgent, const std::function<Stop()>& move) {
    Stop stop;
    launched().views.forget();
    connection_.attending(is_urgent, [&] { stop = move(); });
    state_ = State::kInterrupted;
    if (stop.reason == Reason::kInterrupt) return stop;
    const bool is_trouble = stop.reason == Reason::kFault || stop.reason == Reason::kReport;
    write(is_trouble ? "stderr" : "console", stop.message);
    write("console", breakpoints_.hits_at(stop).log);
    launched().console.show_displays();
    write("console", take_output());
    announce(stop);
    return stop;
  }

  Json move_after_response(const Json& arguments, const std::function<Stop()>& move) {
    choose(session(), {thread_with(arguments.at("threadId"), session().shape())});
    sequel_ = [this, move] { travel(ends_run, move); };
    return {};
  }

  Json resume(const Json& /*arguments*/) {
    launched();
    sequel_ = [this] { run_on(); };
    return {{"allThreadsContinued", true}};
  }

  Json reverse(const Json& /*arguments*/) {
    launched();
    sequel_ = [this] { travel(ends_run, [&] { return past_logs(kBackward); }); };
    return {};
  }

  template <Way Direction, Calls Depth>
  Json step(const Json& arguments) {
    const bool by_instruction = member<std::string>(arguments, "granularity") == "instruction";
    const Stride stride = by_instruction ? Stride::kInstruction : launched().console.stride;
    return move_after_response(arguments, [this, stride] { return session().step(Direction, stride, Depth); });
  }

  Json step_out(const Json& arguments) {
    if (session().backtrace(thread_with(arguments.at("threadId"), session().shape())).size() < 2)
      throw BadInput("the thread is in no call to step out of");
    return move_after_response(arguments, [this] { return session().finish(kForward); });
  }

  Json pause(const Json& /*arguments*/) {
    if (state_ != State::kStopped) sequel_ = [this] { announce({Reason::kInterrupt}); };
    return {};
  }

  void announce(const Stop& stop) {
    Debugging& debugging = launched();
    const bool is_fault = stop.reason == Reason::kFault;
    const Tick tick = session().timeline().now();
    const bool faults_again = is_fault && debugging.stop.reason == Reason::kFault && debugging.stop_tick == tick;
    if ((stop.reason == Reason::kEnd || faults_again) && !settings_.stops_at_end) return end();
    if (is_fault && settings_.is_plain_run) return end();

    const Breakpoints::Hits hits = breakpoints_.hits_at(stop);
    debugging.console.stride = hits.stride.value_or(debugging.console.stride);
    debugging.console.last_stop = debugging.stop = stop;
    debugging.stop_tick = tick;
    debugging.views.forget();
    state_ = State::kStopped;
    // In the order of Reason.
    constexpr std::array kReasons = {"entry",     "step",  "step",      "breakpoint", "data breakpoint",
                                     "exception", "pause", "exception", "pause"};
    Json body = {{"reason", hits.are_on_functions && stop.reason == Reason::kBreakpoint
                                ? "function breakpoint"
                                : kReasons.at(static_cast<size_t>(stop.reason))},
                 {"threadId", id_of(session().focus().thread, session().shape())},
                 {"allThreadsStopped", true}};
    if (!hits.ids.empty()) body["hitBreakpointIds"] = hits.ids;
    if (stop.reason == Reason::kEnd) body["description"] = "The kernel has finished";
    if (body["reason"] == "exception") body["text"] = split_once(stop.message, '\n').first;
    connection_.announce("stopped", body);
  }

  /// The exit code is that of `ptxrun run`.
  void end() {
    state_ = State::kStopped;
    connection_.announce("exited", {{"exitCode", session().met_finding() ? 1 : session().met_unimplemented() ? 3 : 0}});
    connection_.announce("terminated");
  }

  Json exception_info(const Json& /*arguments*/) {
    const Stop& stop = launched().stop;
    if (stop.reason != Reason::kFault && stop.reason != Reason::kReport)
      throw BadInput("this stop is for no fault or report");
    return {{"exceptionId", stop.reason == Reason::kFault ? "fault" : kSanitizerFilter},
            {"description", trim(stop.message)},
            {"breakMode", "always"}};
  }

  /// The console takes commands, and what is none as an expression.
  Json evaluate(const Json& arguments) {
    if (member<std::string>(arguments, "context") != "repl") return launched().views.evaluate(arguments);
    const std::string line = arguments.at("expression");
    Console& console = launched().console;
    choose(session(), launched().views.focus_in(arguments));
    const auto state = [&] { return std::tuple(session().focus().thread, session().timeline().now(), console.stride); };
    sequel_ = [this, &console, state, before = state(), edits = session().timeline().edits().size()] {
      write("console", take_output());
      if (console.has_quit) return end();
      if (console.last_stop || state() != before) return announce(console.last_stop.value_or(Stop()));
      console.last_stop = launched().stop;
      if (takes_invalidation_ && edits != session().timeline().edits().size())
        connection_.announce("invalidated", {{"areas", {"variables"}}});
    };
    console.last_stop.reset();
    if (!console.is_command(line)) {
      if (!Expression(line).is_assignment()) return launched().views.evaluate(arguments);
      return {{"result", session().assign(session().focus(), line)}, {"variablesReference", 0}};
    }
    connection_.attending(ends_run, [&] { console.execute(line); });
    const std::string text = take_output();
    return {{"result", text.substr(0, text.find_last_not_of('\n') + 1)}, {"variablesReference", 0}};
  }

  Json completions(const Json& arguments) {
    const std::string text = arguments.at("text");
    const std::string line =
        text.substr(0, static_cast<size_t>(arguments.at("column").get<int32_t>() - numbering_.first_column));
    Json targets = Json::array();
    for (const std::string& word : launched().console.complete(line))
      targets.push_back({{"label", word}, {"length", line.size() - Console::word_start(line)}});
    return {{"targets", targets}};
  }

  Json terminate(const Json& /*arguments*/) {
    state_ = State::kStopped;
    sequel_ = [this] { connection_.announce("terminated"); };
    return {};
  }

  Json disconnect(const Json& /*arguments*/) {
    has_left_ = true;
    return {};
  }

  std::string take_output() const { return std::exchange(launched().output, {}).str(); }
  void write(std::string_view category, std::string_view text) {
    if (!text.empty()) connection_.announce("output", {{"category", category}, {"output", text}});
  }

  struct Settings {
    Json arguments;
    bool stops_on_entry = false;
    bool stops_at_end = false;
    bool is_plain_run = false;
  };

  const Opener& open_;
  const std::filesystem::path start_folder_ = std::filesystem::current_path();
  Connection connection_;
  Numbering numbering_;
  Breakpoints breakpoints_{numbering_};
  Settings settings_;
  std::unique_ptr<Debugging> launched_;
  std::function<void()> sequel_;  ///< What follows the response.
  State state_ = State::kStopped;
  bool is_configured_ = false;
  bool sanitizes_ = false;
  bool takes_invalidation_ = false;
  bool has_left_ = false;
};

}  // namespace

void serve(const Opener& open) { Adapter(open).serve(); }

}  // namespace ptxrun::debug::dap
