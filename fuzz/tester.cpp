// Random programs are compiled together, because each module costs the driver much time. A failure is reported against
// a program only if it repeats when that program runs alone, and otherwise against the whole module.
#include "fuzz/tester.h"

#include <algorithm>

#include "fuzz/reduce/reducer.h"
#include "fuzz/reduce/stored_launch.h"
#include "fuzz/symptom.h"
#include "gpu/recording.h"
#include "grammar/diagnostics.h"
#include "support/files.h"

namespace ptxrun::fuzz {

namespace {

/// A longer original is not tested itself. Its mutants have fewer blocks.
constexpr uint64_t kMostStepsOfOriginal = 20'000'000;

/// Where the model contradicts the manual, a compiler may rightly follow either, which only the judge can tell.
std::string symptom_in(const Subject& subject, const Launch& launch, const Outcome& expected, const Outcome& actual) {
  std::string symptom = symptom_of(launch, expected, actual);
  if (symptom != kWrongCode || expected.departures.empty() || !subject.judge) return symptom;
  return symptom_of(subject.judge(launch));
}

}  // namespace

/// One program, and how each subject failed on it.
struct Tester::Trial {
  Program program;
  Outcome expected;
  std::vector<std::string> symptoms;  ///< By subject.
  /// It is a real kernel, or its failure would stop the other programs in a module too.
  bool needs_own_module = false;
  std::string failing_module = {};  ///< The whole module, if the program fails only together with the others.

  bool has_failed() const { return !std::ranges::all_of(symptoms, &std::string::empty); }
};

std::vector<Finding> Tester::test(const Batch& batch) {
  std::vector<Trial> trials;
  const auto add = [&](Program program) {
    Outcome expected = interpret(program.launch, program.is_original);
    const bool is_real = !program.generated;
    trials.push_back({std::move(program), std::move(expected), std::vector<std::string>(subjects_.size()), is_real});
  };
  for (const uint64_t index : batch.originals) add(source_.original(index));
  for (const uint64_t number : batch.programs) add(source_.program(batch.seed, number));

  for (size_t subject = subjects_.size(); subject-- > 0;) {
    std::vector<std::vector<Trial*>> modules;
    for (Trial& trial : trials) {
      const bool is_chosen = StableRandom(trial.program.number).next() % subjects_[subject].one_in == 0 ||
                             trial.has_failed() || trial.program.is_original;
      if (!trial.expected.finished() || !is_chosen) continue;
      const auto home = std::ranges::find_if(modules, [&](const std::vector<Trial*>& module) {
        return !trial.needs_own_module && !module.front()->needs_own_module &&
               trial.program.generated->can_share_module_with(*module.front()->program.generated);
      });
      (home != modules.end() ? *home : modules.emplace_back()).push_back(&trial);
    }
    for (const std::vector<Trial*>& module : modules) run(subject, module);
  }
  std::vector<Finding> findings;
  for (const Trial& trial : trials) investigate(trial, batch.seed, findings);
  return findings;
}

Outcome Tester::interpret(const Launch& launch, bool is_original) const try {
  InterpreterOptions options = options_.model;
  if (is_original) options.max_steps = kMostStepsOfOriginal;
  Outcome outcome = Interpreter(options).run(launch);
  outcome.globals.clear();  // Only the judge can tell which of them hold addresses.
  return outcome;
} catch (const InvalidPtx& error) {
  return {Outcome::Status::kRejected, error.what()};
}

std::string Tester::symptom_under(size_t subject, const Trial& trial, const Launch& launch) const {
  const Subject& tested = subjects_[subject];
  // A real kernel may have several right results, because of contraction and NaNs.
  if (!trial.program.generated && tested.judge) return symptom_of(tested.judge(launch));
  return symptom_in(tested, launch, interpret(launch), tested.run(launch));
}

// Bisecting a failed module would take fewer runs than trying each program alone, but each crash costs a new worker.
void Tester::run(size_t subject, std::span<Trial* const> trials) const {
  if (Trial& trial = *trials.front(); !trial.program.generated) {
    trial.symptoms[subject] = symptom_under(subject, trial, trial.program.launch);
    return;
  }
  PtxFile module{"fuzz.ptx", trials.front()->program.generated->header};
  std::vector<Launch> launches;
  for (const Trial* trial : trials) {
    module.text += trial->program.generated->definitions;
    launches.push_back(trial->program.launch);
  }
  const std::vector<Outcome> outcomes = subjects_[subject].run_together(module, launches);
  std::vector<Trial*> unexplained;
  bool has_culprit = false;
  for (size_t i = 0; i < trials.size(); ++i) {
    Trial& trial = *trials[i];
    std::string& symptom = trial.symptoms[subject];
    symptom = symptom_in(subjects_[subject], launches[i], trial.expected, outcomes[i]);
    if (symptom.empty()) continue;
    if (trials.size() == 1) {
      trial.needs_own_module |= !outcomes[i].finished();
      return;
    }
    run(subject, trials.subspan(i, 1));
    has_culprit |= !symptom.empty() && trial.needs_own_module;
    if (symptom.empty() && (outcomes[i].finished() || unexplained.empty())) unexplained.push_back(&trial);
  }
  // A whole module may miss a deadline that each program keeps.
  if (outcomes.front().status == Outcome::Status::kTimedOut || (has_culprit && !outcomes.front().finished())) return;
  for (Trial* trial : unexplained) {
    trial->symptoms[subject] = kOnlyTogether;
    trial->failing_module = module.text;
  }
}

Tester::Failure Tester::failure_of(const Trial& trial, size_t subject) {
  const std::string& symptom = trial.symptoms[subject];
  if (symptom.empty()) return {};
  Launch launch = trial.program.launch;
  if (symptom == kOnlyTogether) launch.files.front().text = trial.failing_module;
  const auto compared = [&] { return Failure{symptom, compare_with_baseline(subjects_[subject], launch, symptom)}; };
  if (!trial.program.original || trial.program.is_original) return compared();

  // The original's own finding covers its mutants', unless only the mutant is a regression.
  const Failure& inherited = failure_of_original(trial, subject);
  if (inherited.symptom != symptom) return compared();
  if (inherited.baseline.standing <= Standing::kRegression) return {};
  const Failure failure = compared();
  return failure.baseline.standing == Standing::kRegression ? failure : Failure();
}

const Tester::Failure& Tester::failure_of_original(const Trial& trial, size_t subject) {
  const auto [entry, is_new] = failures_of_originals_.try_emplace({*trial.program.original, subject});
  if (is_new) {
    const Launch launch = source_.original(*trial.program.original).launch;
    Failure& failure = entry->second;
    if (interpret(launch, true).finished()) failure.symptom = symptom_under(subject, trial, launch);
    if (!failure.symptom.empty()) failure.baseline = compare_with_baseline(subjects_[subject], launch, failure.symptom);
  }
  return entry->second;
}

// Each step of a hang would wait for the deadline, and each step of a crash in the driver would cost a new worker.
bool Tester::should_reduce(size_t subject, const Finding& finding) {
  if (options_.time_to_reduce <= Seconds() || finding.is_hang() || finding.symptom == kOnlyTogether) return false;
  if (!finding.has_crash_location()) return true;
  // A crash of ptxas is grouped by its location, so one example from each job is enough.
  return subjects_[subject].machine_code && finding.symptom.starts_with("compiler") &&
         reduced_crashes_.emplace(finding.symptom, finding.standing).second;
}

Launch Tester::reduce(size_t subject, const Trial& trial, Finding& finding) const {
  const Subject& tested = subjects_[subject];
  const auto still_fails = [&](const Launch& smaller) {
    return symptom_under(subject, trial, smaller) == finding.symptom &&
           (finding.standing != Standing::kRegression || passes_baseline(tested, smaller));
  };
  reduce::Reduction reduction = reduce::reduce(trial.program.launch, still_fails, {options_.time_to_reduce});
  finding.instructions = reduce::essential_instructions(reduction.launch);
  finding.reduction_seconds = reduction.seconds;

  const std::filesystem::path folder = options_.folder / finding.reduced_folder();
  const std::filesystem::path file = reduce::store_launch(reduction.launch, folder, {});
  if (finding.symptom == kWrongCode) {
    Launch stored = prepare(read_case(file));
    if (!trial.program.generated) verify(stored);  // This lists the globals, where the wrong value may be.
    const Outcome wrong = tested.run(stored);
    if (wrong.finished()) write_recording(recording_of(file), stored, wrong, tested.release);
  }
  return std::move(reduction.launch);
}

void Tester::investigate(const Trial& trial, uint64_t seed, std::vector<Finding>& findings) {
  const Program& program = trial.program;
  const auto finding_of = [&](const Failure& failure, const std::string& subject) {
    return Finding{.seed = seed,
                   .program = program.number,
                   .symptom = failure.symptom,
                   .subjects = {subject},
                   .standing = failure.baseline.standing,
                   .doubt = failure.baseline.doubt,
                   .original = source_.name_of_original(program),
                   .is_original = program.is_original};
  };
  const size_t first = findings.size();
  if (!trial.expected.finished() && !program.is_original) {
    const BaselineVerdict no_compiler{Standing::kUnsure, "no compiler is to blame"};
    findings.push_back(
        finding_of({"fault", subjects_.back().baseline ? no_compiler : BaselineVerdict()}, "the interpreter"));
  }
  std::vector<Failure> failures(subjects_.size());
  for (size_t subject = 0; subject < failures.size(); ++subject) failures[subject] = failure_of(trial, subject);
  for (size_t subject = failures.size(); subject-- > 0;) {
    if (failures[subject].symptom.empty()) continue;
    Finding finding = finding_of(failures[subject], subjects_[subject].name);
    const auto reduced =
        should_reduce(subject, finding) ? std::optional(reduce(subject, trial, finding)) : std::nullopt;
    if (finding.is_hang()) finding.instructions = reduce::essential_instructions(program.launch);
    // The same symptom under another subject is a separate bug if the reduced program does not show it there.
    for (size_t other = subject; other-- > 0;) {
      if (failures[other] != failures[subject]) continue;
      if (reduced && !finding.has_crash_location() && symptom_under(other, trial, *reduced) != finding.symptom)
        continue;
      finding.subjects.insert(finding.subjects.begin(), subjects_[other].name);
      failures[other] = {};
    }
    findings.push_back(std::move(finding));
  }
  if (findings.size() == first) return;
  const std::filesystem::path folder = options_.folder / findings.back().folder();
  std::filesystem::create_directories(folder);
  source_.write(program, folder);
  if (!trial.failing_module.empty()) write_file(folder / program.generated->launch.ptx.front(), trial.failing_module);
}

}  // namespace ptxrun::fuzz
