#pragma once

#include <memory>
#include <unordered_map>

#include "interp/sanitize/taint.h"

namespace ptxrun::sanitize {

/// The carry flag is followed as if it were a register.
inline const ir::Register kCarryFlag{"CC.CF", isa::Type::kPred, true};

/// The taints of the registers that one call in one block sees.
class RegisterTaints {
 public:
  struct Marks {
    machine::ThreadSet tainted;
    machine::ThreadSet unwritten;  ///< Those of them that need no entry below.
    std::vector<Taint> by_thread;
  };
  /// Of a block's module-scope registers. One that has no entry has never been written.
  using Lasting = std::unordered_map<const ir::Register*, Marks>;

  RegisterTaints(const machine::Block& block, const machine::Code& code, Lasting& lasting)
      : block_(block), lasting_(lasting), own_(code.function->registers.size()) {}

  /// False if it is defined in every thread, as nearly every register is.
  bool may_be_tainted(const ir::Register& reg) const {
    return reg.module_scope || (own_[reg.index] != nullptr && !own_[reg.index]->tainted.empty());
  }
  machine::Lanes tainted_lanes(const ir::Register* reg, uint32_t warp) {
    return reg != nullptr && may_be_tainted(*reg) ? marks_of(*reg).tainted[warp] : 0;
  }

  /// As the instruction at `site` reads it. A null register is a constant or a sink.
  Taint read(const ir::Register* reg, uint32_t thread, const machine::Site& site) {
    if (reg == nullptr || !may_be_tainted(*reg)) return {};
    const Marks& marks = marks_of(*reg);
    if (!marks.tainted.has(thread)) return {};
    if (!marks.unwritten.has(thread)) return marks.by_thread[thread];
    return {every_bit_of(isa::bits_of(reg->type)), {{&site, block_.index, thread}, reg}};
  }

  void write(const ir::Register* reg, uint32_t thread, Taint taint) {
    if (reg == nullptr) return;
    taint.bits &= every_bit_of(isa::bits_of(reg->type));
    define(reg, thread / machine::kWarpSize, machine::Lanes{1} << thread % machine::kWarpSize);
    if (!taint) return;
    Marks& marks = marks_of(*reg);
    marks.tainted.add(thread);
    marks.by_thread.resize(block_.config.threads.volume());
    marks.by_thread[thread] = taint;
  }

  /// For a register that is written in parts, and that was first defined.
  void add(const ir::Register* reg, uint32_t thread, const Taint& part) {
    const bool has_others = (tainted_lanes(reg, thread / machine::kWarpSize) >> thread % machine::kWarpSize & 1) != 0;
    has_others ? void(marks_of(*reg).by_thread[thread] |= part) : write(reg, thread, part);
  }

  void define(const ir::Register* reg, uint32_t warp, machine::Lanes lanes) {
    if (reg == nullptr || !may_be_tainted(*reg)) return;
    Marks& marks = marks_of(*reg);
    marks.tainted.assign(warp, marks.tainted[warp] & ~lanes);
    marks.unwritten.assign(warp, marks.unwritten[warp] & ~lanes);
  }

  /// As if these threads had never written it.
  void forget(const ir::Register& reg, const machine::ThreadSet& threads) {
    Marks& marks = marks_of(reg);
    marks.tainted.add(threads);
    marks.unwritten.add(threads);
  }

 private:
  Marks& marks_of(const ir::Register& reg) {
    if (!reg.module_scope)
      return *(own_[reg.index] != nullptr ? own_[reg.index] : own_[reg.index] = std::make_unique<Marks>());
    const auto [entry, is_new] = lasting_.try_emplace(&reg);
    if (is_new) entry->second.tainted = entry->second.unwritten = block_.alive();
    return entry->second;
  }

  const machine::Block& block_;
  Lasting& lasting_;
  std::vector<std::unique_ptr<Marks>> own_;  ///< By index in the function; null until first tainted.
};

}  // namespace ptxrun::sanitize
