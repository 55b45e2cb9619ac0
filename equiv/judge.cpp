#include "equiv/judge.h"

#include "support/errors.h"

namespace ptxrun::equiv {
namespace {

using Match = Tolerance::Match;

constexpr size_t kElementsKept = 8;

/// Calls `visit(index, a, b, match)` for each element whose bits differ.
template <class Visit>
void for_each_unequal(Type type, const Bytes& a, const Bytes& b, const Tolerance& tolerance, const Visit& visit) {
  if (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0) return;
  const std::optional<Format> format = float_format_of(type);
  with_unsigned(isa::bytes_of(type), [&]<class T>(T /*zero*/) {
    const std::byte* const first = a.data();
    const std::byte* const second = b.data();
    for (size_t i = 0, count = a.size() / sizeof(T); i < count; ++i) {
      const T x = load_as<T>(first + i * sizeof(T));
      const T y = load_as<T>(second + i * sizeof(T));
      if (x != y) visit(i, x, y, format ? tolerance.match(*format, x, y) : Match::kNone);
    }
  });
}

/// The limit for a batch lets each warp take a hundredth of what a single trial may. A longer batch is split.
StepLimit limit_for_batch(StepLimit limit, size_t trials) {
  constexpr uint64_t kTrialsPerLimit = 3200;
  if (!limit || *limit > UINT64_MAX / (trials + 1)) return limit;
  return std::max(*limit, *limit * trials / kTrialsPerLimit);
}

/// A variation adds ops, and another schedule runs each lane alone.
StepLimit limit_for_choice(StepLimit limit, Choice choice) {
  const uint64_t factor = choice.schedule != 0 ? 256 : 8;
  return limit ? StepLimit(std::min(*limit, UINT64_MAX / factor) * factor) : limit;
}

bool precedes(const std::optional<Example>& a, const std::optional<Example>& b) {
  return a && (!b || a->number < b->number);
}

}  // namespace

bool Counterexample::is_like(const Counterexample& other) const {
  const auto kind_of = [](const Run& run) { return run.fault ? std::optional(run.fault->kind) : std::nullopt; };
  return dependence == other.dependence &&
         std::ranges::all_of(kSides, [&](size_t side) { return kind_of(runs[side]) == kind_of(other.runs[side]); });
}

void Tally::add(const Tally& other) {
  tried += other.tried;
  failed += other.failed;
  has_compared |= other.has_compared;
  if (precedes(other.failure, failure)) std::tie(failure, faults) = std::tie(other.failure, other.faults);
  if (precedes(other.undefined, undefined)) undefined = other.undefined;
  if (precedes(other.other_nan, other_nan)) other_nan = other.other_nan;
  for (const size_t side : kSides) {
    if (!violations[side]) violations[side] = other.violations[side];
  }
  if (other.most_ulps > most_ulps || (other.most_ulps == most_ulps && precedes(other.with_most_ulps, with_most_ulps)))
    std::tie(most_ulps, with_most_ulps) = std::tie(other.most_ulps, other.with_most_ulps);
  if (other.greatest_distance > greatest_distance ||
      (other.greatest_distance == greatest_distance && precedes(other.with_greatest_distance, with_greatest_distance)))
    std::tie(greatest_distance, with_greatest_distance) =
        std::tie(other.greatest_distance, other.with_greatest_distance);
}

Judge::Judge(const Pair& pair, Tolerance tolerance, bool varies)
    : pair_(pair), tolerance_(tolerance), varies_(varies), runner_(pair.make_runner()) {}

std::optional<Counterexample> Judge::test(const Trials& trials, uint64_t number, bool is_thorough) {
  if (trials.count == 1) return test_one(trials, number, is_thorough);
  const StepLimit limit = limit_for_batch(pair_.quick_steps, trials.count);
  for (const size_t side : kSides) {
    run_plain(side, trials, limit);
    if (plain_[side].fault) return test_parts(trials, number, is_thorough);
  }
  std::vector<size_t> suspects;
  if (compare_plain(trials, number) || is_thorough) {
    changes_ = {};
    vary(trials, pair_.quick_choices, limit);
    for (size_t trial = 0; trial < trials.count; ++trial) {
      Counterexample found;
      weigh(trials, trial, number, found);
      if (!found.mismatches.empty()) suspects.push_back(trial);
    }
  }
  tally.tried += trials.count - suspects.size();
  for (const size_t trial : suspects) {
    if (must_stop()) break;
    if (auto found = test_one({trials.columns, trials.first + trial}, number, true)) return found;
  }
  return std::nullopt;
}

std::optional<Counterexample> Judge::test_parts(const Trials& trials, uint64_t number, bool is_thorough) {
  constexpr size_t kParts = 8;
  const size_t part = (trials.count + kParts - 1) / kParts;
  for (size_t done = 0; done < trials.count && !must_stop(); done += part) {
    const Trials some{trials.columns, trials.first + done, std::min(part, trials.count - done)};
    if (auto found = test(some, number, is_thorough)) return found;
  }
  return std::nullopt;
}

std::optional<Counterexample> Judge::test_one(const Trials& trial, uint64_t number, bool is_thorough) {
  ++tally.tried;
  StepLimit limit = pair_.quick_steps;
  for (const size_t side : kSides) run_plain(side, trial, limit);
  if (plain_[0].ran_out_of_steps() != plain_[1].ran_out_of_steps() && limit != pair_.most_steps &&
      !(plain_[0].fault && plain_[1].fault)) {
    limit = pair_.most_steps;
    run_plain(plain_[0].ran_out_of_steps() ? 0 : 1, trial, limit);
  }
  if (plain_[0].fault && plain_[1].fault) {
    ++tally.failed;
    if (!tally.failure) {
      tally.failure = example_of(trial, 0, number, 0);
      tally.faults = {*plain_[0].fault, *plain_[1].fault};
    }
    return std::nullopt;
  }
  Counterexample found;
  if (!plain_[0].fault && !plain_[1].fault) {
    if (!compare_plain(trial, number) && !is_thorough) return std::nullopt;
    changes_ = {};
    vary(trial, pair_.quick_choices, limit);
    if ((changes_[0].dependence == Dependence::kNone) != (changes_[1].dependence == Dependence::kNone) ||
        (varies_ && std::ranges::any_of(differs_, [](const auto& marks) { return !marks.empty(); })))
      vary(trial, pair_.further_choices, limit);
    weigh(trial, 0, number, found);
    if (found.mismatches.empty() && !found.printed_differs) return std::nullopt;
  }
  found.number = number + trial.first;
  found.inputs = example_of(trial, 0, number, 0).inputs;
  found.runs = plain_;
  return found;
}

void Judge::run_plain(size_t side, const Trials& trials, StepLimit limit) {
  const auto start = std::chrono::steady_clock::now();
  Run& run = plain_[side];
  runner_->run(side, {}, trials, limit, run);
  if (!run.fault) return;
  if (run.fault->kind == FaultKind::kUnimplemented) throw CannotRunHere(std::string(trim(to_string(*run.fault))));
  if (trials.count == 1 || run.ran_out_of_steps()) time_in_failures += std::chrono::steady_clock::now() - start;
}

bool Judge::compare_plain(const Trials& trials, uint64_t number) {
  differs_.assign(pair_.outputs.size() + 1, {});
  bool any_differs = !prints_alike(plain_[0], plain_[1]);
  if (any_differs) differs_.back() = {true};
  for (size_t i = 0; i < pair_.outputs.size(); ++i) {
    const Output& output = pair_.outputs[i];
    const Format format = float_format_of(output.type).value_or(Format());
    const auto example = [&](size_t element) { return example_of(trials, element / output.count, number, i); };
    const auto visit = [&](size_t element, uint64_t a, uint64_t b, Match match) {
      if (match == Match::kWithinUlps) {
        if (const uint64_t ulps = *ulps_between(format, a, b); ulps > tally.most_ulps)
          std::tie(tally.most_ulps, tally.with_most_ulps) = std::pair(ulps, example(element));
      } else if (match == Match::kWithinDistance) {
        if (const double distance = distance_between(format, a, b); distance > tally.greatest_distance)
          std::tie(tally.greatest_distance, tally.with_greatest_distance) = std::pair(distance, example(element));
      } else if (match == Match::kNans) {
        if (!tally.other_nan) tally.other_nan = example(element);
      } else {
        differs_[i].resize(trials.count * output.count);
        differs_[i][element] = any_differs = true;
      }
    };
    for_each_unequal(output.type, plain_[0].outputs[i], plain_[1].outputs[i], tolerance_for(i), visit);
  }
  return any_differs;
}

void Judge::vary(const Trials& trials, std::span<const Choice> choices, StepLimit limit) {
  for (const size_t side : kSides) {
    Changes& changes = changes_[side];
    changes.counts.resize(pair_.outputs.size() + 1);
    for (const Choice choice : varies_ ? choices : choices.first(0)) {
      runner_->run(side, choice, trials, limit_for_choice(limit, choice), varied_);
      if (varied_.fault) {
        if (!varied_.ran_out_of_steps() && !tally.violations[side]) tally.violations[side] = varied_.fault;
        continue;
      }
      ++changes.runs;
      const auto note = [&](size_t output, size_t elements, size_t element) {
        changes.counts[output].resize(elements);
        ++changes.counts[output][element];
        changes.dependence =
            std::max(changes.dependence, choice.schedule != 0 ? Dependence::kSchedule : Dependence::kUndefined);
      };
      if (!prints_alike(plain_[side], varied_)) note(pair_.outputs.size(), 1, 0);
      for (size_t i = 0; i < pair_.outputs.size(); ++i) {
        const Output& output = pair_.outputs[i];
        for_each_unequal(output.type, plain_[side].outputs[i], varied_.outputs[i], tolerance_for(i),
                         [&](size_t element, uint64_t /*a*/, uint64_t /*b*/, Match match) {
                           if (match == Match::kNone) note(i, trials.count * output.count, element);
                         });
      }
    }
  }
}

/// An undefined value may change a result only now and then, so that by chance it seems defined on one side. So where
/// the plain runs agree, a side is blamed only if the other never changes, and it often does, and that
/// is not explained by an instruction whose result on a GPU is the very one that the other side computes.
void Judge::weigh(const Trials& trials, size_t trial, uint64_t number, Counterexample& found) {
  constexpr size_t kOften = 4;
  tally.has_compared |= pair_.outputs.empty();
  for (size_t i = 0; i <= pair_.outputs.size(); ++i) {
    const bool is_text = i == pair_.outputs.size();
    if (differs_[i].empty() && changes_[0].counts[i].empty() && changes_[1].counts[i].empty()) {
      tally.has_compared |= !is_text;
      continue;
    }
    const size_t count = is_text ? 1 : pair_.outputs[i].count;
    const auto changes = [&](size_t side, size_t element) -> size_t {
      return changes_[side].counts[i].empty() ? 0 : changes_[side].counts[i][trial * count + element];
    };
    BySide<bool> is_open = {};
    for (size_t element = 0; element < count; ++element) {
      for (const size_t side : kSides) is_open[side] |= changes(side, element) != 0;
    }
    Counterexample::Mismatch mismatch{i};
    for (size_t element = 0; element < count; ++element) {
      const bool differs = !differs_[i].empty() && differs_[i][trial * count + element];
      const size_t side = changes(0, element) != 0 ? 0 : 1;
      const size_t times = changes(side, element);
      const bool agrees_on_gpu =
          pair_.has_unspecified_results[side] && changes_[side].dependence == Dependence::kUndefined;
      tally.has_compared |= !is_text && (times == 0 || !is_open[1 - side]);
      if (times != 0 && (is_open[1 - side] || (!differs && (agrees_on_gpu || kOften * times < changes_[side].runs)))) {
        if (tally.undefined) continue;
        tally.undefined = example_of(trials, trial, number, i);
        tally.undefined->is_undefined = is_open;
        continue;
      }
      if (times != 0) found.dependence[side] = changes_[side].dependence;
      if ((differs || times != 0) && mismatch.count++ < kElementsKept) mismatch.first.push_back(element);
    }
    if (is_text) found.printed_differs = mismatch.count != 0;
    if (!is_text && mismatch.count != 0) found.mismatches.push_back(std::move(mismatch));
  }
}

bool Judge::prints_alike(const Run& a, const Run& b) const {
  if (a.printed == b.printed || pair_.prints_in_order) return a.printed == b.printed;
  BySide<std::vector<std::string_view>> lines = {split(a.printed, '\n'), split(b.printed, '\n')};
  for (auto& each : lines) std::ranges::sort(each);
  return lines[0] == lines[1];
}

Tolerance Judge::tolerance_for(size_t output) const {
  Tolerance tolerance = tolerance_;
  tolerance.ulps = std::max(tolerance.ulps, pair_.outputs[output].ulps);
  return tolerance;
}

Example Judge::example_of(const Trials& trials, size_t trial, uint64_t number, size_t output) const {
  const Trials one{trials.columns, trials.first + trial};
  Example example{number + one.first, {}, output};
  for (size_t i = 0; i < pair_.inputs.size(); ++i) {
    const std::span<const std::byte> value = one.of(i, pair_.inputs[i].size());
    example.inputs.emplace_back(value.begin(), value.end());
  }
  return example;
}

}  // namespace ptxrun::equiv
