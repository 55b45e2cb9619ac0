// Each quarter of tensor memory computes the part of D that it holds. What it needs from tensor memory, it takes from
// its own lanes, which is why programs duplicate scale factors, and for some shapes A.
#pragma once

#include "interp/ops/shared_matrix.h"
#include "interp/ops/tcgen05/common.h"
#include "interp/ops/tcgen05/mma_operands.h"

namespace ptxrun::ops::tcgen05 {

using numerics::Matrix;

constexpr uint32_t kCellBytes = sizeof(uint32_t);

struct MmaOperands {
  MmaForm form;
  AddressOperand sums;
  std::optional<AddressOperand> a;  ///< Unless it is in shared memory.
  AddressOperand metadata;
  AddressOperand a_scales;
  AddressOperand b_scales;
};

/// The words of the mask of disabled lanes start at kDisabled.
enum MmaSlot : uint8_t { kA, kB, kDescriptor, kAccumulate, kSumScale, kZeroColumns, kDisabled };

/// The scale factors of a quarter's rows or columns. Each lane has those of one in 32, and four to a cell.
struct Scales {
  TensorTile tile;
  uint32_t first_byte;
  uint32_t stride;  ///< In columns, to the cell that has the next four.

  const std::byte* at(uint32_t line, uint32_t index) const {
    const uint32_t byte = first_byte + index;
    return tile.bytes(line % kWarpSize, line / kWarpSize + byte / kCellBytes * stride) + byte % kCellBytes;
  }
  Matrix read(uint32_t lines, uint32_t count) const {
    Matrix scales(lines, count);
    for (uint32_t line = 0; line < lines; ++line) {
      for (uint32_t i = 0; i < count; ++i) scales(line, i) = load_as<uint8_t>(at(line, i));
    }
    return scales;
  }
};

/// One quarter's share of the product.
struct Quarter {
  size_t block;           ///< Within the pair.
  uint32_t first_row;     ///< Of its block's part of A.
  uint32_t first_column;  ///< Of B.
  Lanes disabled;         ///< From the first lane of `sums` on.
  TensorTile sums;
  std::optional<TensorTile> a = {};
  std::optional<TensorTile> metadata = {};
  std::optional<Scales> a_scales = {};
  std::optional<Scales> b_scales = {};

  bool is_enabled(uint32_t row) const { return (disabled >> row & 1) == 0; }
};

/// One tcgen05.mma whose operands have been checked.
class Multiplication {
 public:
  /// Tells the observers. Throws ThreadFault.
  Multiplication(const Issuer& issuer, const MmaOperands& operands);

  /// Throws ThreadFault.
  void operator()() const;

  /// These three are as in DecodedMma.
  const MmaDescriptor& shape() const { return shape_; }

  std::vector<MmaPart> parts_of(MmaRole role) const;
  Matrix read(MmaRole role, size_t part) const;

 private:
  uint32_t stored_k() const { return shape_.k / (form_.is_sparse ? 2 : 1); }
  /// Of an element of A in tensor memory.
  uint32_t container_bits() const { return form_.packs_fp4() ? 4 : std::max(shape_.a.bits, 8U); }

  MatrixDescriptor descriptor_of(const Issuer& issuer, MmaSlot slot, const MmaDescriptor::Factor& factor) const;

  /// The manual's layouts A to G. A block's rows either spread over all quarters, or the quarters divide the columns
  /// too.
  Quarter place(const Issuer& issuer, const MmaOperands& operands, uint32_t index, uint32_t quarter) const;
  Matrix without_unused_bits(Matrix factor) const;
  Matrix read_factor(const SharedMatrix& matrix) const { return without_unused_bits(matrix.read()); }

  /// Puts the second block's rows under those of the first.
  Matrix read_joined(const std::vector<SharedMatrix>& parts) const;
  Matrix read_b() const;
  Matrix read_sums(const TensorTile& tile) const;
  Matrix read_a(const TensorTile& tile) const;

  /// The byte with the two nibbles of metadata from `nibble` on. Wide elements have two rows in each lane's cell.
  const std::byte* metadata_at(const TensorTile& tile, uint32_t row, uint32_t nibble) const;
  uint32_t elements_in_nibble() const { return shape_.a.bits == 32 ? 1 : form_.packs_fp4() ? 4 : 2; }

  Matrix read_partners(const TensorTile& tile) const;
  void accumulate(const Quarter& quarter, const numerics::Factors& factors) const;

  /// The runs of lanes that are not disabled.
  static std::vector<TensorTile> enabled_sums(const Quarter& quarter);
  TensorAccess access() const;
  void for_each_input_of_rows(const Quarter& quarter, const TensorAccess::Visit& visit) const;
  void for_each_input_of_columns(const Quarter& quarter, const TensorAccess::Visit& visit) const;

  MmaForm form_;
  MmaDescriptor shape_;
  ZeroColumns zeros_;
  bool accumulates_;
  uint32_t sum_scale_;
  uint32_t thread_;
  std::vector<SharedMatrix> a_;  ///< Each block's rows, unless A is in tensor memory.
  std::vector<SharedMatrix> b_;  ///< Each block's columns.
  std::vector<Quarter> quarters_;
};

}  // namespace ptxrun::ops::tcgen05
