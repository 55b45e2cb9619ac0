// Runs one instruction on the interpreter over ranges of operands, and gathers its errors.
#pragma once

#include <string>
#include <vector>

#include "cli/true_functions.h"
#include "interp/isa/type.h"

namespace ptxrun::cli {

/// The finite numbers of a format between two of them, with both ends included.
class Range {
 public:
  /// Positions are evenly spaced in value if `is_linear`, and otherwise in bits, which is nearly a logarithmic scale.
  Range(numerics::Format format, uint64_t low, uint64_t high, bool is_linear);

  uint64_t low() const { return at_index(0); }
  uint64_t high() const { return at_index(count_ - 1); }
  bool is_linear() const { return is_linear_; }
  uint64_t count() const { return count_; }
  uint64_t at_index(uint64_t index) const;
  /// `position` is a fraction of 2^64.
  uint64_t at_position(uint64_t position) const;
  /// From 0 to 1.
  double position_of(uint64_t bits) const;

 private:
  numerics::Format format_;
  uint64_t first_rank_;
  uint64_t count_;
  double low_value_;
  double width_;
  bool is_linear_;
};

/// What to measure, and on which inputs.
struct SurveyPlan {
  std::string instruction;
  Opcode function = Opcode::kDiv;
  isa::Type type = isa::Type::kF32;  ///< Of one value, even where the instruction takes pairs.
  numerics::Format format;
  bool is_approximate = false;
  bool packed = false;
  bool flushes = false;
  std::vector<Range> ranges;  ///< One for each operand.
  uint64_t inputs = 0;
  bool exhaustive = false;  ///< `inputs` is all that the ranges hold.
};

/// One input, with its result and its error.
struct Sample {
  std::array<uint64_t, 2> operands = {};
  uint64_t result = 0;
  uint64_t correct = 0;
  uint64_t ulps = 0;      ///< From the correctly rounded result.
  double exact_ulps = 0;  ///< From the exact one.
  double absolute = 0;
};

/// The samples in one bin of the last operand's range.
struct Bin {
  uint64_t count = 0;
  double most_ulps = 0;  ///< From the exact result.
  double total_ulps = 0;
  double most_absolute = 0;
  double total_absolute = 0;
};

/// The errors over all inputs.
struct Survey {
  uint64_t measured = 0;
  uint64_t not_finite = 0;  ///< Left out, since the correct result is infinite or NaN.
  uint64_t flushed = 0;     ///< Left out, since .ftz asks for a subnormal operand or result to be zero.
  Sample worst;
  Sample worst_absolute;
  double most_exact_ulps = 0;
  double most_relative = 0;
  double total_ulps = 0;
  std::array<uint64_t, 5> counts_by_ulps = {};  ///< The last counts all larger errors too.
  std::array<Bin, 320> bins = {};
};

Survey survey_errors(const SurveyPlan& plan);

}  // namespace ptxrun::cli
