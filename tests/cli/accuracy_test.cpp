// `ptxrun accuracy`, against MPFR and the manual; and the tool that fits the interpolator.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdint>
#include <nlohmann/json.hpp>

#include <mpfr.h>

#include "cli/true_functions.h"
#include "support/files.h"
#include "tests/common/kernels.h"
#include "tests/common/shell.h"
#include "tests/forms/operand_values.h"

namespace ptxrun::testing {
namespace {

using namespace numerics;
using isa::Type;
using nlohmann::json;
using numerics::value_of;
using ::testing::HasSubstr;

/// Returns MPFR's ternary value.
int evaluate(mpfr_ptr result, Opcode function, double a, double b) {
  MPFR_DECL_INIT(x, 53);
  mpfr_set_d(x, a, MPFR_RNDN);
  if (function == Opcode::kDiv) return mpfr_div_d(result, x, b, MPFR_RNDN);
  // MPFR's reciprocal root of -0 is positive, unlike IEEE's.
  if (function == Opcode::kRcp || (function == Opcode::kRsqrt && a == 0)) return mpfr_ui_div(result, 1, x, MPFR_RNDN);
  const std::array unary = {mpfr_sqrt, mpfr_rec_sqrt, mpfr_sin, mpfr_cos, mpfr_log2, mpfr_exp2, mpfr_tanh};
  return unary.at(static_cast<size_t>(std::ranges::find(cli::kMeasurable, function) -
                                      std::ranges::find(cli::kMeasurable, Opcode::kSqrt)))(result, x, MPFR_RNDN);
}

double correctly_rounded(Opcode function, Format format, double a, double b = 0) {
  mp_limb_t limb = 0;
  mpfr_t result;
  mpfr_custom_init_set(result, MPFR_ZERO_KIND, 0, format.fraction_bits + 1, &limb);
  const int inexact = evaluate(result, function, a, b);
  mpfr_set_emin(2 - format.bias() - format.fraction_bits);
  mpfr_set_emax(format.bias() + 1);
  mpfr_subnormalize(result, mpfr_check_range(result, inexact, MPFR_RNDN), MPFR_RNDN);
  mpfr_set_emin(mpfr_get_emin_min());
  mpfr_set_emax(mpfr_get_emax_max());
  return mpfr_get_d(result, MPFR_RNDN);
}

/// How far `value` is from the exact result, in the ulps of that result.
double ulps_from_exact(long double value, Opcode function, Format format, double a, double b = 0) {
  MPFR_DECL_INIT(exact, 200);
  MPFR_DECL_INIT(error, 200);
  evaluate(exact, function, a, b);
  const int64_t exponent =
      std::max<int64_t>(mpfr_zero_p(exact) ? INT32_MIN : mpfr_get_exp(exact) - 1, 1 - format.bias());
  mpfr_set_ld(error, value, MPFR_RNDN);
  mpfr_sub(error, error, exact, MPFR_RNDN);
  mpfr_mul_2si(error, error, format.fraction_bits - exponent, MPFR_RNDN);
  return std::fabs(mpfr_get_d(error, MPFR_RNDN));
}

void expect_true_value(Opcode function, Format format, double a, double b = 0) {
  const cli::TrueValue ours = cli::true_value(function, format, a, b);
  const double expected = correctly_rounded(function, format, a, b);
  const auto name = [&] { return fmt::format("{} {:a} {:a}", name_of(function), a, b); };
  if (std::isnan(expected)) {
    EXPECT_TRUE(format.is_nan(ours.rounded)) << name();
    return;
  }
  EXPECT_EQ(value_of(format, ours.rounded), expected) << name();
  if (std::isinf(expected)) return;
  EXPECT_LT(ulps_from_exact(ours.exact, function, format, a, b), 0.002) << name();
}

TEST(TrueFunctions, AgreeWithMpfr) {
  for (const auto& [type, format] :
       {std::pair(Type::kF16, kF16), {Type::kBf16, kBf16}, {Type::kF32, kF32}, {Type::kF64, kF64}}) {
    // On f64, PTX has only the first four.
    for (const Opcode function : std::span(cli::kMeasurable).first(format == kF64 ? 4 : cli::kMeasurable.size())) {
      for (uint32_t sample = 0; sample < 3000; ++sample) {
        expect_true_value(function, format, value_of(format, static_cast<uint64_t>(operand_value(type, 0, sample))),
                          value_of(format, static_cast<uint64_t>(operand_value(type, 1, sample))));
      }
    }
  }
}

TEST(TrueFunctions, RoundWhatIsNearlyHalfway) {
  expect_true_value(Opcode::kEx2, kF32, -150);
  // Rounding a double gets these wrong.
  expect_true_value(Opcode::kEx2, kF32, 0x1.853a6ep-9);
  expect_true_value(Opcode::kEx2, kF32, -0x1.e7526ep-6);
  expect_true_value(Opcode::kSin, kF32, 0x1.33333p+13);
  // Half of these are within 2^-90 of a midpoint.
  for (int steps = 1; steps < 64; ++steps) expect_true_value(Opcode::kRsqrt, kF64, 1 - steps * 0x1p-52);
}

class Accuracy : public ::testing::Test, public Scratch {
 protected:
  json report(const std::string& arguments) const {
    const Finished finished = run("ptxrun accuracy --json " + arguments);
    EXPECT_EQ(finished.status, 0) << arguments << '\n' << finished.err;
    return json::parse(finished.out);
  }

  void expect_refusal(const std::string& arguments, const std::string& message) const {
    const Finished finished = run("ptxrun accuracy " + arguments);
    EXPECT_EQ(finished.status, 2) << arguments;
    EXPECT_THAT(finished.err, HasSubstr(message)) << arguments;
  }
};

TEST_F(Accuracy, GivesMpfrsFiguresForWhatAKernelComputes) {
  constexpr uint32_t kFirst = 0x3F80'0000;
  constexpr uint32_t kCount = 1000;
  const std::string body = fmt::format(
      "add.u32 r0, t, {}; lg2.approx.f32 r0, r0; mad.wide.u32 out, t, 4, out; st.global.b32 [out], r0;", kFirst + 1);
  const std::vector<uint32_t> results =
      words_of(Interpreter().run(launch_of(kernel_with(body), kCount, 1, "out=u32[1000]")).buffers.at(0));
  int64_t most_ulps = 0;
  int64_t total_ulps = 0;
  uint32_t worst = 0;
  double most_from_exact = 0;
  for (uint32_t i = 0; i < kCount; ++i) {
    const double a = value_of(kF32, kFirst + 1 + i);
    const auto correct = std::bit_cast<uint32_t>(static_cast<float>(correctly_rounded(Opcode::kLg2, kF32, a)));
    const int64_t ulps = std::abs(int64_t{results[i]} - correct);
    if (ulps > most_ulps) worst = kFirst + 1 + i;
    most_ulps = std::max(most_ulps, ulps);
    total_ulps += ulps;
    most_from_exact = std::max(most_from_exact, ulps_from_exact(value_of(kF32, results[i]), Opcode::kLg2, kF32, a));
  }
  const json found = report(fmt::format("lg2.approx.f32 --range {:#x},{:#x}", kFirst + 1, kFirst + kCount));
  EXPECT_EQ(found["exhaustive"], true);
  EXPECT_EQ(found["inputs"], kCount);
  EXPECT_EQ(found["max_ulps"], most_ulps);
  EXPECT_EQ(found["worst"]["operands"][0]["bits"], fmt::format("{:#x}", worst));
  EXPECT_DOUBLE_EQ(found["mean_ulps"], static_cast<double>(total_ulps) / kCount);
  EXPECT_NEAR(found["max_ulps_from_exact"], most_from_exact, 0.01);
}

TEST_F(Accuracy, FindsIeeeFormsExactOrOneUlpAway) {
  for (const char* form : {"div.{}.f32", "div.{}.ftz.f32", "div.{}.f64", "rcp.{}.f32", "rcp.{}.ftz.f64",
                           "sqrt.{}.ftz.f32", "sqrt.{}.f64"}) {
    for (const std::string_view rounding : {"rn", "rz"}) {
      const json found = report(fmt::format(fmt::runtime(form), rounding) + " --samples 20000");
      EXPECT_EQ(found["exhaustive"], false);
      EXPECT_EQ(found["max_ulps"], rounding == "rn" ? 0 : 1) << found;
      EXPECT_NEAR(found["max_ulps_from_exact"], rounding == "rn" ? 0.5 : 1, 0.01) << found;
    }
  }
}

TEST_F(Accuracy, FindsApproximateFormsNearTheManualsBounds) {
  for (const auto& [form, measure, bound] : std::vector<std::tuple<std::string, std::string, double>>{
           {"div.approx.f32", "max_ulps", 2},
           {"div.full.ftz.f32", "max_ulps", 2},
           {"rcp.approx.f32", "max_ulps", 1},
           {"ex2.approx.f32", "max_ulps", 2},
           {"sqrt.approx.f32", "max_relative", 0x1p-23},
           {"rsqrt.approx.ftz.f32", "max_relative", std::exp2(-22.9)},
           {"tanh.approx.f32", "max_relative", 0x1p-11},
           {"sin.approx.f32", "max_absolute", std::exp2(-20.5)},
           {"cos.approx.f32", "max_absolute", std::exp2(-20.5)},
           {"lg2.approx.f32", "max_absolute", 0x1p-22},
           {"ex2.approx.f16x2", "max_relative", std::exp2(-9.9)},
           {"ex2.approx.ftz.bf16", "max_relative", 0x1p-7},
           {"tanh.approx.f16", "max_absolute", std::exp2(-10.987)},
           // The hardware is just beyond the manual's 2^-8.
           {"tanh.approx.bf16x2", "max_absolute", std::exp2(-7.999)}}) {
    const double found = report(form + " --samples 50000")[measure];
    EXPECT_LE(found, bound) << form;
    EXPECT_GT(found, bound / 64) << form;
  }
}

TEST_F(Accuracy, CountsWhatItLeavesOut) {
  // bf16 has 127 subnormals of each sign. The powers of 128 and above overflow, and those below -126 are subnormal.
  EXPECT_EQ(report("ex2.approx.ftz.bf16 --range -127,129")["left_out"], json({{"not_finite", 2}, {"flushed", 256}}));
  const json beyond = report("div.approx.f32 --range 1e38,1e38 --divisor-range 1e38,1e38");
  EXPECT_EQ(beyond["worst"]["result"]["value"], 0);
  EXPECT_EQ(beyond["worst"]["correct"]["value"], 1);
}

TEST_F(Accuracy, PlotsEachStripOfTheRange) {
  report("sin.approx.f32 --range -1,3 --samples 5000 --svg sine.svg");
  const std::string svg = read("sine.svg");
  EXPECT_THAT(svg, ::testing::AllOf(::testing::StartsWith("<svg"), ::testing::EndsWith("</svg>\n"),
                                    HasSubstr("a sample of 5000 inputs, a in [-1, 3]"), HasSubstr("Absolute error")));
  EXPECT_GT(std::ranges::count(svg, 'V'), 600);
  report("sqrt.rn.f64 --range 4,4 --svg point.svg");
  EXPECT_THAT(svg + read("point.svg"), ::testing::Not(::testing::ContainsRegex("nan|inf")));
}

TEST_F(Accuracy, RefusesWhatItCannotMeasure) {
  expect_refusal("add.f32", "the instructions are: div, rcp");
  expect_refusal("''", "the instructions are");
  expect_refusal("div", "as in div.approx.f32");
  expect_refusal("div.f32", "needs a rounding mode");
  expect_refusal("div.s32", "not on floats");
  expect_refusal("'ex2.approx.f32/*<b>*/' --svg plot.svg", "f32/*<b>*/");  // The plot's title is not escaped.
  expect_refusal("'div.approx.f32 d, a, b'", "no operands");
  expect_refusal("sin.approx.f32 --range 2,1", "empty");
  expect_refusal("sin.approx.f32 --range 1", "LOW,HIGH");
  expect_refusal("sin.approx.f32 --range 0,pi", "'pi' is not a value");
  expect_refusal("sin.approx.f32 --range 0,nan", "NaN");
  expect_refusal("sin.approx.f32 --divisor-range 1,2", "only for div");
  expect_refusal("sin.approx.f32 --samples 0", "--samples");
  expect_refusal("div.rn.f32 --exhaustive", "the most is 2^32");
  expect_refusal("sqrt.rn.f32 --range -2,-1 --samples 9", "nothing to measure");
  expect_refusal("tanh.approx.f16 --svg missing/plot.svg", "missing/plot.svg");
}

// The corpus shows that the interpreter gives a GPU's outputs, so it can stand in for one.
TEST(FitInterpolator, RecoversTheTablesFromTheirOutputs) {
  const Scratch scratch;
  ASSERT_EQ(scratch.run("fit_interpolator tables.h \"$DROPIN\"").status, 0);
  EXPECT_EQ(scratch.read("tables.h"), read_file(PTXRUN_SOURCE_DIR "/interp/numerics/interpolator_tables.h"));
}

TEST(FitInterpolator, RefusesOutputsThatNoTableExplains) {
  const Finished finished = Scratch().run("fit_interpolator tables.h \"$FAULTY\"");
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr("is out of range"));
}

TEST(Tolerance, AllowsThatManyUlpsAndNoMore) {
  const Scratch scratch;
  // The faulty driver leaves the buffer as it was, 2 ulps from the interpreter's result.
  scratch.write("k.ptx", kernel_with("st.global.b32 [out], 0x3F800002;"));
  for (const int ulps : {1, 2}) {
    scratch.write("k.toml", fmt::format("ptx = 'k.ptx'\nargs = ['x=f32[1]:1']\n[tolerance]\nx = {}\n", ulps));
    EXPECT_EQ(scratch.run("ptxrun diff k.toml --driver \"$FAULTY\"").status, ulps < 2 ? 1 : 0);
  }
}

}  // namespace
}  // namespace ptxrun::testing
