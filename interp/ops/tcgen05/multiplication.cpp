#include "interp/ops/tcgen05/multiplication.h"

#include "interp/numerics/float_unit.h"
#include "interp/ops/fragments.h"

namespace ptxrun::ops::tcgen05 {

namespace {

Matrix rows_of(const Matrix& matrix, uint32_t first, uint32_t count) {
  Matrix part(count, matrix.columns);
  std::copy_n(&matrix.elements[size_t{first} * matrix.columns], part.elements.size(), part.elements.begin());
  return part;
}

/// x * 2^-power, toward zero as the adder would cut it.
uint64_t scaled_down(numerics::Format format, uint64_t bits, uint32_t power) {
  const uint64_t step = uint64_t{power} << format.fraction_bits;
  if (format.magnitude(bits) >= format.least_normal() + step && format.magnitude(bits) <= format.greatest())
    return bits - step;
  const numerics::FloatMode mode{format, numerics::Rounding::kTowardZero};
  for (; power > 0; --power) bits = numerics::float_multiply(bits, format.one() - format.least_normal(), mode);
  return bits;
}

}  // namespace

Multiplication::Multiplication(const Issuer& issuer, const MmaOperands& operands)
    : form_(operands.form),
      shape_(form_, static_cast<uint32_t>(issuer.read(kDescriptor)), issuer.thread),
      zeros_(issuer.read(kZeroColumns), shape_),
      accumulates_(issuer.read(kAccumulate) != 0),
      sum_scale_(form_.kind == MmaForm::Kind::kI8 ? 0 : static_cast<uint32_t>(issuer.read(kSumScale))),
      thread_(issuer.thread) {
  const auto blocks = static_cast<uint32_t>(issuer.blocks().size());
  for (uint32_t index = 0; index < blocks; ++index) {
    const auto in_shared = [&](MmaSlot slot, const MmaDescriptor::Factor& factor, MatrixExtent extent) {
      extent.transposed = factor.transposed;
      extent.is_padded = factor.bits < 8 && !form_.packs_fp4();
      return SharedMatrix(issuer.step, thread_, *issuer.blocks()[index], descriptor_of(issuer, slot, factor), extent);
    };
    if (!operands.a) a_.push_back(in_shared(kA, shape_.a, {0, shape_.m / blocks, stored_k(), shape_.a.bits}));
    b_.push_back(in_shared(kB, shape_.b, {zeros_.shift, shape_.n / blocks, shape_.k, shape_.b.bits}));
    for (uint32_t quarter = 0; quarter < TensorMemory::kQuarters; ++quarter)
      quarters_.push_back(place(issuer, operands, index, quarter));
  }
  if (issuer.is_observed()) issuer.announce(access());
}

void Multiplication::operator()() const {
  Matrix b = read_b();
  std::vector<Matrix> a(a_.size());
  std::ranges::transform(a_, a.begin(), [&](const SharedMatrix& part) { return read_factor(part); });

  numerics::Factors factors;
  const bool shares_b = quarters_.front().sums.columns == b.rows;
  if (shares_b) std::swap(factors.b, b);
  for (const Quarter& quarter : quarters_) {
    const TensorTile& sums = quarter.sums;
    if (!shares_b) factors.b = rows_of(b, quarter.first_column, sums.columns);
    factors.a = quarter.a ? read_a(*quarter.a) : rows_of(a[quarter.block], quarter.first_row, sums.lanes);
    if (quarter.metadata) factors.partners = read_partners(*quarter.metadata);
    if (quarter.a_scales) factors.a_scales = quarter.a_scales->read(sums.lanes, shape_.scales);
    if (quarter.b_scales) factors.b_scales = quarter.b_scales->read(sums.columns, shape_.scales);
    accumulate(quarter, factors);
    if (form_.shifts_a) shift_down(quarter.a.value());
  }
}

MatrixDescriptor Multiplication::descriptor_of(const Issuer& issuer, MmaSlot slot,
                                               const MmaDescriptor::Factor& factor) const {
  const MatrixDescriptor descriptor = MatrixDescriptor::of_tcgen05(issuer.read(slot), thread_);
  if (factor.transposed && descriptor.swizzles_pairs != (factor.bits == 32)) {
    throw illegal_instruction(thread_,
                              "a transposed {} has the 128-byte swizzle with 32-byte atoms exactly if it is tf32",
                              slot == kA ? 'A' : 'B');
  }
  return descriptor;
}

Quarter Multiplication::place(const Issuer& issuer, const MmaOperands& operands, uint32_t index,
                              uint32_t quarter) const {
  const uint32_t rows = shape_.m / static_cast<uint32_t>(issuer.blocks().size());
  const bool divides_columns = form_.is_weight_stationary || (form_.is_pair && !form_.is_sparse);
  const uint32_t lanes = divides_columns ? kWarpSize : rows / TensorMemory::kQuarters;
  const uint32_t columns = shape_.n * rows / lanes / TensorMemory::kQuarters;
  const auto tile = [&](uint64_t address, uint32_t width, std::string_view what) {
    return issuer.tile(*issuer.blocks()[index], quarter, TensorAddress(address), lanes, width, what);
  };
  const TensorTile sums = tile(issuer.read(operands.sums), columns, "D");
  const auto beside_sums = [&](uint64_t address, uint32_t width, std::string_view what) {
    const TensorTile found = tile(address, width, what);
    if (found.lane != sums.lane) throw illegal_instruction(thread_, "{} must start at the same lane as D", what);
    return found;
  };
  const auto disabled = static_cast<Lanes>(issuer.read(kDisabled + index * TensorMemory::kQuarters + quarter));
  Quarter placed{index, quarter * lanes % rows, quarter * lanes / rows * columns, disabled >> sums.lane % kWarpSize,
                 sums};
  if (operands.a) placed.a = beside_sums(issuer.read(*operands.a), stored_k() * container_bits() / 32, "A");
  if (form_.is_sparse) {
    placed.metadata =
        beside_sums(issuer.read(operands.metadata) + shape_.selector, shape_.a.bits >= 16 ? 1 : 2, "the metadata");
  }
  if (!form_.is_scaled()) return placed;

  const auto scales = [&](uint64_t address, uint32_t lines, uint32_t stride, uint32_t first_byte,
                          std::string_view what) {
    const uint32_t width = (first_byte + shape_.scales - 1) / kCellBytes * stride + (lines - 1) / kWarpSize + 1;
    // CUTLASS keeps the first byte in the top two bits of the address as well.
    return Scales{tile(address & low_bits(30), width, what), first_byte, stride};
  };
  const auto stride_of = [](uint32_t lines) {
    return static_cast<uint32_t>(align_up(lines, TensorMemory::kLanes)) / kWarpSize;
  };
  placed.a_scales = scales(issuer.read(operands.a_scales) + placed.first_row / kWarpSize, lanes, stride_of(rows),
                           shape_.a.first_scale, "A's scale factors");
  placed.b_scales =
      scales(issuer.read(operands.b_scales), columns, stride_of(columns), shape_.b.first_scale, "B's scale factors");
  return placed;
}

Matrix Multiplication::without_unused_bits(Matrix factor) const {
  if (form_.kind == MmaForm::Kind::kTf32) numerics::unpack_tf32(factor);
  return factor;
}

Matrix Multiplication::read_joined(const std::vector<SharedMatrix>& parts) const {
  Matrix joined = read_factor(parts.front());
  if (!form_.is_pair) return joined;
  const Matrix second = read_factor(parts.back());
  joined.elements.insert(joined.elements.end(), second.elements.begin(), second.elements.end());
  joined.rows += second.rows;
  return joined;
}

Matrix Multiplication::read_b() const {
  Matrix b = read_joined(b_);
  for (uint32_t column = 0; column < b.rows && zeros_.mask.any(); ++column) {
    if (zeros_.mask[column]) std::fill_n(&b(column, 0), b.columns, 0);
  }
  return b;
}

Matrix Multiplication::read_sums(const TensorTile& tile) const {
  Matrix sums(tile.lanes, tile.columns);
  const uint32_t mask = shape_.mode.d == numerics::kF16 ? 0xFFFF : ~0U;
  for (uint32_t row = 0; row < sums.rows; ++row)
    std::transform(tile.cell(row, 0), tile.cell(row, 0) + sums.columns, &sums(row, 0),
                   [&](uint32_t cell) { return cell & mask; });
  return sums;
}

Matrix Multiplication::read_a(const TensorTile& tile) const {
  const uint32_t container = container_bits();
  // A 4-bit element that has a byte to itself lies in the middle of it.
  const uint32_t shift = shape_.a.bits == 4 && container == 8 ? 2 : 0;
  const uint64_t mask = low_bits(shape_.a.bits);
  Matrix a(tile.lanes, stored_k());
  for (uint32_t row = 0; row < a.rows; ++row) {
    const uint32_t* const cells = tile.cell(row, 0);
    for (uint32_t k = 0; k < a.columns; ++k)
      a(row, k) = cells[k * container / 32] >> (k * container % 32 + shift) & mask;
  }
  return without_unused_bits(std::move(a));
}

const std::byte* Multiplication::metadata_at(const TensorTile& tile, uint32_t row, uint32_t nibble) const {
  if (shape_.a.bits < 16) return tile.bytes(row) + nibble / 2;
  return tile.bytes(row / 16 * 16 + nibble / 4 * 8 + row % 8) + (row / 8 % 2 * 2 + nibble / 2 % 2);
}

Matrix Multiplication::read_partners(const TensorTile& tile) const {
  const uint32_t per_nibble = elements_in_nibble();
  Matrix partners(tile.lanes, stored_k());
  for (uint32_t row = 0; row < partners.rows; ++row) {
    for (uint32_t k = 0; k < partners.columns; ++k) {
      const uint32_t index = k / per_nibble;
      const uint32_t nibble = load_as<uint8_t>(metadata_at(tile, row, index)) >> index % 2 * 4 & 0xFU;
      partners(row, k) = sparse_partner(k, per_nibble, nibble, thread_);
    }
  }
  return partners;
}

void Multiplication::accumulate(const Quarter& quarter, const numerics::Factors& factors) const {
  const TensorTile& tile = quarter.sums;
  Matrix sums = accumulates_ ? read_sums(tile) : Matrix(tile.lanes, tile.columns);
  if (accumulates_ && sum_scale_ != 0) {
    for (uint64_t& sum : sums.elements) sum = scaled_down(shape_.mode.d, sum, sum_scale_);
  }
  numerics::multiply_accumulate(factors, sums, shape_.mode);
  for (uint32_t row = 0; row < sums.rows; ++row) {
    if (quarter.is_enabled(row)) std::copy_n(&sums(row, 0), sums.columns, tile.cell(row, 0));
  }
}

}  // namespace ptxrun::ops::tcgen05
