#include "interp/ir/constant_folding.h"

#include <bit>
#include <cmath>

#include "interp/numerics/convert.h"
#include "interp/numerics/float_unit.h"
#include "interp/numerics/soft_float.h"
#include "support/float_environment.h"

namespace ptxrun::ir {
namespace {

using namespace numerics;

std::optional<double> function_value(std::string_view name, double x) {
  if (name == "rcp") return 1 / x;
  if (name == "sqrt") return std::sqrt(x);
  if (name == "rsqrt") return 1 / std::sqrt(x);
  if (name == "ex2") return std::exp2(x);
  if (name == "lg2") return std::log2(x);
  if (name == "sin") return std::sin(x);
  if (name == "cos") return std::cos(x);
  return std::nullopt;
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
  const auto flush = [&](uint64_t bits) { return mode.flush || mnemonic.name() == "sin" ? kF32.flush(bits) : bits; };
  const uint64_t x = flush(operands[0]);
  // The compiler folds the scaling around the unit too, which rounds this one twice.
  const int shift = mnemonic.name() == "lg2" && kF32.is_subnormal(x) ? 24 : 0;
  const auto value = function_value(mnemonic.name(), std::ldexp(std::bit_cast<float>(static_cast<uint32_t>(x)), shift));
  if (!value || std::isnan(*value)) return std::nullopt;
  return flush(std::bit_cast<uint32_t>(static_cast<float>(*value) - static_cast<float>(shift)));
}

std::optional<uint64_t> fold_conversion(const isa::Mnemonic& mnemonic, uint64_t operand) {
  const std::optional<Format> to = isa::scalar_format_of(mnemonic.type());
  if (!to || mnemonic.which({"ftz", "sat", "relu", "satfinite", "rni", "rzi", "rmi", "rpi"})) return std::nullopt;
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

bool leaves_rounding_open(const isa::Mnemonic& mnemonic) { return !mnemonic.which({"rn", "rz", "rm", "rp"}); }

bool is_approximate(const isa::Mnemonic& mnemonic) { return mnemonic.form().family == "approximate"; }

std::optional<uint64_t> fold(const isa::Mnemonic& mnemonic, std::span<const uint64_t> operands) {
  if (mnemonic.types().empty() || mnemonic.which({"rz", "rm", "rp"})) return std::nullopt;
  const Type type = mnemonic.type();
  if (mnemonic.name() == "cvt") return fold_conversion(mnemonic, operands[0]);
  if (type != Type::kF32 && type != Type::kF64) return std::nullopt;
  const FloatMode mode{
      .format = *isa::scalar_format_of(type), .flush = mnemonic.has("ftz"), .saturate = mnemonic.has("sat")};
  const std::string& name = mnemonic.name();
  if (mnemonic.types().size() > 1) return std::nullopt;
  if (is_approximate(mnemonic)) return type == Type::kF32 ? fold_approximation(mnemonic, operands, mode) : std::nullopt;
  if (name == "add") return float_add(operands[0], operands[1], mode);
  if (name == "sub") return float_subtract(operands[0], operands[1], mode);
  if (name == "mul") return float_multiply(operands[0], operands[1], mode);
  if (name == "fma") return float_multiply_add(operands[0], operands[1], operands[2], mode);
  if (name == "neg") return float_negate(operands[0], mode);
  if (name == "abs") return float_absolute(operands[0], mode);
  if (name == "min" && operands.size() == 2 && !mnemonic.which({"NaN", "xorsign"}))
    return float_minimum(operands[0], operands[1], mode);
  if (name == "max" && operands.size() == 2 && !mnemonic.which({"NaN", "xorsign"}))
    return float_maximum(operands[0], operands[1], mode);
  return std::nullopt;
}

std::optional<DivisionScaling> DivisionScaling::of(const isa::Mnemonic& mnemonic) {
  if (!is_approximate(mnemonic) || mnemonic.type() != Type::kF32) return std::nullopt;
  const bool flushes = mnemonic.has("ftz");
  if (mnemonic.name() == "div") return DivisionScaling{mnemonic.has("full"), !flushes};
  if (mnemonic.name() == "rcp" && !flushes) return DivisionScaling{true, true};
  return std::nullopt;
}

uint64_t DivisionScaling::scale_for(uint64_t divisor) const {
  if (scales_large && kF32.magnitude(divisor) > kLargeDivisor) return kDown;
  return scales_subnormal && kF32.magnitude(divisor) < kF32.least_normal() ? kUp : kF32.one();
}

uint64_t DivisionScaling::reciprocal_of(uint64_t divisor) const {
  return float_reciprocal(float_multiply(divisor, scale_for(divisor), {}), {.flush = true});
}

}  // namespace ptxrun::ir
