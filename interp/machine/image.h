#pragma once

#include <deque>
#include <unordered_map>

#include "interp/ir/link.h"
#include "interp/machine/global_memory.h"

namespace ptxrun::machine {

/// A program as loaded into GlobalMemory: its .global and .const variables, and the addresses of its functions. A
/// .texref or .surfref is a variable that holds the handle that is bound to it.
class Image {
 public:
  /// Throws OutOfDeviceMemory if they do not fit.
  /// Its functions' addresses differ from those of every other image, unless it `stands_alone`.
  /// With a `sibling`, an image of the same program that outlives it, its managed variables are the sibling's.
  Image(const ir::Program& program, GlobalMemory& memory, const isa::CompilerModel& compiler, bool stands_alone = false,
        const Image* sibling = nullptr);

  /// Gives its memory to a device, all but that of managed variables.
  void assign_to(DeviceNumber device) const;

  const ir::Program& program() const { return program_; }
  Variation variation() const { return memory_.variation(); }
  uint64_t constant_bank() const { return constant_bank_; }
  /// The address in the variable's own state space.
  uint64_t address_of(const ir::Variable& variable) const { return addresses_.at(&program_.definition(variable)); }
  uint64_t generic_address_of(const ir::Variable& variable) const;
  uint64_t address_of(const ir::Function& function) const;

  /// The addresses of the .texref or .surfref variables of this name: each module may have its own.
  std::vector<uint64_t> references_named(std::string_view name) const;

 private:
  void initialize(const ir::Variable& variable);

  const ir::Program& program_;
  GlobalMemory& memory_;
  isa::CompilerModel compiler_;
  std::deque<OwnedAllocation> allocations_;
  std::unordered_map<const ir::Variable*, uint64_t> addresses_;
  std::unordered_map<const ir::Function*, uint64_t> function_numbers_;
  uint64_t first_function_number_;
  uint64_t constant_bank_ = 0;
};

}  // namespace ptxrun::machine
