// Each quarter of tensor memory computes the part of D that it holds. What it needs from tensor memory, it takes from
// its own lanes, which is why programs duplicate scale factors, and for some shapes A.
#include "interp/numerics/float_unit.h"
#include "interp/ops/fragments.h"
#include "interp/ops/shared_matrix.h"
#include "interp/ops/tcgen05/common.h"
#include "interp/ops/tcgen05/mma_operands.h"

namespace ptxrun::ops::tcgen05 {
namespace {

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
enum SlotIndex : uint8_t { kA, kB, kDescriptor, kAccumulate, kSumScale, kZeroColumns, kDisabled };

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

/// One tcgen05.mma whose operands have been checked.
class Multiplication {
 public:
  /// Tells the observers. Throws ThreadFault.
  Multiplication(const Issuer& issuer, const MmaOperands& operands)
      : form_(operands.form),
        shape_(form_, static_cast<uint32_t>(issuer.read(kDescriptor)), issuer.thread),
        zeros_(issuer.read(kZeroColumns), shape_),
        accumulates_(issuer.read(kAccumulate) != 0),
        sum_scale_(form_.kind == MmaForm::Kind::kI8 ? 0 : static_cast<uint32_t>(issuer.read(kSumScale))),
        thread_(issuer.thread) {
    const auto blocks = static_cast<uint32_t>(issuer.blocks().size());
    for (uint32_t index = 0; index < blocks; ++index) {
      const auto in_shared = [&](SlotIndex slot, const MmaDescriptor::Factor& factor, MatrixExtent extent) {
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

  /// Throws ThreadFault.
  void operator()() const {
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

  /// These three are as in DecodedMma.
  const MmaDescriptor& shape() const { return shape_; }

  std::vector<MmaPart> parts_of(MmaRole role) const {
    std::vector<MmaPart> parts;
    for (const Quarter& each : quarters_) {
      const auto row = static_cast<uint32_t>(each.block * shape_.m / b_.size()) + each.first_row;
      if (role == MmaRole::kD) parts.push_back({each.sums, row, each.first_column});
      if (role == MmaRole::kA && each.a) parts.push_back({*each.a, row, 0});
      if (role == MmaRole::kMetadata && each.metadata) parts.push_back({*each.metadata, row, 0});
      if (role == MmaRole::kAScales && each.a_scales) parts.push_back({each.a_scales->tile, row, 0});
      if (role == MmaRole::kBScales && each.b_scales) parts.push_back({each.b_scales->tile, each.first_column, 0});
    }
    return parts;
  }

  Matrix read(MmaRole role, size_t part) const {
    const Quarter& quarter = quarters_[part];
    switch (role) {
      case MmaRole::kA: return quarter.a ? read_a(*quarter.a) : read_joined(a_);
      case MmaRole::kAScales: return quarter.a_scales->read(quarter.sums.lanes, shape_.scales);
      case MmaRole::kMetadata: return read_partners(*quarter.metadata);
      case MmaRole::kB: return read_b();
      case MmaRole::kBScales: return quarter.b_scales->read(quarter.sums.columns, shape_.scales);
      default: return read_sums(quarter.sums);
    }
  }

 private:
  uint32_t stored_k() const { return shape_.k / (form_.is_sparse ? 2 : 1); }
  /// Of an element of A in tensor memory.
  uint32_t container_bits() const { return form_.packs_fp4() ? 4 : std::max(shape_.a.bits, 8U); }

  MatrixDescriptor descriptor_of(const Issuer& issuer, SlotIndex slot, const MmaDescriptor::Factor& factor) const {
    const MatrixDescriptor descriptor = MatrixDescriptor::of_tcgen05(issuer.read(slot), thread_);
    if (factor.transposed && descriptor.swizzles_pairs != (factor.bits == 32)) {
      throw illegal_instruction(thread_,
                                "a transposed {} has the 128-byte swizzle with 32-byte atoms exactly if it is tf32",
                                slot == kA ? 'A' : 'B');
    }
    return descriptor;
  }

  /// The manual's layouts A to G. A block's rows either spread over all quarters, or the quarters divide the columns
  /// too.
  Quarter place(const Issuer& issuer, const MmaOperands& operands, uint32_t index, uint32_t quarter) const {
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

  Matrix without_unused_bits(Matrix factor) const {
    if (form_.kind != MmaForm::Kind::kTf32) return factor;
    for (uint64_t& element : factor.elements) element >>= 32 - numerics::kTf32.width();
    return factor;
  }

  Matrix read_factor(const SharedMatrix& matrix) const { return without_unused_bits(matrix.read()); }

  /// Puts the second block's rows under those of the first.
  Matrix read_joined(const std::vector<SharedMatrix>& parts) const {
    Matrix joined = read_factor(parts.front());
    if (!form_.is_pair) return joined;
    const Matrix second = read_factor(parts.back());
    joined.elements.insert(joined.elements.end(), second.elements.begin(), second.elements.end());
    joined.rows += second.rows;
    return joined;
  }

  Matrix read_b() const {
    Matrix b = read_joined(b_);
    for (uint32_t column = 0; column < b.rows && zeros_.mask.any(); ++column) {
      if (zeros_.mask[column]) std::fill_n(&b(column, 0), b.columns, 0);
    }
    return b;
  }

  Matrix read_sums(const TensorTile& tile) const {
    Matrix sums(tile.lanes, tile.columns);
    const uint32_t mask = shape_.mode.d == numerics::kF16 ? 0xFFFF : ~0U;
    for (uint32_t row = 0; row < sums.rows; ++row)
      std::transform(tile.cell(row, 0), tile.cell(row, 0) + sums.columns, &sums(row, 0),
                     [&](uint32_t cell) { return cell & mask; });
    return sums;
  }

  Matrix read_a(const TensorTile& tile) const {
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

  /// The byte with the two nibbles of metadata from `nibble` on. Wide elements have two rows in each lane's cell.
  const std::byte* metadata_at(const TensorTile& tile, uint32_t row, uint32_t nibble) const {
    if (shape_.a.bits < 16) return tile.bytes(row) + nibble / 2;
    return tile.bytes(row / 16 * 16 + nibble / 4 * 8 + row % 8) + (row / 8 % 2 * 2 + nibble / 2 % 2);
  }
  uint32_t elements_in_nibble() const { return shape_.a.bits == 32 ? 1 : form_.packs_fp4() ? 4 : 2; }

  Matrix read_partners(const TensorTile& tile) const {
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

  void accumulate(const Quarter& quarter, const numerics::Factors& factors) const {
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

  /// The runs of lanes that are not disabled.
  static std::vector<TensorTile> enabled_sums(const Quarter& quarter) {
    std::vector<TensorTile> runs;
    for (uint32_t row = 0; row < quarter.sums.lanes; ++row) {
      if (!quarter.is_enabled(row)) continue;
      if (row == 0 || !quarter.is_enabled(row - 1)) runs.push_back(quarter.sums.part(row, 0, 0, quarter.sums.columns));
      ++runs.back().lanes;
    }
    return runs;
  }

  TensorAccess access() const {
    TensorAccess access{thread_, {}, {}, [this](const TensorAccess::Visit& visit) {
                          for (const Quarter& quarter : quarters_) {
                            for_each_input_of_rows(quarter, visit);
                            for_each_input_of_columns(quarter, visit);
                            if (form_.shifts_a) for_each_shifted(quarter.a.value(), visit);
                          }
                        }};
    for (const Quarter& quarter : quarters_) {
      for (const TensorTile& sums : enabled_sums(quarter)) {
        access.writes.push_back(sums);
        if (accumulates_) access.reads.push_back(sums);
      }
      if (form_.shifts_a) access.writes.push_back(quarter.a.value());
      if (quarter.a) access.reads.push_back(*quarter.a);
      if (quarter.metadata) access.reads.push_back(*quarter.metadata);
      if (quarter.a_scales) access.reads.push_back(quarter.a_scales->tile);
      if (quarter.b_scales) access.reads.push_back(quarter.b_scales->tile);
    }
    return access;
  }

  void for_each_input_of_rows(const Quarter& quarter, const TensorAccess::Visit& visit) const {
    const TensorTile& sums = quarter.sums;
    const auto feeds = [&](uint32_t row, std::span<const std::byte> from) {
      if (row < sums.lanes && quarter.is_enabled(row)) visit({from, sums.part(row, 1, 0, sums.columns)});
    };
    if (!quarter.a) {
      a_[quarter.block].for_each_element(
          [&](uint32_t row, uint32_t /*k*/, std::span<const std::byte> from) { feeds(row - quarter.first_row, from); });
    }
    const size_t sum_bytes = shape_.mode.d == numerics::kF16 ? 2 : kCellBytes;
    for (uint32_t row = 0; row < sums.lanes; ++row) {
      for (uint32_t i = 0; quarter.a && i < quarter.a->columns; ++i) feeds(row, {quarter.a->bytes(row, i), kCellBytes});
      for (uint32_t i = 0; quarter.metadata && i < stored_k() / elements_in_nibble(); i += 2)
        feeds(row, {metadata_at(*quarter.metadata, row, i), 1});
      for (uint32_t i = 0; quarter.a_scales && i < shape_.scales; ++i) feeds(row, {quarter.a_scales->at(row, i), 1});
      for (uint32_t column = 0; accumulates_ && quarter.is_enabled(row) && column < sums.columns; ++column)
        visit({{sums.bytes(row, column), sum_bytes}, sums.part(row, 1, column, 1)});
    }
  }

  void for_each_input_of_columns(const Quarter& quarter, const TensorAccess::Visit& visit) const {
    const std::vector<TensorTile> runs = enabled_sums(quarter);
    const auto feeds = [&](uint32_t column, std::span<const std::byte> from) {
      if (column >= quarter.sums.columns) return;
      for (const TensorTile& run : runs) visit({from, run.part(0, run.lanes, column, 1)});
    };
    for (size_t part = 0; part < b_.size(); ++part) {
      b_[part].for_each_element([&](uint32_t line, uint32_t /*k*/, std::span<const std::byte> from) {
        const auto column = static_cast<uint32_t>(part * shape_.n / b_.size()) + line;
        if (!zeros_.mask[column]) feeds(column - quarter.first_column, from);
      });
    }
    for (uint32_t column = 0; quarter.b_scales && column < quarter.sums.columns; ++column) {
      for (uint32_t i = 0; i < shape_.scales; ++i) feeds(column, {quarter.b_scales->at(column, i), 1});
    }
  }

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

void multiply(const Op& op, const Step& step, MmaOperands operands) {
  step.threads.for_each([&](uint32_t thread) {
    const Issuer issuer(op, step, thread, operands.form.is_pair);
    issuer.issue(Multiplication(issuer, operands));
  });
}

/// While it lives, a launch has no observers.
class Unobserved {
 public:
  explicit Unobserved(machine::Grid& grid) : all_(grid.config.observers.all) { hidden_.swap(all_); }
  Unobserved(const Unobserved&) = delete;
  Unobserved& operator=(const Unobserved&) = delete;
  ~Unobserved() { hidden_.swap(all_); }

 private:
  std::vector<machine::Observer*>& all_;
  std::vector<machine::Observer*> hidden_;
};

}  // namespace

DecodedMma decode_mma(Block& block, machine::Position position, uint32_t thread) {
  // Other ops may prepare the operands.
  const ir::Instruction* const instruction = position.op().instruction;
  for (; position.op().get_if<MmaOperands>() == nullptr; position = position.next()) {
    if (position.op().instruction != instruction)
      throw illegal_instruction(thread, "its form does not run on this GPU");
  }
  const auto& operands = position.op().get<MmaOperands>();
  const ThreadSet threads = ThreadSet::only(thread);
  const Step step{block, position.activation->registers, threads};
  const Unobserved unobserved(block.grid);
  const auto mma =
      std::make_shared<const Multiplication>(Issuer(position.op(), step, thread, operands.form.is_pair), operands);
  return {operands.form, mma->shape(), [mma](MmaRole role) { return mma->parts_of(role); },
          [mma](MmaRole role, size_t part) { return mma->read(role, part); }};
}

void lower_mma(Emitter& e) {
  const bool has_a_descriptor = e.instruction().operand("a")->form->kind != isa::OperandForm::Kind::kAddress;
  Slots slots = {has_a_descriptor ? e.slot("a") : e.constant(0, Type::kB64),
                 e.slot("b"),
                 e.slot("shape"),
                 e.slot("accumulate"),
                 e.slot("scale"),
                 e.slot("zero_columns")};
  for (const Slot& word : e.slots("lanes")) slots.push_back(word);
  slots.resize(kDisabled + 2 * TensorMemory::kQuarters, e.constant(0, Type::kB32));
  const auto address = [&](std::string_view name) {
    return e.instruction().operand(name) != nullptr ? AddressOperand::of(e, name, slots) : AddressOperand();
  };
  const MmaOperands operands{
      MmaForm::of(e),      address("tensor"),   has_a_descriptor ? std::nullopt : std::optional(address("a")),
      address("metadata"), address("a_scales"), address("b_scales")};
  e.emit<multiply>(slots, operands);
}

}  // namespace ptxrun::ops::tcgen05
