#include "debug/dap/variables.h"

#include <fmt/format.h>

#include "debug/inspect/arithmetic.h"
#include "debug/inspect/listings.h"
#include "debug/inspect/memory.h"
#include "debug/inspect/printing.h"
#include "debug/inspect/tensor_memory.h"
#include "debug/inspect/thread_groups.h"

namespace ptxrun::debug::dap {
namespace {

constexpr uint64_t kPreviewLength = 16;
constexpr uint64_t kUsualPage = 1024;
constexpr uint64_t kLongestPage = 1 << 16;

std::optional<uint64_t> address_in(const ThreadView& view, const Value& value) {
  const Value target = decayed(value);
  const auto* own = value.lvalue ? std::get_if<MemoryRange>(&*value.lvalue) : nullptr;
  // No generic address reaches tensor memory.
  if (target.type.space == Space::kTensor || (own != nullptr && own->space == Space::kTensor)) return std::nullopt;
  if (target.type.is_pointer() || (target.type.is_scalar() && !is_real(target.type.scalar))) {
    const MemoryRange range{target.type.space, static_cast<uint64_t>(target.bits), 0, view.thread};
    if (locate_rest(view, range)) return generic_address(view, range);
  }
  return own != nullptr ? std::optional(generic_address(view, *own)) : std::nullopt;
}

Variable describe(const ThreadView& view, std::string name, std::string expression, const Value& value, Format how) {
  const bool is_own_register =
      value.lvalue && std::holds_alternative<RegisterRef>(*value.lvalue) && !expression.starts_with("lane(");
  how.count = how.count.value_or(kPreviewLength);
  return {std::move(name),
          std::move(expression),
          format(view, value, how),
          value.type.name(),
          length_of(value) != 0 ? Children::kElements
          : is_own_register     ? Children::kLanes
                                : Children::kNone,
          value.type.length.value_or(0),
          address_in(view, value)};
}

std::vector<Variable> describe(const ThreadView& view, const std::vector<Named>& all, std::string_view prefix,
                               const Format& how) {
  std::vector<Variable> variables;
  variables.reserve(all.size());
  for (const auto& [name, value] : all)
    variables.push_back(describe(view, name, std::string(prefix) + name, value, how));
  return variables;
}

std::vector<Variable> elements_of(const ThreadView& view, const std::string& expression, Page page, const Format& how) {
  const Value whole = Expression(expression).evaluate(view);
  const bool is_name = expression.find_first_of(" ()*@?+-") == std::string::npos;
  const bool is_vector = !whole.type.is_array() && length_of(whole) <= 4;
  const uint64_t count = page.count != 0 ? std::min(page.count, kLongestPage) : kUsualPage;
  std::vector<Variable> variables;
  for (uint64_t i = page.start; i < length_of(whole) && i - page.start < count; ++i) {
    const std::string name = is_vector ? std::string(1, "xyzw"[i]) : fmt::format("[{}]", i);
    const std::string own =
        fmt::format("{}{}{}", is_name ? expression : '(' + expression + ')', is_vector ? "." : "", name);
    variables.push_back(describe(view, name, own, element_of(view, whole, i), how));
  }
  return variables;
}

std::vector<Variable> lanes_of(const ThreadView& view, const std::string& expression, const Format& how) {
  const Expression parsed(expression);
  const uint32_t first = view.warp() * kWarpSize;
  std::vector<Variable> variables;
  for (uint32_t lane = 0; lane < kWarpSize && first + lane < view.grid->config.threads.volume(); ++lane) {
    const std::string name = fmt::format("lane {}", lane);
    const ThreadView own = seen_from(view, first + lane);
    if (own.position.activation != nullptr) {
      variables.push_back(
          describe(own, name, fmt::format("lane({}, {})", lane, expression), parsed.evaluate(own), how));
    } else {
      variables.push_back(
          {name, "", (view.block->alive()[view.warp()] >> lane & 1) != 0 ? "not in this call" : "exited"});
    }
  }
  return variables;
}

/// A row for each lane of each run of allocated columns.
std::vector<Variable> tensor_lanes_of(const ThreadView& view, const Format& how) {
  std::vector<Variable> variables;
  if (view.block == nullptr) return variables;
  for (const ColumnRun run : allocated_runs(*view.block)) {
    for (uint32_t lane = 0; lane < machine::TensorMemory::kLanes; ++lane) {
      const std::string cells = fmt::format("{}@{}", TensorPlace{lane, run.first}.name(), run.count);
      variables.push_back(describe(view, fmt::format("lane {}, columns {}-{}", lane, run.first, run.last()), cells,
                                   Expression(cells).evaluate(view), how));
    }
  }
  return variables;
}

}  // namespace

Variable evaluate(const ThreadView& view, std::string_view text, Format how) {
  if (trim(text).starts_with('/')) how = take_print_format(text);
  if (how.layout != Format::Layout::kThread) return {.value = show(view, text, how).substr(1)};
  // The type goes into the expression, so that its children have that type too.
  const std::string expression = how.type ? fmt::format("({}).{}", text, isa::name_of(*how.type)) : std::string(text);
  return describe(view, "", expression, Expression(expression).evaluate(view), how);
}

std::vector<Variable> children_of(const ThreadView& view, Children children, const std::string& expression, Page page,
                                  const Format& how) {
  switch (children) {
    case Children::kElements: return elements_of(view, expression, page, how);
    case Children::kLanes: return lanes_of(view, expression, how);
    case Children::kRegisters: return describe(view, registers_of(view), "", how);
    case Children::kParameters: return describe(view, parameters_of(view), "", how);
    case Children::kVariables: return describe(view, variables_of(view), "", how);
    case Children::kGlobals: return describe(view, globals_of(view), "::", how);
    case Children::kSpecialRegisters: return describe(view, special_registers_of(view), "", how);
    case Children::kTensorMemory: return tensor_lanes_of(view, how);
    default: return {};  // The rows of kDivergence name places, so Views makes them.
  }
}

}  // namespace ptxrun::debug::dap
