#include <fmt/format.h>

#include <algorithm>

#include "debug/command.h"

namespace ptxrun::debug {
namespace {

using Kind = Breakpoint::Kind;

constexpr std::string_view kId = "a breakpoint's number";

/// "SUBJECT [block B] [warp W] [lane L] [thread T] [if CONDITION]"
struct Request {
  std::string_view subject;
  std::string_view threads = {};
  std::string_view condition = {};
};

/// A register may well be called `thread`, so such a word begins a filter only before a number.
bool begins_clause(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t("));
  const std::string_view rest = trim(text.substr(word.size()));
  return word == "if" ||
         (is_one_of(word, {"block", "warp", "lane", "thread"}) && rest.find_first_of("(0123456789") == 0);
}

Request parse_request(std::string_view arguments) {
  std::string_view rest = arguments;
  while (!rest.empty() && !begins_clause(rest)) take_word(rest);
  Request request{trim(arguments.substr(0, arguments.size() - rest.size())), rest};
  // Any launch might do, so only the syntax counts here.
  constexpr Dim3 kAny = {1U << 31, 1U << 16, 1U << 16};
  take_filter({nullptr, kAny, {1U << 10, 1U << 10, 1U << 10}}, rest);
  request.threads = trim(request.threads.substr(0, request.threads.size() - rest.size()));
  if (rest.empty()) return request;
  if (!begins_clause(rest)) throw BadInput(fmt::format("'{}' is not a condition, which begins with 'if'", rest));
  request.condition = required(trim(rest.substr(2)), "a condition after 'if'");
  return request;
}

void bind(const Console& console, Breakpoint& breakpoint) {
  std::string_view threads = breakpoint.threads;
  breakpoint.only = take_filter(console.session.shape(), threads);
  breakpoint.locations = console.locations_at(breakpoint.text);
}

template <bool Temporary>
void set_breakpoint(Console& console, std::string_view arguments) {
  const auto [location, threads, condition] = parse_request(arguments);
  Breakpoint wanted{.text = std::string(location), .threads = std::string(threads), .temporary = Temporary};
  std::string obstacle;
  if (console.program) {
    // A bare number must mean the same file in later launches.
    const Line here = console.places().line_of(console.session.here());
    if (parse_number<uint32_t>(location)) wanted.text = fmt::format("{}:{}", short_path(here.file), location);
    obstacle = bind_in_launch(console, wanted);
  } else {
    bind(console, wanted);
  }
  if (wanted.locations.empty()) {
    if (!condition.empty()) std::ignore = Expression(condition);
    Breakpoint& made = console.session.add(std::move(wanted), {});
    made.condition = condition;
    console.out << fmt::format("{} at {} is pending until a later launch: {}\n", made.title(), made.text, obstacle);
    return;
  }
  if (location.empty() || location.starts_with('+') || location.starts_with('-')) {
    const Line line = console.places().line_of(wanted.locations.front());
    wanted.text = fmt::format("{}:{}", short_path(line.file), line.number);
  }
  const Breakpoint& made = console.session.add(std::move(wanted), condition);
  const std::vector<std::string> locations = describe_locations(console.places(), made);
  console.out << fmt::format("{} in {}{}\n", made.title(), locations.front(),
                             locations.size() > 1 ? fmt::format(" ({} locations)", locations.size()) : "");
}

template <Kind Which>
void set_watchpoint(Console& console, std::string_view arguments) {
  // Memory is always watched by its address, so gdb's -location changes nothing.
  if (std::string_view rest = arguments; is_one_of(take_word(rest), {"-l", "-location"})) arguments = rest;
  auto [expression, threads, condition] = parse_request(arguments);
  const Breakpoint::Filter only = take_filter(console.session.shape(), threads);
  const ThreadId chosen = chosen_by(only, console.session);
  Breakpoint& made =
      console.session.add_watchpoint(std::string(required(expression, "an expression")), Which, condition);
  made.only = only;
  // `watch r1 thread 5` is about that thread's register.
  for (auto& [cell, type] : made.watched) {
    if (cell.is_in_block() && only.block) cell.owner.block = chosen.block;
    if (cell.is_in_thread() && cell.owner.thread == console.session.focus().thread.thread)
      cell.owner.thread = chosen.thread;
  }
  if (made.computed_in) made.computed_in->thread = chosen;
  console.out << fmt::format("{}: {}\n", made.title(), made.text);
}

/// The breakpoints that are named, or else all of them. Throws if one does not exist.
std::vector<uint32_t> ids_in(Session& session, std::string_view arguments) {
  if (std::string_view rest = arguments; take_word(rest) == "breakpoints") arguments = rest;
  const std::vector<uint32_t> named = numbers_in(arguments, kId);
  for (const uint32_t id : named) session.breakpoint(id);
  std::vector<uint32_t> ids;
  for (const Breakpoint& each : session.breakpoints()) {
    if (named.empty() || std::ranges::count(named, each.id) != 0) ids.push_back(each.id);
  }
  return ids;
}

void remove(Console& console, std::string_view arguments) {
  for (const uint32_t id : ids_in(console.session, arguments)) console.session.remove(id);
}

void clear(Console& console, std::string_view location) {
  const std::vector<Frame> locations = console.locations_at(location);
  const size_t removed = std::erase_if(console.session.breakpoints(), [&](const Breakpoint& each) {
    const bool is_there = std::ranges::find_first_of(each.locations, locations) != each.locations.end();
    if (is_there) console.out << fmt::format("Deleted breakpoint {}\n", each.id);
    return is_there;
  });
  if (removed == 0)
    throw BadInput(fmt::format("there is no breakpoint at {}", console.places().lines_of(locations.front())));
}

template <bool Enabled>
void enable(Console& console, std::string_view arguments) {
  for (const uint32_t id : ids_in(console.session, arguments)) console.session.breakpoint(id).enabled = Enabled;
}

void set_condition(Console& console, std::string_view arguments) {
  Breakpoint& breakpoint = console.session.breakpoint(number_in(take_word(arguments), kId));
  console.session.set_condition(breakpoint, arguments);
  if (arguments.empty()) console.out << fmt::format("Breakpoint {} now unconditional.\n", breakpoint.id);
}

void ignore(Console& console, std::string_view arguments) {
  Breakpoint& breakpoint = console.session.breakpoint(number_in(take_word(arguments), kId));
  breakpoint.ignore = number_in(arguments, "a count");
  console.out << fmt::format("Will ignore next {} crossings of breakpoint {}.\n", breakpoint.ignore, breakpoint.id);
}

void begin_actions(Console& console, std::string_view arguments) {
  Session& session = console.session;
  if (session.breakpoints().empty()) throw BadInput("there are no breakpoints");
  const uint32_t id =
      arguments.empty() ? session.breakpoints().back().id : session.breakpoint(number_in(arguments, kId)).id;
  console.actions[id].clear();
  console.awaits_end = id;
}

}  // namespace

std::string bind_in_launch(const Console& console, Breakpoint& breakpoint) try {
  breakpoint.locations.clear();
  bind(console, breakpoint);
  return "";
} catch (const BadInput& error) {
  // The list of this launch's files is of no use here.
  return std::string(split_once(error.what(), ';').first);
}

std::vector<std::string> describe_locations(const Places& places, const Breakpoint& breakpoint) {
  std::vector<std::string> described;
  for (const Frame location : breakpoint.locations) {
    std::string text = places.function_at(location);
    if (!places.shows_source() || std::ranges::count(described, text) == 0) described.push_back(std::move(text));
  }
  return described;
}

const Commands& breakpoint_commands() {
  using enum Command::Takes;
  constexpr std::string_view kBreak = "[LOCATION] [THREADS] [if CONDITION]";
  constexpr std::string_view kWatch = "EXPRESSION [THREADS] [if CONDITION]";
  static const Commands commands = {
      {"break b br bre", kBreak, "Stop at LINE, FILE:LINE, LABEL or FUNCTION; THREADS is as in 'block 1 thread 5'",
       set_breakpoint<false>, kLocation},
      {"tbreak tb", kBreak, "The same, once", set_breakpoint<true>, kLocation},
      {"watch wa", kWatch, "Stop when a register, memory or an expression changes", set_watchpoint<Kind::kWrite>,
       kExpression},
      {"rwatch", kWatch, "Stop when memory is read", set_watchpoint<Kind::kRead>, kExpression},
      {"awatch", kWatch, "Stop when memory is read or written", set_watchpoint<Kind::kAccess>, kExpression},
      {"delete d", "[N...]", "Delete breakpoints and watchpoints, or all of them", remove},
      {"clear", "[LOCATION]", "Delete the breakpoints at a location", clear, kLocation},
      {"enable en", "[N...]", "Turn them on", enable<true>},
      {"disable dis", "[N...]", "Turn them off", enable<false>},
      {"condition", "N [CONDITION]", "Give one a condition, or take it away", set_condition, kExpression},
      {"ignore", "N COUNT", "Pass one COUNT times", ignore},
      {"commands", "[N]", "Run the next lines, up to 'end', each time it stops", begin_actions},
  };
  return commands;
}

}  // namespace ptxrun::debug
