#pragma once

#include <map>

#include "fuzz/baseline.h"
#include "fuzz/journal.h"
#include "fuzz/program_source.h"

namespace ptxrun::fuzz {

/// Compares each subject with the interpreter on a source's programs, and reduces those that fail.
class Tester {
 public:
  struct Options {
    InterpreterOptions model;      ///< What the subjects are compared with.
    std::filesystem::path folder;  ///< The campaign's, where a program that fails is stored.
    Seconds time_to_reduce;        ///< With none, it is not reduced.
  };

  Tester(const ProgramSource& source, std::vector<Subject> subjects, Options options)
      : source_(source), subjects_(std::move(subjects)), options_(std::move(options)) {}

  std::vector<Finding> test(const Batch& batch);

 private:
  struct Trial;
  struct Failure {
    std::string symptom;  ///< Empty if there is none.
    BaselineVerdict baseline = {};

    bool operator==(const Failure&) const = default;
  };

  Outcome interpret(const Launch& launch, bool is_original = false) const;
  /// `launch` is the trial's, or a reduction of it.
  std::string symptom_under(size_t subject, const Trial& trial, const Launch& launch) const;
  void run(size_t subject, std::span<Trial* const> trials) const;

  Failure failure_of(const Trial& trial, size_t subject);
  const Failure& failure_of_original(const Trial& trial, size_t subject);
  bool should_reduce(size_t subject, const Finding& finding);
  /// Fills in the finding, and stores the result as a case, with the wrong answers as its recording.
  Launch reduce(size_t subject, const Trial& trial, Finding& finding) const;
  void investigate(const Trial& trial, uint64_t seed, std::vector<Finding>& findings);

  const ProgramSource& source_;
  std::vector<Subject> subjects_;
  Options options_;
  std::map<std::pair<size_t, size_t>, Failure> failures_of_originals_;  ///< By original and subject.
  std::set<std::pair<std::string, Standing>> reduced_crashes_;
};

}  // namespace ptxrun::fuzz
