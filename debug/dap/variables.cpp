#include "debug/dap/variables.h"

#include <fmt/format.h>

#include "debug/inspect/arithmetic.h"
#include "debug/inspect/listings.h"
#include "debug/inspect/memory.h"
#include "debug/inspect/printing.h"
#include "debug/inspect/source_types.h"
#include "debug/inspect/source_values.h"
#include "debug/inspect/tensor_memory.h"
#include "debug/inspect/thread_groups.h"

namespace ptxrun::debug::dap {
namespace {

constexpr uint64_t kPreviewLength = 16;
constexpr uint64_t kUsualPage = 1024;
constexpr uint64_t kLongestPage = 1 << 16;

std::optional<uint64_t> address_in(const ThreadView& view, const Value& value) {
  if (value.is_lost || !value.held.empty()) return std::nullopt;
  const Value target = decayed(value);
  const auto* own = value.lvalue ? std::get_if<MemoryRange>(&*value.lvalue) : nullptr;
  // No generic address reaches tensor memory.
  if (target.type.space == Space::kTensor || (own != nullptr && own->space == Space::kTensor)) return std::nullopt;
  if (target.type.is_pointer() ||
      (target.type.is_scalar() && !is_real(target.type.scalar) && target.type.source == nullptr)) {
    const MemoryRange range{target.type.space, static_cast<uint64_t>(target.bits), 0, view.thread};
    if (locate_rest(view, range)) return generic_address(view, range);
  }
  return own != nullptr ? std::optional(generic_address(view, *own)) : std::nullopt;
}

Children children_for(const ThreadView& view, const std::string& expression, const Value& value) {
  if (expression.empty()) return Children::kNone;
  const bool is_per_lane = !expression.starts_with("lane(");
  const auto* const memory = value.lvalue ? std::get_if<MemoryRange>(&*value.lvalue) : nullptr;
  if (value.type.source == nullptr) {
    if (length_of(value) != 0) return Children::kElements;
    return value.lvalue && memory == nullptr && is_per_lane ? Children::kLanes : Children::kNone;
  }
  if (value.is_lost) return Children::kNone;
  if (value.type.is_pointer()) {
    const bool has_target = value.type.element().size() != 0 && locate_rest(view, range_at(value, view.thread));
    return has_target ? Children::kMembers : Children::kNone;
  }
  if (length_of(value) != 0) return value.type.is_array() ? Children::kElements : Children::kMembers;
  const bool is_own = value.lvalue && (memory == nullptr || memory->space == Space::kLocal);
  return is_own && is_per_lane && value.type.is_scalar() ? Children::kLanes : Children::kNone;
}

/// A reference's row is that of what it refers to.
Variable describe(const ThreadView& view, std::string name, std::string expression, const Value& given, Format how) {
  const bool is_bound = is_reference(given.type) && !given.is_lost && locate_rest(view, range_at(given, view.thread));
  const Value value = is_bound ? referent_of(view, given) : given;
  how.count = how.count.value_or(kPreviewLength);
  const Children children = children_for(view, expression, value);
  return {std::move(name),
          std::move(expression),
          format_listed(view, {"", value}, how),
          given.type.name(),
          children,
          children == Children::kElements ? value.type.length.value_or(0) : 0,
          address_in(view, value)};
}

std::vector<Variable> describe(const ThreadView& view, const std::vector<Named>& all, std::string_view prefix,
                               const Format& how) {
  std::vector<Variable> variables;
  variables.reserve(all.size());
  for (const Named& each : all) {
    // An editor tells rows apart by their names.
    variables.push_back(each.is_hidden ? describe(view, each.name + " (hidden)", "", each.value, how)
                                       : describe(view, each.name, std::string(prefix) + each.name, each.value, how));
    if (!each.error.empty()) variables.back().value = format_listed(view, each);
  }
  return variables;
}

std::string as_operand(const std::string& expression) {
  std::string plain = expression;
  replace_all(plain, "->", ".");
  return plain.find_first_of(" ()*@?+-&") == std::string::npos ? expression : '(' + expression + ')';
}

std::vector<Variable> elements_of(const ThreadView& view, const std::string& expression, Page page, const Format& how) {
  const Value whole = Expression(expression).evaluate(view);
  const bool is_vector = !whole.type.is_array() && length_of(whole) <= 4;
  const uint64_t count = page.count != 0 ? std::min(page.count, kLongestPage) : kUsualPage;
  std::vector<Variable> variables;
  for (uint64_t i = page.start; i < length_of(whole) && i - page.start < count; ++i) {
    const std::string name = is_vector ? std::string(1, "xyzw"[i]) : fmt::format("[{}]", i);
    const std::string own = fmt::format("{}{}{}", as_operand(expression), is_vector ? "." : "", name);
    variables.push_back(describe(view, name, own, element_of(view, whole, i), how));
  }
  return variables;
}

/// The members of bases and of anonymous members count as the record's own.
std::vector<Variable> member_rows(const ThreadView& view, const std::string& expression, const Format& how) {
  const Value given = Expression(expression).evaluate(view);
  const Value whole = given.type.is_pointer() ? pointee_of(view, given) : given;
  const std::string operand = as_operand(expression);
  if (!whole.type.is_record()) return {describe(view, '*' + operand, '*' + operand, whole, how)};
  std::vector<Variable> variables;
  for (const std::string& name : member_names_of(*whole.type.source)) {
    if (std::ranges::count(variables, name, &Variable::name) != 0) continue;
    const std::string own = fmt::format("{}{}{}", operand, given.type.is_pointer() ? "->" : ".", name);
    variables.push_back(describe(view, name, own, member_of(view, whole, name), how));
  }
  return variables;
}

std::vector<Variable> lanes_of(const ThreadView& view, const std::string& expression, const Format& how) {
  const Expression parsed(expression);
  const uint32_t first = view.warp() * kWarpSize;
  std::vector<Variable> variables;
  for (uint32_t lane = 0; lane < kWarpSize && first + lane < view.grid->config.threads.volume(); ++lane) {
    const std::string name = fmt::format("lane {}", lane);
    const ThreadView own = in_other_thread(view, first + lane);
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
    case Children::kMembers: return member_rows(view, expression, how);
    case Children::kSourceLocals: return describe(view, source_locals_of(view), "", how);
    case Children::kSourceArguments: return describe(view, source_arguments_of(view), "", how);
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
