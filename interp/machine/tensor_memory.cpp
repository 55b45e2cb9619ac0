#include "interp/machine/tensor_memory.h"

#include <fmt/ranges.h>

#include <bit>
#include <utility>

#include "interp/machine/block.h"

namespace ptxrun::machine {
namespace {

constexpr uint32_t kColumnsInUnit = 32;

uint32_t units_of(uint32_t column, uint32_t columns) {
  return static_cast<uint32_t>(low_bits((column + columns - 1) / kColumnsInUnit + 1) &
                               ~low_bits(column / kColumnsInUnit));
}

void require_valid_count(uint32_t columns, uint32_t thread) {
  if (std::has_single_bit(columns) && columns >= kColumnsInUnit && columns <= TensorMemory::kColumns) return;
  throw illegal_instruction(thread, "the count of columns is a power of two from {} to {}, not {}", kColumnsInUnit,
                            TensorMemory::kColumns, columns);
}

}  // namespace

bool TensorMemory::is_allocated(uint32_t column, uint32_t columns) const {
  return column < kColumns && columns <= kColumns - column && (units_of(column, columns) & ~allocated_) == 0;
}

std::string TensorMemory::allocated_text() const {
  std::vector<std::string> runs;
  for (uint32_t left = allocated_; left != 0;) {
    const uint32_t first = lowest(left);
    const uint32_t end = first + static_cast<uint32_t>(std::countr_one(left >> first));
    runs.push_back(fmt::format("{} to {}", first * kColumnsInUnit, end * kColumnsInUnit - 1));
    left = left >> end << end;
  }
  return runs.empty() ? "no column is allocated" : fmt::format("columns {} are allocated", fmt::join(runs, " and "));
}

std::optional<uint32_t> TensorMemory::allocate(uint32_t columns, uint32_t thread) {
  require_valid_count(columns, thread);
  if (!may_allocate_) throw illegal_instruction(thread, "the block has relinquished its permit to allocate");
  cells_.resize(size_t{kLanes} * kColumns);
  for (uint32_t first = 0; first + columns <= kColumns; first += kColumnsInUnit) {
    if ((units_of(first, columns) & allocated_) != 0) continue;
    allocated_ |= units_of(first, columns);
    for (uint32_t lane = 0; lane < kLanes; ++lane)
      block_.config.variation.fill(std::as_writable_bytes(std::span(cell(lane, first), columns)),
                                   block_.grid.steps * kLanes + lane);
    return first;
  }
  waiting_for_room_.push_back(suspend(thread));
  return std::nullopt;
}

void TensorMemory::free(uint32_t address, uint32_t columns, uint32_t thread) {
  require_valid_count(columns, thread);
  if (address % kColumnsInUnit != 0 || !is_allocated(address, columns)) {
    throw ThreadFault{FaultKind::kOutOfBounds, thread,
                      fmt::format("{} columns of tensor memory at {:#x} cannot be freed, since {}", columns, address,
                                  allocated_text())};
  }
  allocated_ &= ~units_of(address, columns);
  for (const auto& [position, threads] : std::exchange(waiting_for_room_, {}))
    block_.scheduler.resume(position, threads);
}

void TensorMemory::meet(TensorMemory& peer, uint32_t thread) {
  if (peer.waiting_for_peer_.empty()) return waiting_for_peer_.push_back(suspend(thread));
  const auto& [position, threads] = peer.waiting_for_peer_.front();
  peer.block_.scheduler.resume(position.next(), threads);
  peer.waiting_for_peer_.erase(peer.waiting_for_peer_.begin());
}

ThreadFault TensorMemory::leak(uint32_t thread) const {
  return {FaultKind::kTensorMemoryLeak, thread,
          fmt::format("the block exits while {}; it must free them with tcgen05.dealloc", allocated_text())};
}

Group TensorMemory::suspend(uint32_t thread) {
  const Group group{block_.here(), ThreadSet::only(thread)};
  block_.scheduler.suspend(group.threads);
  return group;
}

void TensorMemory::list_blocked(std::vector<Blocked>& blocked) const {
  for (const auto& [position, threads] : waiting_for_room_)
    blocked.push_back({position, threads, fmt::format("room in tensor memory, where {}", allocated_text())});
  for (const auto& [position, threads] : waiting_for_peer_)
    blocked.push_back({position, threads, "a warp of the other block of its pair"});
}

}  // namespace ptxrun::machine
