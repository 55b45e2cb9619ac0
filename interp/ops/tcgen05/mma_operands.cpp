#include "interp/ops/tcgen05/mma_operands.h"

#include "interp/ops/tcgen05/multiplication.h"

namespace ptxrun::ops::tcgen05 {

namespace {

/// While it lives, a launch has no observers.
class Unobserved {
 public:
  explicit Unobserved(machine::Grid& grid) : all_(grid.config.observers) { std::swap(hidden_, all_); }
  Unobserved(const Unobserved&) = delete;
  Unobserved& operator=(const Unobserved&) = delete;
  ~Unobserved() { std::swap(hidden_, all_); }

 private:
  machine::Observers& all_;
  machine::Observers hidden_;
};

}  // namespace

std::vector<MmaPart> Multiplication::parts_of(MmaRole role) const {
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

Matrix Multiplication::read(MmaRole role, size_t part) const {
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

}  // namespace ptxrun::ops::tcgen05
