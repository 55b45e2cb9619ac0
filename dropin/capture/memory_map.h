#pragma once

#include <map>
#include <optional>

#include "dropin/capture/snapshot_taker.h"
#include "interp/machine/image.h"
#include "interp/texture/texture.h"

namespace ptxrun::capture {

/// A variable, an allocation, or allocations that are mapped end to end.
struct MappedRange {
  std::vector<machine::Region> parts;
  machine::GlobalMemory::Kind kind = machine::GlobalMemory::Kind::kBuffer;
  const ir::Variable* variable = nullptr;  ///< Null unless it is a variable of the launched program.
  bool is_unwritten = false;

  uint64_t begin() const { return parts.front().base; }
  uint64_t end() const { return parts.back().base + parts.back().size; }
  Extent extent() const { return {begin(), end(), variable}; }
  /// The texture or surface that `begin()` is the handle of.
  std::optional<texture::Descriptor> descriptor() const;
};

/// All the memory that a kernel could reach, by address.
class MemoryMap {
 public:
  MemoryMap(const machine::GlobalMemory& memory, const machine::Image& image);

  /// What `word` points into or near, if it is a pointer.
  const MappedRange* target_of(uint64_t word) const { return word - lowest_ <= span_ ? nearest(word) : nullptr; }

 private:
  const MappedRange* nearest(uint64_t word) const;

  std::map<uint64_t, MappedRange> ranges_;
  uint64_t lowest_ = 0;
  uint64_t span_ = 0;
};

}  // namespace ptxrun::capture
