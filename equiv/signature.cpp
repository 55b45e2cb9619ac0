#include "equiv/signature.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "interp/launch/inputs/source_types.h"
#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun::equiv {
namespace {

/// One side's parameter or result.
struct Declared {
  const ir::Parameter* parameter = nullptr;
  std::string name;
  std::string source_type;  ///< Empty if it is not known.
  bool is_hidden = false;   ///< C++ does not show it.

  bool is_scalar() const { return !parameter->is_array && parameter->components == 1; }
  std::string text() const {
    if (is_hidden) return name == "this" ? name : "a pointer to its result";
    if (!source_type.empty()) return source_type;
    const std::string_view type = isa::name_of(parameter->type);
    if (parameter->is_array) return fmt::format(".{}[{}]", type, parameter->size / isa::bytes_of(parameter->type));
    return is_scalar() ? fmt::format(".{}", type) : fmt::format(".v{}.{}", parameter->components, type);
  }
};

struct DeclaredFunction {
  std::vector<Declared> results;
  std::vector<Declared> inputs;
};

DeclaredFunction declared_in(const FunctionSide& side) {
  const auto& [results, inputs] = side.function->signature;
  const bool has_source = !side.source_types.empty();
  std::vector<std::string> types = has_source ? std::vector(side.source_types.begin() + 1, side.source_types.end())
                                              : parameter_types_in(demangled(side.function->name));
  const std::string result_type = has_source ? side.source_types.front() : "";
  const bool has_hidden = inputs.size() == types.size() + 1 && (has_source || side.function->name.starts_with("_Z"));
  if (types.size() + (has_hidden ? 1 : 0) != inputs.size()) types.assign(inputs.size(), "");

  DeclaredFunction declared;
  if (has_hidden) {
    declared.inputs.push_back(
        {&inputs.front(), results.empty() ? "result" : "this", has_source ? result_type + "&" : "void*", true});
  }
  for (size_t i = 0; i < types.size(); ++i) {
    const ir::Parameter& input = inputs[declared.inputs.size()];
    const bool has_own_name = !contains(input.name, "_param_") && !input.name.starts_with('%') && input.name != "_";
    declared.inputs.push_back({&input, has_own_name ? std::string(input.name) : fmt::format("arg{}", i), types[i]});
  }
  for (const ir::Parameter& result : results) {
    const bool has_own_name = results.size() > 1 || !result.name.starts_with("func_retval");
    declared.results.push_back(
        {&result, std::string(has_own_name ? result.name : "result"), results.size() == 1 ? result_type : ""});
  }
  return declared;
}

std::string_view without_qualifiers(std::string_view type) {
  for (const std::string_view word : {"restrict", "volatile", "const"}) {
    if (type.ends_with(word) && type.size() > word.size() &&
        contains(" *&", type.substr(type.size() - word.size() - 1, 1)))
      type = trim(type.substr(0, type.size() - word.size()));
  }
  return type;
}

/// 4 for "float4", and 1 for "float" or "__nv_bfloat16".
uint64_t elements_in(std::string_view type) {
  return type.back() >= '1' && type.back() <= '4' ? static_cast<uint64_t>(type.back() - '0') : 1;
}

Slot slot_of(const Declared& declared, bool is_result) {
  const ir::Parameter& parameter = *declared.parameter;
  if (parameter.size == 0)
    throw BadInput(fmt::format("parameter {} has no size, so equiv cannot fill it", parameter.name));
  Slot slot{{declared.name}, parameter.size, parameter.alignment, declared.is_scalar()};
  slot.item.aliases.emplace_back(parameter.name);
  std::string_view type = without_qualifiers(declared.source_type);
  const bool is_reference = type.ends_with('&');
  if (is_reference || type.ends_with('*')) {
    if (is_result) return slot;
    type = without_qualifiers(trim(type.substr(0, type.find_last_not_of('&') + (is_reference ? 1 : 0))));
    slot.passing = Passing::kPointer;
  }
  slot.element = element_type_of(type);
  slot.is_boolean = type == "bool" || parameter.type == Type::kPred;
  if (slot.element && slot.passing != Passing::kPointer) {
    // A class with a copy constructor, such as __half2, is passed as a pointer to a copy.
    slot.is_copy = !is_result && slot.is_scalar && parameter.size == sizeof(uint64_t) && type.starts_with("__");
    slot.passing = slot.is_copy ? Passing::kPointer : Passing::kNumber;
  }
  if (slot.element && (is_reference || slot.is_copy))
    slot.pointee_size = elements_in(type) * isa::bytes_of(*slot.element);
  // Older compilers declare any 64-bit value as an integer, and it may be a pointer.
  const bool may_be_pointer = !is_result && parameter.size >= sizeof(uint64_t) && !isa::is_float(parameter.type);
  if (type.empty() && !isa::is_bits(parameter.type) && !parameter.is_array &&
      !(may_be_pointer && isa::bits_of(parameter.type) == 64)) {
    slot.element = parameter.type == Type::kPred ? Type::kU8 : parameter.type;
    slot.passing = Passing::kNumber;
  }
  return slot;
}

/// The bytes that hold its value, without those that the calling convention adds.
uint64_t real_size(const Slot& slot) {
  return slot.is_scalar && slot.passing == Passing::kNumber ? isa::bytes_of(*slot.element) : slot.size;
}

bool is_float_slot(const Slot& slot) { return float_format_of(element_type_in(*slot.element)).has_value(); }

/// Hand-written PTX may declare a `short` as the .u32 that it is passed in, so only C++ contradicts a narrow type.
bool slots_match(const Slot& a, const Slot& b, bool are_both_from_source, bool is_retyped) {
  if (a.size != b.size && real_size(a) != real_size(b)) return false;
  if (is_retyped || a.passing == Passing::kUnknown || b.passing == Passing::kUnknown) return true;
  if (a.passing != b.passing) return false;
  if (a.passing == Passing::kPointer) return true;
  if (a.is_scalar && b.is_scalar && is_float_slot(a) != is_float_slot(b)) return false;
  return !are_both_from_source || real_size(a) == real_size(b);
}

/// Takes what either side knows. The narrower of two types is the real one.
Slot merged_slots(Slot a, const Slot& b) {
  const bool are_numbers = a.passing == Passing::kNumber && b.passing == Passing::kNumber;
  if (b.element && (!a.element || (are_numbers && real_size(b) < real_size(a)))) a.element = b.element;
  if (a.passing == Passing::kUnknown) a.passing = b.passing;
  a.is_scalar &= b.is_scalar || a.size != b.size;
  a.size = std::max(a.size, b.size);
  a.alignment = std::max(a.alignment, b.alignment);
  a.is_boolean |= b.is_boolean;
  a.is_copy |= b.is_copy;
  a.pointee_size = std::max(a.pointee_size, b.pointee_size);
  return a;
}

std::string text_of(const DeclaredFunction& function, const FunctionSide& side) {
  const auto list = [](const std::vector<Declared>& all) {
    std::vector<std::string> texts(all.size());
    std::ranges::transform(all, texts.begin(), &Declared::text);
    return fmt::format("({})", fmt::join(texts, ", "));
  };
  return fmt::format("{} takes {} and returns {}", qualified_name_in(demangled(side.function->name)),
                     list(function.inputs), list(function.results));
}

}  // namespace

CommonSignature common_signature(const BySide<FunctionSide>& sides, const Request& request) {
  const BySide<DeclaredFunction> declared = {declared_in(sides[0]), declared_in(sides[1])};
  const auto mismatch = [&](std::string_view what) {
    return BadInput(fmt::format("the signatures differ in {}:\n  A: {}\n  B: {}", what, text_of(declared[0], sides[0]),
                                text_of(declared[1], sides[1])));
  };
  const auto common = [&](const std::vector<Declared>& a, const std::vector<Declared>& b, bool is_result) {
    if (a.size() != b.size()) throw mismatch(is_result ? "the number of results" : "the number of parameters");
    std::vector<Slot> slots;
    // Positions count the parameters that C++ shows.
    const size_t hidden = !a.empty() && a.front().is_hidden ? 1 : 0;
    for (size_t i = 0; i < a.size(); ++i) {
      const Slot first = slot_of(a[i], is_result);
      const Slot second = slot_of(b[i], is_result);
      Slot& slot = slots.emplace_back(merged_slots(first, second));
      if (is_result && a.size() == 1) slot.item.aliases.emplace_back("result");
      if (!is_result && i >= hidden) slot.item.aliases.push_back(fmt::format("arg{}", i - hidden));
      if (!slots_match(first, second, !a[i].source_type.empty() && !b[i].source_type.empty(),
                       request.retyping_of(slot.item) != nullptr))
        throw mismatch(fmt::format("{}, which is {} in A and {} in B", slot.item.name, a[i].text(), b[i].text()));
    }
    return slots;
  };
  std::vector<Slot> inputs = common(declared[0].inputs, declared[1].inputs, false);
  return {common(declared[0].results, declared[1].results, true), std::move(inputs)};
}

}  // namespace ptxrun::equiv
