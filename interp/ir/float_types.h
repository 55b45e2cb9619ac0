// The formats of the types that arithmetic takes.
#pragma once

#include "interp/isa/type.h"
#include "interp/numerics/float_format.h"

namespace ptxrun::ir {

/// Of an f16, bf16, f32 or f64.
inline std::optional<numerics::Format> scalar_format_of(isa::Type type) {
  switch (type) {
    case isa::Type::kF64: return numerics::kF64;
    case isa::Type::kF32: return numerics::kF32;
    case isa::Type::kF16: return numerics::kF16;
    case isa::Type::kBf16: return numerics::kBf16;
    default: return std::nullopt;
  }
}

/// The same, or of each half of an f16x2 or a bf16x2.
inline std::optional<numerics::Format> element_format_of(isa::Type type) {
  if (type == isa::Type::kF16x2) return numerics::kF16;
  return type == isa::Type::kBf16x2 ? numerics::kBf16 : scalar_format_of(type);
}

}  // namespace ptxrun::ir
