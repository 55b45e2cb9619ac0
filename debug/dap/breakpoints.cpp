#include "debug/dap/breakpoints.h"

#include <fmt/format.h>

namespace ptxrun::debug::dap {
namespace {

/// "5" and ">= 5" pass over four hits, and "> 5" over five.
uint64_t hits_to_ignore(std::string_view condition) {
  condition = trim(condition);
  if (condition.empty()) return 0;
  const size_t sign = condition.starts_with(">=") ? 2 : condition.starts_with('>') ? 1 : 0;
  const std::optional<uint64_t> count = parse_number<uint64_t>(trim(condition.substr(sign)));
  if (!count) throw BadInput(fmt::format("'{}' is not a hit count such as 5, >= 5 or > 5", condition));
  return sign == 1 || *count == 0 ? *count : *count - 1;
}

}  // namespace

Json Breakpoints::replace(const std::string& command, const Json& arguments) {
  const std::string file = command == "setBreakpoints" ? arguments.at("source").at("path") : "";
  const auto is_replaced = [&](const Entry& entry) { return entry.command == command && entry.file == file; };
  auto all_requested = member<std::vector<Json>>(arguments, "breakpoints");
  for (const Json& line : all_requested.empty() ? member<Json>(arguments, "lines") : Json())
    all_requested.push_back({{"line", line}});

  // An unchanged breakpoint keeps its hit count, and an unchanged watchpoint keeps its cells.
  std::vector<Entry> wanted;
  for (const Json& requested : all_requested) {
    const auto same = std::ranges::find_if(
        entries_, [&](const Entry& each) { return is_replaced(each) && each.requested == requested; });
    if (same != entries_.end()) {
      wanted.push_back(*same);
      entries_.erase(same);
    } else {
      bind(wanted.emplace_back(Entry{++last_id_, command, file, requested}));
    }
  }
  for (const Entry& entry : entries_) {
    if (is_replaced(entry) && console_ != nullptr) console_->session.remove(entry.bound);
  }
  std::erase_if(entries_, is_replaced);
  Json states = Json::array();
  for (const Entry& entry : wanted) states.push_back(entries_.emplace_back(entry).state);
  return {{"breakpoints", states}};
}

std::vector<Json> Breakpoints::move_to(Console& console) {
  console_ = &console;
  std::vector<Json> changed;
  for (Entry& entry : entries_) {
    const Json before = entry.state;
    bind(entry);
    if (entry.state != before) changed.push_back(entry.state);
  }
  return changed;
}

void Breakpoints::bind(Entry& entry) {
  entry.bound = 0;
  entry.state = {{"id", entry.id}, {"verified", false}};
  try {
    if (console_ == nullptr) throw BadInput("the kernel has not been launched yet");
    const auto condition = member<std::string>(entry.requested, "condition");
    entry.log = member<std::string>(entry.requested, "logMessage");
    const uint64_t ignore = hits_to_ignore(member<std::string>(entry.requested, "hitCondition"));
    Breakpoint& made = entry.command == "setBreakpoints" ? bind_to_line(entry, condition)
                       : entry.command == "setDataBreakpoints"
                           ? bind_to_data(entry, condition)
                           : console_->session.add_breakpoint(entry.requested.at("name").get<std::string>(), condition);
    made.ignore = ignore;
    entry.bound = made.id;
    entry.state["verified"] = true;
  } catch (const std::exception& error) {
    entry.state["message"] = error.what();
  }
}

Breakpoint& Breakpoints::bind_to_line(Entry& entry, const std::string& condition) {
  Session& session = console_->session;
  const int64_t number = int64_t{entry.requested.at("line").get<int32_t>()} + 1 - numbering_.first_line;
  if (number < 1) throw BadInput("there is no such line");
  // The editor has the file where the debugger found it, which need not be where it was compiled.
  const std::vector<std::string_view> files = files_of(session.program());
  const auto found = std::ranges::find_if(files, [&](std::string_view each) {
    std::error_code unreadable;
    return std::filesystem::equivalent(console_->listing.path_of(each).value_or(""), entry.file, unreadable);
  });
  const std::string_view file = found != files.end() ? *found : file_named(session.program(), entry.file);
  Breakpoint& made = session.add(
      {.text = fmt::format("{}:{}", file, number), .locations = session.resolve(std::to_string(number), {file})},
      condition);
  const Frame first = made.locations.front();
  const bool is_in_ptx = ptx_line(first).file == file;
  entry.granularity = is_in_ptx ? Granularity::kPtxLine : Granularity::kSourceLine;
  entry.state["line"] = (is_in_ptx ? ptx_line(first) : *source_line(first)).number - 1 + numbering_.first_line;
  return made;
}

Breakpoint& Breakpoints::bind_to_data(const Entry& entry, const std::string& condition) {
  using enum Breakpoint::Kind;
  Session& session = console_->session;
  const auto [focus, expression] = Views::watched_by(entry.requested.at("dataId"), session.shape());
  const auto access = member<std::string>(entry.requested, "accessType");
  choose(session, focus);
  return session.add_watchpoint(expression,
                                access == "read"        ? kRead
                                : access == "readWrite" ? kAccess
                                                        : kWrite,
                                condition);
}

Breakpoints::Hits Breakpoints::hits_at(const Stop& stop) const {
  Hits hits;
  size_t logs = 0;
  for (const Entry& entry : entries_) {
    if (std::ranges::count(stop.breakpoints, entry.bound) == 0) continue;
    if (!entry.log.empty()) {
      hits.log += filled_in(entry.log) + '\n';
      ++logs;
      continue;
    }
    hits.ids.push_back(entry.id);
    hits.are_on_functions = entry.command == "setFunctionBreakpoints";
    if (entry.granularity) hits.granularity = entry.granularity;
  }
  hits.only_logs = stop.reason == StopReason::kBreakpoint && logs == stop.breakpoints.size() && stop.message.empty();
  return hits;
}

/// Each `{expression}` becomes its value.
std::string Breakpoints::filled_in(std::string_view message) const {
  const auto shown = [](const ThreadView& view, const std::string& text) { return evaluate(view, text, {}).value; };
  std::string text;
  while (message.find('}', message.find('{')) != std::string_view::npos) {
    const auto [plain, rest] = split_once(message, '{');
    const auto [expression, after] = split_once(rest, '}');
    text += plain;
    try {
      text += console_->ask(shown, std::string(expression));
    } catch (const BadInput& error) {
      text += fmt::format("<{}>", error.what());
    }
    message = after;
  }
  return text + std::string(message);
}

}  // namespace ptxrun::debug::dap
