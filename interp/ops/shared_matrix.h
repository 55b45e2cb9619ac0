// Matrices in shared memory, as wgmma and tcgen05 find them through descriptors.
#pragma once

#include "interp/machine/block.h"
#include "interp/numerics/dense_tile.h"
#include "interp/ops/emitter.h"

namespace ptxrun::ops {

/// The fields of a matrix descriptor. Addresses and offsets are in bytes.
struct MatrixDescriptor {
  uint32_t start = 0;
  uint32_t leading = 0;
  uint32_t stride = 0;
  uint32_t base_offset = 0;
  uint32_t width = 1;                ///< Of the swizzle's pattern, in chunks of 16 bytes.
  bool swizzles_pairs = false;       ///< The swizzle moves 32 bytes at a time, and repeats after 4 lines.
  bool is_leading_absolute = false;  ///< `leading` is the address at which a line goes on after its 128 bytes.

  static MatrixDescriptor of_wgmma(uint64_t bits);
  /// Throws ThreadFault.
  static MatrixDescriptor of_tcgen05(uint64_t bits, uint32_t thread);

  /// A line is what runs through a chunk: along K, or along the rows if the matrix is transposed.
  uint32_t address_of(uint32_t line, uint32_t chunk, bool transposed) const;
};

/// The part of a matrix that an instruction reads. K runs along its rows.
struct MatrixExtent {
  uint32_t first_row;
  uint32_t rows;
  uint32_t columns;
  uint32_t bits;
  bool transposed = false;
  bool is_padded = false;  ///< Each chunk starts with 16 elements, however narrow they are.

  uint32_t per_chunk() const { return is_padded ? 16 : 128 / bits; }
};

/// A matrix in one block's shared memory, as pointers to its chunks of 16 bytes.
class SharedMatrix {
 public:
  /// Checks the addresses, and tells the observers that `thread` reads them. Throws ThreadFault.
  SharedMatrix(const Step& step, uint32_t thread, const machine::Block& owner, const MatrixDescriptor& descriptor,
               const MatrixExtent& extent);

  numerics::Matrix read() const;
  /// The words of 8 rows of 32 bytes, by rows. Only elements of 16 bits may be transposed.
  void read_words(uint32_t first_row, uint32_t* words) const;
  /// Calls `visit(row, column, bytes)` for each element, with the bytes that hold any of its bits.
  void for_each_element(const std::function<void(uint32_t, uint32_t, std::span<const std::byte>)>& visit) const;

 private:
  template <class Visit>
  void for_each_chunk(const Visit& visit) const;
  template <class Visit>
  void for_each_in_chunk(uint32_t row, uint32_t k, uint32_t count, const Visit& visit) const;
  template <uint32_t Bits, uint32_t Count>
  numerics::Matrix read_elements() const;

  MatrixExtent extent_;
  std::vector<const std::byte*> chunks_;
};

}  // namespace ptxrun::ops
