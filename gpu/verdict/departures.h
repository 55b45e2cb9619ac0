// Tells which of its release's departures a compiler has shown. One that follows the manual instead is never wrong.
#pragma once

#include <functional>

#include "interp/launch/launch.h"

namespace ptxrun {

class DepartureTrials {
 public:
  /// The interpreter's outcome with these departures mended. It must last as long as the trials.
  using Run = std::function<const Outcome&(uint64_t mended)>;

  /// Runs nothing more unless a departure changes a value, and the GPU's outcome is not the model's.
  DepartureTrials(const Launch& launch, const Outcome& actual, Run run);

  /// The departures to mend for the outcome that is closest to the GPU's.
  uint64_t mended() const { return mended_; }
  /// Whether the GPU has followed the manual somewhere that the model does not.
  bool follows_manual() const { return mended_ != 0 || excused_.has_value(); }
  /// The GPU's outcome, with the closest one's results wherever it has those of another trial.
  const Outcome& excused() const { return excused_ ? *excused_ : actual_; }
  /// The closest outcome's notes on the departures that show in the GPU's results.
  std::vector<DepartureNote> confirmed_notes() const;

 private:
  /// The number of differing elements and printouts. Only failures are close to a failure.
  size_t distance_of(uint64_t mended) const;
  void excuse_matches_with(const Outcome& trial);

  const Launch& launch_;
  const Outcome& actual_;
  Run run_;
  uint64_t mended_ = 0;
  std::optional<Outcome> excused_;
};

}  // namespace ptxrun
