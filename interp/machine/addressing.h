// From an address in a state space to host memory, with every bound checked.
#pragma once

#include "interp/machine/block.h"

namespace ptxrun::machine {

using isa::Space;

constexpr uint64_t kWindowSize = uint64_t{1} << 32;

/// What to add to an address in `space` to make it generic.
uint64_t window_of(const Grid& grid, Space space);
bool is_in_window(const Block& block, Space space, uint64_t generic_address);

/// Tells the observers, if there are any, of an access by the op being run.
inline void announce(const Step& step, const WarpAccess& access) {
  if (step.block.grid.observers)
    step.block.grid.observers.tell<&Observer::on_access>(*step.block.here().op().site, step, access);
}
/// The same for one thread. A write is of at most 16 bytes.
void announce(const Step& step, uint32_t thread, Direction direction, std::span<std::byte> bytes,
              std::optional<Uint128> stored = {});
inline void announce(const Step& step, const AsyncCopy& copy) {
  if (step.block.grid.observers)
    step.block.grid.observers.tell<&Observer::on_copy>(*step.block.here().op().site, step, copy);
}

/// The accesses of one op. It remembers the last region used, which nearly always serves the next thread too.
class Accessor {
 public:
  Accessor(const Step& step, Space space, Direction direction, uint32_t size)
      : step_(step),
        space_(space),
        direction_(direction),
        size_(size),
        address_mask_(space == Space::kGeneric || space == Space::kGlobal ? ~uint64_t{0} : kWindowSize - 1) {
    Block& block = step.block;
    if (space == Space::kShared)
      remember({block.shared_base() + block.grid.kernel.shared_begin, block.shared.size(), block.shared.data()});
  }

  /// The memory at `address`, which is aligned to the size of the access. Throws ThreadFault.
  std::byte* at(uint32_t thread, uint64_t address) {
    address &= address_mask_;
    const uint64_t offset = address - region_.base;
    if (offset < offset_limit_ && (address & (size_ - 1)) == 0) [[likely]]
      return region_.host + offset;
    return find(thread, address, size_);
  }
  /// The same for any count of bytes, with the size of the access as their alignment. Null if there are none.
  std::byte* range(uint32_t thread, uint64_t address, uint32_t bytes) {
    address &= address_mask_;
    if (bytes == 0) return nullptr;
    return region_.contains(address, bytes) && (address & (size_ - 1)) == 0 ? region_.at(address)
                                                                            : find(thread, address, bytes);
  }
  /// The memory of the region that was used last, and the count of offsets in it at which an access fits. A stack is
  /// none.
  std::pair<std::byte*, uint64_t> last_region() const { return {region_.host, offset_limit_}; }
  uint32_t size() const { return size_; }
  /// For instructions that take a generic address only if it is one of shared memory.
  std::byte* shared_at(uint32_t thread, uint64_t address);

 private:
  void remember(const Region& region) {
    region_ = region;
    offset_limit_ = region.size < size_ ? 0 : region.size - size_ + 1;
  }
  std::byte* find(uint32_t thread, uint64_t address, uint32_t bytes);
  bool is_shared(uint64_t address) const;
  Block* block_at(uint64_t address) const;
  Region region_for(uint64_t address) const;
  std::string describe(uint32_t thread, uint64_t address) const;
  std::optional<uint32_t> local_address(uint64_t address) const;
  uint32_t stack_pointer(uint32_t thread) const;

  const Step& step_;
  Space space_;
  Direction direction_;
  uint32_t size_;
  uint64_t address_mask_;
  Region region_;
  uint64_t offset_limit_ = 0;
};

}  // namespace ptxrun::machine
