#include "interp/machine/addressing.h"

#include <fmt/format.h>

#include "interp/machine/address_names.h"
#include "interp/machine/cluster.h"
#include "interp/machine/host.h"
#include "interp/machine/speculation.h"
#include "interp/machine/spin_detector.h"

namespace ptxrun::machine {
namespace {

/// Constants and parameters lie among the allocations, and other ones may follow within a few megabytes.
constexpr uint64_t kBankWindowSize = uint64_t{1} << 20;

Region rebased(Region region, uint64_t base) {
  region.base = base;
  return region;
}

std::string name_of_access(Direction direction, uint32_t bytes, Space space, uint64_t address) {
  constexpr std::array<std::string_view, 3> kVerbs = {"read", "write", "atomic update"};
  return fmt::format("{} of {} bytes at {} address {:#x}", kVerbs[static_cast<size_t>(direction)], bytes,
                     isa::name_of(space), address);
}

uint32_t rank_in(uint64_t shared_address) { return static_cast<uint32_t>(shared_address) >> kRankShift; }

/// Kernel parameters lie at low .param addresses, and those of functions at their .local ones.
bool is_function_parameter(const Block& block, uint64_t address) {
  return address >= LocalMemory::kTop - block.config.limits().max_stack_bytes;
}

/// The manual allows no atomic there, but the compiler adds a path for most, and libcu++ counts on it. A GPU drops
/// packed and 128-bit updates, and merges a warp's 32-bit integer additions as if its lanes shared the word.
bool can_update_local_memory(const Step& step, uint32_t thread) {
  const ir::Instruction& instruction = *step.block.here().op().instruction;
  if (step.block.config.variation || !step.block.config.kernel.profile.compiler.has_local_atomics ||
      instruction.mnemonic->family() != Family::kAtomic)
    return false;
  const isa::Type type = instruction.mnemonic->type();
  if (instruction.has(Modifier::kAdd) && isa::is_integer(type) && isa::bits_of(type) == 32)
    return count(step.threads[thread / kWarpSize]) == 1;
  return instruction.operand("b")->values.size() == 1 && type != isa::Type::kB128 && type != isa::Type::kF16x2 &&
         type != isa::Type::kBf16x2;
}

}  // namespace

uint64_t window_of(const Grid& grid, Space space) {
  switch (space) {
    case Space::kShared:
    case Space::kCluster: return grid.shared_window;
    case Space::kLocal: return grid.shared_window + kWindowSize;
    case Space::kConst: return grid.config.kernel.constant_bank;
    case Space::kParam: return grid.config.parameters - grid.config.kernel.parameter_base;
    default: return 0;
  }
}

bool is_in_window(const Block& block, Space space, uint64_t generic_address) {
  if (space == Space::kGlobal) {
    return generic_address - block.grid.shared_window >= 2 * kWindowSize &&
           !is_in_window(block, Space::kConst, generic_address);
  }
  const bool is_bank = space == Space::kConst || space == Space::kParam;
  return generic_address - window_of(block.grid, space) < (is_bank ? kBankWindowSize : kWindowSize) &&
         (space != Space::kShared || rank_in(generic_address) == block.rank);
}

void announce(const Step& step, const WarpAccess& access) {
  const Grid& grid = step.block.grid;
  const Observers& observers = grid.config.observers;
  if (!observers) return;
  const Site& site = *step.block.here().op().site;
  const uint32_t audience = observers.audience_of(site).accesses;
  if (grid.nowhere.empty()) [[likely]]
    return observers.tell_only<&Observer::on_access>(audience, site, step, access);
  WarpAccess good = access;
  for (const uint32_t lane : SetBits(access.lanes)) {
    if (grid.is_nowhere(access.at[lane])) good.lanes &= ~(Lanes{1} << lane);
  }
  if (good.lanes != 0) observers.tell_only<&Observer::on_access>(audience, site, step, good);
}

void announce(const Step& step, uint32_t thread, Direction direction, std::span<std::byte> bytes,
              std::optional<Uint128> stored) {
  if (!step.block.config.observers) return;
  const size_t lane = thread % kWarpSize;
  WarpCells<std::byte*> at;
  at[lane] = bytes.data();
  std::array<std::byte, kWarpSize * sizeof(Uint128)> values;
  if (stored) store_bits({&values[lane * bytes.size()], bytes.size()}, *stored);
  announce(step, {direction, static_cast<uint32_t>(bytes.size()), thread / kWarpSize, Lanes{1} << lane, at,
                  stored ? values.data() : nullptr});
}

void announce(const Step& step, AsyncCopy copy) {
  const Grid& grid = step.block.grid;
  if (!grid.config.observers || grid.is_nowhere(copy.to)) return;
  if (grid.is_nowhere(copy.from)) copy.from = nullptr;
  const auto room_at = [&](const std::byte* at) {
    const auto allocation = grid.config.memory.holding(at);
    return allocation ? allocation->region.size - static_cast<uint64_t>(at - allocation->region.host) : UINT64_MAX;
  };
  uint32_t left = copy.size;
  do {
    copy.size = static_cast<uint32_t>(std::min({uint64_t{left}, room_at(copy.to), room_at(copy.from)}));
    grid.config.observers.tell<&Observer::on_copy>(*step.block.here().op().site, step, copy);
    copy.to += copy.size;
    if (copy.from != nullptr) copy.from += copy.size;
    left -= copy.size;
  } while (left != 0);
}

RangeLog* log_for(const Grid& grid, const Region& region) {
  if (grid.speculator == nullptr) return nullptr;
  const GlobalMemory::Allocation& allocation = *grid.config.memory.at_or_before(region.base);
  // What the host has seen cannot be undone.
  const bool is_seen_by_host = allocation.is_mapped || allocation.kind == GlobalMemory::Kind::kManagedVariable;
  if (is_seen_by_host && grid.config.kernel.may_signal_host)
    throw Misspeculation{Misspeculation::Remedy::kStopForLaunch};
  // Read-only memory that is mapped may be a view of memory that is not.
  if (!region.writable && !allocation.is_mapped) return nullptr;
  return &grid.speculator->accesses.of({region.host, region.size});
}

bool Accessor::is_shared(uint64_t address) const {
  return space_ == Space::kShared || space_ == Space::kCluster ||
         (space_ == Space::kGeneric && is_in_window(step_.block, Space::kCluster, address));
}

Block* Accessor::block_at(uint64_t address) const {
  const uint32_t rank = rank_in(address);
  if (space_ == Space::kShared) return rank == step_.block.rank ? &step_.block : nullptr;
  std::deque<Block>& blocks = step_.block.cluster.blocks;
  // On a GPU, an access to a block that may have exited works only by luck, so the late schedule makes it fault.
  return rank < blocks.size() && !(step_.block.config.completes_late && blocks[rank].finished()) ? &blocks[rank]
                                                                                                 : nullptr;
}

std::optional<uint32_t> Accessor::local_address(uint64_t address) const {
  const bool is_local = space_ == Space::kLocal ||
                        (space_ == Space::kParam && is_function_parameter(step_.block, address)) ||
                        (space_ == Space::kGeneric && is_in_window(step_.block, Space::kLocal, address));
  return is_local ? std::optional(static_cast<uint32_t>(address)) : std::nullopt;
}

uint32_t Accessor::stack_pointer(uint32_t thread) const {
  return step_.registers.read32(step_.block.here().activation->code->stack_pointer, thread);
}

Region Accessor::region_for(uint64_t address, uint32_t bytes) const {
  const Grid& grid = step_.block.grid;
  if (is_shared(address)) {
    Block* const block = block_at(address);
    if (block == nullptr) return {};
    Region& bounds = block->shared_bounds;
    // The first access below the dynamic memory's usual place shows that the kernel counts from 0.
    if (grid.config.kernel.has_bare_shared_addresses &&
        (address & low_bits(kRankShift)) < std::min(bounds.base, bounds.size))
      bounds = {0, bounds.size, block->shared.data()};
    return rebased(bounds, (address >> kRankShift << kRankShift) + bounds.base);
  }
  switch (space_) {
    case Space::kConst: return rebased(grid.config.memory.region_near(grid.config.kernel.constant_bank), 0);
    case Space::kParam: return grid.parameters;
    default: return grid.config.memory.region_spanning(address, bytes);
  }
}

Region Accessor::part_inside(uint64_t address) const {
  const Region region = region_for(address + size_ - 1, 1);
  const uint64_t begin = std::max(address, region.base);
  const uint64_t end = std::min(address + size_, region.base + region.size);
  return begin < end ? Region{begin, end - begin, region.at(begin), region.writable} : Region();
}

/// Remembering only a little of an allocation brings every other access back to find(), where the detector sees it.
Region Accessor::watched_part(const Region& region, uint64_t address, uint32_t bytes) const {
  constexpr uint64_t kGranule = SpinDetector::kWatchedGranule;
  const uint64_t begin = std::max(address / kGranule * kGranule, region.base);
  const uint64_t end = std::min(align_up(address + bytes, kGranule), region.base + region.size);
  const Region part{begin, end - begin, region.at(begin)};
  step_.block.grid.spin_detector->watch(part);
  return part;
}

void Accessor::refuse_unshared(uint32_t thread, uint64_t address) {
  throw ThreadFault{FaultKind::kOutOfBounds, thread,
                    fmt::format("generic address {:#x} is not in shared memory", address)};
}

ThreadFault Accessor::fault(FaultKind kind, uint32_t thread, uint64_t address, uint32_t bytes,
                            std::string_view problem) const {
  const bool is_global =
      (space_ == Space::kGlobal || space_ == Space::kGeneric) && is_in_window(step_.block, Space::kGlobal, address);
  return {
      kind, thread,
      fmt::format("{}{}, {}", name_of_access(direction_, bytes, space_, address), problem, describe(thread, address)),
      is_global ? std::optional(address) : std::nullopt};
}

void Accessor::raise(ThreadFault fault) const {
  if (must_succeed_ || !step_.block.config.observers.any_forgives(step_, fault)) throw std::move(fault);
}

std::byte* Accessor::fail(ThreadFault fault, uint32_t bytes) const {
  constexpr size_t kMostBytes = size_t{1} << 20;
  if (allows_failure_) return nullptr;
  if (bytes > kMostBytes) throw std::move(fault);
  raise(std::move(fault));
  // Reads have a half of their own, since a copy may read long after it has found its source.
  std::vector<std::byte>& nowhere = step_.block.grid.nowhere;
  nowhere.resize(2 * kMostBytes);
  if (direction_ == Direction::kRead) return nowhere.data();
  return static_cast<std::byte*>(std::memset(&nowhere[kMostBytes], 0, bytes));
}

std::byte* Accessor::find(uint32_t thread, uint64_t address, uint32_t bytes) {
  if ((space_ == Space::kGlobal || space_ == Space::kGeneric) && (address & (size_ - 1)) == 0 &&
      step_.block.grid.spin_detector == nullptr) {
    if (const RegionCache::Entry* const known = cache().find(address, bytes)) {
      remember(known->region, known->log);
      return noted(known->region.at(address), bytes);
    }
  }
  return look_up(thread, address, bytes);
}

[[gnu::noinline]] std::byte* Accessor::look_up(uint32_t thread, uint64_t address, uint32_t bytes) {
  const auto refuse = [&](FaultKind kind, std::string_view problem) {
    return fail(fault(kind, thread, address, bytes, problem), bytes);
  };
  if ((address & (size_ - 1)) != 0)
    return refuse(FaultKind::kMisaligned, bytes == size_ ? "" : fmt::format(", which must be a multiple of {}", size_));
  if (const auto local = local_address(address)) {
    if (*local < stack_pointer(thread) || *local > LocalMemory::kTop - bytes)
      return refuse(FaultKind::kOutOfBounds, "");
    if (direction_ == Direction::kAtomic && !can_update_local_memory(step_, thread))
      throw fault(FaultKind::kIllegalInstruction, thread, address, bytes, ", which is local memory");
    return step_.block.local.at(thread, *local);
  }
  const Host* const host = step_.block.config.host;
  const bool is_global = (space_ == Space::kGlobal || space_ == Space::kGeneric) && !is_shared(address);
  if (host != nullptr && is_global) {
    if (const std::string why = host->why_unreachable(address, bytes, direction_ != Direction::kRead); !why.empty())
      return fail({FaultKind::kOutOfBounds, thread, name_of_access(direction_, bytes, space_, address) + ", " + why},
                  bytes);
  }
  Region region = region_for(address, bytes);
  const bool is_partial = !region.contains(address, bytes);
  if (is_partial) region = allows_partial_ ? part_inside(address) : Region();
  if (region.size == 0) return refuse(FaultKind::kOutOfBounds, "");
  if (!region.writable && direction_ != Direction::kRead)
    return refuse(FaultKind::kOutOfBounds, ", which is read-only");
  const Grid& grid = step_.block.grid;
  RangeLog* const log =
      is_global ? log_for(grid, is_partial ? grid.config.memory.region_near(region.base) : region) : nullptr;
  if (is_global && !is_partial && grid.spin_detector == nullptr) cache().add({region, log});
  if (grid.spin_detector != nullptr && region.writable && !is_shared(address)) [[unlikely]]
    region = watched_part(region, address, bytes);
  has_seen_partial_ |= is_partial;
  if (is_partial) {
    if (log != nullptr && direction_ != Direction::kRead) throw Misspeculation{};
    if (log != nullptr) log->note(Use::kRead, region.host, region.size);
    return nullptr;
  }
  remember(region, log);
  return noted(region.at(address), bytes);
}

std::string Accessor::describe(uint32_t thread, uint64_t address) const {
  if (local_address(address)) {
    return fmt::format("where the thread's stack is {:#x} to {:#x}", stack_pointer(thread), LocalMemory::kTop);
  }
  const Grid& grid = step_.block.grid;
  if (!is_shared(address)) return describe_address(grid.config.memory, address + window_of(grid, space_));
  if (block_at(address) == nullptr) {
    const uint32_t rank = rank_in(address);
    return fmt::format("in the shared memory of rank {}, which {}", rank,
                       rank >= step_.block.cluster.blocks.size() ? "the cluster does not have"
                       : space_ == Space::kShared                ? "needs .shared::cluster"
                                                                 : "has exited");
  }
  const Region region = region_for(address, 1);
  return fmt::format("offset {} of the block's shared memory ({} bytes, {} of them dynamic)",
                     static_cast<int64_t>(address - region.base), region.size, grid.config.dynamic_shared_bytes);
}

}  // namespace ptxrun::machine
