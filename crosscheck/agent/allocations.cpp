#include "crosscheck/agent/allocations.h"

#include <algorithm>
#include <fstream>

namespace ptxrun::agent {
namespace {

std::optional<capture::Extent> piece_at(uint64_t address) {
  CUdeviceptr base = 0;
  size_t size = 0;
  if (cuMemGetAddressRange(&base, &size, address) != CUDA_SUCCESS || address - base >= size) return std::nullopt;
  return capture::Extent{base, base + size};
}

/// With the virtual memory calls, one array may lie in several mappings of one reservation.
capture::Extent with_adjoining_mappings(capture::Extent extent) {
  CUdeviceptr start = 0;
  size_t size = 0;
  if (cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, extent.begin) != CUDA_SUCCESS ||
      cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, extent.begin) != CUDA_SUCCESS)
    return extent;
  for (std::optional<capture::Extent> piece; extent.begin > start && (piece = piece_at(extent.begin - 1));)
    extent.begin = piece->begin;
  for (std::optional<capture::Extent> piece; extent.end < start + size && (piece = piece_at(extent.end));)
    extent.end = piece->end;
  return extent;
}

}  // namespace

bool Allocations::is_mapped(uint64_t address) {
  if (mapping_bounds_.empty()) {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
      const auto [low, high] = split_once(split_once(line, ' ').first, '-');
      for (const std::string_view bound : {low, high})
        mapping_bounds_.push_back(parse_number<uint64_t>(bound, 16).value_or(0));
    }
  }
  return (std::ranges::upper_bound(mapping_bounds_, address) - mapping_bounds_.begin()) % 2 == 1;
}

std::optional<capture::Extent> Allocations::holding(uint64_t address) {
  if (const auto after = known_.upper_bound(address); after != known_.begin() && address < std::prev(after)->second.end)
    return std::prev(after)->second;
  if (unallocated_.contains(address)) return std::nullopt;
  const std::optional<capture::Extent> piece = piece_at(address);
  if (!piece) {
    unallocated_.insert(address);
    return std::nullopt;
  }
  const capture::Extent extent = with_adjoining_mappings(*piece);
  known_.try_emplace(extent.begin, extent);
  return extent;
}

std::optional<capture::Extent> Allocations::target_of(uint64_t word) {
  if (word - kLowest >= kEnd - kLowest) return std::nullopt;
  const std::optional<capture::Extent> inside = holding(word);
  return inside ? inside : holding(word - 1);
}

}  // namespace ptxrun::agent
