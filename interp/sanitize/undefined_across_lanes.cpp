// Taints that pass between threads without memory: shuffles, votes and matrices.
#include <algorithm>

#include "interp/ops/products.h"
#include "interp/sanitize/undefined_values.h"

namespace ptxrun::sanitize {
namespace {

using machine::kAllLanes;
using machine::kWarpSize;
using machine::Lanes;
using machine::SetBits;
using machine::WarpCells;
using ops::Fragment;
using Action = TaintPlan::Action;
using Spot = MemoryTaints::Spot;

constexpr uint32_t kChunkBytes = 16;

/// The taint of any, all or the count of some predicates.
class Poll {
 public:
  void add(const Taint& taint, bool vote) {
    doubt_ |= taint;
    if (!taint) is_certain_[vote ? 1 : 0] = true;
  }
  Taint result(const isa::Mnemonic& mnemonic) const {
    const bool is_settled = (mnemonic.which({"any", "or"}) && is_certain_[1]) ||
                            (mnemonic.which({"all", "and"}) && is_certain_[0]) ||
                            (mnemonic.has("uni") && is_certain_[0] && is_certain_[1]);
    return is_settled ? Taint() : doubt_.smeared();
  }

 private:
  Taint doubt_;
  std::array<bool, 2> is_certain_{};  ///< That some thread votes false, and that some thread votes true.
};

/// A warp's product, as the hardware sees it: wmma's m8n32 is the transpose of an m32n8.
struct Shape {
  uint32_t rows;
  uint32_t columns;
  uint32_t a_registers;
  uint32_t b_registers;
  bool is_swapped;

  explicit Shape(const isa::Mnemonic& mnemonic) {
    const ops::ProductShape shape = ops::shape_of(mnemonic);
    const bool is_group = mnemonic.opcode() == "wgmma";
    const uint32_t bits = mnemonic.types().size() == 2 ? 16 : std::min(isa::bits_of(mnemonic.type(1)), 32U);
    is_swapped = !is_group && shape.m < shape.n;
    rows = is_group ? 16 : std::max(shape.m, shape.n);
    columns = is_swapped ? shape.m : shape.n;
    const uint32_t words = shape.k * bits / 32;
    a_registers = rows * words / kWarpSize / (mnemonic.which({"sp", "sp::ordered_metadata"}) ? 2 : 1);
    b_registers = columns * words / kWarpSize;
  }
};

/// Calls `visit(lane, register, bits, row, column)` for each sum.
template <class Visit>
void for_each_sum(const Shape& shape, const ir::Operand& sums, const Visit& visit) {
  const uint32_t bits = sums.type == isa::Type::kF16x2 ? 16 : isa::bits_of(sums.type);
  const uint32_t per_register = bits == 16 ? 2 : 1;
  Fragment::sums(shape.rows, shape.columns, bits)
      .for_each([&](uint32_t lane, uint32_t index, uint32_t row, uint32_t column) {
        visit(lane, sums.values[index / per_register].reg, every_bit_of(bits) << (index % per_register * bits), row,
              column);
      });
}

}  // namespace

void UndefinedValues::on_meeting(Block& block, std::span<const machine::WarpParty> parties) {
  const uint32_t warp = parties.front().warp;
  const isa::Mnemonic& mnemonic = *parties.front().position.op().instruction->mnemonic;
  const bool shuffles = mnemonic.name() == "shfl";
  Lanes present = 0;
  Lanes tainted = 0;
  for (const machine::WarpParty& party : parties) {
    RegisterTaints& registers = registers_of(block, party.position.activation);
    present |= party.lanes;
    for (const ir::Register* reg : launch_->plans[*party.position.op().site].registers)
      tainted |= party.lanes & registers.tainted_lanes(reg, warp);
  }
  if (tainted == 0 && (present == kAllLanes || !shuffles)) return;

  WarpCells<Taint> data;
  WarpCells<Taint> steering;  // Of a shuffle's choice of lane.
  Poll poll;
  Taint any;
  Taint ballot;
  for (const auto& [position, same_warp, lanes, members] : parties) {
    const Site& site = *position.op().site;
    const std::vector<TaintPlan::Input>& inputs = launch_->plans[site].inputs;
    RegisterTaints& registers = registers_of(block, position.activation);
    for (const uint32_t lane : SetBits(inputs.empty() ? 0 : lanes)) {
      const uint32_t thread = warp * kWarpSize + lane;
      any |= data[lane] = registers.read(inputs[0].value->reg, thread, site);
      ballot |= data[lane].with(data[lane].bits << lane);
      poll.add(data[lane], value_of(*inputs[0].value, block, *position.activation, thread) != 0);
      for (size_t i = 1; i < inputs.size(); ++i) {
        const Taint taint = registers.read(inputs[i].value->reg, thread, site);
        steering[lane] |= taint.with(taint.bits & (i == 1 ? 0x1F : 0x1F1F)).smeared();
      }
    }
  }

  WarpCells<Taint> results;
  results.fill(mnemonic.has("ballot") ? ballot : mnemonic.name() == "vote" ? poll.result(mnemonic) : any.smeared());
  if (mnemonic.name() == "movmatrix") {
    machine::WarpInputs in{};
    machine::WarpResults out{};
    std::ranges::transform(data, in.a.begin(), [](const Taint& taint) { return static_cast<uint64_t>(taint.bits); });
    parties.front().position.op().parameters<machine::WarpOperation>()(in, present, out);
    for (const uint32_t lane : SetBits(present)) results[lane] = any.with(out.d[lane]);
  }
  const WarpCells<uint32_t> sources = shuffles ? machine::shuffle_sources(parties) : WarpCells<uint32_t>();
  for (const auto& [position, same_warp, lanes, members] : parties) {
    const std::vector<const ir::Register*>& to = launch_->plans[*position.op().site].results;
    for (const uint32_t lane : SetBits(to.empty() ? 0 : lanes)) {
      const uint32_t thread = warp * kWarpSize + lane;
      const uint32_t source = sources[lane];
      if (shuffles) {
        results[lane] = steering[lane];
        results[lane] |=
            (present >> source & 1) != 0
                ? data[source]
                : Taint{kEveryBit, {Actor::at(position, block, thread), Origin::AbsentLane{source, members}}};
      }
      RegisterTaints& registers = registers_of(block, position.activation);
      registers.write(to.front(), thread, results[lane]);
      if (to.size() > 1) registers.write(to.back(), thread, shuffles ? steering[lane] : results[lane]);
    }
  }
}

void UndefinedValues::on_barrier_release(Block& block, uint32_t /*barrier*/, std::span<const machine::Group> waiting) {
  const auto for_each_voter = [&](const auto& visit) {
    for (const machine::Group& group : waiting) {
      const Site& site = *group.position.op().site;
      const TaintPlan& plan = launch_->plans[site];
      if (plan.action != Action::kReduceAtBarrier) continue;
      RegisterTaints& registers = registers_of(block, group.position.activation);
      group.threads.for_each(
          [&](uint32_t thread) { visit(*group.position.activation, site, plan, registers, thread); });
    }
  };
  Poll poll;
  for_each_voter([&](const machine::Activation& call, const Site& site, const TaintPlan& plan,
                     RegisterTaints& registers, uint32_t thread) {
    const ir::Value& vote = *plan.inputs.front().value;
    poll.add(registers.read(vote.reg, thread, site), value_of(vote, block, call, thread) != 0);
  });
  for_each_voter([&](const machine::Activation& /*call*/, const Site& site, const TaintPlan& plan,
                     RegisterTaints& registers, uint32_t thread) {
    registers.write(plan.results.front(), thread, poll.result(*site.instruction->mnemonic));
  });
}

void UndefinedValues::move_row(const TaintPlan& plan, const Site& site, const Spot& row) {
  constexpr uint32_t kSide = 8;
  RegisterTaints& registers = registers_of(*row.block);
  const uint32_t lane = row.thread % kWarpSize;
  const bool transposes = site.instruction->mnemonic->has("trans");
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
  const ir::Instruction& instruction = *site.instruction;
  const Shape shape(*instruction.mnemonic);
  RegisterTaints& registers = registers_of(block);
  const uint32_t first = warp * kWarpSize;
  const bool is_group = plan.action == Action::kGroupProduct;

  // mma.m8n8k4 on f16 is four products, which are not told apart.
  if (instruction.is("mma") && instruction.mnemonic->has("m8n8k4") &&
      instruction.mnemonic->type(1) == isa::Type::kF16) {
    Taint any;
    for (uint32_t thread = first; thread < first + kWarpSize; ++thread) {
      for (const TaintPlan::Input& input : plan.inputs) any |= read(input, block, thread);
    }
    for (uint32_t thread = first; thread < first + kWarpSize; ++thread) {
      for (const ir::Register* result : plan.results) registers.write(result, thread, any.smeared());
    }
    return;
  }

  const auto lines_of = [&](std::string_view name, uint32_t count, uint32_t lines, uint32_t tile) {
    std::vector<Taint> taints(lines);
    const ir::Operand& factor = *instruction.operand(name);
    if (is_group && factor.type == isa::Type::kB64) return taints;
    Fragment::factor(lines, count * kWarpSize / lines, 32, tile)
        .for_each([&](uint32_t lane, uint32_t index, uint32_t line, uint32_t /*k*/) {
          taints[line] |= registers.read(factor.values[index].reg, first + lane, site);
        });
    return taints;
  };
  const std::vector<Taint> rows = lines_of(shape.is_swapped ? "b" : "a", shape.a_registers, shape.rows, 16);
  const std::vector<Taint> columns = lines_of(shape.is_swapped ? "a" : "b", shape.b_registers, shape.columns, 8);
  std::vector<Taint> sums(size_t{shape.rows} * shape.columns);
  if (!is_group || value_of(instruction.operand("accumulate")->values.front(), block, first) != 0) {
    for_each_sum(shape, *instruction.operand(is_group ? "d" : "c"),
                 [&](uint32_t lane, const ir::Register* reg, Uint128 bits, uint32_t row, uint32_t column) {
                   const Taint taint = registers.read(reg, first + lane, site);
                   sums[row * shape.columns + column] = taint.with(taint.bits & bits);
                 });
  }
  for (const ir::Register* result : plan.results) registers.define(result, warp, kAllLanes);
  for_each_sum(shape, *instruction.operand("d"),
               [&](uint32_t lane, const ir::Register* reg, Uint128 bits, uint32_t row, uint32_t column) {
                 Taint taint = sums[row * shape.columns + column];
                 taint |= rows[row];
                 taint |= columns[column];
                 if (taint) registers.add(reg, first + lane, taint.with(bits));
               });
}

// wgmma reads the chunks of A, if that is in shared memory, and then those of B. A chunk lies along K, or if the
// matrix is transposed, across 8 of its lines.
void UndefinedValues::multiply_chunk(const Site& site, const Spot& chunk, uint32_t index) {
  constexpr uint32_t kChunksOfA = 32;
  const ir::Instruction& instruction = *site.instruction;
  const Shape shape(*instruction.mnemonic);
  const bool reads_a = instruction.operand("a")->values.size() == 1;
  const bool is_of_a = reads_a && index < kChunksOfA;
  if (reads_a && !is_of_a) index -= kChunksOfA;
  const uint32_t chunks_per_line =
      (is_of_a ? shape.a_registers * 8 / shape.rows : shape.b_registers * 8 / shape.columns);
  const ir::Operand* const transpose = instruction.operand(is_of_a ? "transpose_a" : "transpose_b");
  const bool is_transposed = transpose != nullptr && transpose->values.front().bits != 0;
  const uint32_t first_line = is_transposed ? index / (8 * chunks_per_line) * 8 : index / chunks_per_line;

  const Taint taint = launch_->memory.read(chunk, kChunkBytes, site);
  const auto spoils = [&](uint32_t line) {
    if (!is_transposed) return line == first_line;
    return line - first_line < 8 && static_cast<uint16_t>(taint.bits >> (16 * (line - first_line))) != 0;
  };
  RegisterTaints& registers = registers_of(*chunk.block);
  for_each_sum(shape, *instruction.operand("d"),
               [&](uint32_t lane, const ir::Register* reg, Uint128 bits, uint32_t row, uint32_t column) {
                 if (spoils(is_of_a ? row : column)) registers.add(reg, chunk.thread + lane, taint.with(bits));
               });
}

}  // namespace ptxrun::sanitize
