#include "debug/inspect/printing.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/matrices.h"
#include "debug/inspect/memory.h"
#include "debug/inspect/source_types.h"
#include "debug/inspect/source_values.h"
#include "debug/inspect/thread_groups.h"
#include "support/errors.h"

namespace ptxrun::debug {
namespace {

using machine::Lanes;

constexpr size_t kGridWidth = 110;

struct Cell {
  std::string text;
  bool is_elsewhere = false;
};

std::string format_cells(const std::vector<Cell>& cells) {
  size_t width = 0;
  for (const Cell& cell : cells) width = std::max(width, cell.text.size());
  const size_t columns = std::clamp<size_t>(std::bit_floor(kGridWidth / (width + 2)), 1, 8);
  std::string text;
  for (size_t first = 0; first < cells.size(); first += columns) {
    std::string line = fmt::format("lane {:2}:", first);
    for (size_t lane = first; lane < std::min(first + columns, cells.size()); ++lane)
      line += fmt::format(" {:>{}}{}", cells[lane].text, width, cells[lane].is_elsewhere ? '*' : ' ');
    text += fmt::format("\n{}", trim(line));
  }
  return text;
}

std::string format_grid(ThreadView view, const Expression& expression, const Format& how) {
  if (view.block == nullptr) throw BadInput("there is no warp while no block is running");
  const uint32_t first = view.warp() * kWarpSize;
  const Lanes alive = view.block->alive()[view.warp()];
  if (alive == 0) throw BadInput(fmt::format("warp {} has exited", view.warp()));
  if (view.position.activation == nullptr) view = view_of(*view.symbols, *view.block, first + machine::lowest(alive));

  std::vector<Cell> cells(std::min<uint64_t>(view.grid->config.threads.volume() - first, kWarpSize), Cell{"-"});
  Lanes elsewhere = 0;
  Lanes outside = 0;
  Lanes failed = 0;
  std::string failure;
  for (const uint32_t lane : machine::SetBits(alive)) {
    const ThreadView own = in_other_thread(view, first + lane);
    if (own.position.activation == nullptr) {
      outside |= 1U << lane;
      cells[lane].text = ".";
      continue;
    }
    cells[lane].is_elsewhere = own.position != view.position;
    if (cells[lane].is_elsewhere) elsewhere |= 1U << lane;
    try {
      cells[lane].text = format_briefly(own, expression.evaluate(own), how);
    } catch (const BadInput& error) {
      if (failed == 0) failure = error.what();
      failed |= 1U << lane;
      cells[lane].text = "?";
    }
  }
  if (failed == (alive & ~outside)) throw BadInput(failure);

  std::string text = format_cells(cells);
  const auto explain = [&](char mark, Lanes lanes, std::string_view meaning) {
    if (lanes != 0) text += fmt::format("\n{} {}: {}", mark, machine::format_lanes(lanes), meaning);
  };
  explain('*', elsewhere, "at another instruction");
  explain('.', outside, "not in this call");
  explain('-', static_cast<Lanes>(low_bits(static_cast<uint32_t>(cells.size()))) & ~alive, "exited");
  explain('?', failed, failure);
  return text;
}

/// "$1 = 42"
std::string recorded(const ThreadView& view, const Value& value, const Format& how) {
  const std::string text = format(view, value, how);
  view.symbols->history.push_back(snapshot(view, value));
  return fmt::format("${} = {}\n", view.symbols->history.size(), text);
}

}  // namespace

std::string show(const ThreadView& view, std::string_view expression, const Format& how) {
  switch (how.layout) {
    case Format::Layout::kWarp: return format_grid(view, Expression(expression), how);
    case Format::Layout::kMatrix: return format_matrices(view, trim(expression), how);
    default: return format(view, Expression(expression).evaluate_as_declared(view), how);
  }
}

std::string print(const ThreadView& view, std::string_view arguments) {
  const Format how = take_print_format(arguments);
  if (how.layout != Format::Layout::kThread) return show(view, arguments, how).substr(1) + '\n';
  return recorded(view, Expression(arguments.empty() ? "$" : arguments).evaluate_as_declared(view), how);
}

std::string print_results(const ThreadView& view) {
  constexpr std::string_view kLead = "Value returned is ";
  if (const std::optional<Value> result = source_result_of(view))
    return std::string(kLead) + recorded(view, *result, {});
  std::string text;
  for (const ir::Parameter& result : view.function()->signature.results)
    text += std::string(kLead) + print(view, result.name);
  return text;
}

std::string describe_type(const ThreadView& view, const std::string& text, bool is_defined) {
  ValueType type;
  try {
    type = Expression(text).evaluate_as_declared(view).type;
  } catch (const BadInput& error) {
    try {
      type = Expression(fmt::format("({} *)0", text)).evaluate(view).type.element();
    } catch (const BadInput&) {
      throw error;
    }
    // As in gdb, the name of a typedef gives what it stands for.
    if (type.declared != nullptr && type.declared->kind == dwarf::SourceType::Kind::kTypedef)
      type = type_of(*type.declared->target);
  }
  return type.source != nullptr ? source_name(type, is_defined) : type.name();
}

}  // namespace ptxrun::debug
