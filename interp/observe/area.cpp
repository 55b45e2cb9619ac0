#include "interp/observe/area.h"

#include <fmt/format.h>

#include "interp/machine/address_names.h"
#include "interp/machine/cluster.h"
#include "support/source_names.h"

namespace ptxrun::observe {
namespace {

using isa::Space;
using machine::Block;

std::string describe_shared(const machine::Kernel& kernel, uint64_t address) {
  const ir::Variable* found = nullptr;
  for (const auto& [variable, start] : kernel.addresses) {
    if (variable->space != Space::kShared || address < start) continue;
    // Arrays of unknown size all lie at one address, so the least name is chosen, to be deterministic.
    if ((variable->size == 0 || address - start < variable->size) && (found == nullptr || variable->name < found->name))
      found = variable;
  }
  if (found == nullptr) return fmt::format("shared address {:#x}", address);
  return fmt::format("offset {} of shared variable '{}'", address - kernel.addresses.at(found), source_name_of(*found));
}

std::string describe_local(const Block& block, uint32_t thread, uint32_t address) {
  for (machine::Position at = block.here(); at.activation != nullptr; at = at.caller()) {
    const machine::Code& code = *at.activation->code;
    const uint32_t in_frame = address - at.activation->registers.read32(code.frame_pointer, thread);
    const ir::Variable* found = nullptr;
    const auto consider = [&](const ir::Variable* variable) {
      const auto offset = code.frame_offsets.find(variable);
      if (found == nullptr && offset != code.frame_offsets.end() && in_frame - offset->second < variable->size)
        found = variable;
    };
    // The parameters of different calls share their space, so those that the instruction names come first.
    if (const ir::Instruction* instruction = at.op().instruction)
      ir::for_each_value(*instruction, [&](const ir::Value& value, bool /*is_written*/) { consider(value.variable); });
    for (const ir::Variable& variable : code.function->variables) consider(&variable);
    if (found != nullptr) {
      return fmt::format("offset {} of {} variable '{}'", in_frame - code.frame_offsets.at(found),
                         isa::name_of(found->space), found->name);
    }
  }
  return fmt::format("local address {:#x}", address);
}

std::optional<Area> tensor_area_of(Block& block, const std::byte* at) {
  for (Block& owner : block.cluster.blocks) {
    const std::span<std::byte> bytes = owner.tensor_memory.bytes();
    if (const Area area{Space::kTensor, {0, bytes.size(), bytes.data()}, &owner}; area.holds(at)) return area;
  }
  return std::nullopt;
}

}  // namespace

std::string source_name_of(const ir::Variable& variable) {
  // A parameter is called FUNCTION_param_N.
  if (const size_t suffix = variable.name.rfind("_param_");
      variable.space == isa::Space::kParam && suffix != std::string::npos)
    return variable.name.substr(suffix + 1);
  const std::string name = demangled(variable.name);
  const size_t scope = variable.name.starts_with("_ZZ") ? name.rfind("::") : std::string::npos;
  return scope != std::string::npos ? name.substr(scope + 2) : name;
}

std::optional<Area> area_of(Block& block, const std::byte* at) {
  const machine::Grid& grid = block.grid;
  if (Block* const owner = block.cluster.owner_of(at)) {
    return Area{Space::kShared,
                {owner->shared_base() + grid.config.kernel.shared_begin, owner->shared.size(), owner->shared.data()},
                owner};
  }
  const auto allocation = grid.config.memory.holding(at);
  if (!allocation) return tensor_area_of(block, at);
  Area area{Space::kGlobal, allocation->region};
  if (area.region.base == grid.config.parameters) {
    area.space = Space::kParam;
    area.region.base = grid.config.kernel.parameter_base;
  } else if (area.region.base == grid.config.kernel.constant_bank) {
    area.space = Space::kConst;
    area.region.base = 0;
  }
  return area;
}

std::string describe(Block& block, uint32_t thread, const std::byte* at) {
  if (const auto local = block.local.address_of(thread, at)) return describe_local(block, thread, *local);
  const auto rank_of = [&](const Block& owner) {
    return block.cluster.blocks.size() > 1 ? fmt::format(" in rank {}", owner.rank) : "";
  };
  if (const Block* const owner = block.cluster.owner_of(at)) {
    const machine::Kernel& kernel = block.config.kernel;
    return describe_shared(kernel, kernel.shared_begin + static_cast<uint64_t>(at - owner->shared.data())) +
           rank_of(*owner);
  }
  if (const std::optional<Area> area = tensor_area_of(block, at)) {
    const size_t cell = area->offset_of(at) / sizeof(uint32_t);
    return fmt::format("lane {}, column {} of tensor memory{}", cell / machine::TensorMemory::kColumns,
                       cell % machine::TensorMemory::kColumns, rank_of(*area->owner));
  }
  const machine::Region region = block.config.memory.holding(at)->region;
  return machine::describe_address(block.config.memory, region.base + static_cast<uint64_t>(at - region.host));
}

}  // namespace ptxrun::observe
