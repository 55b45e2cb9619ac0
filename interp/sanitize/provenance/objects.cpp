#include "interp/sanitize/provenance/objects.h"

#include <fmt/format.h>

#include <limits>

#include "interp/machine/image.h"
#include "interp/observe/area.h"
#include "interp/sanitize/provenance/depot.h"

namespace ptxrun::sanitize::provenance {
namespace {

using Home = Object::Home;

}  // namespace

bool Object::is_whole_depot() const {
  return home == Home::kFrame && !depot_offset && variable == Depot::of(*code->function);
}

std::string Object::name() const {
  if (home == Home::kDynamicShared) return "dynamic shared memory";
  if (home == Home::kAlloca) return "memory from alloca";
  if (!source_name.empty()) return fmt::format("local variable '{}'", source_name);
  if (depot_offset) return fmt::format("the local variable at {}+{}", variable->name, *depot_offset);
  const std::string_view kind = home == Home::kShared                   ? "shared variable"
                                : home == Home::kConstant               ? "constant variable"
                                : variable->space == isa::Space::kParam ? "parameter"
                                                                        : "local variable";
  return fmt::format("{} '{}'", kind, observe::source_name_of(*variable));
}

Objects::Objects(const machine::Kernel& kernel) : kernel_(kernel), objects_(kMixed + 1) {
  dynamic_shared_ = add({Home::kDynamicShared, kernel.dynamic_shared_offset});
  for (const auto& [variable, address] : kernel.addresses) {
    if (variable->space == isa::Space::kShared && variable->size == 0) variables_[variable] = dynamic_shared_;
    add_variable(variable->space == isa::Space::kShared  ? Home::kShared
                 : variable->space == isa::Space::kParam ? Home::kParameter
                                                         : Home::kStackTop,
                 *variable, address);
  }
  const ir::Program& program = kernel.image->program();
  const auto add_constants = [&](const std::deque<ir::Variable>& variables) {
    for (const ir::Variable& variable : variables) {
      if (variable.space == isa::Space::kConst && &program.definition(variable) == &variable)
        add_variable(Home::kConstant, variable, kernel.image->address_of(variable));
    }
  };
  for (const auto& module : program.modules()) add_constants(module->variables);
  for (const machine::Code& code : kernel.functions) {
    add_constants(code.function->variables);
    add_frame(code);
  }
}

Origin Objects::add(Object object) {
  if (objects_.size() > std::numeric_limits<Origin>::max()) return kMixed;
  objects_.push_back(std::move(object));
  return static_cast<Origin>(objects_.size() - 1);
}

void Objects::add_variable(Home home, const ir::Variable& variable, uint64_t address, const machine::Code* code) {
  if (variable.size != 0) variables_[&variable] = add({home, address, variable.size, &variable, code});
}

void Objects::add_frame(const machine::Code& code) {
  const ir::Function& function = *code.function;
  for (const ir::Variable& variable : function.variables) {
    // The variables that pass a call's arguments share their space, and have no address.
    const bool is_argument = variable.space == isa::Space::kParam && variable.role == ir::Variable::Role::kOrdinary;
    if (const auto offset = code.frame_offsets.find(&variable); offset != code.frame_offsets.end() && !is_argument)
      add_variable(Home::kFrame, variable, offset->second, &code);
  }
  for (const ir::Instruction& instruction : function.body) {
    if (instruction.is(Opcode::kAlloca)) allocas_[&instruction] = add({Home::kAlloca});
  }

  const ir::Variable* const depot = Depot::of(function);
  if (depot == nullptr) return;
  std::span<const dwarf::Variable> described;
  if (function.module->is_for_debugging) {
    std::shared_ptr<const dwarf::DebugInfo>& info = debug_infos_[function.module];
    if (info == nullptr) info = dwarf::DebugInfo::of(*function.module->source);
    described = info->variables_in(depot->name);
  }
  for (Depot::Part& part : Depot(function, described).parts) {
    depot_parts_[{&code, part.offset}] = add({Home::kFrame, code.frame_offsets.at(depot) + part.offset, part.size,
                                              depot, &code, part.offset, std::move(part.name), part.is_exact});
  }
}

Origin Objects::of(const ir::Variable& variable) const {
  const auto found = variables_.find(&kernel_.image->program().definition(variable));
  return found != variables_.end() ? found->second : kNoObject;
}

Origin Objects::made_by(const machine::Site& site) const {
  if (site.instruction->is(Opcode::kAlloca)) return allocas_.at(site.instruction);
  const std::optional<uint64_t> offset = Depot::offset_taken_by(*site.instruction);
  const auto found = offset ? depot_parts_.find({site.code, *offset}) : depot_parts_.end();
  return found != depot_parts_.end() ? found->second : kNoObject;
}

}  // namespace ptxrun::sanitize::provenance
