#include "interp/ir/link.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "interp/ir/call_checker.h"
#include "interp/ir/deferred.h"

namespace ptxrun::ir {
namespace {

std::string_view declaration_of(const Function& function) { return function.name; }
std::string_view declaration_of(const Variable& variable) { return variable.where; }

bool outranks(const Function& a, const Function& b) { return a.linkage > b.linkage; }
bool outranks(const Variable& a, const Variable& b) {
  return a.linkage > b.linkage || (a.linkage == Linkage::kCommon && b.linkage == Linkage::kCommon &&
                                   std::pair(a.size, a.initial.size()) > std::pair(b.size, b.initial.size()));
}

/// Keeps the strongest definition of each name.
template <class Entity>
void export_to(std::map<std::string_view, const Entity*>& table, const Entity& entity, Diagnostics& diagnostics) {
  if (entity.linkage == Linkage::kInternal || entity.linkage == Linkage::kExtern) return;
  const auto [entry, is_new] = table.emplace(entity.name, &entity);
  const Entity& earlier = *entry->second;
  if (!is_new && entity.linkage == Linkage::kVisible && earlier.linkage == Linkage::kVisible) {
    diagnostics.report(*entity.module->source,
                       {declaration_of(entity),
                        fmt::format("'{}' is also defined in {}", entity.name, earlier.module->source->name())});
  }
  if (outranks(entity, earlier)) entry->second = &entity;
}

/// Registers and .param variables of one size pass alike, so a hand-written function can serve a compiler's prototype.
bool same_sizes(const Signature& a, const Signature& b) {
  return std::ranges::equal(a.results, b.results, {}, &Parameter::size, &Parameter::size) &&
         std::ranges::equal(a.inputs, b.inputs, {}, &Parameter::size, &Parameter::size);
}

template <class Entity>
void report_undefined(const Entity& entity, std::span<const std::unique_ptr<Module>> modules,
                      std::deque<Entity> Module::* entities, Diagnostics& diagnostics) {
  std::string hint = hint_for_missing_function(entity.name, "add the file that defines it as .visible");
  for (const auto& module : modules) {
    for (const Entity& other : (*module).*entities) {
      if (other.name == entity.name && other.linkage == Linkage::kInternal)
        hint = fmt::format("{} defines it, but not as .visible", module->source->name());
    }
  }
  diagnostics.report(*entity.module->source,
                     {declaration_of(entity), fmt::format("'{}' is used but not defined", entity.name), hint});
}

/// Calls `use(variable, function, is_called)` for each mention of a variable or a function in the module's functions
/// from number `first` on. If `first` is 0, it covers the module's own initializers too.
template <class Use>
void for_each_use(const Module& module, size_t first, const Use& use) {
  const auto use_initializers = [&](const std::deque<Variable>& variables) {
    for (const Variable& variable : variables) {
      for (const Relocation& relocation : variable.relocations) use(relocation.variable, relocation.function, false);
    }
  };
  if (first == 0) use_initializers(module.variables);
  for (size_t i = first; i < module.functions.size(); ++i) {
    use_initializers(module.functions[i].variables);
    for (const Instruction& instruction : module.functions[i].body) {
      for_each_value(instruction, [&](const Value& value, bool /*is_written*/) {
        if (value.variable != nullptr || value.function != nullptr)
          use(value.variable, value.function, instruction.is_call());
      });
    }
  }
}

}  // namespace

std::optional<SystemCall> system_call_named(std::string_view name) {
  if (name == "vprintf") return SystemCall::kPrintf;
  if (name == "malloc") return SystemCall::kMalloc;
  if (name == "free") return SystemCall::kFree;
  if (name == "__assertfail") return SystemCall::kAssertFail;
  for (const char* family :
       {"__cudaCDP", "cudaGetParameterBuffer", "cudaLaunchDevice", "cudaGraph", "cudaGetCurrentGraph"}) {
    if (name.starts_with(family)) return SystemCall::kDeviceRuntime;
  }
  return std::nullopt;
}

std::unique_ptr<Program> Program::link(std::vector<std::unique_ptr<Module>> modules, Diagnostics& diagnostics,
                                       std::vector<std::shared_ptr<DeferredFunctions>> deferred) {
  auto program = std::make_unique<Program>();
  program->modules_ = std::move(modules);
  program->deferred_ = std::move(deferred);
  for (const auto& module : program->modules_) {
    for (const Function& function : module->functions) export_to(program->functions_, function, diagnostics);
    for (const Variable& variable : module->variables) export_to(program->variables_, variable, diagnostics);
  }
  for (const auto& module : program->modules_) {
    program->note_taken_addresses(*module);
    program->check_uses(*module, 0, diagnostics);
  }
  return diagnostics.empty() ? std::move(program) : nullptr;
}

void Program::note_taken_addresses(const Module& module) {
  std::set<const Function*> known(address_taken_.begin(), address_taken_.end());
  for_each_use(module, 0, [&](const Variable* /*variable*/, const Function* function, bool is_called) {
    if (function != nullptr && !is_called && known.insert(&definition(*function)).second)
      address_taken_.push_back(&definition(*function));
  });
}

void Program::check_uses(const Module& module, size_t first, Diagnostics& diagnostics) const {
  std::set<const void*> used;
  for_each_use(module, first, [&](const Variable* variable, const Function* function, bool /*is_called*/) {
    used.insert(variable != nullptr ? static_cast<const void*>(variable) : function);
  });
  for (const Function& function : module.functions) {
    if (!used.contains(&function)) continue;
    const Function& defined = definition(function);
    if (!defined.is_defined && !system_call_named(function.name))
      report_undefined(function, modules_, &Module::functions, diagnostics);
    if (!same_sizes(function.signature, defined.signature)) {
      diagnostics.report(*module.source, {function.name, fmt::format("'{}' has other parameters in {}", function.name,
                                                                     defined.module->source->name())});
    }
  }
  for (const Variable& variable : module.variables) {
    if (!used.contains(&variable)) continue;
    const Variable& defined = definition(variable);
    // With no other file to define it, the driver gives an .extern variable storage of its own.
    const bool has_storage = defined.linkage != Linkage::kExtern || variable.space == Space::kShared ||
                             (modules_.size() == 1 && variable.size != 0);
    if (!has_storage) report_undefined(variable, modules_, &Module::variables, diagnostics);
    if (defined.space != variable.space) {
      diagnostics.report(*module.source,
                         {variable.where, fmt::format("'{}' is in .{} in {}", variable.name,
                                                      isa::name_of(defined.space), defined.module->source->name())});
    }
  }
}

const Function& Program::definition(const Function& function) const {
  const auto found = function.linkage != Linkage::kInternal ? functions_.find(function.name) : functions_.end();
  const Function& strongest = found != functions_.end() ? *found->second : function;
  return strongest.alias_of != nullptr ? *strongest.alias_of : strongest;
}

const Variable& Program::definition(const Variable& variable) const {
  const auto found = variable.linkage != Linkage::kInternal ? variables_.find(variable.name) : variables_.end();
  return found != variables_.end() ? *found->second : variable;
}

void Program::read_deferred(std::optional<std::string_view> name) const {
  for (const auto& deferred : deferred_) {
    Diagnostics& errors = deferred->errors;
    const size_t first = deferred->module().functions.size();
    if (errors.empty() && deferred->read(name) && errors.empty()) check_uses(deferred->module(), first, errors);
    if (!errors.empty()) throw InvalidPtx(errors);
  }
}

std::vector<const Function*> Program::kernels() const {
  read_deferred(std::nullopt);
  std::vector<const Function*> kernels;
  for (const auto& module : modules_) {
    for (const Function& function : module->functions) {
      if (function.is_kernel && function.is_defined && &definition(function) == &function) kernels.push_back(&function);
    }
  }
  return kernels;
}

const Function* Program::function_named(std::string_view name) const {
  read_deferred(name);
  for (const auto& module : modules_) {
    for (const Function& function : module->functions) {
      if (function.name == name && definition(function).is_defined) return &definition(function);
    }
  }
  return nullptr;
}

}  // namespace ptxrun::ir
