#include "report/listing.h"

#include <map>

#include "report/counters.h"
#include "support/source_names.h"
#include "support/text.h"

namespace ptxrun::report {
namespace {

/// The page shows what `.loc` says in its own way, and these labels are only for debug sections.
bool is_clutter(std::string_view line) {
  const std::string_view text = trim(line);
  const bool is_debug_label = text.ends_with(':') && (text.starts_with("$L__tmp") || text.starts_with("$L__func_") ||
                                                      text.starts_with("Ltmp") || text.starts_with("Lfunc_"));
  return text.empty() || text.starts_with(".loc ") || text.starts_with(".loc\t") || is_debug_label ||
         is_one_of(text, {"// begin inline asm", "// end inline asm"});
}

/// Compilers indent with tabs, and pad out to their comments.
std::string narrowed(std::string_view line) {
  const bool is_indented = line.starts_with('\t') || line.starts_with(' ');
  return (is_indented ? "  " : "") + single_spaced(trim(line));
}

Json json_of(const observe::Request& request, size_t row) {
  constexpr std::array kKinds = {"read", "write", "atomic"};
  std::vector<uint64_t> lanes;
  std::vector<uint64_t> sizes;
  std::vector<uint64_t> addresses;
  for (const observe::Request::Access& access : request.accesses) {
    lanes.push_back(access.lane);
    sizes.push_back(access.size);
    addresses.push_back(access.address);
  }
  return {{"row", row},
          {"space", request.space == observe::Request::Space::kShared ? "shared" : "global"},
          {"kind", kKinds.at(static_cast<size_t>(request.kind))},
          {"block", coordinates(request.block)},
          {"warp", request.warp},
          {"cost", request.cost},
          {"ideal_cost", request.ideal_cost},
          {"lanes_per_group", request.lanes_per_group},
          {"lanes", differences_of(lanes)},
          {"sizes", sizes},
          {"addresses", differences_of(addresses)}};
}

/// A list for each counter that is not zero throughout, with a number for each row.
Json count_columns_of(std::span<const Listing::Row> rows) {
  std::vector<observe::Counts> counts(rows.size());
  std::ranges::transform(rows, counts.begin(), &Listing::Row::counts);
  Json columns = Json::object();
  for (const PageCounter& counter : page_counters()) {
    std::vector<uint64_t> column(rows.size());
    std::ranges::transform(counts, column.begin(), [&](const observe::Counts& each) { return counter.of(each); });
    if (std::ranges::any_of(column, std::identity())) columns[std::string(counter.name)] = column;
  }
  return columns;
}

}  // namespace

observe::Counts Listing::Row::counts() const {
  observe::Counts sum;
  for (const observe::InstructionProfile& instruction : instructions) sum += instruction.counts;
  return sum;
}

Listing::Listing(const observe::KernelProfile& kernel, SourceFiles& files) {
  for (const observe::FunctionProfile& function : kernel.functions) add_rows_of(function);
  find_stacks(files);
}

void Listing::add_rows_of(const observe::FunctionProfile& function) {
  uint32_t number = function.first_ptx_line;
  auto next = function.instructions.begin();
  for (const std::string_view line : split(function.ptx, '\n')) {
    const auto first = next;
    while (next != function.instructions.end() && next->ptx_line <= number) ++next;
    if (first != next || !is_clutter(line)) rows_.push_back({&function, number, line, {first, next}});
    ++number;
  }
}

void Listing::find_stacks(SourceFiles& files) {
  std::map<std::vector<Frame>, size_t> numbers;
  for (Row& row : rows_) {
    if (row.instructions.empty()) continue;
    const std::vector<SourceFrame>& source = row.instructions.front().frames;
    std::vector<Frame> frames(source.size());
    std::ranges::transform(source, frames.begin(), [&](const SourceFrame& frame) {
      return Frame{files.number_of(frame.file), frame.line, frame.function};
    });
    const auto [entry, is_new] = numbers.try_emplace(frames, stacks_.size());
    row.stack = entry->second;
    if (!is_new) continue;
    const size_t own = source.empty() ? 0 : static_cast<size_t>(own_frame_among(source) - source.data());
    for (size_t depth = own; depth < source.size(); ++depth) {
      if (depth == own || !is_in_toolkit(source[depth].file)) files.include_text_of(frames[depth].file);
    }
    stacks_.push_back({std::move(frames), own});
  }
}

const Listing::Frame* Listing::own_frame_of(const Row& row) const {
  if (!row.stack || stacks_[*row.stack].frames.empty()) return nullptr;
  return &stacks_[*row.stack].frames[stacks_[*row.stack].own];
}

std::optional<size_t> Listing::row_of(const Side& side) const {
  std::optional<size_t> found;
  for (size_t index = 0; index < rows_.size(); ++index) {
    const Row& row = rows_[index];
    if (row.ptx_line != side.ptx_line || row.function->ptx_file != side.ptx_file) continue;
    if (std::ranges::count(row.instructions, single_spaced(side.instruction), &observe::InstructionProfile::text) == 0)
      continue;
    // A function of the toolkit is listed once for each line that calls it.
    const Frame* const own = own_frame_of(row);
    if (!found || (own != nullptr && own->line == side.line)) found = index;
  }
  return found;
}

Json Listing::to_json() const {
  Json json = {{"functions", Json::array()}, {"stacks", Json::array()}, {"requests", Json::array()}};
  std::vector<std::string> texts;
  std::vector<uint64_t> ptx_lines;
  std::vector<int64_t> stack_of_row;
  for (size_t index = 0; index < rows_.size(); ++index) {
    const Row& row = rows_[index];
    if (index == 0 || row.function != rows_[index - 1].function) {
      json["functions"].push_back(
          {{"row", index}, {"name", display_name(row.function->symbol)}, {"ptx_file", row.function->ptx_file}});
    }
    texts.push_back(narrowed(row.text));
    ptx_lines.push_back(row.ptx_line);
    stack_of_row.push_back(row.stack ? static_cast<int64_t>(*row.stack) : -1);
    for (const observe::InstructionProfile& instruction : row.instructions) {
      for (const observe::Request& request : instruction.worst_requests)
        json["requests"].push_back(json_of(request, index));
    }
  }
  std::map<std::string_view, std::string> names;
  for (const Stack& stack : stacks_) {
    Json frames = Json::array();
    for (const auto& [file, line, function] : stack.frames) {
      const auto [name, is_new] = names.try_emplace(function);
      if (is_new) name->second = display_name(function);
      frames.push_back({file, line, name->second});
    }
    json["stacks"].push_back({{"frames", std::move(frames)}, {"own", stack.own}});
  }
  json["texts"] = std::move(texts);
  json["ptx_lines"] = differences_of(ptx_lines);
  json["stack_of_row"] = stack_of_row;
  json["counts"] = count_columns_of(rows_);
  return json;
}

}  // namespace ptxrun::report
