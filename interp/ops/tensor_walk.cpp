#include "interp/ops/tensor_walk.h"

#include <fmt/format.h>

#include <algorithm>

namespace ptxrun::ops {
namespace {

using isa::TensorMap;
using Position = TensorMap::ByAxis<int64_t>;

constexpr uint32_t kChunkBytes = 16;

int64_t size_of(const TensorMap& map, uint32_t axis) { return static_cast<int64_t>(map.sizes[axis]); }

/// A copy moves a run of channels for each pixel. They are axis 0, unless the tensor is interleaved: then the axis
/// before the last counts slices of 16 or 32 bytes, and a copy keeps to one of them.
uint32_t channel_axis(const TensorMap& map) { return map.interleave != 0 ? map.rank - 2 : 0; }
uint32_t first_image_axis(const TensorMap& map) { return map.interleave != 0 ? 0 : 1; }

/// Lays runs of channels one after the other in shared memory.
class RunWriter {
 public:
  RunWriter(const TensorMap& map, const TensorRequest& request, const std::function<void(const TensorPiece&)>& visit)
      : map_(map), is_store_(request.is_store), next_(request.shared_address), visit_(visit) {}

  void add(const Position& start) {
    bool inside = true;
    uint64_t address = map_.address;
    for (uint32_t axis = 1; axis < map_.rank; ++axis) {
      inside &= start[axis] >= 0 && start[axis] < size_of(map_, axis);
      address += static_cast<uint64_t>(start[axis]) * map_.strides[axis - 1];
    }
    const uint32_t unit = map_.interleave != 0 ? kChunkBytes * map_.interleave : map_.element_bytes();
    const uint32_t run_bytes = map_.interleave != 0 ? unit : map_.box[0] * unit;
    const int64_t end = inside ? size_of(map_, 0) * unit : 0;
    for (uint32_t byte = 0; byte < run_bytes; byte += kChunkBytes) {
      const int64_t offset = start[0] * unit + byte;
      auto present = static_cast<uint32_t>(offset < 0 ? 0 : std::clamp<int64_t>(end - offset, 0, kChunkBytes));
      if (is_store_ && present > 0) present = kChunkBytes;  // Even past the tensor's edge.
      const uint32_t at = swizzled(next_ + byte);
      if (present > 0) visit_({at, address + static_cast<uint64_t>(offset), present});
      if (present < kChunkBytes && !is_store_) visit_({at + present, std::nullopt, kChunkBytes - present});
    }
    next_ += map_.swizzle != 0 && map_.interleave == 0 ? kChunkBytes << map_.swizzle : run_bytes;
  }

 private:
  uint32_t swizzled(uint32_t address) const { return address ^ (address >> 7) % (1U << map_.swizzle) * kChunkBytes; }

  const TensorMap& map_;
  bool is_store_;
  uint32_t next_;
  const std::function<void(const TensorPiece&)>& visit_;
};

void walk_tile(const TensorMap& map, const Position& corner, RunWriter& runs) {
  Position at = corner;
  for (uint32_t axis = 0; axis < map.rank;) {
    runs.add(at);
    for (axis = 0; axis < map.rank; ++axis) {
      if (axis == channel_axis(map)) continue;
      at[axis] += map.steps[axis];
      if (at[axis] < corner[axis] + map.box[axis]) break;
      at[axis] = corner[axis];
    }
  }
}

void walk_pixels(const TensorMap& map, const TensorRequest& request, RunWriter& runs) {
  const uint32_t first = first_image_axis(map);
  const uint32_t count = map.rank - 2;
  Position base = request.coordinates;
  for (uint32_t pixel = 0; pixel < map.pixels; ++pixel) {
    Position at = base;
    for (uint32_t i = 0; i < count; ++i) at[first + i] += request.offsets[i];
    runs.add(at);
    uint32_t i = 0;
    for (; i < count && (base[first + i] += map.steps[first + i]) >= size_of(map, first + i) + map.upper_corner[i]; ++i)
      base[first + i] = map.lower_corner[i];
    if (i == count) base[map.rank - 1] += map.steps[map.rank - 1];
  }
}

}  // namespace

std::optional<std::string> problem_with(const TensorMap& map, const TensorRequest& request) {
  if (const auto problem = map.problem()) return "this is no valid tensor map: " + *problem;
  const Position& start = request.coordinates;
  if (map.interleave == 0 && start[0] * map.element_bytes() % kChunkBytes != 0)
    return fmt::format("the first coordinate, {}, is not a multiple of 16 bytes", start[0]);
  if (request.is_store && std::ranges::min(start) < 0) return "a store cannot start at a negative coordinate";
  for (uint32_t i = 0; map.is_im2col && i + 2 < map.rank; ++i) {
    const uint32_t axis = first_image_axis(map) + i;
    const int64_t last = size_of(map, axis) - 1 + map.upper_corner[i];
    if (start[axis] < map.lower_corner[i] || start[axis] > last)
      return fmt::format("coordinate {} lies outside the corners, {} to {}", start[axis], map.lower_corner[i], last);
    if (request.is_store && (map.lower_corner[i] < 0 || map.upper_corner[i] > 0))
      return "a store's corners cannot lie outside the tensor";
  }
  return std::nullopt;
}

void walk_tensor(const TensorMap& map, const TensorRequest& request,
                 const std::function<void(const TensorPiece&)>& visit) {
  RunWriter runs(map, request, visit);
  map.is_im2col ? walk_pixels(map, request, runs) : walk_tile(map, request.coordinates, runs);
}

}  // namespace ptxrun::ops
