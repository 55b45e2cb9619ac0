#include "tools/table_fit.h"

#include <fmt/format.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace ptxrun::tools {
namespace {

using numerics::kConstantWeight;

/// How far from the estimate to look. Only segments with few distinct outputs need any search.
constexpr int kSearchRadius = 4;

int64_t weighted_square(uint32_t offset) {
  return int64_t{numerics::truncated_square(offset)} * numerics::kQuadraticWeight;
}

/// The intercept, linear and quadratic coefficients, by least squares. Fitting against the hardware's own square
/// leaves only the final truncation as noise.
Eigen::Vector3d estimate(std::span<const Observation> observations) {
  Eigen::Matrix3d gram = Eigen::Matrix3d::Zero();
  Eigen::Vector3d moments = Eigen::Vector3d::Zero();
  const int64_t origin = observations.front().sum.first;
  for (const auto& [offset, sum] : observations) {
    const Eigen::Vector3d terms(1, offset, static_cast<double>(weighted_square(offset)));
    gram += terms * terms.transpose();
    moments += terms * (static_cast<double>(sum.first + sum.end - 2 * origin) / 2);
  }
  return gram.ldlt().solve(moments);
}

/// Empty if no intercept puts the curve through every observation.
Interval intercepts(std::span<const Observation> observations, int64_t linear, int64_t quadratic) {
  Interval left{INT64_MIN, INT64_MAX};
  for (const auto& [offset, sum] : observations) {
    const int64_t rise = linear * offset + quadratic * weighted_square(offset);
    left = {std::max(left.first, sum.first - rise), std::min(left.end, sum.end - rise)};
    if (left.first >= left.end) break;
  }
  return left;
}

}  // namespace

void TableFit::add_segment(std::span<const Observation> observations) {
  const Eigen::Vector3d guess = estimate(observations);
  for (int distance = 0; distance <= kSearchRadius; ++distance) {
    for (int step = -distance; step <= distance; ++step) {
      for (const int side : {-1, 1}) {
        const auto linear = static_cast<int32_t>(std::lround(guess[1]) + step);
        const auto quadratic = static_cast<int32_t>(std::lround(guess[2])) + side * (distance - std::abs(step));
        const Interval intercept = intercepts(observations, linear, quadratic);
        if (intercept.first < intercept.end) return curves_.push_back({linear, quadratic, intercept});
      }
    }
  }
  throw std::runtime_error(fmt::format("no coefficients explain segment {}", curves_.size()));
}

FittedTable TableFit::finish() const {
  for (int32_t bias = 0; bias < kConstantWeight; ++bias) {
    FittedTable table{bias, {}};
    for (const auto& [linear, quadratic, intercept] : curves_) {
      const int64_t constant = (intercept.first - bias + kConstantWeight - 1) / kConstantWeight;
      if (constant * kConstantWeight + bias >= intercept.end) break;
      table.segments.push_back({static_cast<int32_t>(constant), linear, quadratic});
    }
    if (table.segments.size() == curves_.size()) return table;
  }
  throw std::runtime_error("no bias suits every segment");
}

}  // namespace ptxrun::tools
