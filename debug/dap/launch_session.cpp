#include "debug/dap/launch_session.h"

#include "debug/inspect/expression.h"

namespace ptxrun::debug::dap {
namespace {

bool ends_run(const Request& request) {
  return is_one_of(request.command, {"pause", "restart", "terminate", "disconnect"});
}

bool is_exception(const Stop& stop) { return stop.reason == StopReason::kFault || stop.reason == StopReason::kReport; }

std::string_view reason_for(const Stop& stop, const Breakpoints::Hits& hits) {
  switch (stop.reason) {
    case StopReason::kStart: return "entry";
    case StopReason::kBreakpoint: return hits.are_on_functions ? "function breakpoint" : "breakpoint";
    case StopReason::kWatchpoint: return "data breakpoint";
    case StopReason::kInterrupt:
    case StopReason::kEnd: return "pause";
    default: return is_exception(stop) ? "exception" : "step";
  }
}

}  // namespace

void Editor::write(std::string_view category, std::string_view text) {
  if (!text.empty()) connection.announce("output", {{"category", category}, {"output", text}});
}

LaunchSession::LaunchSession(Editor& editor, Debuggee debuggee, Settings settings)
    : editor_(editor),
      debuggee_(std::move(debuggee)),
      settings_(settings),
      session_(debuggee_.target, debuggee_.sanitize || editor.wants_sanitizer,
               [&editor](std::string_view text) { editor.write("stdout", text); }) {
  console_.listing.ptx_files = debuggee_.ptx_files;
  if (debuggee_.finding) session_.show_ptx();
}

void LaunchSession::begin() {
  console_.finding = debuggee_.finding;
  editor_.connection.run_interruptibly(ends_run, [&] {
    if (console_.finding) console_.execute("finding");
    for (const std::string& command : debuggee_.commands) console_.execute(command);
  });
  editor_.write("console", take_output());
  if (console_.last_stop) return announce(*console_.last_stop);
  if (settings_.is_plain_run) session_.breakpoints().clear();
  settings_.stops_on_entry && !settings_.is_plain_run ? announce(session_.start(session_.places().granularity()))
                                                      : run_on();
}

void LaunchSession::update_sanitizer() {
  editor_.connection.run_interruptibly(ends_run,
                                       [&] { session_.set_sanitizing(debuggee_.sanitize || editor_.wants_sanitizer); });
}

void LaunchSession::run_on() {
  const Stop stop =
      move_kernel([](const Request& /*request*/) { return true; }, [&] { return past_logs(Direction::kForward); });
  if (stop.reason == StopReason::kInterrupt) state_ = State::kContinuing;
}

Stop LaunchSession::past_logs(Direction direction) {
  while (true) {
    Stop stop = session_.resume(direction);
    const Breakpoints::Hits hits = editor_.breakpoints.hits_at(stop);
    if (!hits.only_logs) return stop;
    editor_.write("console", hits.log);
  }
}

/// After an interruption, the request that caused it says what follows.
Stop LaunchSession::move_kernel(const std::function<bool(const Request&)>& is_urgent,
                                const std::function<Stop()>& move) {
  Stop stop;
  views_.forget();
  editor_.connection.run_interruptibly(is_urgent, [&] { stop = move(); });
  state_ = State::kInterrupted;
  if (stop.reason == StopReason::kInterrupt) return stop;
  editor_.write(is_exception(stop) ? "stderr" : "console", stop.message);
  console_.show_displays();
  editor_.write("console", editor_.breakpoints.hits_at(stop).log + take_output());
  announce(stop);
  return stop;
}

void LaunchSession::move_after_response(const std::function<Stop()>& move) {
  editor_.after_response = [this, move] { move_kernel(ends_run, move); };
}

void LaunchSession::announce(const Stop& stop) {
  const bool is_fault = stop.reason == StopReason::kFault;
  const Tick tick = session_.timeline().now();
  const bool faults_again = is_fault && stop_.reason == StopReason::kFault && stop_tick_ == tick;
  if ((stop.reason == StopReason::kEnd || faults_again) && !settings_.stops_at_end) return end();
  if (is_fault && settings_.is_plain_run) return end();

  const Breakpoints::Hits hits = editor_.breakpoints.hits_at(stop);
  if (hits.granularity) session_.step_by_source(hits.granularity == Granularity::kSourceLine);
  console_.last_stop = stop_ = stop;
  stop_tick_ = tick;
  views_.forget();
  state_ = State::kStopped;
  Json body = {{"reason", reason_for(stop_, hits)},
               {"threadId", id_of(session_.focus().thread, session_.shape())},
               {"allThreadsStopped", true}};
  if (!hits.ids.empty()) body["hitBreakpointIds"] = hits.ids;
  if (stop_.reason == StopReason::kEnd) body["description"] = "The kernel has finished";
  if (is_exception(stop_)) body["text"] = split_once(stop_.message, '\n').first;
  editor_.connection.announce("stopped", body);
}

/// The exit code is that of `ptxrun run`.
void LaunchSession::end() {
  state_ = State::kStopped;
  editor_.connection.announce("exited", {{"exitCode", session_.met_finding()         ? 1
                                                      : session_.met_unimplemented() ? 3
                                                                                     : 0}});
  editor_.connection.announce("terminated");
}

Json LaunchSession::resume(const Json& /*arguments*/) {
  editor_.after_response = [this] { run_on(); };
  return {{"allThreadsContinued", true}};
}

Json LaunchSession::reverse_continue(const Json& /*arguments*/) {
  move_after_response([this] { return past_logs(Direction::kBackward); });
  return {};
}

Json LaunchSession::step(const Json& arguments, Direction direction, Calls calls) {
  const bool by_instruction = member<std::string>(arguments, "granularity") == "instruction";
  const Granularity granularity = by_instruction ? Granularity::kInstruction : session_.places().granularity();
  choose(session_, session_.focus_on(thread_with(arguments.at("threadId"), session_.shape())));
  move_after_response([=, this] { return session_.step(direction, granularity, calls); });
  return {};
}

Json LaunchSession::step_out(const Json& arguments) {
  const ThreadId thread = thread_with(arguments.at("threadId"), session_.shape());
  choose(session_, session_.focus_on(thread));
  if (const std::vector<StackFrame> stack = session_.stack_of(thread); session_.number_in(stack) + 1 >= stack.size())
    throw BadInput("the thread is in no call to step out of");
  move_after_response([this] { return session_.finish(Direction::kForward); });
  return {};
}

Json LaunchSession::pause(const Json& /*arguments*/) {
  if (state_ != State::kStopped) editor_.after_response = [this] { announce({StopReason::kInterrupt}); };
  return {};
}

Json LaunchSession::terminate(const Json& /*arguments*/) {
  state_ = State::kStopped;
  editor_.after_response = [this] { editor_.connection.announce("terminated"); };
  return {};
}

Json LaunchSession::exception_info(const Json& /*arguments*/) {
  if (!is_exception(stop_)) throw BadInput("this stop is for no fault or report");
  return {{"exceptionId", stop_.reason == StopReason::kFault ? "fault" : "sanitizer"},
          {"description", trim(stop_.message)},
          {"breakMode", "always"}};
}

/// The editor's console takes commands. A line that is not one is an expression.
Json LaunchSession::evaluate(const Json& arguments) {
  if (member<std::string>(arguments, "context") != "repl") return views_.evaluate(arguments);
  const std::string line = arguments.at("expression");
  choose(session_, views_.focus_in(arguments));
  const auto shown = [this] {
    return std::tuple(session_.focus().thread, session_.timeline().now(), session_.places().granularity());
  };
  editor_.after_response = [this, shown, before = shown(), edits = session_.timeline().edits().size()] {
    editor_.write("console", take_output());
    if (console_.has_quit) return end();
    if (console_.last_stop || shown() != before) return announce(console_.last_stop.value_or(Stop()));
    console_.last_stop = stop_;
    if (editor_.takes_invalidation && edits != session_.timeline().edits().size())
      editor_.connection.announce("invalidated", {{"areas", {"variables"}}});
  };
  console_.last_stop.reset();
  if (!console_.is_command(line)) {
    if (!Expression(line).is_assignment()) return views_.evaluate(arguments);
    return {{"result", session_.assign(session_.focus(), line)}, {"variablesReference", 0}};
  }
  editor_.connection.run_interruptibly(ends_run, [&] { console_.execute(line); });
  const std::string text = take_output();
  return {{"result", text.substr(0, text.find_last_not_of('\n') + 1)}, {"variablesReference", 0}};
}

Json LaunchSession::completions(const Json& arguments) {
  const int64_t length = arguments.at("column").get<int32_t>() - editor_.numbering.first_column;
  const std::string line = arguments.at("text").get<std::string>().substr(0, static_cast<size_t>(length));
  Json targets = Json::array();
  for (const std::string& word : console_.complete(line))
    targets.push_back({{"label", word}, {"length", line.size() - Console::word_start(line)}});
  return {{"targets", targets}};
}

}  // namespace ptxrun::debug::dap
