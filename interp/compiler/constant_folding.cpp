#include "interp/compiler/constant_folding.h"

#include <bit>
#include <cmath>

#include "interp/numerics/convert.h"
#include "interp/numerics/float_unit.h"
#include "interp/numerics/soft_float.h"
#include "support/float_environment.h"

namespace ptxrun::compiler {
namespace {

using namespace numerics;

std::optional<double> function_value(Opcode function, double x) {
  switch (function) {
    case Opcode::kRcp: return 1 / x;
    case Opcode::kSqrt: return std::sqrt(x);
    case Opcode::kRsqrt: return 1 / std::sqrt(x);
    case Opcode::kEx2: return std::exp2(x);
    case Opcode::kLg2: return std::log2(x);
    case Opcode::kSin: return std::sin(x);
    case Opcode::kCos: return std::cos(x);
    default: return std::nullopt;
  }
}

std::optional<uint64_t> fold_approximation(const isa::Mnemonic& mnemonic, std::span<const uint64_t> operands,
                                           FloatMode mode) {
  if (const auto scaling = DivisionScaling::of(mnemonic)) {
    const uint64_t dividend = operands.size() == 2 ? operands[0] : kF32.one();
    const uint64_t reciprocal = scaling->reciprocal_of(operands.back());
    // Beside an infinity, the compiler does not flush the dividend.
    mode.flush &= !kF32.is_infinite(reciprocal);
    return float_multiply(float_multiply(dividend, scaling->scale_for(operands.back()), mode), reciprocal, mode);
  }
  const DefaultFloatEnvironment environment;
  const auto flush = [&](uint64_t bits) { return mode.flush || mnemonic.is(Opcode::kSin) ? kF32.flush(bits) : bits; };
  const uint64_t x = flush(operands[0]);
  // The compiler folds the scaling of a subnormal input too, which rounds this one twice.
  const int shift = mnemonic.is(Opcode::kLg2) && kF32.is_subnormal(x) ? 24 : 0;
  const auto value =
      function_value(mnemonic.opcode(), std::ldexp(std::bit_cast<float>(static_cast<uint32_t>(x)), shift));
  if (!value || std::isnan(*value)) return std::nullopt;
  return flush(std::bit_cast<uint32_t>(static_cast<float>(*value) - static_cast<float>(shift)));
}

std::optional<uint64_t> fold_conversion(const isa::Mnemonic& mnemonic, uint64_t operand) {
  using enum Modifier;
  const std::optional<Format> to = isa::scalar_format_of(mnemonic.type());
  if (!to || mnemonic.has(kFtz, kSat, kRelu, kSatfinite, kRni, kRzi, kRmi, kRpi)) return std::nullopt;
  const Type from = mnemonic.type(1);
  if (isa::is_integer(from)) {
    const IntegerFormat integer{static_cast<uint8_t>(bits_of(from)), is_signed(from)};
    return from_integer(*to, integer.value(operand), Rounding::kNearestEven);
  }
  const std::optional<Format> format = isa::scalar_format_of(from);
  if (!format || operand > low_bits(format->width()) || format->is_nan(operand)) return std::nullopt;
  return convert(*to, *format, operand, Rounding::kNearestEven);
}

}  // namespace

bool leaves_rounding_open(const isa::Mnemonic& mnemonic) {
  return !mnemonic.has(Modifier::kRn, Modifier::kRz, Modifier::kRm, Modifier::kRp);
}

bool may_fuse(const isa::Mnemonic& mnemonic, const isa::Profile& gpu) {
  if (mnemonic.type() != Type::kF32x2) return leaves_rounding_open(mnemonic);
  switch (isa::pair_fusion_of(gpu)) {
    case isa::PairFusion::kNone: return false;
    case isa::PairFusion::kOpenRounding: return leaves_rounding_open(mnemonic);
    case isa::PairFusion::kNearest: return rounding_modifier_of(mnemonic) == Modifier::kRn;
    case isa::PairFusion::kAnyRounding: break;
  }
  return true;
}

Modifier rounding_modifier_of(const isa::Mnemonic& mnemonic) {
  for (const Modifier each : {Modifier::kRz, Modifier::kRm, Modifier::kRp}) {
    if (mnemonic.has(each)) return each;
  }
  return Modifier::kRn;
}

bool is_approximate(const isa::Mnemonic& mnemonic) { return mnemonic.family() == Family::kApproximate; }

std::optional<uint64_t> fold(const isa::Mnemonic& mnemonic, std::span<const uint64_t> operands) {
  if (mnemonic.types().empty() || mnemonic.has(Modifier::kRz, Modifier::kRm, Modifier::kRp)) return std::nullopt;
  if (mnemonic.family() == Family::kUnimplemented) return std::nullopt;
  const Type type = mnemonic.type();
  if (mnemonic.is(Opcode::kCvt)) return fold_conversion(mnemonic, operands[0]);
  if (type != Type::kF32 && type != Type::kF64) return std::nullopt;
  const FloatMode mode{.format = *isa::scalar_format_of(type),
                       .flush = mnemonic.has(Modifier::kFtz),
                       .saturate = mnemonic.has(Modifier::kSat)};
  if (mnemonic.types().size() > 1) return std::nullopt;
  if (is_approximate(mnemonic)) return type == Type::kF32 ? fold_approximation(mnemonic, operands, mode) : std::nullopt;
  if (mnemonic.is(Opcode::kAdd)) return float_add(operands[0], operands[1], mode);
  if (mnemonic.is(Opcode::kSub)) return float_subtract(operands[0], operands[1], mode);
  if (mnemonic.is(Opcode::kMul)) return float_multiply(operands[0], operands[1], mode);
  if (mnemonic.is(Opcode::kFma)) return float_multiply_add(operands[0], operands[1], operands[2], mode);
  if (mnemonic.is(Opcode::kNeg)) return float_negate(operands[0], mode);
  if (mnemonic.is(Opcode::kAbs)) return float_absolute(operands[0], mode);
  if (operands.size() != 2 || mnemonic.has(Modifier::kNaN, Modifier::kXorsign)) return std::nullopt;
  if (mnemonic.is(Opcode::kMin)) return float_minimum(operands[0], operands[1], mode);
  if (mnemonic.is(Opcode::kMax)) return float_maximum(operands[0], operands[1], mode);
  return std::nullopt;
}

std::optional<DivisionScaling> DivisionScaling::of(const isa::Mnemonic& mnemonic) {
  if (!is_approximate(mnemonic) || mnemonic.type() != Type::kF32) return std::nullopt;
  const bool flushes = mnemonic.has(Modifier::kFtz);
  if (mnemonic.is(Opcode::kDiv)) return DivisionScaling{mnemonic.has(Modifier::kFull), !flushes};
  if (mnemonic.is(Opcode::kRcp) && !flushes) return DivisionScaling{true, true};
  return std::nullopt;
}

uint64_t DivisionScaling::scale_for(uint64_t divisor) const {
  if (scales_large && kF32.magnitude(divisor) > kLargeDivisor) return kDown;
  return scales_subnormal && kF32.magnitude(divisor) < kF32.least_normal() ? kUp : kF32.one();
}

uint64_t DivisionScaling::reciprocal_of(uint64_t divisor) const {
  return float_reciprocal(float_multiply(divisor, scale_for(divisor), {}), {.flush = true});
}

}  // namespace ptxrun::compiler
