// The formats of the types that arithmetic takes.
#pragma once

#include "interp/isa/type.h"
#include "interp/numerics/float_format.h"

namespace ptxrun::isa {

/// The format of an f16, bf16, f32 or f64; nothing for any other type.
inline std::optional<numerics::Format> scalar_format_of(Type type) {
  switch (type) {
    case Type::kF64: return numerics::kF64;
    case Type::kF32: return numerics::kF32;
    case Type::kF16: return numerics::kF16;
    case Type::kBf16: return numerics::kBf16;
    default: return std::nullopt;
  }
}

/// Like scalar_format_of, but an f16x2 or a bf16x2 gives the format of its halves.
inline std::optional<numerics::Format> element_format_of(Type type) {
  if (type == Type::kF16x2) return numerics::kF16;
  return type == Type::kBf16x2 ? numerics::kBf16 : scalar_format_of(type);
}

}  // namespace ptxrun::isa
