#include "equiv/elements.h"

#include "interp/isa/float_types.h"
#include "interp/numerics/soft_float.h"

namespace ptxrun::equiv {

std::optional<Format> float_format_of(Type type) {
  if (type == Type::kE4m3) return numerics::kE4m3;
  return type == Type::kE5m2 ? numerics::kE5m2 : isa::scalar_format_of(type);
}

Type element_type_in(Type type) {
  switch (type) {
    case Type::kPred:
    case Type::kU8x4: return Type::kU8;
    case Type::kS8x4: return Type::kS8;
    case Type::kU16x2: return Type::kU16;
    case Type::kS16x2: return Type::kS16;
    case Type::kB128: return Type::kB64;
    case Type::kF16x2: return Type::kF16;
    case Type::kBf16x2: return Type::kBf16;
    case Type::kTf32:
    case Type::kF32x2: return Type::kF32;
    case Type::kE4m3x2:
    case Type::kE4m3x4: return Type::kE4m3;
    case Type::kE5m2x2:
    case Type::kE5m2x4: return Type::kE5m2;
    default: return isa::is_fundamental(type) || float_format_of(type) ? type : bits_type(isa::bytes_of(type));
  }
}

uint64_t from_double(Format format, double value) {
  const auto bits = std::bit_cast<uint64_t>(value);
  return format == numerics::kF64 ? bits : numerics::convert(format, numerics::kF64, bits, {});
}

}  // namespace ptxrun::equiv
