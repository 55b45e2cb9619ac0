// Commands that move in time.
#include <fmt/format.h>

#include "debug/command.h"
#include "debug/why.h"

namespace ptxrun::debug {
namespace {

using enum Direction;
using enum Calls;

uint32_t count_in(std::string_view arguments) { return arguments.empty() ? 1 : number_in(arguments, "a count"); }

void leave_launch(Console& console, Console::Program::Next next) {
  console.program->next = next;
  console.has_quit = true;
}

/// As in gdb, a program runs until it meets a breakpoint, so a launch that meets none is left behind.
void run_forward(Console& console) {
  Session& session = console.session;
  constexpr auto kRunOn = Console::Program::Next::kRunToBreakpoint;
  if (console.program && console.program->is_at_prompt && session.has_ended()) return leave_launch(console, kRunOn);
  const auto is_awaited = [](const Breakpoint& each) { return each.enabled && each.kind == Breakpoint::Kind::kCode; };
  const Stop stop = session.resume(kForward);
  if (console.program && stop.reason == StopReason::kEnd && !console.last_stop &&
      (console.program->was_running || std::ranges::any_of(session.breakpoints(), is_awaited)))
    return leave_launch(console, kRunOn);
  console.announce(stop);
}

void detach(Console& console, std::string_view /*arguments*/) {
  if (!console.program) throw BadInput("there is no program to detach from; 'quit' leaves the debugger");
  leave_launch(console, Console::Program::Next::kDetach);
}

void run(Console& console, std::string_view /*arguments*/) {
  console.origins.clear();
  console.session.restart();
  run_forward(console);
}

template <bool ByInstruction>
void start(Console& console, std::string_view /*arguments*/) {
  console.announce(console.session.start(ByInstruction ? Granularity::kInstruction : console.places().granularity()),
                   ByInstruction);
}

template <Direction Towards>
void resume(Console& console, std::string_view arguments) {
  Session& session = console.session;
  const uint32_t count = count_in(arguments);
  if (Towards == kForward) {
    for (Breakpoint& breakpoint : session.breakpoints()) {
      const bool is_stopped_at =
          console.last_stop && std::ranges::count(console.last_stop->breakpoints, breakpoint.id) != 0;
      if (count > 1 && is_stopped_at) breakpoint.ignore = count - 1;
    }
    return run_forward(console);
  }
  Stop stop = session.resume(kBackward);
  for (uint32_t i = 1; i < count && !stop.breakpoints.empty(); ++i) stop = session.resume(kBackward);
  console.announce(stop);
}

template <Direction Towards, Calls Depth, bool ByInstruction = false>
void step(Console& console, std::string_view arguments) {
  Stop stop;
  for (uint32_t left = count_in(arguments); left > 0 && stop.reason == StopReason::kStep; --left)
    stop = console.session.step(Towards, ByInstruction ? Granularity::kInstruction : console.places().granularity(),
                                Depth);
  console.announce(stop, ByInstruction);
}

template <Direction Towards>
void finish(Console& console, std::string_view /*arguments*/) {
  console.announce(console.session.finish(Towards));
}

template <Calls Depth>
void advance(Console& console, std::string_view location) {
  if (Depth == kStepInto) required(location, "a location");
  console.announce(
      console.session.advance_to(location.empty() ? std::vector<Frame>() : console.locations_at(location), Depth));
}

void why(Console& console, std::string_view expression) {
  Explanation explanation = explain(console.session, std::string(required(expression, "a register or memory")));
  console.out << explanation.text;
  console.origins = std::move(explanation.steps);
}

void origin(Console& console, std::string_view arguments) {
  if (console.origins.empty()) throw BadInput("'origin' goes to an instruction that 'why' has named");
  const size_t number = arguments.empty() ? console.origins.size() : number_in(arguments, "a number from 'why'");
  if (number - 1 >= console.origins.size())
    throw BadInput(fmt::format("'why' named steps 1 to {}", console.origins.size()));
  console.announce(console.session.go_to(console.origins[number - 1]));
}

void go_to_finding(Console& console, std::string_view /*arguments*/) {
  if (!console.finding)
    throw BadInput("no finding is open; give 'ptxrun debug' a folder or a report from diff, reduce or fuzz");
  const Finding& finding = *console.finding;
  Session& session = console.session;
  console.out << finding.description;
  if (!finding.location.empty()) {
    const ThreadId thread{session.shape().blocks.index_of(finding.block),
                          static_cast<uint32_t>(session.shape().threads.index_of(finding.thread))};
    return console.announce(session.reach(session.resolve(finding.location, {}), thread, finding.execution));
  }
  if (finding.element.empty()) return console.announce(session.start(Granularity::kInstruction));
  const Stop end = session.run_to_end();
  if (end.reason != StopReason::kEnd) return console.announce(end);
  why(console, "::" + finding.element);
  console.announce(console.origins.empty() ? end : session.go_to(console.origins.back()));
}

}  // namespace

const Commands& running_commands() {
  using enum Command::Takes;
  constexpr auto kRepeat = Command::OnEnter::kRepeat;
  static const Commands commands = {
      {"run r", "", "Run the kernel from its start", run},
      {"start", "", "Go to the kernel's first line", start<false>},
      {"starti", "", "Go to its first instruction", start<true>},
      {"kill", "", "Put the kernel back at its start",
       [](Console& console, std::string_view) { console.session.restart(); }},
      {"continue c cont fg", "[N]", "Run on; with N, to the Nth hit of this breakpoint", resume<kForward>, kNothing,
       kRepeat},
      {"step s", "[N]", "Run the thread to its next line, entering calls", step<kForward, kStepInto>, kNothing,
       kRepeat},
      {"next n", "[N]", "The same, passing over calls", step<kForward, kStepOver>, kNothing, kRepeat},
      {"stepi si", "[N]", "Run one instruction of the thread", step<kForward, kStepInto, true>, kNothing, kRepeat},
      {"nexti ni", "[N]", "The same, passing over calls", step<kForward, kStepOver, true>, kNothing, kRepeat},
      {"finish fin", "", "Run until the frame returns, and show its results", finish<kForward>, kNothing, kRepeat},
      {"until u", "[LOCATION]", "Run the thread to a later line or a location, in this frame", advance<kStepOver>,
       kLocation, kRepeat},
      {"advance", "LOCATION", "Run the thread to a location, or out of this frame", advance<kStepInto>, kLocation,
       kRepeat},
      {"reverse-continue rc", "[N]", "Go back to the last breakpoint or watchpoint", resume<kBackward>, kNothing,
       kRepeat},
      {"reverse-step rs", "[N]", "Go back to the thread's previous line", step<kBackward, kStepInto>, kNothing,
       kRepeat},
      {"reverse-next rn", "[N]", "The same, passing over calls", step<kBackward, kStepOver>, kNothing, kRepeat},
      {"reverse-stepi rsi", "[N]", "Go back one instruction of the thread", step<kBackward, kStepInto, true>, kNothing,
       kRepeat},
      {"reverse-nexti rni", "[N]", "The same, passing over calls", step<kBackward, kStepOver, true>, kNothing, kRepeat},
      {"reverse-finish", "", "Go back to the call of this frame", finish<kBackward>, kNothing, kRepeat},
      {"why", "EXPRESSION", "Say which instruction and thread produced a register or memory", why, kExpression},
      {"origin", "[N]", "Go to step N of the last 'why', or to its last", origin},
      {"finding", "", "Go to where the GPU first differs", go_to_finding},
      {"detach", "", "Under exec --debug, let the program run to its end", detach},
      {"record", "[full]", "Nothing: going back always works", [](Console&, std::string_view) {}},
  };
  return commands;
}

}  // namespace ptxrun::debug
