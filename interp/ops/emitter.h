#pragma once

#include <functional>
#include <vector>

#include "interp/ops/frame.h"
#include "interp/ops/handler.h"
#include "interp/ops/kernel_layout.h"
#include "interp/ops/options.h"

namespace ptxrun::ops {

using ir::Space;
using ir::Type;
using machine::Slot;
using Slots = std::vector<Slot>;

/// Thrown while lowering a valid instruction that the interpreter cannot run.
struct Unimplemented {};

/// A base in a slot of 32 or 64 bits, plus a constant.
struct Address {
  Slot base;
  uint64_t offset = 0;
  Space space = Space::kGeneric;
};

/// Turns one instruction into ops. Whatever is not a plain register or constant of the right width goes through a
/// temporary, so that handlers see only slots.
class Emitter {
 public:
  Emitter(const ir::Instruction& instruction, Frame& frame, const KernelLayout& layout, machine::Code& code,
          const Options& options);

  const ir::Instruction& instruction() const { return instruction_; }
  const isa::Mnemonic& mnemonic() const { return *instruction_.mnemonic; }
  bool is(auto... opcodes) const { return mnemonic().is(opcodes...); }
  bool has(auto... modifiers_or_effects) const { return mnemonic().has(modifiers_or_effects...); }
  Type type(size_t index = 0) const { return mnemonic().type(index); }
  const ir::Module& module() const { return *code_.function->module; }
  const Options& options() const { return options_; }
  const KernelLayout& layout() const { return layout_; }
  Frame& frame() { return frame_; }
  machine::Code& code() { return code_; }

  Slot source(const ir::Value& value, Type type);
  Slot destination(const ir::Value& value, Type type);
  Slots slots(const ir::Operand& operand);
  /// The slots of the operand that the form table calls `name`.
  Slots slots(std::string_view name);
  /// The slot of a scalar operand, which reads as `absent` if it is left out.
  Slot slot(std::string_view name, Type type = Type::kB32, uint64_t absent = 0);
  /// The `p` of `d|p`, or somewhere to discard it.
  Slot paired_predicate();
  /// Every operand in order, the `p` of `d|p` among them.
  Slots all_slots();
  Address address(const ir::Operand& operand);

  Slot constant(uint64_t bits, Type type) { return frame_.constant(bits, cell_size_of(type)); }
  Slot temporary(Type type) { return frame_.temporary(cell_size_of(type)); }

  template <class Parameters>
  void emit(Handler<Parameters> handler, Slots slots, std::type_identity_t<Parameters> parameters = {}) {
    add(Op(handler, std::move(slots), std::move(parameters)));
  }
  template <auto Function>
  void emit(Slots slots = {}, ParametersOf<Function> parameters = {}) {
    emit(kHandler<Function>, std::move(slots), std::move(parameters));
  }
  void copy(Slot to, Slot from);
  /// Chops or extends, as cvt does between integers.
  void resize(Slot to, Type to_type, Slot from, Type from_type);
  /// A slot of `type` that holds `a + b`.
  Slot sum(Slot a, Slot b, Type type);

  /// Emits the op that tells observers that the instruction is done.
  void end_site();
  /// Emits what has to follow the instruction's own ops.
  void finish();

 private:
  void add(Op op);
  Slot register_slot(const ir::Register& reg);
  Slot register_as(const ir::Register& reg, Type type, bool is_signed = false);
  Address address_of(const ir::Value& value);
  /// As a value, a shared address says which block of the cluster it belongs to.
  Address with_block_rank(Address address, Type type);

  const ir::Instruction& instruction_;
  Frame& frame_;
  const KernelLayout& layout_;
  machine::Code& code_;
  const Options& options_;
  std::optional<Slot> guard_;
  std::vector<std::function<void()>> epilogue_;
};

/// Runs the lanes that a fast handler leaves to a more careful one.
void run_for_lanes(machine::Executor careful, const Op& op, const Step& step, uint32_t warp, Lanes lanes);

/// The handler of `Function`, compiled for the host's vector unit.
template <auto Function>
Handler<ParametersOf<Function>> vectorized(const Options& options) {
  return {numerics::compiled_for<execute<Function>>(options.host_level), signature_of<Function>()};
}

}  // namespace ptxrun::ops
