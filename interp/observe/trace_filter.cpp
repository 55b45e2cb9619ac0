#include "interp/observe/trace_filter.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/errors.h"
#include "support/source_names.h"
#include "support/text.h"

namespace ptxrun::observe {
namespace {

bool none_or_any(const auto& choices, const auto& test) {
  return choices.empty() || std::ranges::any_of(choices, test);
}

/// "ld.shared" is within "ld.volatile.shared::cta.f32".
bool is_within(std::string_view wanted, std::string_view mnemonic) {
  const std::vector<std::string_view> words = split(mnemonic, '.');
  const auto is_present = [&](std::string_view word) {
    return std::ranges::any_of(
        words, [&](std::string_view each) { return each == word || split_once(each, ':').first == word; });
  };
  return split_once(wanted, '.').first == words.front() && std::ranges::all_of(split(wanted, '.'), is_present);
}

}  // namespace

TraceFilter::TraceFilter(std::span<const std::string> filters) {
  for (const std::string& filter : filters) {
    try {
      const auto [key, value] = split_once(filter, '=');
      if (value.empty()) throw BadInput("a filter is KEY=VALUE, as in warp=0");
      add(key, value);
    } catch (const BadInput& error) {
      throw BadInput(fmt::format("in the trace filter '{}': {}", filter, error.what()));
    }
  }
}

void TraceFilter::add(std::string_view key, std::string_view value) {
  if (key == "block") return blocks_.push_back(parse_box(value));
  if (key == "thread") return threads_.push_back(parse_box(value));
  for (const std::string_view choice : split(value, ',')) {
    if (choice.empty()) throw BadInput("the list has an empty entry");
    if (key == "warp") {
      warps_.push_back(parse_range(choice));
    } else if (key == "line") {
      ptx_lines_.push_back(parse_lines(choice));
    } else if (key == "source") {
      source_lines_.push_back(parse_lines(choice));
    } else if (key == "function") {
      functions_.emplace_back(choice);
    } else if (key == "op") {
      mnemonics_.emplace_back(choice);
    } else {
      throw BadInput("the keys are block, warp, thread, line, source, function and op");
    }
  }
}

TraceFilter::Range TraceFilter::parse_range(std::string_view text) {
  const auto [from, to] = split_once(text, '-');
  const auto first = parse_number<uint32_t>(from);
  const auto last = from == text ? first : parse_number<uint32_t>(to);
  if (!first || !last || *last < *first)
    throw BadInput(fmt::format("'{}' is not a number, or a rising range such as 2-5", text));
  return {*first, *last};
}

TraceFilter::Box TraceFilter::parse_box(std::string_view text) {
  const std::vector<std::string_view> axes = split(text, ',');
  Box box;
  if (axes.size() > box.size()) throw BadInput("a position is X[,Y[,Z]]; repeat the filter for several");
  std::ranges::transform(axes, box.begin(), parse_range);
  return box;
}

TraceFilter::Lines TraceFilter::parse_lines(std::string_view text) {
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos)
    return {std::string(text.substr(0, colon)), parse_range(text.substr(colon + 1))};
  if (text.find_first_not_of("0123456789-") == std::string_view::npos) return {"", parse_range(text)};
  return {std::string(text), {0, UINT32_MAX}};
}

bool TraceFilter::Lines::hold(std::string_view path, uint32_t line) const {
  return range.holds(line) && (file.empty() || path == file || path.ends_with("/" + file));
}

bool TraceFilter::holds(const std::vector<Box>& boxes, Dim3 position) {
  return none_or_any(boxes, [&](const Box& box) {
    return box[0].holds(position.x) && box[1].holds(position.y) && box[2].holds(position.z);
  });
}

bool TraceFilter::takes_block(Dim3 block) const { return holds(blocks_, block); }

machine::ThreadSet TraceFilter::threads_taken(Dim3 block_size) const {
  machine::ThreadSet taken;
  for (uint32_t thread = 0; thread < block_size.volume(); ++thread) {
    const auto has_warp = [&](Range warps) { return warps.holds(thread / machine::kWarpSize); };
    if (none_or_any(warps_, has_warp) && holds(threads_, block_size.position_of(thread))) taken.add(thread);
  }
  return taken;
}

bool TraceFilter::takes_instruction(const Fault::Frame& frame, std::string_view mnemonic) const {
  const auto has_source = [&](const Lines& lines) {
    return std::ranges::any_of(frame.source_frames, [&](const SourceFrame& each) {
      return !each.is_approximate && lines.hold(each.file, each.line);
    });
  };
  return none_or_any(ptx_lines_, [&](const Lines& lines) { return lines.hold(frame.file, frame.line); }) &&
         none_or_any(source_lines_, has_source) &&
         none_or_any(functions_,
                     [&](const std::string& name) {
                       return name == frame.function ||
                              !symbols_named(name, std::array{std::string_view(frame.function)}).empty();
                     }) &&
         none_or_any(mnemonics_, [&](const std::string& wanted) { return is_within(wanted, mnemonic); });
}

}  // namespace ptxrun::observe
