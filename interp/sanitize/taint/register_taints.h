#pragma once

#include "interp/sanitize/taint/taint.h"

namespace ptxrun::sanitize {

/// The carry flag is followed as if it were a register.
inline const ir::Register kCarryFlag{"CC.CF", isa::Type::kPred, true};

/// The taints of the registers that one call in one block sees.
class RegisterTaints {
 public:
  struct Shadow {
    ThreadSet tainted;
    ThreadSet unwritten;  ///< Tainted threads that have never written it, and have no entry below.
    std::vector<Taint> by_thread;
  };
  /// A block's module-scope registers. One that has no entry has never been written.
  using ModuleRegisters = std::unordered_map<const ir::Register*, Shadow>;

  /// It sets `has_any` when it first holds a taint.
  RegisterTaints(const Block& block, size_t count, ModuleRegisters& module_registers, bool& has_any)
      : block_(block), module_registers_(module_registers), has_any_(has_any), own_(count) {}

  /// False if it is defined in every thread, as nearly every register is.
  bool may_be_tainted(const ir::Register& reg) const {
    return reg.module_scope || (own_[reg.index] != nullptr && !own_[reg.index]->tainted.empty());
  }
  Lanes tainted_lanes(const ir::Register* reg, uint32_t warp) {
    return reg != nullptr && may_be_tainted(*reg) ? shadow_of(*reg).tainted[warp] : 0;
  }

  /// The taint that the instruction at `site` reads. A null register is a constant or a sink.
  Taint read(const ir::Register* reg, uint32_t thread, const Site& site) {
    if (reg == nullptr || !may_be_tainted(*reg)) return {};
    const Shadow& shadow = shadow_of(*reg);
    if (!shadow.tainted.has(thread)) return {};
    if (!shadow.unwritten.has(thread)) return shadow.by_thread[thread];
    return {every_bit_of(isa::bits_of(reg->type)), {{&site, block_.index, thread}, reg}};
  }

  void write(const ir::Register* reg, uint32_t thread, Taint taint) {
    if (reg == nullptr) return;
    taint.bits &= every_bit_of(isa::bits_of(reg->type));
    define(reg, thread / kWarpSize, lane_bit(thread));
    if (!taint) return;
    Shadow& shadow = shadow_of(*reg);
    shadow.tainted.add(thread);
    shadow.by_thread.resize(block_.config.threads.volume());
    shadow.by_thread[thread] = taint;
  }

  /// Adds to the taint of a register that is written in parts. The caller defines it first.
  void add(const ir::Register* reg, uint32_t thread, const Taint& part) {
    const bool has_others = (tainted_lanes(reg, thread / kWarpSize) >> thread % kWarpSize & 1) != 0;
    has_others ? void(shadow_of(*reg).by_thread[thread] |= part) : write(reg, thread, part);
  }

  void define(const ir::Register* reg, uint32_t warp, Lanes lanes) {
    if (reg == nullptr || !may_be_tainted(*reg)) return;
    Shadow& shadow = shadow_of(*reg);
    shadow.tainted.assign(warp, shadow.tainted[warp] & ~lanes);
    shadow.unwritten.assign(warp, shadow.unwritten[warp] & ~lanes);
  }

  /// Makes it undefined, as if these threads had never written it.
  void forget(const ir::Register& reg, const ThreadSet& threads) {
    Shadow& shadow = shadow_of(reg);
    shadow.tainted.add(threads);
    shadow.unwritten.add(threads);
  }

 private:
  Shadow& shadow_of(const ir::Register& reg) {
    has_any_ = true;
    if (!reg.module_scope)
      return *(own_[reg.index] != nullptr ? own_[reg.index] : own_[reg.index] = std::make_unique<Shadow>());
    const auto [entry, is_new] = module_registers_.try_emplace(&reg);
    if (is_new) entry->second.tainted = entry->second.unwritten = block_.alive();
    return entry->second;
  }

  const Block& block_;
  ModuleRegisters& module_registers_;
  bool& has_any_;
  std::vector<std::unique_ptr<Shadow>> own_;  ///< By index in the function; null until first tainted.
};

}  // namespace ptxrun::sanitize
