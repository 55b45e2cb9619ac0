#include "interp/ir/declarations.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "interp/ir/initializer.h"
#include "support/bytes.h"
#include "support/text.h"

namespace ptxrun::ir {
namespace {

uint32_t components_of(const syntax::Variable& declaration) {
  if (declaration.vector.empty()) return 1;
  if (is_one_of(declaration.vector, {".v2", ".v4"})) return static_cast<uint32_t>(declaration.vector.back() - '0');
  throw SourceError{declaration.vector,
                    fmt::format("expected .v2 or .v4 before the type, not '{}'", declaration.vector)};
}

bool is_opaque(const syntax::Variable& declaration) {
  return is_one_of(declaration.type, {".texref", ".samplerref", ".surfref"});
}

Type type_of(const Context& context, const syntax::Variable& declaration) {
  if (is_opaque(declaration)) {
    context.require("1.5", declaration.type, declaration.type);
    return Type::kU64;
  }
  const auto type = isa::type_named(declaration.type.substr(1));
  if (!type)
    throw SourceError{declaration.type, fmt::format("'{}' is not a type", declaration.type), "",
                      ErrorCause::kUnknownWord};
  if (!isa::is_fundamental(*type)) {
    throw SourceError{declaration.type, fmt::format("a variable cannot have type {}", declaration.type),
                      fmt::format("declare it as .b{}", std::max(8U, std::bit_ceil(isa::bits_of(*type))))};
  }
  if (*type == Type::kB128) context.require("8.3/70", declaration.type, declaration.type);
  return *type;
}

/// Everything about a declaration that holds wherever it stands.
Variable describe(const Context& context, const syntax::Variable& declaration) {
  const std::string_view name = declaration.name;
  Variable variable;
  variable.name = name;
  variable.where = name;
  variable.module = &context.module;
  variable.module_scope = context.function == nullptr;
  variable.linkage = linkage_of(context, declaration.linkage);
  variable.is_managed = std::ranges::count(declaration.attributes, ".managed") != 0;
  variable.space = is_opaque(declaration) ? Space::kOpaque : isa::space_named(declaration.space.substr(1)).value();
  variable.type = type_of(context, declaration);
  variable.is_array = !declaration.dimensions.empty();
  variable.element_size = isa::bytes_of(variable.type) * components_of(declaration);
  variable.alignment = declaration.alignment.value_or(variable.element_size);

  if (!std::has_single_bit(variable.alignment)) throw SourceError{name, "alignment must be a power of two"};
  if (variable.alignment > UINT32_MAX) throw SourceError{name, "this alignment is too large"};
  if (variable.element_size > 16) throw SourceError{name, "a vector cannot be wider than 128 bits"};
  if (variable.type == Type::kPred && (variable.space != Space::kRegister || !declaration.vector.empty())) {
    throw SourceError{name, "a predicate must be a scalar in .reg"};
  }
  if (variable.space == Space::kRegister && variable.is_array) {
    throw SourceError{name, "a register cannot be an array",
                      fmt::format("'{0}<4>' declares {0}0 to {0}3; an array goes in .local", name)};
  }
  if (variable.space == Space::kParam && !declaration.vector.empty() && !variable.is_array) {
    throw SourceError{name, "a .param cannot be a vector", "pass it in .reg, or as an aligned .b8 array"};
  }
  variable.size = variable.element_size;
  for (const uint64_t& dimension : declaration.dimensions) {
    if (dimension == 0 && &dimension != &declaration.dimensions.front()) {
      throw SourceError{name, "only an array's first dimension can be left out"};
    }
    if (__builtin_mul_overflow(variable.size, std::max<uint64_t>(dimension, 1), &variable.size) ||
        variable.size > kMaxVariableSize) {
      throw SourceError{name, fmt::format("'{}' is larger than 1 TiB", name)};
    }
  }
  if (variable.is_array && declaration.dimensions.front() == 0) variable.size = 0;
  return variable;
}

void check_placement(const Context& context, const syntax::Variable& declaration, const Variable& variable) {
  const std::string_view space = declaration.space;
  if (space == ".tex") context.require("<1.5", space, ".tex");
  if (context.function != nullptr) {
    if (!declaration.linkage.empty()) {
      throw SourceError{declaration.linkage, fmt::format("{} is allowed only outside functions", declaration.linkage)};
    }
    if (variable.space == Space::kOpaque) throw SourceError{declaration.type, "declare this outside functions"};
  } else if (space == ".param") {
    throw SourceError{space, "a .param variable must be inside a function"};
  } else if (is_one_of(space, {".reg", ".local"})) {
    context.require("<3.0", space, fmt::format("{} outside a function", space));
  }
  if (variable.linkage == Linkage::kCommon && space != ".global") {
    throw SourceError{space, "a .common variable must be in .global"};
  }
  for (const std::string_view attribute : declaration.attributes) {
    if (!is_one_of(attribute, {".managed", ".unified"})) {
      throw SourceError{attribute, fmt::format("unknown attribute '{}'", attribute), "", ErrorCause::kUnknownWord};
    }
    if (space != ".global") throw SourceError{attribute, fmt::format("{} applies only to .global", attribute)};
    context.require(attribute == ".managed" ? "4.0/30" : "8.0/90", attribute, attribute);
  }
}

Symbol make_registers(Module& module, Function* function, const std::string& name, Type type, uint32_t components) {
  auto& registers = function != nullptr ? function->registers : module.registers;
  Symbol symbol;
  for (uint32_t i = 0; i < components; ++i) {
    registers.push_back({components == 1 ? name : fmt::format("{}.{}", name, "xyzw"[i]), type, function == nullptr,
                         static_cast<uint32_t>(registers.size())});
    symbol.registers.push_back(&registers.back());
  }
  return symbol;
}

Symbol make_symbol(Module& module, Function* function, Variable variable) {
  if (variable.space == Space::kRegister) {
    return make_registers(module, function, variable.name, variable.type,
                          variable.element_size / isa::bytes_of(variable.type));
  }
  auto& variables = function != nullptr ? function->variables : module.variables;
  return {.variable = &variables.emplace_back(std::move(variable))};
}

/// An `.extern` declaration may be repeated, or met by the definition.
bool merge_with_earlier(const Context& context, Variable& variable) {
  const Symbol* symbol = context.function == nullptr ? context.scopes.find(variable.where) : nullptr;
  Variable* earlier = symbol != nullptr ? symbol->variable : nullptr;
  if (earlier == nullptr || earlier->space != variable.space || earlier->type != variable.type ||
      std::min(earlier->linkage, variable.linkage) != Linkage::kExtern) {
    return false;
  }
  if (variable.linkage != Linkage::kExtern) *earlier = std::move(variable);
  return true;
}

Parameter check_parameter(const Context& context, const syntax::Variable& declaration, bool is_kernel) {
  const Variable variable = describe(context, declaration);
  if (declaration.space != ".param" && (is_kernel || declaration.space != ".reg")) {
    throw SourceError{declaration.space,
                      is_kernel ? "a kernel's parameters must be in .param" : "a parameter must be in .reg or .param"};
  }
  if (!declaration.pointee.empty()) {
    if (!is_kernel) throw SourceError{declaration.pointee, ".ptr applies only to a kernel's parameters"};
    context.require("2.2", declaration.pointee, ".ptr");
  }
  if (!is_kernel && variable.space == Space::kParam) context.require("2.0/20", declaration.space, "a .func's .param");
  return {declaration.name,
          variable.space,
          variable.type,
          components_of(declaration),
          variable.is_array,
          variable.size,
          variable.alignment,
          declaration.pointee_space.empty()
              ? Space::kGeneric
              : isa::space_named(declaration.pointee_space.substr(1)).value_or(Space::kOpaque),
          {},
          nullptr};
}

void check_kernel_parameter_size(const Context& context, const std::vector<Parameter>& inputs) {
  const isa::Target& target = context.module.target;
  const uint64_t limit = target.version >= 81 && target.architecture.sm >= 70 ? 32764
                         : target.version >= 15                               ? 4352
                                                                              : 256;
  uint64_t size = 0;
  for (const Parameter& input : inputs) {
    size = align_up(size, input.alignment) + input.size;
    if (size > limit) throw SourceError{input.name, fmt::format("the kernel's parameters exceed {} bytes", limit)};
  }
}

}  // namespace

void Context::require(std::string_view requirement, std::string_view where, std::string_view feature) const {
  if (const auto why = isa::Requirement(requirement).unmet_by(module.target)) {
    throw SourceError{where, fmt::format("{} {}", feature, *why)};
  }
}

Linkage linkage_of(const Context& context, std::string_view directive) {
  if (directive == ".extern") return Linkage::kExtern;
  if (directive == ".visible") return Linkage::kVisible;
  if (directive.empty()) return Linkage::kInternal;
  context.require(directive == ".weak" ? "3.1" : "5.0/20", directive, directive);
  return directive == ".weak" ? Linkage::kWeak : Linkage::kCommon;
}

void declare_variable(const Context& context, const syntax::Variable& declaration) try {
  Variable variable = describe(context, declaration);
  check_placement(context, declaration, variable);
  if (!declaration.initializer.empty()) initialize(context, declaration, variable);
  if (variable.space == Space::kConst && context.module.has_constants_in_global) variable.space = Space::kGlobal;
  if (variable.size == 0 && variable.linkage != Linkage::kExtern) {
    throw SourceError{
        declaration.name, fmt::format("'{}' needs a size", declaration.name),
        variable.space == Space::kShared ? "dynamic shared memory is declared .extern, outside functions" : ""};
  }
  if (declaration.range) {
    context.scopes.declare_range(declaration.name, *declaration.range,
                                 [&module = context.module, function = context.function, variable](std::string name) {
                                   Variable member = variable;
                                   member.name = std::move(name);
                                   return make_symbol(module, function, std::move(member));
                                 });
  } else if (!merge_with_earlier(context, variable)) {
    context.scopes.declare(declaration.name, make_symbol(context.module, context.function, std::move(variable)));
  }
} catch (const SourceError&) {
  context.scopes.note_refused(declaration.name);
  throw;
}

Signature check_signature(const Context& context, const syntax::Signature& signature, bool is_kernel) {
  Signature checked;
  for (const syntax::Variable& result : signature.results) {
    if (is_kernel) throw SourceError{result.name, "a kernel cannot return a value"};
    checked.results.push_back(check_parameter(context, result, is_kernel));
    if (signature.results.size() > 1 && result.space != ".reg") {
      throw SourceError{result.space, "several return values must all be in .reg"};
    }
    if (checked.results.back().size == 0) throw SourceError{result.name, "a return value needs a size"};
  }
  for (const syntax::Variable& input : signature.inputs) {
    checked.inputs.push_back(check_parameter(context, input, is_kernel));
    if (checked.inputs.back().size != 0) continue;
    if (is_kernel || &input != &signature.inputs.back()) {
      throw SourceError{input.name, "only the last parameter of a .func can be an array of unknown size"};
    }
    context.require("6.0/30", input.name, "an array parameter of unknown size");
  }
  if (is_kernel) check_kernel_parameter_size(context, checked.inputs);
  return checked;
}

bool same_signature(const Signature& a, const Signature& b) {
  const auto same = [](const Parameter& x, const Parameter& y) {
    return x.space == y.space && x.type == y.type && x.size == y.size && x.alignment == y.alignment;
  };
  return std::ranges::equal(a.results, b.results, same) && std::ranges::equal(a.inputs, b.inputs, same);
}

void declare_parameters(const Context& context) {
  Function& function = *context.function;
  const auto declare = [&](Parameter& parameter, Variable::Role role) {
    Variable variable;
    variable.name = parameter.name;
    variable.where = parameter.name;
    variable.module = &context.module;
    variable.role = role;
    variable.space = parameter.space;
    variable.type = parameter.type;
    variable.is_array = parameter.is_array;
    variable.element_size = isa::bytes_of(parameter.type) * parameter.components;
    variable.size = parameter.size;
    variable.alignment = parameter.alignment;
    const Symbol symbol = make_symbol(context.module, &function, std::move(variable));
    parameter.registers = symbol.registers;
    parameter.variable = symbol.variable;
    context.scopes.declare(parameter.name, symbol);
  };
  for (Parameter& result : function.signature.results) declare(result, Variable::Role::kResult);
  for (Parameter& input : function.signature.inputs) {
    declare(input, function.is_kernel ? Variable::Role::kKernelInput : Variable::Role::kInput);
  }
}

Function& func_named(const Context& context, std::string_view name) {
  const Symbol* symbol = context.scopes.find(name);
  if (symbol == nullptr || symbol->function == nullptr || symbol->function->is_kernel) {
    throw SourceError{name, fmt::format("'{}' is not a declared .func", name)};
  }
  return *symbol->function;
}

}  // namespace ptxrun::ir
