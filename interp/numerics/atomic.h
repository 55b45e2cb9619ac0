// What an atomic instruction leaves in memory.
#pragma once

#include "interp/numerics/convert.h"

namespace ptxrun::numerics {

struct AtomicMode {
  enum class Operation : uint8_t {
    kAnd,
    kOr,
    kXor,
    kExchange,
    kCompareAndSwap,
    kAdd,
    kIncrement,
    kDecrement,
    kMinimum,
    kMaximum
  };

  Operation operation = Operation::kAdd;
  IntegerFormat integer;
  bool is_float = false;
  bool packed = false;
  Format format = kF32;
};

/// Global memory has arithmetic units of its own; shared memory's float updates are loops around ordinary instructions.
Uint128 atomic_update(Uint128 old, Uint128 b, Uint128 c, const AtomicMode& mode, bool in_shared_memory);

}  // namespace ptxrun::numerics
