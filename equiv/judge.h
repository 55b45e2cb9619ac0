// Runs trials on both sides, and decides whether they agree.
#pragma once

#include <chrono>
#include <functional>

#include "equiv/pair.h"
#include "equiv/tolerance.h"

namespace ptxrun::equiv {

using Seconds = std::chrono::duration<double>;

/// What a side's results depend on besides its inputs.
enum class Dependence : uint8_t { kNone, kUndefined, kSchedule };

/// A trial on which the sides differ.
struct Counterexample {
  /// The elements of one output that differ.
  struct Mismatch {
    size_t output = 0;
    size_t count = 0;
    std::vector<size_t> first = {};
  };

  uint64_t number = 0;  ///< Its place in the search, from 0.
  Columns inputs;
  BySide<Run> runs;
  std::vector<Mismatch> mismatches = {};
  bool printed_differs = false;
  /// For the elements that differ, at most one side depends on anything.
  BySide<Dependence> dependence = {};

  /// Whether both are the same sort of failure, as a shrunk one must be.
  bool is_like(const Counterexample& other) const;
};

/// The first trial in which something happened.
struct Example {
  uint64_t number = 0;
  Columns inputs;
  size_t output = 0;
  BySide<bool> is_undefined = {};
};

/// What is known of the trials that gave no counterexample.
struct Tally {
  uint64_t tried = 0;
  uint64_t failed = 0;  ///< Those that neither side finished.
  std::optional<Example> failure;
  BySide<Fault> faults;  ///< Of that example.
  bool has_compared = false;
  std::optional<Example> undefined;
  std::optional<Example> other_nan;
  /// A fault that came only with another choice of what PTX leaves open.
  BySide<std::optional<Fault>> violations;
  uint64_t most_ulps = 0;
  std::optional<Example> with_most_ulps;
  double greatest_distance = 0;  ///< Among floats that are too many ulps apart.
  std::optional<Example> with_greatest_distance;

  /// The result does not depend on the order in which tallies are added, apart from the violations.
  void add(const Tally& other);
};

/// Each host thread has its own. Its functions throw CannotRunHere for an instruction that is not implemented.
class Judge {
 public:
  /// With no `varies`, whatever the interpreter gives for an undefined value is compared.
  Judge(const Pair& pair, Tolerance tolerance, bool varies);

  /// Finds the first counterexample. The batch's first trial has the place `number`. Trials whose results differ are
  /// run with other choices too, and if `is_thorough` so are all the rest.
  std::optional<Counterexample> test(const Trials& trials, uint64_t number, bool is_thorough);

  Tally tally;
  Seconds time_in_failures{0};
  /// Is asked between the parts of a batch that has had to be split.
  std::function<bool()> must_stop = [] { return false; };

 private:
  /// For each element of each output, and last for the printed text, in how many runs with other choices it changed.
  struct Changes {
    std::vector<std::vector<uint8_t>> counts;
    size_t runs = 0;
    Dependence dependence = Dependence::kNone;
  };
  using Marks = std::vector<std::vector<bool>>;

  std::optional<Counterexample> test_parts(const Trials& trials, uint64_t number, bool is_thorough);
  std::optional<Counterexample> test_one(const Trials& trial, uint64_t number, bool is_thorough);
  void run_plain(size_t side, const Trials& trials, StepLimit limit);
  /// Marks the elements that differ, if there are any.
  bool compare_plain(const Trials& trials, uint64_t number);
  void vary(const Trials& trials, std::span<const Choice> choices, StepLimit limit);
  /// Adds what differs in one of the trials that were last run to `found`.
  void weigh(const Trials& trials, size_t trial, uint64_t number, Counterexample& found);
  bool prints_alike(const Run& a, const Run& b) const;
  Tolerance tolerance_for(size_t output) const;
  Example example_of(const Trials& trials, size_t trial, uint64_t number, size_t output) const;

  const Pair& pair_;
  Tolerance tolerance_;
  bool varies_;
  std::unique_ptr<Runner> runner_;
  BySide<Run> plain_;
  Run varied_;
  Marks differs_;  ///< In the order of Changes::counts. An output with no marks may have an empty list.
  BySide<Changes> changes_;
};

}  // namespace ptxrun::equiv
