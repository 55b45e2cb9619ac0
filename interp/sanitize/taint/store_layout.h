#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace ptxrun::sanitize {

/// What the stores to an allocation have shown of its type, which PTX does not give.
struct StoreLayout {
  bool has_dense_stores = false;  ///< Neighbouring lanes have written neighbouring elements, as of a plain array.
  bool has_other_stores = false;
  bool has_several_writers = false;
  std::optional<uint64_t> writer;  ///< Identifies the first thread.
  uint32_t widest = 0;             ///< In bytes, of the elements stored.
  uint32_t stride = 0;             ///< In bytes, between neighbouring lanes that seemed to write a structure each.
  /// If it is pitched, the bytes in each row that the program asked for, and those from one row to the next.
  uint64_t row_bytes = 0;
  uint64_t pitch = 0;

  /// For memory that gets a copy of the other's.
  void merge(const StoreLayout& other) {
    has_dense_stores |= other.has_dense_stores;
    has_other_stores |= other.has_other_stores;
    has_several_writers |= other.has_several_writers;
    widest = std::max(widest, other.widest);
    stride = std::max(stride, other.stride);
  }
};

}  // namespace ptxrun::sanitize
