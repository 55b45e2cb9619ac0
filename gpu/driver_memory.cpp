#include "gpu/driver_memory.h"

#include <algorithm>

namespace ptxrun {
namespace {

constexpr size_t kAlignment = 512;  // Textures need this much.

/// Allocations start at round addresses, so plain data could be mistaken for a pointer. This offset avoids that.
constexpr size_t kUnlikelyOffset = 0x0B5A'3C00;

bool has_own_allocations(std::span<const Launch> launches) {
  return launches.size() == 1 && !launches.front().portable_addresses;
}

/// With portable addresses a gap follows each buffer, so that a pointer to its end is not one to the next buffer.
size_t room_for(const Buffer& buffer, const Launch& launch) {
  return align_up(std::max<size_t>(buffer.data.size() + (launch.portable_addresses ? 1 : 0), 1), kAlignment);
}

}  // namespace

void DriverMemory::resize(Allocation& allocation, size_t size) const {
  if (allocation.size == size) return;
  if (allocation.size != 0) PTXRUN_CALL(cuMemFree, allocation.address);
  allocation.size = 0;
  PTXRUN_CALL(cuMemAlloc, &allocation.address, size);
  allocation.size = size;
}

uint64_t DriverMemory::copy_in(const Bytes& data) {
  if (singles_in_use_ == singles_.size()) singles_.emplace_back();
  Allocation& allocation = singles_[singles_in_use_++];
  resize(allocation, std::max<size_t>(data.size(), 1));
  PTXRUN_CALL(cuMemcpyHtoD, allocation.address, data.data(), data.size());
  return allocation.address;
}

std::vector<std::vector<uint64_t>> DriverMemory::upload(std::span<const Launch> launches) {
  singles_in_use_ = 0;
  std::vector<std::vector<uint64_t>> addresses(launches.size());
  if (has_own_allocations(launches)) {
    for (const Buffer& buffer : launches.front().buffers) addresses.front().push_back(copy_in(buffer.data));
    return addresses;
  }
  arena_copy_.clear();
  for (size_t i = 0; i < launches.size(); ++i) {
    for (const Buffer& buffer : launches[i].buffers) {
      const size_t offset = addresses[i].emplace_back(arena_copy_.size());
      arena_copy_.resize(offset + room_for(buffer, launches[i]));
      std::ranges::copy(buffer.data, &arena_copy_[offset]);
    }
  }
  if (arena_copy_.empty()) return addresses;
  const size_t unused = std::ranges::any_of(launches, &Launch::portable_addresses) ? kUnlikelyOffset : 0;
  if (unused + arena_copy_.size() > arena_.size) resize(arena_, unused + std::bit_ceil(arena_copy_.size()));
  arena_start_ = arena_.address + unused;
  PTXRUN_CALL(cuMemcpyHtoD, arena_start_, arena_copy_.data(), arena_copy_.size());
  for (std::vector<uint64_t>& offsets : addresses) {
    for (uint64_t& offset : offsets) offset += arena_start_;
  }
  return addresses;
}

std::vector<std::vector<Bytes>> DriverMemory::download(std::span<const Launch> launches) {
  std::vector<std::vector<Bytes>> results(launches.size());
  if (has_own_allocations(launches)) {
    for (size_t i = 0; i < launches.front().buffers.size(); ++i) {
      Bytes& data = results.front().emplace_back(launches.front().buffers[i].data.size());
      PTXRUN_CALL(cuMemcpyDtoH, data.data(), singles_[i].address, data.size());
    }
    return results;
  }
  if (!arena_copy_.empty()) PTXRUN_CALL(cuMemcpyDtoH, arena_copy_.data(), arena_start_, arena_copy_.size());
  const std::byte* next = arena_copy_.data();
  for (size_t i = 0; i < launches.size(); ++i) {
    for (const Buffer& buffer : launches[i].buffers) {
      results[i].emplace_back(next, next + buffer.data.size());
      next += room_for(buffer, launches[i]);
    }
  }
  return results;
}

}  // namespace ptxrun
