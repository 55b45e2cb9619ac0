#include "interp/numerics/atomic.h"

#include "interp/numerics/float_unit.h"

namespace ptxrun::numerics {
namespace {

using Operation = AtomicMode::Operation;

uint64_t update_float(uint64_t old, uint64_t b, const AtomicMode& mode, bool in_shared_memory) {
  const FloatMode arithmetic{
      .format = mode.format, .packed = mode.packed, .flush = mode.format == kF32 && !in_shared_memory};
  if (mode.operation == Operation::kMinimum) return float_minimum(old, b, arithmetic);
  if (mode.operation == Operation::kMaximum) return float_maximum(old, b, arithmetic);
  // Global memory passes an f64 NaN on without making it quiet.
  if (mode.format == kF64 && !in_shared_memory && (kF64.is_nan(old) || kF64.is_nan(b))) return kF64.is_nan(b) ? b : old;
  return float_add(b, old, arithmetic);
}

}  // namespace

Uint128 atomic_update(Uint128 old, Uint128 b, Uint128 c, const AtomicMode& mode, bool in_shared_memory) {
  if (mode.is_float) return update_float(static_cast<uint64_t>(old), static_cast<uint64_t>(b), mode, in_shared_memory);
  const auto value = [&](Uint128 bits) { return mode.integer.value(static_cast<uint64_t>(bits)); };
  switch (mode.operation) {
    case Operation::kAnd: return old & b;
    case Operation::kOr: return old | b;
    case Operation::kXor: return old ^ b;
    case Operation::kExchange: return b;
    case Operation::kCompareAndSwap: return (old ^ b) << (128 - mode.integer.width) == 0 ? c : old;
    case Operation::kAdd: return old + b;
    case Operation::kIncrement: return old >= b ? 0 : old + 1;
    case Operation::kDecrement: return old == 0 || old > b ? b : old - 1;
    case Operation::kMinimum: return value(b) < value(old) ? b : old;
    case Operation::kMaximum: break;
  }
  return value(b) > value(old) ? b : old;
}

}  // namespace ptxrun::numerics
