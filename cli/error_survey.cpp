#include "cli/error_survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "interp/interpreter.h"
#include "support/errors.h"
#include "support/stable_hash.h"

namespace ptxrun::cli {
namespace {

using numerics::Format;

constexpr uint32_t kBlockSize = 256;
constexpr uint64_t kBatchSize = 1 << 17;

/// Numbers the format's values in order, with -0 just before +0.
uint64_t rank_of(Format format, uint64_t bits) {
  return format.is_negative(bits) ? ~bits & low_bits(format.width()) : bits | format.sign_bit();
}

uint64_t ulps_between(Format format, uint64_t a, uint64_t b) {
  const auto [low, high] = std::minmax({format.magnitude(a), format.magnitude(b)});
  return format.sign(a) == format.sign(b) ? high - low : high + low;
}

uint64_t scale_position(uint64_t position, uint64_t count) { return Uint128{position} * count >> 64; }

/// One buffer for each operand; the results replace the first.
Launch launch_for(const SurveyPlan& plan) {
  const uint32_t bits = plan.format.width() * (plan.packed ? 2 : 1);
  const bool has_b = plan.ranges.size() == 2;
  Launch launch;
  launch.block = {kBlockSize, 1, 1};
  launch.files.push_back(
      {"<accuracy>",
       fmt::format(R"(.version 8.0 .target sm_90 .address_size 64
        .entry survey(.param .u64 first {parameter_b}) {{
          .reg .b32 block, thread; .reg .b64 to, from; .reg .b{bits} a, b;
          mov.u32 block, %ctaid.x; mov.u32 thread, %tid.x; mad.lo.u32 thread, block, {block_size}, thread;
          ld.param.u64 to, [first]; mad.wide.u32 to, thread, {bytes}, to; ld.global.b{bits} a, [to];
          ld.param.u64 from, [{last}]; mad.wide.u32 from, thread, {bytes}, from; ld.global.b{bits} b, [from];
          {instruction} a, a {operand_b};
          st.global.b{bits} [to], a;
        }})",
                   fmt::arg("parameter_b", has_b ? ", .param .u64 second" : ""), fmt::arg("bits", bits),
                   fmt::arg("block_size", kBlockSize), fmt::arg("bytes", bits / 8),
                   fmt::arg("last", has_b ? "second" : "first"), fmt::arg("instruction", plan.instruction),
                   fmt::arg("operand_b", has_b ? ", b" : ""))});
  launch.grid = {static_cast<uint32_t>(kBatchSize * plan.format.width() / bits / kBlockSize), 1, 1};
  for (size_t i = 0; i < plan.ranges.size(); ++i) {
    launch.buffers.push_back({fmt::format("operand{}", i), plan.type, Bytes(kBatchSize * isa::bytes_of(plan.type))});
    launch.arguments.push_back({Bytes(sizeof(uint64_t)), {{0, i}}});
  }
  return launch;
}

/// A sample takes the last operand once from each of `inputs` equal parts of its range, and the first at random.
std::array<uint64_t, 2> operands_for(const SurveyPlan& plan, uint64_t index, StableRandom& random) {
  const Range& last = plan.ranges.back();
  const bool is_unary = plan.ranges.size() == 1;
  if (plan.exhaustive) {
    if (is_unary) return {last.at_index(index)};
    return {plan.ranges.front().at_index(index / last.count()), last.at_index(index % last.count())};
  }
  const uint64_t part = UINT64_MAX / plan.inputs;
  const uint64_t operand = last.at_position(index * part + scale_position(random.next(), part));
  if (is_unary) return {operand};
  return {plan.ranges.front().at_position(random.next()), operand};
}

bool is_flushed(const SurveyPlan& plan, const Sample& sample, long double exact) {
  const Format format = plan.format;
  const double least_normal = value_of(format, format.least_normal());
  // A small error may make one of the least normal numbers subnormal.
  const double edge = format.is_zero(sample.result) ? 2 * least_normal : least_normal;
  return format.is_subnormal(sample.operands[0]) || format.is_subnormal(sample.operands[1]) ||
         (exact != 0 && std::fabs(exact) < edge);
}

void add_sample(Survey& survey, const SurveyPlan& plan, Sample sample) {
  const Format format = plan.format;
  const TrueValue truth =
      true_value(plan.function, format, value_of(format, sample.operands[0]), value_of(format, sample.operands[1]));
  if (format.magnitude(truth.rounded) > format.greatest()) {
    ++survey.not_finite;
    return;
  }
  if (plan.flushes && is_flushed(plan, sample, truth.exact)) {
    ++survey.flushed;
    return;
  }
  const double ulp = truth.ulp(format);
  long double result = value_of(format, sample.result);
  // Infinity counts as one step beyond the greatest number.
  if (std::isinf(result)) result = std::copysign(std::ldexp(2.0L, format.bias()), result);
  const long double error = std::fabs(result - truth.exact);
  sample.correct = truth.rounded;
  sample.ulps = ulps_between(format, sample.result, truth.rounded);
  sample.exact_ulps = static_cast<double>(error / ulp);
  sample.absolute = static_cast<double>(error);

  const bool is_first = survey.measured++ == 0;
  if (is_first || std::tie(sample.ulps, sample.exact_ulps) > std::tie(survey.worst.ulps, survey.worst.exact_ulps))
    survey.worst = sample;
  if (is_first || sample.absolute > survey.worst_absolute.absolute) survey.worst_absolute = sample;
  survey.most_exact_ulps = std::max(survey.most_exact_ulps, sample.exact_ulps);
  if (format.magnitude(truth.rounded) >= format.least_normal())
    survey.most_relative = std::max(survey.most_relative, static_cast<double>(error / std::fabs(truth.exact)));
  survey.total_ulps += static_cast<double>(sample.ulps);
  ++survey.counts_by_ulps[std::min<uint64_t>(sample.ulps, survey.counts_by_ulps.size() - 1)];

  const size_t bins = survey.bins.size();
  const double position = plan.ranges.back().position_of(sample.operands[plan.ranges.size() - 1]);
  Bin& bin = survey.bins[std::min(static_cast<size_t>(position * static_cast<double>(bins)), bins - 1)];
  ++bin.count;
  bin.most_ulps = std::max(bin.most_ulps, sample.exact_ulps);
  bin.total_ulps += sample.exact_ulps;
  bin.most_absolute = std::max(bin.most_absolute, sample.absolute);
  bin.total_absolute += sample.absolute;
}

}  // namespace

Range::Range(Format format, uint64_t low, uint64_t high, bool is_linear)
    : format_(format),
      first_rank_(rank_of(format, low)),
      count_(rank_of(format, high) - first_rank_ + 1),
      low_value_(value_of(format, low)),
      width_(value_of(format, high) - low_value_),
      is_linear_(is_linear && width_ > 0) {}

uint64_t Range::at_index(uint64_t index) const {
  const uint64_t rank = first_rank_ + index;
  return format_.is_negative(rank) ? format_.magnitude(rank) : ~rank & low_bits(format_.width());
}

uint64_t Range::at_position(uint64_t position) const {
  if (!is_linear_) return at_index(scale_position(position, count_));
  const uint64_t nearest = nearest_to(format_, low_value_ + width_ * (static_cast<double>(position) * 0x1p-64));
  // The width may have been rounded up.
  return at_index(std::clamp(rank_of(format_, nearest), first_rank_, first_rank_ + count_ - 1) - first_rank_);
}

double Range::position_of(uint64_t bits) const {
  if (is_linear_) return (value_of(format_, bits) - low_value_) / width_;
  return (static_cast<double>(rank_of(format_, bits) - first_rank_) + 0.5) / static_cast<double>(count_);
}

Survey survey_errors(const SurveyPlan& plan) {
  const size_t size = isa::bytes_of(plan.type);
  Launch launch = launch_for(plan);
  StableRandom random(0);
  Survey survey;
  std::vector<std::array<uint64_t, 2>> batch;
  for (uint64_t first = 0; first < plan.inputs; first += batch.size()) {
    batch.resize(std::min(kBatchSize, plan.inputs - first));
    for (size_t i = 0; i < batch.size(); ++i) {
      batch[i] = operands_for(plan, first + i, random);
      for (size_t operand = 0; operand < plan.ranges.size(); ++operand)
        store_bits(std::span(launch.buffers[operand].data).subspan(i * size, size), batch[i][operand]);
    }
    const Outcome outcome = Interpreter().run(launch);
    if (!outcome.finished()) throw CannotRunHere(outcome.message);
    for (size_t i = 0; i < batch.size(); ++i) {
      const auto result = static_cast<uint64_t>(load_bits(std::span(outcome.buffers.front()).subspan(i * size, size)));
      add_sample(survey, plan, {.operands = batch[i], .result = result});
    }
  }
  return survey;
}

}  // namespace ptxrun::cli
