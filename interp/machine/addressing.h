// From an address in a state space to host memory, with every bound checked.
#pragma once

#include "interp/machine/access_log.h"
#include "interp/machine/block.h"

namespace ptxrun::machine {

using isa::Space;

constexpr uint64_t kWindowSize = uint64_t{1} << 32;

/// A window is the range of generic addresses through which a state space is seen. This returns its start.
uint64_t window_of(const Grid& grid, Space space);
bool is_in_window(const Block& block, Space space, uint64_t generic_address);

/// Tells the observers, if there are any, of an access by the op being run.
void announce(const Step& step, const WarpAccess& access);
/// Announces one thread's access. A write is of at most 16 bytes.
void announce(const Step& step, uint32_t thread, Direction direction, std::span<std::byte> bytes,
              std::optional<Uint128> stored = {});
/// Announces a copy, in parts that each lie within one allocation.
void announce(const Step& step, AsyncCopy copy);

/// Null unless the grid speculates, and the region of global memory can be written. Throws Misspeculation.
RangeLog* log_for(const Grid& grid, const Region& region);

/// Translates and checks one op's addresses. It caches the last Region, which nearly always serves the next thread.
class Accessor {
 public:
  Accessor(const Step& step, Space space, Direction direction, uint32_t size)
      : step_(step),
        space_(space),
        direction_(direction),
        size_(size),
        address_mask_(space == Space::kGeneric || space == Space::kGlobal ? ~uint64_t{0} : kWindowSize - 1) {
    const Region& bounds = step.block.shared_bounds;
    if (space == Space::kShared) remember({step.block.shared_base() + bounds.base, bounds.size, bounds.host});
    if (space == Space::kParam && direction == Direction::kRead) remember(step.block.grid.parameters);
  }

  /// From now on, a load or atomic that lies only partly outside memory gets null. See ops/partial_access.h.
  void allow_partial() { allows_partial_ = direction_ != Direction::kWrite; }
  /// From now on, a bad access gets null, for a caller that then tries again lane by lane.
  void allow_failure() { allows_failure_ = true; }
  /// From now on, atomics on logged memory count as deferred, and the caller must defer them.
  void defer_updates() { defers_updates_ = true; }
  bool has_seen_partial() const { return has_seen_partial_; }
  uint64_t masked(uint64_t address) const { return address & address_mask_; }
  /// The part of the access at a masked address that is in bounds. It may be empty.
  Region part_inside(uint64_t address) const;
  /// Throws ThreadFault, unless an observer forgives it.
  void report_out_of_bounds(uint32_t thread, uint64_t address) const {
    raise(fault(FaultKind::kOutOfBounds, thread, address, size_, ""));
  }

  /// The memory at `address`, which is aligned to the size of the access. Throws ThreadFault.
  std::byte* at(uint32_t thread, uint64_t address) {
    address &= address_mask_;
    const uint64_t offset = address - region_.base;
    if (offset < offset_limit_ && (address & (size_ - 1)) == 0) [[likely]]
      return noted(region_.host + offset, size_);
    return find(thread, address, size_);
  }
  /// Like at(), for any count of bytes, with the size of the access as their alignment. Null if there are none.
  std::byte* range(uint32_t thread, uint64_t address, uint32_t bytes) {
    address &= address_mask_;
    if (bytes == 0) return nullptr;
    return region_.contains(address, bytes) && (address & (size_ - 1)) == 0 ? noted(region_.at(address), bytes)
                                                                            : find(thread, address, bytes);
  }
  /// The cached region's memory, and the count of offsets in it at which an access fits. Stacks are never cached.
  std::pair<std::byte*, uint64_t> last_region() const { return {region_.host, offset_limit_}; }
  /// If so, whoever uses that region without at() or range() must call noted() first.
  bool is_logged() const { return log_ != nullptr; }
  /// Throws Misspeculation.
  std::byte* noted(std::byte* at, size_t bytes) const {
    if (log_ == nullptr) [[likely]]
      return at;
    // An atomic's read adds no conflict to those of its write.
    log_->note(direction_ == Direction::kRead ? Use::kRead
               : is_deferred()                ? Use::kDeferredUpdate
                                              : Use::kWrite,
               at, bytes);
    return at;
  }
  bool has_cached(const std::byte* at) const {
    return std::bit_cast<uintptr_t>(at) - std::bit_cast<uintptr_t>(region_.host) < offset_limit_;
  }
  uint32_t size() const { return size_; }
  Direction direction() const { return direction_; }
  /// For instructions that take a generic address only if it is one of shared memory.
  std::byte* shared_at(uint32_t thread, uint64_t address) {
    // A kernel cannot go on without its mbarrier.
    must_succeed_ = true;
    if (space_ != Space::kShared && !is_shared(address)) refuse_unshared(thread, address);
    return at(thread, address);
  }

 private:
  void remember(const Region& region, RangeLog* log = nullptr) {
    region_ = region;
    log_ = log != nullptr && wants_marks(*log) ? log : nullptr;
    offset_limit_ = region.size < size_ ? 0 : region.size - size_ + 1;
  }
  bool is_deferred() const { return direction_ == Direction::kAtomic && defers_updates_; }
  bool wants_marks(RangeLog& log) const {
    return direction_ == Direction::kRead ? log.wants_reads() : !is_deferred() || log.wants_updates();
  }
  [[noreturn]] static void refuse_unshared(uint32_t thread, uint64_t address);
  std::byte* find(uint32_t thread, uint64_t address, uint32_t bytes);
  std::byte* look_up(uint32_t thread, uint64_t address, uint32_t bytes);
  RegionCache& cache() const { return step_.block.grid.regions[direction_ == Direction::kRead ? 0 : 1]; }
  void raise(ThreadFault fault) const;
  std::byte* fail(ThreadFault fault, uint32_t bytes) const;
  bool is_shared(uint64_t address) const;
  Block* block_at(uint64_t address) const;
  Region region_for(uint64_t address, uint32_t bytes) const;
  Region watched_part(const Region& region, uint64_t address, uint32_t bytes) const;
  ThreadFault fault(FaultKind kind, uint32_t thread, uint64_t address, uint32_t bytes, std::string_view problem) const;
  std::string describe(uint32_t thread, uint64_t address) const;
  std::optional<uint32_t> local_address(uint64_t address) const;
  uint32_t stack_pointer(uint32_t thread) const;

  const Step& step_;
  Space space_;
  Direction direction_;
  bool allows_partial_ = false;
  bool allows_failure_ = false;
  bool defers_updates_ = false;
  bool must_succeed_ = false;
  bool has_seen_partial_ = false;
  uint32_t size_;
  uint64_t address_mask_;
  Region region_;
  uint64_t offset_limit_ = 0;
  RangeLog* log_ = nullptr;
};

}  // namespace ptxrun::machine
