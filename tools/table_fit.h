// Recovers the interpolator's coefficients from what its outputs say about its sum.
#pragma once

#include <span>
#include <vector>

#include "interp/numerics/interpolator.h"

namespace ptxrun::tools {

/// The integers from `first` up to, but not including, `end`.
struct Interval {
  int64_t first = 0;
  int64_t end = 0;
};

/// An output is a truncated sum, so it confines the sum to an interval.
struct Observation {
  uint32_t offset = 0;
  Interval sum;
};

struct FittedTable {
  int32_t bias = 0;
  std::vector<numerics::Segment> segments;
};

/// Fits one table, a segment at a time.
class TableFit {
 public:
  /// Fits the next segment. Throws std::runtime_error unless some coefficients explain every observation.
  void add_segment(std::span<const Observation> observations);
  /// Throws std::runtime_error unless one bias suits every segment.
  FittedTable finish() const;

 private:
  struct Curve {
    int32_t linear = 0;
    int32_t quadratic = 0;
    Interval intercept;  ///< The weighted constant, plus the bias.
  };

  std::vector<Curve> curves_;
};

}  // namespace ptxrun::tools
