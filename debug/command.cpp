#include "debug/command.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace ptxrun::debug {
namespace {

/// A linear index, or up to three coordinates.
uint64_t take_position(std::string_view& text, std::string_view what, Dim3 extent) {
  const size_t end = text.starts_with('(') ? std::min(text.find(')'), text.size() - 1) + 1 : text.find_first_of(" \t");
  const std::string_view written = text.substr(0, end);
  text = trim(text.substr(written.size()));
  const bool is_bracketed = written.starts_with('(') && written.ends_with(')');
  const std::vector<std::string_view> parts =
      split(is_bracketed ? written.substr(1, written.size() - 2) : written, ',');
  std::array<uint32_t, 3> at{};
  if (parts.empty() || parts.size() > at.size()) throw BadInput(fmt::format("'{}' takes a number, or (X,Y,Z)", what));
  for (size_t i = 0; i < parts.size(); ++i) at[i] = number_in(parts[i], fmt::format("a {}", what));
  if (parts.size() == 1 && at[0] < extent.volume()) return at[0];
  if (at[0] < extent.x && at[1] < extent.y && at[2] < extent.z) return extent.index_of({at[0], at[1], at[2]});
  const Dim3 last = extent.position_of(extent.volume() - 1);
  throw BadInput(fmt::format("there is no {} {}: the last is {}", what, written,
                             extent.volume() == extent.x ? std::to_string(last.x) : coordinates(last)));
}

}  // namespace

Commands joined(Commands first, const Commands& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

ThreadView in_block(const ThreadView& view) {
  if (view.block == nullptr) throw BadInput("no block is running: the kernel has ended");
  return view;
}

ThreadView in_frame(const ThreadView& view) {
  if (in_block(view).position.activation == nullptr) throw BadInput("this thread has exited");
  return view;
}

const Command& take_command(const Commands& commands, std::string_view& line, std::string_view kind) {
  const auto ends_name = [](unsigned char c) { return std::isalnum(c) == 0 && c < 0x80 && c != '-' && c != '_'; };
  const std::string_view word(line.begin(), std::find_if(line.begin() + (line.empty() ? 0 : 1), line.end(), ends_name));
  line = trim(line.substr(word.size()));
  std::vector<std::string_view> names;
  const Command* candidate = nullptr;
  for (const Command& command : commands) {
    if (std::ranges::count(split(command.names, ' '), word) != 0) return command;
    if (!command.name().starts_with(word)) continue;
    names.push_back(command.name());
    candidate = &command;
  }
  if (names.size() == 1) return *candidate;
  std::ranges::sort(names);
  if (word.empty()) throw BadInput(fmt::format("{}takes one of: {}", kind, fmt::join(names, ", ")));
  if (names.empty())
    throw BadInput(fmt::format("undefined {}command '{}'; try '{}'", kind, word, trim("help " + std::string(kind))));
  throw BadInput(fmt::format("ambiguous {}command '{}': {}", kind, word, fmt::join(names, ", ")));
}

void run_command(const Command& command, Console& console, std::string_view arguments) {
  if (command.usage.empty() && !arguments.empty())
    throw BadInput(fmt::format("'{}' takes no arguments", command.name()));
  command.run(console, arguments);
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trim(text.substr(word.size()));
  return word;
}

uint32_t number_in(std::string_view text, std::string_view what) {
  const std::optional<uint32_t> number = parse_number<uint32_t>(trim(required(text, what)));
  if (!number) throw BadInput(fmt::format("'{}' is not {}", trim(text), what));
  return *number;
}

std::vector<uint32_t> numbers_in(std::string_view text, std::string_view what) {
  constexpr uint32_t kLongestRange = 1 << 16;
  std::vector<uint32_t> numbers;
  while (!text.empty()) {
    const std::string_view word = take_word(text);
    const auto [from, to] = split_once(word, '-');
    const uint32_t first = number_in(from.empty() ? word : from, what);
    const uint32_t last = to.empty() ? first : number_in(to, what);
    if (last - first > kLongestRange) throw BadInput(fmt::format("'{}' is not a range", word));
    for (uint32_t i = 0; i <= last - first; ++i) numbers.push_back(first + i);
  }
  return numbers;
}

std::string_view required(std::string_view arguments, std::string_view what) {
  if (arguments.empty()) throw BadInput(fmt::format("this needs {}", what));
  return arguments;
}

Breakpoint::Filter take_filter(const Shape& shape, std::string_view& text) {
  const auto threads = static_cast<uint32_t>(shape.threads.volume());
  Breakpoint::Filter filter;
  while (true) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t("));
    if (!is_one_of(word, {"block", "warp", "lane", "thread"})) return filter;
    text = trim(text.substr(word.size()));
    if (word == "block") filter.block = take_position(text, word, shape.blocks);
    if (word == "thread") filter.thread = take_position(text, word, shape.threads);
    if (word == "warp") filter.warp = take_position(text, word, {(threads + kWarpSize - 1) / kWarpSize});
    if (word == "lane") filter.lane = take_position(text, word, {std::min(threads, kWarpSize)});
  }
}

ThreadId chosen_by(const Breakpoint::Filter& filter, const Session& session) {
  const ThreadId old = session.focus().thread;
  const uint32_t lane = filter.lane.value_or(filter.warp ? 0 : old.thread % kWarpSize);
  const uint32_t thread = filter.thread.value_or(filter.warp.value_or(old.thread / kWarpSize) * kWarpSize + lane);
  if (thread >= session.shape().threads.volume())
    throw BadInput(fmt::format("warp {} has no lane {}", thread / kWarpSize, lane));
  return {filter.block.value_or(old.block), thread};
}

}  // namespace ptxrun::debug
