#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <numbers>

#include "cli/error_plot.h"
#include "cli/output.h"
#include "interp/ir/mnemonic_hints.h"
#include "interp/isa/mnemonic.h"
#include "interp/launch/values.h"
#include "interp/ops/modifiers.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxrun::cli {
namespace {

using isa::Type;
using numerics::Format;

constexpr uint64_t kMostExhaustive = uint64_t{1} << 32;
constexpr std::array<std::string_view, 2> kOperandNames = {"a", "b"};

/// These are sampled and plotted evenly in value, since most floats lie where they barely change.
bool has_linear_scale(Opcode function) {
  return function == Opcode::kSin || function == Opcode::kCos || function == Opcode::kEx2 || function == Opcode::kTanh;
}

/// These are computed in fixed point, so their error is absolute, and any number of ulps where they cross zero.
bool has_absolute_error(Opcode function) {
  return function == Opcode::kSin || function == Opcode::kCos || function == Opcode::kLg2;
}

SurveyPlan plan_for(std::string_view text) {
  if (text.find_first_of(" \t,;") != std::string_view::npos)
    throw BadInput("give one instruction with no operands, as in div.approx.f32; --range chooses the operands");
  const std::vector<std::string_view> words = split(text, '.');
  std::array<std::string_view, kMeasurable.size()> names;
  std::ranges::transform(kMeasurable, names.begin(), [](Opcode opcode) { return name_of(opcode); });
  if (std::ranges::count(names, split_once(text, '.').first) == 0)
    throw BadInput(fmt::format("cannot measure '{}'; the instructions are: {}", text, fmt::join(names, ", ")));
  if (words.size() == 1) throw BadInput(fmt::format("give the whole instruction, as in {}.approx.f32", text));
  const std::vector<isa::Mnemonic> mnemonics = isa::match(words);
  if (mnemonics.empty()) {
    const SourceError error = ir::explain_mismatch(text, words);
    throw BadInput(error.hint.empty() ? error.message : fmt::format("{}; {}", error.message, error.hint));
  }
  const isa::Mnemonic& mnemonic = mnemonics.front();
  if (!ops::is_floating(mnemonic.type()))
    throw BadInput(fmt::format("cannot measure '{}', which is not on floats", text));
  const Format format = ops::format_of(mnemonic.type());
  return {.instruction = std::string(text),
          .function = mnemonic.opcode(),
          .type = format == numerics::kF16    ? Type::kF16
                  : format == numerics::kBf16 ? Type::kBf16
                                              : mnemonic.type(),
          .format = format,
          .is_approximate = mnemonic.has(Modifier::kApprox),
          .packed = ops::is_pair(mnemonic.type()),
          // On f64, only the approximate forms obey .ftz.
          .flushes = mnemonic.has(Modifier::kFtz) && (format != numerics::kF64 || mnemonic.has(Modifier::kApprox)),
          .ranges = {}};
}

/// The range in which the manual bounds the error, or else that in which the function varies.
std::pair<double, double> default_range(Opcode function, Format format) {
  const double least_normal = value_of(format, format.least_normal());
  switch (function) {
    case Opcode::kDiv: return {least_normal, 1 / least_normal};
    case Opcode::kSin:
    case Opcode::kCos: return {-std::numbers::pi, std::numbers::pi};
    case Opcode::kLg2: return {0.5, 2};
    case Opcode::kEx2: return {1 - format.bias(), format.bias()};
    case Opcode::kTanh: return {-10, 10};
    default: return {value_of(format, 1), value_of(format, format.greatest())};
  }
}

Range range_of(const SurveyPlan& plan, const std::optional<std::string>& text) {
  const Format format = plan.format;
  const bool is_linear = has_linear_scale(plan.function);
  if (!text) {
    const auto [low, high] = default_range(plan.function, format);
    return {format, nearest_to(format, low), nearest_to(format, high), is_linear};
  }
  const std::vector<std::string_view> ends = split(*text, ',');
  if (ends.size() != 2) throw BadInput(fmt::format("'{}' is not a range; write LOW,HIGH, as in -1,2.5", *text));
  const auto parse_end = [&](std::string_view end) {
    const auto bits = static_cast<uint64_t>(parse_value(plan.type, trim(end)));
    if (format.is_nan(bits)) throw BadInput("a range cannot end in NaN");
    return format.is_infinite(bits) ? format.sign(bits) | format.greatest() : bits;
  };
  const uint64_t low = parse_end(ends[0]);
  const uint64_t high = parse_end(ends[1]);
  if (value_of(format, low) > value_of(format, high) || (format.is_negative(high) && !format.is_negative(low)))
    throw BadInput(fmt::format("the range '{}' is empty; write the lower end first", *text));
  return {format, low, high, is_linear};
}

void choose_inputs(SurveyPlan& plan, const Flags& flags) {
  const bool divides = plan.function == Opcode::kDiv;
  if (flags.divisor_range && !divides) throw BadInput("--divisor-range is only for div");
  plan.ranges.push_back(range_of(plan, flags.range));
  if (divides) plan.ranges.push_back(range_of(plan, flags.divisor_range ? flags.divisor_range : flags.range));
  Uint128 all = 1;
  for (const Range& range : plan.ranges) all *= range.count();
  if (flags.exhaustive && all > kMostExhaustive) {
    throw BadInput(fmt::format("--exhaustive would try {:.3g} inputs, and the most is 2^32; narrow --range{}",
                               static_cast<double>(all), divides ? " or --divisor-range" : ""));
  }
  plan.exhaustive = flags.exhaustive || all <= flags.samples;
  plan.inputs = plan.exhaustive ? static_cast<uint64_t>(all) : flags.samples;
}

std::string describe_inputs(const SurveyPlan& plan) {
  std::string text = fmt::format("{} {} inputs", plan.exhaustive ? "all" : "a sample of", plan.inputs);
  for (size_t i = 0; i < plan.ranges.size(); ++i) {
    text += fmt::format(", {} in [{}, {}]", kOperandNames[i], format_value(plan.type, plan.ranges[i].low()),
                        format_value(plan.type, plan.ranges[i].high()));
  }
  return text;
}

std::string describe_operands(const SurveyPlan& plan, const Sample& sample) {
  std::string text = "a = " + describe_value(plan.type, sample.operands[0]);
  return plan.ranges.size() == 1 ? text : text + ", b = " + describe_value(plan.type, sample.operands[1]);
}

std::string describe_shares(const Survey& survey) {
  std::vector<std::string> shares;
  for (size_t ulps = 0; ulps < survey.counts_by_ulps.size(); ++ulps) {
    if (survey.counts_by_ulps[ulps] == 0) continue;
    const double share = static_cast<double>(survey.counts_by_ulps[ulps]) / static_cast<double>(survey.measured);
    shares.push_back(
        fmt::format("{}{}: {:.3g}%", ulps, ulps + 1 == survey.counts_by_ulps.size() ? " or more" : "", 100 * share));
  }
  return fmt::format("{}", fmt::join(shares, ", "));
}

std::string describe_small(double error) {
  return error > 0 ? fmt::format("{:.3g} (2^{:.2f})", error, std::log2(error)) : "0";
}

double mean_ulps(const Survey& survey) { return survey.total_ulps / static_cast<double>(survey.measured); }

void print_report(const SurveyPlan& plan, const Survey& survey, const Flags& flags) {
  const auto row = [](std::string_view label, std::string_view text) {
    std::cout << fmt::format("{:<19}{}\n", label, text);
  };
  const Sample& worst = survey.worst;
  std::cout << plan.instruction << " on " << describe_inputs(plan) << '\n';
  row("max error", fmt::format("{} ulp{} from the correctly rounded result, {:.4g} from the exact one", worst.ulps,
                               worst.ulps == 1 ? "" : "s", survey.most_exact_ulps));
  row("worst input", describe_operands(plan, worst));
  row("  result", describe_value(plan.type, worst.result));
  row("  correct", describe_value(plan.type, worst.correct));
  row("mean error", fmt::format("{:.3g} ulps", mean_ulps(survey)));
  row("results by ulps", describe_shares(survey));
  row("max relative error", describe_small(survey.most_relative));
  if (has_absolute_error(plan.function)) {
    row("max absolute error", fmt::format("{} at {}", describe_small(survey.worst_absolute.absolute),
                                          describe_operands(plan, survey.worst_absolute)));
  }
  if (survey.not_finite > 0) row("left out", fmt::format("{} whose correct result is not finite", survey.not_finite));
  if (survey.flushed > 0) row("left out", fmt::format("{} with a subnormal that .ftz flushes", survey.flushed));
  if (has_absolute_error(plan.function) && worst.ulps >= survey.counts_by_ulps.size())
    row("note", "ulps grow without limit where the result nears zero; judge by the absolute error");
  if (plan.function == Opcode::kDiv && plan.is_approximate && !flags.range && !flags.divisor_range)
    row("note", "any larger divisor gives 0; div.full has no such limit");
}

Json json_of(Type type, uint64_t bits) { return {{"value", to_json(type, bits)}, {"bits", format_bits(type, bits)}}; }

Json json_of(const SurveyPlan& plan, const Sample& sample) {
  Json operands = Json::array();
  for (size_t i = 0; i < plan.ranges.size(); ++i) operands.push_back(json_of(plan.type, sample.operands[i]));
  return {{"operands", std::move(operands)},
          {"result", json_of(plan.type, sample.result)},
          {"correct", json_of(plan.type, sample.correct)}};
}

Json json_of(const SurveyPlan& plan, const Survey& survey) {
  Json ranges = Json::array();
  for (const Range& range : plan.ranges)
    ranges.push_back({{"low", json_of(plan.type, range.low())}, {"high", json_of(plan.type, range.high())}});
  return {{"status", "ok"},
          {"instruction", plan.instruction},
          {"exhaustive", plan.exhaustive},
          {"inputs", plan.inputs},
          {"ranges", std::move(ranges)},
          {"max_ulps", survey.worst.ulps},
          {"max_ulps_from_exact", survey.most_exact_ulps},
          {"mean_ulps", mean_ulps(survey)},
          {"counts_by_ulps", survey.counts_by_ulps},
          {"max_relative", survey.most_relative},
          {"max_absolute", survey.worst_absolute.absolute},
          {"worst", json_of(plan, survey.worst)},
          {"worst_absolute", json_of(plan, survey.worst_absolute)},
          {"left_out", {{"not_finite", survey.not_finite}, {"flushed", survey.flushed}}}};
}

}  // namespace

ExitStatus accuracy(const Flags& flags) {
  SurveyPlan plan = plan_for(trim(fmt::format("{}", fmt::join(flags.inputs, " "))));
  choose_inputs(plan, flags);
  const Survey survey = survey_errors(plan);
  if (survey.measured == 0) {
    throw BadInput(fmt::format("nothing to measure: for {}, the correct result is not finite, or .ftz flushes",
                               describe_inputs(plan)));
  }
  if (flags.svg)
    write_file(*flags.svg, plot_errors(plan, survey, describe_inputs(plan), has_absolute_error(plan.function)));
  if (flags.json) {
    print_json(json_of(plan, survey));
  } else {
    print_report(plan, survey, flags);
  }
  return kFine;
}

}  // namespace ptxrun::cli
