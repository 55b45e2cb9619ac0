#pragma once

#include <optional>
#include <vector>

#include "interp/ir/link.h"

namespace ptxrun::capture {

/// What a kernel, and every function that it may call, can use.
struct KernelNeeds {
  KernelNeeds(const ir::Program& program, const ir::Function& kernel);

  /// The .global, .const, .texref and .surfref variables, in the order of their first use.
  std::vector<const ir::Variable*> variables;
  /// The instructions that use a texture or a surface.
  std::vector<const ir::Instruction*> texture_uses;
  /// The type of all its accesses to global memory, if they have one.
  std::optional<isa::Type> element;
  bool uses_function_addresses = false;
  bool calls_indirectly = false;
  bool calls_printf = false;
  bool calls_malloc = false;
  bool calls_free = false;
  bool calls_device_runtime = false;
  bool reads_grid_id = false;
  bool uses_tensor_maps = false;
  bool uses_multimem = false;
  bool may_follow_pointers = false;  ///< It loads 64 bits from somewhere but its parameters, or uses a tensor map.
};

bool holds_function_addresses(const ir::Variable& variable);
bool uses_tensor_map(const ir::Instruction& instruction);

}  // namespace ptxrun::capture
