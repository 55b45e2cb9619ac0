#include "interp/ops/block_order.h"

#include "interp/ops/modifiers.h"
#include "support/text.h"

namespace ptxrun::ops {
namespace {

bool reads_clock(const ir::Instruction& instruction) {
  bool reads = false;
  ir::for_each_value(instruction, [&](const ir::Value& value, bool /*is_written*/) {
    reads |= value.special != nullptr && value.special->id >= isa::Special::kClock &&
             value.special->id <= isa::Special::kGlobaltimerHi;
  });
  return reads;
}

bool may_reach_global_memory(const ir::Instruction& instruction) {
  const Space space = instruction.operand("a")->space;
  return space == Space::kGlobal || space == Space::kGeneric;
}

}  // namespace

bool BlockOrder::is_seen_by(Emitter& e) {
  const ir::Instruction& instruction = e.instruction();
  if (reads_clock(instruction)) return true;
  if (instruction.is_call()) return false;
  const std::string_view opcode = e.mnemonic().opcode();
  if (instruction.is("ld")) return is_polling_load(e) && may_reach_global_memory(instruction);
  if (instruction.is("st"))
    return e.mnemonic().which({"volatile", "relaxed", "release"}) && may_reach_global_memory(instruction);
  if (instruction.is("atom") || instruction.is("red"))
    return may_reach_global_memory(instruction) &&
           (has_used_result(e) || !is_commutative_update(e) || !is_like_the_others(e));
  // A loop around a plain load and one of these may be a wait.
  if (instruction.is("fence") || instruction.is("membar")) return !e.has("cta") && !e.has("cluster");
  return is_one_of(opcode, {"nanosleep", "sured"}) || (opcode == "cp" && e.has("reduce"));
}

bool BlockOrder::is_like_the_others(const Emitter& e) {
  const Update update{atomic_operation_of(e), isa::bits_of(e.type()),
                      (e.has("min") || e.has("max")) && isa::is_signed(e.type())};
  if (!first_update_) first_update_ = update;
  return update == first_update_;
}

bool is_commutative_update(const Emitter& e) {
  return !is_floating(e.type()) && e.mnemonic().which({"add", "min", "max", "and", "or", "xor"}) &&
         (isa::bits_of(e.type()) == 32 || isa::bits_of(e.type()) == 64);
}

bool has_used_result(Emitter& e) {
  const ir::Operand* result = e.instruction().operand("d");
  return result != nullptr && result->values.front().reg != nullptr && e.frame().is_read(*result->values.front().reg);
}

bool is_polling_load(const Emitter& e) {
  return e.mnemonic().which({"volatile", "relaxed", "acquire", "cv", "cg"}).has_value();
}

}  // namespace ptxrun::ops
