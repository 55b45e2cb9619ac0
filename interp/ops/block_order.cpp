#include "interp/ops/block_order.h"

#include "interp/ops/modifiers.h"
#include "interp/ops/special_registers.h"

namespace ptxrun::ops {
namespace {

bool reads_clock(const ir::Instruction& instruction) {
  bool reads = false;
  ir::for_each_value(instruction, [&](const ir::Value& value, bool /*is_written*/) {
    reads |= value.special != nullptr && is_clock(value.special->id);
  });
  return reads;
}

}  // namespace

bool BlockOrder::is_seen_by(Emitter& e) {
  if (reads_clock(e.instruction()) || e.has(Effect::kSleep)) return true;
  // A loop around a plain load and a fence may be a wait.
  if (e.has(Effect::kFence)) return !e.has(Modifier::kCta, Modifier::kCluster);
  if (!e.mnemonic().effects().may_access(Space::kGlobal)) return false;
  if (!is_commutative_update(e)) return e.has(Effect::kStrong, Effect::kUncached);
  if (has_used_result(e)) return true;
  // An update commutes only with others of its own kind.
  const bool compares_signed = e.has(Modifier::kMin, Modifier::kMax) && isa::is_signed(e.type());
  const Update update{atomic_operation_of(e), isa::bits_of(e.type()), compares_signed};
  if (!first_update_) first_update_ = update;
  return update != first_update_;
}

bool needs_one_core(const Emitter& e) {
  return reads_clock(e.instruction()) || e.has(Effect::kSleep) || e.mnemonic().family() == Family::kMultimem ||
         (e.mnemonic().family() == Family::kTexture && e.has(Effect::kStore, Effect::kAtomic));
}

bool may_signal_host(Emitter& e) {
  if (e.has(Modifier::kSys)) return true;
  if (!e.mnemonic().effects().may_access(Space::kGlobal)) return false;
  return e.mnemonic().family() == Family::kAtomic ? has_used_result(e) || e.has(Modifier::kExch, Modifier::kCas)
                                                  : e.has(Effect::kStrong, Effect::kUncached);
}

bool is_commutative_update(const Emitter& e) {
  using enum Modifier;
  return e.mnemonic().family() == Family::kAtomic && !is_floating(e.type()) &&
         e.has(kAdd, kMin, kMax, kAnd, kOr, kXor) && (isa::bits_of(e.type()) == 32 || isa::bits_of(e.type()) == 64);
}

bool has_used_result(Emitter& e) {
  const ir::Operand* result = e.instruction().operand("d");
  const auto is_read = [&](const ir::Value& value) { return value.reg != nullptr && e.frame().is_read(*value.reg); };
  return result != nullptr && std::ranges::any_of(result->values, is_read);
}

}  // namespace ptxrun::ops
