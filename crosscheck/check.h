// Gives one of a program's launches its verdict; see docs/guides/programs.md.
#pragma once

#include "crosscheck/spool.h"
#include "gpu/verdict/judge.h"
#include "report/evidence.h"

namespace ptxrun::crosscheck {

struct CheckOptions {
  JudgeOptions judge = {};
  bool samples = true;                    ///< Of a huge grid, only some blocks run.
  std::filesystem::path capture = {};     ///< Where every launch is stored, unless it is empty.
  std::filesystem::path mismatches = {};  ///< Where the launches that are not fine are, otherwise.
  bool gathers_evidence = false;
};

struct Result {
  std::string kernel = {};
  std::string title = {};
  std::string why_skipped = {};  ///< If there is a reason, there is no verdict.
  Verdict verdict = Verdict::kAgreement;
  std::string reason = {};
  std::string details = {};  ///< Indented lines.
  std::string stored = {};   ///< The case file.
  std::string problem = {};  ///< Why it could not be stored.
  bool is_sampled = false;
  bool needs_gpu = false;  ///< It is not final before check_on_gpu().
  // These are for --report. The files are there only with a finding.
  report::Evidence evidence = {};
  std::vector<PtxFile> files = {};
};

/// Checking may take too long, so it gives its best result so far, each time that changes.
using Progress = std::function<void(const Result&)>;

/// Judges the launch with the interpreter alone, so that the program keeps the GPU to itself.
void check(ObservedLaunch observed, const CheckOptions& options, const Progress& progress);
/// Goes on from the result of check(): tests whether contraction explains the difference, and if not, runs the launch
/// alone to learn more.
void check_on_gpu(ObservedLaunch observed, const CheckOptions& options, Gpu& gpu, Result result,
                  const Progress& progress);

}  // namespace ptxrun::crosscheck
