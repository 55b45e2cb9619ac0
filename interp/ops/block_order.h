#pragma once

#include "interp/numerics/atomic.h"
#include "interp/ops/emitter.h"

namespace ptxrun::ops {

/// Is shown each instruction of a kernel.
class BlockOrder {
 public:
  /// Whether it lets a kernel with no data race wait for another block, or tell in which order they ran.
  bool is_seen_by(Emitter& e);

 private:
  /// The operation, its bits, and whether it compares signed numbers.
  using Update = std::tuple<numerics::AtomicMode::Operation, uint32_t, bool>;

  std::optional<Update> first_update_;
};

/// Whether it depends on the time, or writes memory in a way that a speculating worker does not log.
bool needs_one_core(const Emitter& emitter);
bool may_signal_host(Emitter& emitter);

/// Whether it is an `atom` or `red` that adds, compares or combines the bits of one integer of 32 or 64 bits.
bool is_commutative_update(const Emitter& emitter);
bool has_used_result(Emitter& emitter);

}  // namespace ptxrun::ops
