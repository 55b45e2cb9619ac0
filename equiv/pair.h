// Two functions or two launches, seen alike: as sides that turn the same inputs into outputs. A *trial* gives a value
// to every input, and a *batch* is several trials that run in one launch.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "equiv/domain.h"
#include "interp/interpreter.h"

namespace ptxrun::equiv {

/// Side 0 is A, and side 1 is B.
constexpr std::array<size_t, 2> kSides = {0, 1};
template <class T>
using BySide = std::array<T, 2>;
inline char letter_of(size_t side) { return side == 0 ? 'A' : 'B'; }

/// A named array of elements in each trial.
struct Item {
  std::string name;
  Type type = Type::kB8;
  size_t count = 1;
  /// What else flags may call it: its parameter's position, its name on side B, or the structure that it is part of.
  std::vector<std::string> aliases = {};

  size_t element_size() const { return isa::bytes_of(type); }
  size_t size() const { return count * element_size(); }
  bool is_called(std::string_view word) const { return name == word || std::ranges::count(aliases, word) != 0; }
};

struct Input : Item {
  explicit Input(Item item) : Item(std::move(item)), domain(type), given(size()), is_free(count, true) {}

  void fix() { is_free.assign(count, false); }
  size_t free_elements() const { return static_cast<size_t>(std::ranges::count(is_free, true)); }

  Domain domain;
  Bytes given;                ///< Its value in the first trial. The elements that are not free keep theirs.
  std::vector<bool> is_free;  ///< By element.
  Bytes original = {};        ///< For a launch, its value in the launch's description.
};

struct Output : Item {
  uint64_t ulps = 0;  ///< The tolerance that a case gives it.
};

/// For each input or output, the elements of the first trial, then those of the second, and so on.
using Columns = std::vector<Bytes>;

/// Consecutive trials of a batch.
struct Trials {
  const Columns& columns;
  size_t first = 0;
  size_t count = 1;

  std::span<const std::byte> of(size_t input, size_t size) const {
    return std::span(columns[input]).subspan(first * size, count * size);
  }
};

/// What one side made of some trials. After a fault, the outputs mean nothing.
struct Run {
  std::optional<Fault> fault;
  Columns outputs;
  std::string printed;

  bool ran_out_of_steps() const { return fault && fault->kind == FaultKind::kStepLimit; }
};

/// The seeds for what PTX leaves open; zeros make the usual choices.
struct Choice {
  uint64_t variation = 0;
  uint64_t schedule = 0;

  auto operator<=>(const Choice&) const = default;
  ops::Options applied_to(ops::Options options) const {
    options.variation = variation;
    if (schedule != 0) options.schedule = schedule;
    if (schedule % 2 == 1) options.async = ops::AsyncSchedule::kLate;
    return options;
  }
};

/// In warp instructions. With none, a launch stops only if no block finishes for a long time.
using StepLimit = std::optional<uint64_t>;

/// Runs either side. Each host thread has its own.
class Runner {
 public:
  virtual ~Runner() = default;
  virtual void run(size_t side, Choice choice, const Trials& trials, StepLimit limit, Run& result) = 0;
};

/// A constant in the code of either side.
struct Constant {
  bool is_tested = false;  ///< The code compares a value with it.
  Type type = Type::kB32;
  uint64_t bits = 0;

  auto operator<=>(const Constant&) const = default;
};

class Pair {
 public:
  virtual ~Pair() = default;
  virtual std::unique_ptr<Runner> make_runner() const = 0;

  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<Constant> constants;
  /// What the user should know about how the code was tested.
  std::vector<std::string> notes;
  /// Whether each parameter's every value is a trial, so that trying all of them shows equivalence.
  bool can_be_proved = false;
  /// Whether a side has an instruction, such as a division, whose result PTX may leave open, but a GPU always gives.
  BySide<bool> has_unspecified_results = {};
  bool is_of_launches = false;
  bool prints_in_order = false;

  size_t batch_size = 1;
  uint64_t usual_samples = 0;
  uint64_t most_to_enumerate = 0;
  /// Every trial in this many batches runs with other choices too, and later ones only now and then.
  uint64_t varied_batches = 2;
  std::vector<Choice> quick_choices;
  /// These are added where only one side seems to depend on the choice.
  std::vector<Choice> further_choices;
  /// A trial is dropped if both sides pass the first limit. If only one does, it runs again with the second.
  StepLimit quick_steps;
  StepLimit most_steps;
};

}  // namespace ptxrun::equiv
