// The soft-float, against MPFR.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <functional>

#include <mpfr.h>

#include "interp/numerics/soft_float.h"
#include "tests/forms/operand_values.h"

namespace ptxrun::numerics {
namespace {

using isa::Type;

/// Exact for every format here.
double value_of(Format format, uint64_t bits) {
  const double sign = format.is_negative(bits) ? -1 : 1;
  if (format.is_nan(bits) || format.is_infinite(bits)) return format.is_nan(bits) ? NAN : sign * INFINITY;
  const auto field = static_cast<int>(format.magnitude(bits) >> format.fraction_bits);
  const uint64_t significand = bits % format.least_normal() + (field != 0 ? format.least_normal() : 0);
  return sign * std::ldexp(static_cast<double>(significand), std::max(field, 1) - format.bias() - format.fraction_bits);
}

class Real {
 public:
  explicit Real(double value, mpfr_prec_t precision = 53) {
    mpfr_init2(value_, precision);
    mpfr_set_d(value_, value, MPFR_RNDN);
  }
  ~Real() { mpfr_clear(value_); }
  Real(const Real&) = delete;
  Real& operator=(const Real&) = delete;
  mpfr_ptr get() { return value_; }

 private:
  mpfr_t value_;
};

/// `operation`'s result, rounded to the format's precision and range.
double reference(Format format, mpfr_rnd_t mode, const std::function<int(mpfr_ptr)>& operation) {
  Real result(0, format.fraction_bits + 1);
  const int inexact = operation(result.get());
  mpfr_set_emin(2 - format.bias() - format.fraction_bits);
  mpfr_set_emax(format.bias() + 1);
  mpfr_subnormalize(result.get(), mpfr_check_range(result.get(), inexact, mode), mode);
  mpfr_set_emin(mpfr_get_emin_min());
  mpfr_set_emax(mpfr_get_emax_max());
  return mpfr_get_d(result.get(), MPFR_RNDN);
}

bool same(double a, double b) { return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b); }

TEST(SoftFloat, RoundsAsMpfrDoes) {
  for (const auto& [type, typed_format] :
       {std::pair(Type::kF16, kF16), {Type::kBf16, kBf16}, {Type::kF32, kF32}, {Type::kF64, kF64}}) {
    const Format format = typed_format;
    for (uint32_t sample = 0; sample < 20'000; ++sample) {
      const auto rounding = static_cast<Rounding>(sample % 4);
      const mpfr_rnd_t mode = std::array{MPFR_RNDN, MPFR_RNDZ, MPFR_RNDD, MPFR_RNDU}[sample % 4];
      const auto a = static_cast<uint64_t>(testing::operand_value(type, 0, sample / 4));
      const auto b = static_cast<uint64_t>(testing::operand_value(type, 1, sample / 4));
      const auto c = static_cast<uint64_t>(testing::operand_value(type, 2, sample / 4));
      Real x(value_of(format, a));
      Real y(value_of(format, b));
      Real z(value_of(format, c));
      const auto expect = [&](const char* name, Format to, uint64_t ours,
                              const std::function<int(mpfr_ptr)>& operation) {
        EXPECT_TRUE(same(value_of(to, ours), reference(to, mode, operation)))
            << name << std::hex << ' ' << a << ' ' << b << ' ' << c << " mode " << sample % 4;
      };
      expect("add", format, add(format, a, b, rounding),
             [&](mpfr_ptr r) { return mpfr_add(r, x.get(), y.get(), mode); });
      expect("mul", format, multiply(format, a, b, rounding),
             [&](mpfr_ptr r) { return mpfr_mul(r, x.get(), y.get(), mode); });
      expect("fma", format, multiply_add(format, a, b, c, rounding),
             [&](mpfr_ptr r) { return mpfr_fma(r, x.get(), y.get(), z.get(), mode); });
      expect("div", format, divide(format, a, b, rounding),
             [&](mpfr_ptr r) { return mpfr_div(r, x.get(), y.get(), mode); });
      expect("sqrt", format, square_root(format, a, rounding), [&](mpfr_ptr r) { return mpfr_sqrt(r, x.get(), mode); });
      expect("cvt", kE5m2, convert(kE5m2, format, a, rounding), [&](mpfr_ptr r) { return mpfr_set(r, x.get(), mode); });
    }
  }
}

}  // namespace
}  // namespace ptxrun::numerics
