#include "interp/machine/addressing.h"

#include <fmt/format.h>

#include "interp/machine/profile.h"

namespace ptxrun::machine {
namespace {

Region rebased(Region region, uint64_t base) {
  region.base = base;
  return region;
}

Region shared_region(Block& block) {
  return {block.grid.kernel.shared_begin, block.shared.size(), block.shared.data()};
}

/// Kernel parameters lie at low .param addresses, and those of functions at their .local ones.
bool is_function_parameter(uint64_t address) { return address >= LocalMemory::kTop - kHopper.max_stack_bytes; }

}  // namespace

uint64_t window_of(const Grid& grid, Space space) {
  switch (space) {
    case Space::kShared: return kSharedWindow;
    case Space::kLocal: return kLocalWindow;
    case Space::kConst: return grid.kernel.constant_bank;
    case Space::kParam: return grid.parameters - kHopper.parameter_base;
    default: return 0;
  }
}

bool is_in_window(const Grid& grid, Space space, uint64_t generic_address) {
  if (space == Space::kGlobal) {
    return generic_address - kSharedWindow >= 2 * kWindowSize && !is_in_window(grid, Space::kConst, generic_address);
  }
  return generic_address - window_of(grid, space) < kWindowSize;
}

std::optional<uint32_t> Accessor::local_address(uint64_t address) const {
  const bool is_local = space_ == Space::kLocal || (space_ == Space::kParam && is_function_parameter(address)) ||
                        (space_ == Space::kGeneric && address - kLocalWindow < kWindowSize);
  return is_local ? std::optional(static_cast<uint32_t>(address)) : std::nullopt;
}

uint32_t Accessor::stack_pointer(uint32_t thread) const {
  return step_.registers.read32(step_.block.here().activation->code->stack_pointer, thread);
}

Region Accessor::region_for(uint64_t address) const {
  const Grid& grid = step_.block.grid;
  switch (space_) {
    case Space::kShared: return shared_region(step_.block);
    case Space::kConst: return rebased(grid.memory.region_near(grid.kernel.constant_bank), 0);
    case Space::kParam: return rebased(grid.memory.region_near(grid.parameters), kHopper.parameter_base);
    default:
      if (space_ == Space::kGeneric && is_in_window(grid, Space::kShared, address)) {
        return rebased(shared_region(step_.block), kSharedWindow + grid.kernel.shared_begin);
      }
      return grid.memory.region_near(address);
  }
}

std::byte* Accessor::find(uint32_t thread, uint64_t address) {
  const auto fault = [&](FaultKind kind, std::string_view problem) {
    constexpr std::array<std::string_view, 3> kVerbs = {"read", "write", "atomic update"};
    return ThreadFault{kind, thread,
                       fmt::format("{} of {} bytes at {} address {:#x}{}, {}", kVerbs[static_cast<size_t>(direction_)],
                                   size_, isa::name_of(space_), address, problem, describe(thread, address))};
  };
  if ((address & (size_ - 1)) != 0) throw fault(FaultKind::kMisaligned, "");
  if (const auto local = local_address(address)) {
    if (*local < stack_pointer(thread) || *local > LocalMemory::kTop - size_) throw fault(FaultKind::kOutOfBounds, "");
    if (direction_ == Direction::kAtomic) throw fault(FaultKind::kIllegalInstruction, ", which is local memory");
    return step_.block.local.at(thread, *local);
  }
  const Region region = region_for(address);
  if (!region.contains(address, size_)) throw fault(FaultKind::kOutOfBounds, "");
  if (!region.writable && direction_ != Direction::kRead) throw fault(FaultKind::kOutOfBounds, ", which is read-only");
  region_ = region;
  offset_limit_ = region.size - size_ + 1;
  return region.at(address);
}

std::string Accessor::describe(uint32_t thread, uint64_t address) const {
  if (local_address(address)) {
    return fmt::format("where the thread's stack is {:#x} to {:#x}", stack_pointer(thread), LocalMemory::kTop);
  }
  const Grid& grid = step_.block.grid;
  const bool is_shared =
      space_ == Space::kShared || (space_ == Space::kGeneric && is_in_window(grid, Space::kShared, address));
  if (!is_shared) return grid.memory.describe(address + window_of(grid, space_));
  const Region region = region_for(address);
  return fmt::format("offset {} of the block's shared memory ({} bytes, {} of them dynamic)",
                     static_cast<int64_t>(address - region.base), region.size, grid.dynamic_shared_bytes);
}

}  // namespace ptxrun::machine
