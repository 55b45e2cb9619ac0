#include "interp/ops/emitter.h"

#include "interp/ir/literals.h"
#include "interp/machine/block.h"
#include "interp/numerics/bits.h"
#include "interp/ops/handles.h"
#include "interp/ops/lanewise.h"
#include "interp/ops/modifiers.h"
#include "interp/ops/special_registers.h"

namespace ptxrun::ops {
namespace {

using Kind = ir::Value::Kind;

/// For registers of 128 bits, which only the relaxed operands of ld, st and cvt convert to or from.
Uint128 resize_widest(uint64_t a, numerics::IntegerFormat from) { return static_cast<Uint128>(from.value(a)); }

void add_shared_base(const Op& op, const Step& step, uint64_t offset) {
  step.registers.fill(op.slots[0], step.threads, offset + step.block.shared_base());
}

void tell_after(const Op& op, const Step& step) {
  const machine::Observers& observers = step.block.config.observers;
  observers.tell_only<&machine::Observer::after>(observers.audience_of(*op.site).after, *op.site, step);
}

}  // namespace

Emitter::Emitter(const ir::Instruction& instruction, Frame& frame, const KernelLayout& layout, machine::Code& code,
                 const Options& options)
    : instruction_(instruction), frame_(frame), layout_(layout), code_(code), options_(options) {
  if (!instruction.guard) return;
  Slot guard = source(*instruction.guard, Type::kPred);
  bool overwrites_guard = false;
  ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
    overwrites_guard |= is_written && value.reg == instruction.guard->reg;
  });
  if (overwrites_guard) {
    const Slot saved = temporary(Type::kPred);
    copy(saved, guard);
    guard = saved;
  }
  guard_ = guard;
}

void Emitter::add(Op op) {
  op.guard = guard_;
  op.instruction = &instruction_;
  code_.ops.push_back(std::move(op));
}

void Emitter::end_site() {
  emit<tell_after>();
  code_.ops.back().ends_site = true;
}

void Emitter::finish() {
  for (const auto& step : epilogue_) step();
}

Slot Emitter::register_slot(const ir::Register& reg) {
  return reg.module_scope ? layout_.slot_of(reg) : frame_.slot_of(reg);
}

Slot Emitter::register_as(const ir::Register& reg, Type type, bool is_signed) {
  const Slot slot = register_slot(reg);
  if (slot.cell_size == cell_size_of(type) && isa::bits_of(reg.type) >= isa::bits_of(type)) return slot;
  const Slot resized = temporary(type);
  resize(resized, type, slot,
         isa::type_with(is_signed ? isa::TypeKind::kSigned : isa::TypeKind::kBits, isa::bits_of(reg.type)));
  return resized;
}

Slot Emitter::source(const ir::Value& value, Type type) {
  Slot slot;
  uint64_t offset = value.bits;
  switch (value.kind) {
    case Kind::kSink:
    case Kind::kConstant: return constant(ir::bits_of_constant(value, options_.profile.compiler), type);
    case Kind::kFunction: return constant(layout_.image().address_of(*value.function) + offset, type);
    case Kind::kRegister: slot = register_as(*value.reg, type); break;
    case Kind::kSpecial: read_special_register(*this, slot = temporary(type), value); break;
    case Kind::kVariable: {
      if (value.variable->space == Space::kOpaque && isa::bits_of(type) == 64)
        return read_reference(*this, *value.variable);
      const Address address = with_block_rank(address_of(value), value.reg == nullptr ? type : Type::kU64);
      if (address.base.bank == machine::Bank::kConstant) return constant(address.offset, type);
      slot = address.base;
      if (slot.cell_size != cell_size_of(type))
        resize(slot = temporary(type), type, address.base, address.base.cell_size == 4 ? Type::kU32 : Type::kU64);
      offset = address.offset;
    }
  }
  slot.inverted = value.negated && type == Type::kPred;
  return offset != 0 ? sum(slot, constant(offset, type), type) : slot;
}

Slot Emitter::destination(const ir::Value& value, Type type) {
  if (value.kind == Kind::kSink) return temporary(type);
  const Slot slot = register_slot(*value.reg);
  if (slot.cell_size == cell_size_of(type)) return slot;
  const Slot narrow = temporary(type);
  epilogue_.emplace_back([this, slot, narrow, type, wide = value.reg->type] { resize(slot, wide, narrow, type); });
  return narrow;
}

Slots Emitter::slots(const ir::Operand& operand) {
  Slots all;
  all.reserve(operand.values.size());
  for (const ir::Value& value : operand.values) {
    all.push_back(operand.is_destination() ? destination(value, operand.type) : source(value, operand.type));
  }
  return all;
}

Slots Emitter::slots(std::string_view name) {
  const ir::Operand* operand = instruction_.operand(name);
  return operand != nullptr ? slots(*operand) : Slots();
}

Slot Emitter::slot(std::string_view name, Type type, uint64_t absent) {
  const Slots found = slots(name);
  return found.empty() ? constant(absent, type) : found.front();
}

Slot Emitter::paired_predicate() {
  return destination(instruction_.operands.front().predicate.value_or(ir::Value()), Type::kPred);
}

Slots Emitter::all_slots() {
  Slots all;
  for (const ir::Operand& operand : instruction_.operands) {
    for (const Slot& each : slots(operand)) all.push_back(each);
    if (operand.predicate) all.push_back(paired_predicate());
  }
  return all;
}

Address Emitter::address_of(const ir::Value& value) {
  const ir::Variable& variable = *value.variable;
  if (variable.space == Space::kOpaque) throw Unimplemented{};
  Address address{constant(0, Type::kU64), value.bits, variable.space};
  if (const auto offset = frame_.offset_of(variable)) {
    address = {code_.frame_pointer, value.bits + *offset, Space::kLocal};
  } else {
    address.offset += layout_.address_of(variable);
  }
  if (value.reg == nullptr) return address;
  const Slot scaled = temporary(Type::kU64);
  const Slot base = temporary(Type::kU64);
  resize(base, Type::kU64, address.base, Type::kU32);
  lanewise<numerics::multiply_low<uint64_t>>(
      *this, {scaled, register_as(*value.reg, Type::kU64, true), constant(variable.element_size, Type::kU64)});
  address.base = sum(base, scaled, Type::kU64);
  return address;
}

Address Emitter::address(const ir::Operand& operand) {
  const ir::Value& value = operand.values.front();
  const bool in_cluster =
      operand.space == Space::kShared && has(Modifier::kSharedCluster) && operand.form->space != "S1";
  const Space space = in_cluster ? Space::kCluster : operand.space;
  if (value.kind == Kind::kVariable) return address_of(value);  // A variable is in its own block, whatever the space.
  if (value.kind == Kind::kConstant) return {constant(0, Type::kU64), value.bits, space};
  return {register_as(*value.reg, isa::bits_of(value.reg->type) == 64 ? Type::kU64 : Type::kU32), value.bits, space};
}

Address Emitter::with_block_rank(Address address, Type type) {
  if (address.space != Space::kShared) return address;
  const Slot own = temporary(type);
  emit<add_shared_base>({own}, address.offset);
  return {address.base.bank == machine::Bank::kConstant ? own : sum(own, address.base, type), 0, address.space};
}

void Emitter::copy(Slot to, Slot from) {
  if (to.is_predicate()) return maskwise<numerics::identity<uint32_t>>(*this, {to, from});
  if (to.cell_size == 4) return lanewise<numerics::identity<uint32_t>>(*this, {to, from});
  if (to.cell_size == 8) return lanewise<numerics::identity<uint64_t>>(*this, {to, from});
  threadwise<numerics::identity<Uint128>>(*this, {to, from});
}

void Emitter::resize(Slot to, Type to_type, Slot from, Type from_type) {
  using numerics::resize;
  if (from.cell_size == 16) return threadwise<numerics::identity<Uint128>>(*this, {to, from});
  if (to.cell_size == 16) return threadwise<resize_widest>(*this, {to, from}, integer_format_of(from_type));
  const numerics::Resize how(integer_format_of(to_type), integer_format_of(from_type));
  with_cell(to.cell_size, [&]<class To> {
    with_cell(from.cell_size, [&]<class From> { lanewise<resize<To, From>>(*this, {to, from}, how); });
  });
}

Slot Emitter::sum(Slot a, Slot b, Type type) {
  const Slot total = temporary(type);
  with_cell(total.cell_size, [&]<class T> { lanewise<numerics::add<T>>(*this, {total, a, b}); });
  return total;
}

void run_for_lanes(machine::Executor careful, const Op& op, const Step& step, uint32_t warp, Lanes lanes) {
  careful(op, {step.block, step.registers, ThreadSet::of(warp, lanes)});
}

}  // namespace ptxrun::ops
