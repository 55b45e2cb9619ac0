#include "interp/ops/tensor_walk.h"

#include <fmt/format.h>

#include <algorithm>

namespace ptxrun::ops {
namespace {

using isa::TensorMap;
using Position = TensorMap::ByAxis<int64_t>;

constexpr uint32_t kChunkBytes = 16;

int64_t size_of(const TensorMap& map, uint32_t axis) { return static_cast<int64_t>(map.sizes[axis]); }

/// Lays rows of the tensor one after the other in shared memory.
class RowWriter {
 public:
  RowWriter(const TensorMap& map, uint32_t shared_address, const std::function<void(const TensorPiece&)>& visit)
      : map_(map), next_(shared_address), visit_(visit) {}

  void add(const Position& start) {
    bool inside = true;
    uint64_t address = map_.address;
    for (uint32_t axis = 1; axis < map_.rank; ++axis) {
      inside &= start[axis] >= 0 && start[axis] < size_of(map_, axis);
      address += static_cast<uint64_t>(start[axis]) * map_.strides[axis - 1];
    }
    const int64_t element = map_.element_bytes();
    const int64_t end = inside ? size_of(map_, 0) * element : 0;
    const int64_t row_bytes = map_.box[0] * element;
    for (int64_t byte = 0; byte < row_bytes; byte += kChunkBytes) {
      const int64_t offset = start[0] * element + byte;
      const auto present = static_cast<uint32_t>(offset < 0 ? 0 : std::clamp<int64_t>(end - offset, 0, kChunkBytes));
      const uint32_t at = swizzled(next_ + static_cast<uint32_t>(byte));
      if (present > 0) visit_({at, address + static_cast<uint64_t>(offset), present});
      if (present < kChunkBytes) visit_({at + present, std::nullopt, kChunkBytes - present});
    }
    next_ += map_.swizzle != 0 ? kChunkBytes << map_.swizzle : static_cast<uint32_t>(row_bytes);
  }

 private:
  uint32_t swizzled(uint32_t address) const { return address ^ (address >> 7) % (1U << map_.swizzle) * kChunkBytes; }

  const TensorMap& map_;
  uint32_t next_;
  const std::function<void(const TensorPiece&)>& visit_;
};

void walk_tile(const TensorMap& map, const Position& corner, RowWriter& rows) {
  Position at = corner;
  for (uint32_t axis = 0; axis < map.rank;) {
    rows.add(at);
    for (axis = 1; axis < map.rank && (at[axis] += map.steps[axis]) >= corner[axis] + map.box[axis]; ++axis)
      at[axis] = corner[axis];
  }
}

void walk_pixels(const TensorMap& map, const TensorRequest& request, RowWriter& rows) {
  const uint32_t image_axis = map.rank - 1;
  Position base = request.coordinates;
  for (uint32_t pixel = 0; pixel < map.pixels; ++pixel) {
    Position at = base;
    for (uint32_t axis = 1; axis < image_axis; ++axis) at[axis] += request.offsets[axis - 1];
    rows.add(at);
    uint32_t axis = 1;
    for (; axis < image_axis && (base[axis] += map.steps[axis]) >= size_of(map, axis) + map.upper_corner[axis - 1];
         ++axis)
      base[axis] = map.lower_corner[axis - 1];
    if (axis == image_axis) ++base[axis];
  }
}

}  // namespace

std::optional<std::string> problem_with(const TensorMap& map, const TensorRequest& request, bool is_store) {
  if (const auto problem = map.problem()) return "this is no valid tensor map: " + *problem;
  const Position& start = request.coordinates;
  if (start[0] * map.element_bytes() % kChunkBytes != 0)
    return fmt::format("the first coordinate, {}, is not a multiple of 16 bytes", start[0]);
  if (is_store && std::ranges::min(start) < 0) return "a store cannot start at a negative coordinate";
  return std::nullopt;
}

void walk_tensor(const TensorMap& map, const TensorRequest& request,
                 const std::function<void(const TensorPiece&)>& visit) {
  RowWriter rows(map, request.shared_address, visit);
  map.is_im2col ? walk_pixels(map, request, rows) : walk_tile(map, request.coordinates, rows);
}

}  // namespace ptxrun::ops
