// Lowering tcgen05.mma.
#include "interp/ops/tcgen05/multiplication.h"

namespace ptxrun::ops::tcgen05 {

namespace {

void multiply(const Op& op, const Step& step, MmaOperands operands) {
  step.threads.for_each([&](uint32_t thread) {
    const Issuer issuer(op, step, thread, operands.form.is_pair);
    issuer.issue(Multiplication(issuer, operands));
  });
}

}  // namespace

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
