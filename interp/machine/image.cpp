#include "interp/machine/image.h"

#include <algorithm>

#include "interp/machine/initial_value.h"

namespace ptxrun::machine {

Image::Image(const ir::Program& program, GlobalMemory& memory, const isa::CompilerModel& compiler, bool stands_alone,
             const Image* sibling)
    : program_(program),
      memory_(memory),
      compiler_(compiler),
      first_function_number_(stands_alone ? 0 : memory.addresses.number_functions(program.address_taken().size() + 1)) {
  for (const ir::Function* function : program.address_taken())
    function_numbers_.emplace(function, function_numbers_.size());
  std::vector<const ir::Variable*> variables;
  const auto collect = [&](const std::deque<ir::Variable>& declared) {
    for (const ir::Variable& variable : declared) {
      const bool is_static = variable.space == isa::Space::kGlobal || variable.space == isa::Space::kConst ||
                             (variable.space == isa::Space::kOpaque && variable.module_scope);
      if (is_static && &program.definition(variable) == &variable) variables.push_back(&variable);
    }
  };
  for (const auto& module : program.modules()) {
    collect(module->variables);
    for (const ir::Function& function : module->functions) collect(function.variables);
  }

  const auto is_siblings = [&](const ir::Variable* variable) { return sibling != nullptr && variable->is_managed; };
  uint64_t constant_size = 0;
  for (const ir::Variable* variable : variables) {
    if (variable->space == isa::Space::kConst) {
      addresses_[variable] = memory.variation().place(constant_size, variable->alignment);
      constant_size = addresses_[variable] + variable->size;
    } else if (is_siblings(variable)) {
      addresses_[variable] = sibling->address_of(*variable);
    } else {
      // An old .tex variable may be declared narrower than a handle.
      const bool is_handle = variable->space == isa::Space::kOpaque;
      const uint64_t size = is_handle ? sizeof(uint64_t) : variable->size;
      const auto kind = variable->is_managed ? GlobalMemory::Kind::kManagedVariable : GlobalMemory::Kind::kVariable;
      addresses_[variable] = allocations_
                                 .emplace_back(memory, size, kind, "variable '" + variable->name + "'",
                                               is_handle ? size : variable->alignment)
                                 .address();
    }
  }
  constant_bank_ =
      allocations_.emplace_back(memory, constant_size, GlobalMemory::Kind::kReadOnly, "constant memory").address();
  for (const ir::Variable* variable : variables) {
    if (!is_siblings(variable)) initialize(*variable);
  }
}

void Image::assign_to(DeviceNumber device) const {
  for (const OwnedAllocation& each : allocations_) {
    if (memory_.at_or_before(each.address())->kind != GlobalMemory::Kind::kManagedVariable)
      memory_.assign(each.address(), device);
  }
}

uint64_t Image::generic_address_of(const ir::Variable& variable) const {
  return address_of(variable) + (variable.space == isa::Space::kConst ? constant_bank_ : 0);
}

uint64_t Image::address_of(const ir::Function& function) const {
  // Small, because old PTX keeps function addresses in 32 bits.
  constexpr uint64_t kSpacing = 16;
  const auto found = function_numbers_.find(&program_.definition(function));
  const uint64_t index = found != function_numbers_.end() ? found->second : function_numbers_.size();
  return kSpacing * (first_function_number_ + index + 1) * (1 + memory_.variation().bits() % 256);
}

std::vector<uint64_t> Image::references_named(std::string_view name) const {
  std::vector<uint64_t> found;
  for (const auto& [variable, address] : addresses_) {
    if (variable->space == isa::Space::kOpaque && variable->name == name && !variable->is_array)
      found.push_back(address);
  }
  return found;
}

void Image::initialize(const ir::Variable& variable) {
  const uint64_t address = generic_address_of(variable);
  std::byte* const data = memory_.region_near(address).at(address);
  const InitialValue value = initial_value_of(variable, compiler_);
  std::ranges::copy(value.bytes, data);
  for (const ir::Relocation& relocation : value.relocations) {
    const uint64_t target = relocation.function != nullptr ? address_of(*relocation.function)
                            : relocation.generic           ? generic_address_of(*relocation.variable)
                                                           : address_of(*relocation.variable);
    store_bits({data + relocation.offset, relocation.size},
               (target + relocation.addend) >> (8 * relocation.first_byte));
  }
}

}  // namespace ptxrun::machine
