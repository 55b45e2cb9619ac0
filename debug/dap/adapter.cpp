#include "debug/dap/adapter.h"

#include <fmt/format.h>

#include "debug/dap/launch_session.h"

namespace ptxrun::debug::dap {
namespace {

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

class Adapter {
 public:
  explicit Adapter(const Opener& open) : open_(open) {}

  void serve() {
    while (!has_left_) {
      if (launched_ && launched_->is_continuing() && !editor_.connection.has_request()) {
        attempt([&] { launched_->run_on(); });
      } else if (const std::optional<Request> request = editor_.connection.receive()) {
        answer(*request);
      } else {
        return;
      }
    }
  }

 private:
  template <class Class>
  using Handlers = std::map<std::string, Json (Class::*)(const Json&)>;

  void answer(const Request& request) {
    try {
      if (!request.error.empty()) throw BadInput(request.error);
      editor_.connection.respond(request, dispatch(request.command, request.arguments));
    } catch (const Json::exception& error) {
      editor_.connection.refuse(request, fmt::format("bad arguments to '{}': {}", request.command, error.what()));
    } catch (const std::exception& error) {
      editor_.connection.refuse(request, std::string(trim(error.what())));
    }
    if (editor_.after_response) attempt(std::exchange(editor_.after_response, {}));
  }

  /// Runs work that follows a response. The editor thinks that the kernel is running, so an error must end in an event.
  void attempt(const std::function<void()>& work) try { work(); } catch (const BadInput& error) {
    editor_.write("stderr", fmt::format("error: {}\n", error.what()));
    launched().announce({StopReason::kInterrupt});
  } catch (const std::exception& error) {
    editor_.write("stderr", fmt::format("error: {}\n", error.what()));
    launched().end();
  }

  Json dispatch(const std::string& command, const Json& arguments) {
    static const Handlers<Adapter> own = {
        {"initialize", &Adapter::initialize},
        {"launch", &Adapter::launch},
        {"restart", &Adapter::restart},
        {"configurationDone", &Adapter::configuration_done},
        {"setExceptionBreakpoints", &Adapter::set_exception_breakpoints},
        {"disconnect", &Adapter::disconnect},
    };
    static const Handlers<LaunchSession> actions = {
        {"continue", &LaunchSession::resume},
        {"reverseContinue", &LaunchSession::reverse_continue},
        {"next", &LaunchSession::next},
        {"stepIn", &LaunchSession::step_in},
        {"stepBack", &LaunchSession::step_back},
        {"stepOut", &LaunchSession::step_out},
        {"pause", &LaunchSession::pause},
        {"terminate", &LaunchSession::terminate},
        {"exceptionInfo", &LaunchSession::exception_info},
        {"evaluate", &LaunchSession::evaluate},
        {"completions", &LaunchSession::completions},
    };
    static const Handlers<Views> views = {
        {"threads", &Views::threads},
        {"stackTrace", &Views::stack_trace},
        {"scopes", &Views::scopes},
        {"variables", &Views::variables},
        {"setVariable", &Views::set_variable},
        {"setExpression", &Views::set_expression},
        {"readMemory", &Views::read_memory},
        {"dataBreakpointInfo", &Views::data_breakpoint_info},
    };
    if (command == "threads" && !launched_) return {{"threads", Json::array()}};
    if (own.contains(command)) return (this->*own.at(command))(arguments);
    if (actions.contains(command)) return (launched().*actions.at(command))(arguments);
    if (views.contains(command)) return (launched().views().*views.at(command))(arguments);
    if (is_one_of(command, {"setBreakpoints", "setFunctionBreakpoints", "setDataBreakpoints"}))
      return editor_.breakpoints.replace(command, arguments);
    throw BadInput(fmt::format("ptxrun does not support the request '{}'", command));
  }

  LaunchSession& launched() const {
    if (!launched_) throw BadInput("no kernel has been launched");
    return *launched_;
  }

  Json initialize(const Json& arguments) {
    if (member<std::string>(arguments, "pathFormat", "path") != "path") throw BadInput("ptxrun takes paths, not URIs");
    editor_.numbering = {member(arguments, "linesStartAt1", true) ? 1 : 0,
                         member(arguments, "columnsStartAt1", true) ? 1 : 0};
    editor_.takes_invalidation = member<bool>(arguments, "supportsInvalidatedEvent");
    editor_.after_response = [this] { editor_.connection.announce("initialized"); };
    return capabilities();
  }

  /// If it fails, an earlier launch stays as it is.
  Json launch(const Json& arguments) {
    auto words = member<std::vector<std::string>>(arguments, "args");
    if (const auto program = member<std::string>(arguments, "program"); !program.empty())
      words.insert(words.begin(), program);
    const LaunchSession::Settings settings{member<bool>(arguments, "stopOnEntry"), member<bool>(arguments, "stopAtEnd"),
                                           member<bool>(arguments, "noDebug")};
    const auto folders = member<std::vector<std::string>>(arguments, "sourceFolders");
    const auto view = member<std::string>(arguments, "view", "ptx");
    if (view != "ptx" && view != "source") throw BadInput(R"('view' is either "ptx" or "source")");
    if (const auto folder = member<std::string>(arguments, "cwd"); !folder.empty()) {
      if (!std::filesystem::is_directory(start_folder_ / folder))
        throw BadInput(fmt::format("there is no folder {}", folder));
      std::filesystem::current_path(start_folder_ / folder);
    }

    Debuggee debuggee = open_(words);
    launched_ = std::make_unique<LaunchSession>(editor_, std::move(debuggee), settings);
    launch_arguments_ = arguments;
    Console& console = launched_->console();
    for (const std::string& folder : folders) console.session.add_folder(folder);
    if (arguments.contains("view")) console.session.step_by_source(view == "source");
    editor_.after_response = [this, changed = editor_.breakpoints.move_to(console)] {
      for (const Json& state : changed)
        editor_.connection.announce("breakpoint", {{"reason", "changed"}, {"breakpoint", state}});
      if (is_configured_) launched_->begin();
    };
    return {};
  }

  /// The files are read again.
  Json restart(const Json& arguments) { return launch(member(arguments, "arguments", launch_arguments_)); }

  Json configuration_done(const Json& /*arguments*/) {
    if (!std::exchange(is_configured_, true) && launched_) editor_.after_response = [this] { launched_->begin(); };
    return {};
  }

  Json set_exception_breakpoints(const Json& arguments) {
    const auto filters = member<std::vector<std::string>>(arguments, "filters");
    editor_.wants_sanitizer = std::ranges::count(filters, kSanitizerFilter) != 0;
    if (launched_) launched_->update_sanitizer();
    return {};
  }

  Json disconnect(const Json& /*arguments*/) {
    has_left_ = true;
    return {};
  }

  const Opener& open_;
  const std::filesystem::path start_folder_ = std::filesystem::current_path();
  Editor editor_;
  Json launch_arguments_;
  std::unique_ptr<LaunchSession> launched_;
  bool is_configured_ = false;
  bool has_left_ = false;
};

}  // namespace

void serve(const Opener& open) { Adapter(open).serve(); }

}  // namespace ptxrun::debug::dap
