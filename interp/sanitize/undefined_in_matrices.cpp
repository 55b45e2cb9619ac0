// Taints in the fragments of matrices, as they are moved and multiplied.
#include <algorithm>

#include "interp/ops/mma.h"
#include "interp/sanitize/undefined_values.h"

namespace ptxrun::sanitize {
namespace {

using machine::kAllLanes;
using machine::kWarpSize;
using ops::Fragment;
using Action = TaintPlan::Action;
using Spot = MemoryTaints::Spot;

/// Part of a register.
struct Element {
  const ir::Register* reg;
  Uint128 bits;
};

/// Which row and column of a warp's product each part of its registers belongs to. wmma's m8n32 is the transpose of an
/// m32n8, and the four products of mma.m8n8k4 lie along a diagonal.
class ProductLayout {
 public:
  explicit ProductLayout(const ir::Instruction& instruction) : instruction_(instruction) {
    const isa::Mnemonic& mnemonic = *instruction.mnemonic;
    const ops::MmaShape shape = ops::shape_of(mnemonic);
    const bool is_group = mnemonic.first_word() == "wgmma";
    const uint32_t bits = mnemonic.types().size() == 2 ? 16 : std::min(isa::bits_of(mnemonic.type(1)), 32U);
    if (shape.m == 8 && bits == 16 && instruction.is(Opcode::kMma)) quads_ = ops::quads_of(mnemonic);
    is_swapped_ = !is_group && shape.m < shape.n;
    rows = quads_ ? kWarpSize : is_group ? 16 : std::max(shape.m, shape.n);
    columns = quads_ ? kWarpSize : is_swapped_ ? shape.m : shape.n;
    words_in_column = shape.k * bits / 32;
    words_in_row = words_in_column / (mnemonic.has(Modifier::kSp, Modifier::kSpOrderedMetadata) ? 2 : 1);
  }

  /// Calls `visit(lane, element, row or column)` for each part of a factor, unless it is in shared memory.
  template <class Visit>
  void for_each_in_factor(bool is_left, const Visit& visit) const {
    const ir::Operand& factor = *instruction_.operand(is_left != is_swapped_ ? "a" : "b");
    if (factor.type == isa::Type::kB64) return;
    for (uint32_t quad = 0; quads_ && quad < 4; ++quad) {
      ops::Quads::for_each_factor(quad, is_left ? quads_->a_by_rows : quads_->b_by_columns,
                                  [&](uint32_t lane, uint32_t index, uint32_t line, uint32_t /*k*/) {
                                    visit(lane, element_of(factor, index, 16), 8 * quad + line);
                                  });
    }
    if (quads_) return;
    (is_left ? Fragment::factor(rows, words_in_row, 32, 16) : Fragment::factor(columns, words_in_column, 32, 8))
        .for_each([&](uint32_t lane, uint32_t index, uint32_t line, uint32_t /*k*/) {
          visit(lane, Element{factor.values[index].reg, kEveryBit}, line);
        });
  }

  /// Calls `visit(lane, element, row, column)` for each of the sums in the operand of this name.
  template <class Visit>
  void for_each_sum(std::string_view name, const Visit& visit) const {
    const ir::Operand& sums = *instruction_.operand(name);
    const uint32_t bits = sums.type == isa::Type::kF16x2 ? 16 : isa::bits_of(sums.type);
    for (uint32_t quad = 0; quad < (quads_ ? 4 : 1); ++quad) {
      const auto place = [&](uint32_t lane, uint32_t index, uint32_t row, uint32_t column) {
        visit(lane, element_of(sums, index, bits), 8 * quad + row, 8 * quad + column);
      };
      quads_ ? ops::Quads::for_each_sum(quad, bits, place) : Fragment::sums(rows, columns, bits).for_each(place);
    }
  }

  uint32_t rows;
  uint32_t columns;
  uint32_t words_in_row;     ///< Of the left factor.
  uint32_t words_in_column;  ///< Of the right.

 private:
  static Element element_of(const ir::Operand& vector, uint32_t index, uint32_t bits) {
    const uint32_t per_register = bits == 16 ? 2 : 1;
    return {vector.values[index / per_register].reg, every_bit_of(bits) << (index % per_register * bits)};
  }

  const ir::Instruction& instruction_;
  std::optional<ops::Quads> quads_;
  bool is_swapped_;
};

}  // namespace

void UndefinedValues::move_row(const TaintPlan& plan, const Site& site, const Spot& row) {
  constexpr uint32_t kSide = 8;
  RegisterTaints& registers = registers_of(*row.block);
  const uint32_t lane = row.thread % kWarpSize;
  const bool transposes = site.instruction->has(Modifier::kTrans);
  for (uint32_t column = 0; column < kSide; ++column) {
    const uint32_t half = transposes ? column * kSide + lane % kSide : lane % kSide * kSide + column;
    const uint32_t holder = row.thread - lane + half / 2;
    const uint32_t shift = half % 2 * 16;
    const Spot element = row + size_t{2} * column;
    if (plan.action == Action::kStoreRows) {
      const Taint taint = read(plan.inputs[lane / kSide], *row.block, holder);
      launch_->memory.write(element, 2, taint.with(taint.bits >> shift), site);
    } else if (const Taint taint = launch_->memory.read(element, 2, site)) {
      registers.add(plan.results[lane / kSide], holder, taint.with(taint.bits << shift));
    }
  }
}

void UndefinedValues::move_element(const TaintPlan& plan, const Site& site, const Spot& spot, uint32_t index) {
  const isa::Type type = site.instruction->mnemonic->type();
  const uint32_t bits = type == isa::Type::kB1 ? 32 : isa::bits_of(type);
  const uint32_t per_register = std::max(32 / bits, 1U);
  const uint32_t shift = index % per_register * bits;
  const size_t size = std::max(bits / 8, 1U);
  if (plan.action == Action::kStoreFragment) {
    const Taint taint = read(plan.inputs[index / per_register], *spot.block, spot.thread);
    return launch_->memory.write(spot, size, taint.with(taint.bits >> shift), site);
  }
  const Taint taint = launch_->memory.read(spot, size, site);
  registers_of(*spot.block)
      .add(plan.results[index / per_register], spot.thread, taint.with(every_bit_of(bits) << shift));
}

void UndefinedValues::gather_product(const TaintPlan& plan, const Site& site, const Step& step) {
  machine::ThreadSet& gathered = launch_->blocks[&step.block].gathered;
  gathered.add(step.threads);
  for (const uint32_t warp : step.threads.warps()) {
    if (gathered[warp] != kAllLanes) continue;
    gathered.assign(warp, 0);
    if (meets_taint_) multiply(plan, site, step.block, warp);
  }
}

// An undefined element of A spoils its row of sums, and one of B its column.
void UndefinedValues::multiply(const TaintPlan& plan, const Site& site, const Block& block, uint32_t warp) {
  const ProductLayout layout(*site.instruction);
  RegisterTaints& registers = registers_of(block);
  const uint32_t first = warp * kWarpSize;
  const auto taint_of = [&](uint32_t lane, Element element) {
    const Taint taint = registers.read(element.reg, first + lane, site);
    return taint.with(taint.bits & element.bits);
  };
  std::vector<Taint> rows(layout.rows);
  std::vector<Taint> columns(layout.columns);
  std::vector<Taint> sums(rows.size() * columns.size());
  layout.for_each_in_factor(true, [&](uint32_t lane, Element a, uint32_t row) { rows[row] |= taint_of(lane, a); });
  layout.for_each_in_factor(false,
                            [&](uint32_t lane, Element b, uint32_t column) { columns[column] |= taint_of(lane, b); });
  const ir::Operand* const accumulate = site.instruction->operand("accumulate");
  if (accumulate == nullptr || value_of(accumulate->values.front(), block, first) != 0) {
    layout.for_each_sum(accumulate == nullptr ? "c" : "d",
                        [&](uint32_t lane, Element c, uint32_t row, uint32_t column) {
                          sums[row * columns.size() + column] = taint_of(lane, c);
                        });
  }
  for (const ir::Register* result : plan.results) registers.define(result, warp, kAllLanes);
  layout.for_each_sum("d", [&](uint32_t lane, Element d, uint32_t row, uint32_t column) {
    Taint taint = sums[row * columns.size() + column];
    taint |= rows[row];
    taint |= columns[column];
    if (taint) registers.add(d.reg, first + lane, taint.smeared().with(d.bits));
  });
}

// wgmma reads the chunks of A, if that is in shared memory, and then those of B. A chunk lies along K, or if the
// matrix is transposed, across 8 of its lines.
void UndefinedValues::multiply_chunk(const Site& site, const Spot& chunk, uint32_t index) {
  constexpr uint32_t kChunkWords = 4;
  const ir::Instruction& instruction = *site.instruction;
  const ProductLayout layout(instruction);
  const uint32_t chunks_of_a =
      instruction.operand("a")->type == isa::Type::kB64 ? layout.rows * layout.words_in_row / kChunkWords : 0;
  const bool is_of_a = index < chunks_of_a;
  const uint32_t line = (is_of_a ? index / (layout.words_in_row / kChunkWords)
                                 : (index - chunks_of_a) / (layout.words_in_column / kChunkWords));
  const ir::Operand* const transpose = instruction.operand(is_of_a ? "transpose_a" : "transpose_b");
  const bool is_transposed = transpose != nullptr && transpose->values.front().bits != 0;

  const Taint taint = launch_->memory.read(chunk, kChunkWords * sizeof(uint32_t), site);
  const auto spoils = [&](uint32_t other) {
    if (!is_transposed) return other == line;
    return other / 8 == line / 8 && static_cast<uint16_t>(taint.bits >> (other % 8 * 16)) != 0;
  };
  RegisterTaints& registers = registers_of(*chunk.block);
  layout.for_each_sum("d", [&](uint32_t lane, Element d, uint32_t row, uint32_t column) {
    if (spoils(is_of_a ? row : column)) registers.add(d.reg, chunk.thread + lane, taint.smeared().with(d.bits));
  });
}

}  // namespace ptxrun::sanitize
