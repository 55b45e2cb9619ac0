#include "cli/diff_page.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/cases.h"
#include "interp/departure_notes.h"
#include "interp/kernel_arguments.h"
#include "interp/measurements.h"
#include "support/files.h"
#include "support/source_names.h"

namespace ptxrun::cli {
namespace {

using PageStanding = report::PageVerdict::Standing;

observe::KernelProfile uncounted_profile_of(std::span<const PtxFile> files, const std::string& kernel) {
  const std::unique_ptr<ir::Program> program = compile(files);
  return observe::blank_profile_of(*program, find_kernel(*program, kernel));
}

bool can_be_counted(const Judgement& judgement) {
  const std::optional<Fault>& fault = judgement.expected.fault;
  return judgement.verdict != Verdict::kNotImplemented && !(fault && fault->kind == FaultKind::kStepLimit);
}

observe::KernelProfile counted_profile_of(const Launch& launch, const InterpreterOptions& options) {
  Measurements measurements;
  run_measured(launch, options, /*takes_profile=*/true, measurements);
  return std::move(measurements.profile().kernels.at(0));
}

}  // namespace

size_t DiffPage::add_kernel(observe::KernelProfile profile, bool is_counted, std::string origin) {
  kernels_.push_back({&profiles_.emplace_back(std::move(profile)), is_counted, std::move(origin)});
  return kernels_.size() - 1;
}

void DiffPage::add(const std::string& name, const Launch& launch, const Judgement& judgement,
                   std::string_view variant) {
  if (flags_.report.empty()) return;
  const InterpreterOptions options = modeling(judgement.compiler, interpreter_options_for(flags_));
  if (variant.empty() || kernels_.empty() || kernels_.back().origin != name) {
    const bool is_counted = can_be_counted(judgement);
    add_kernel(is_counted ? counted_profile_of(launch, options) : uncounted_profile_of(launch.files, launch.kernel),
               is_counted, name);
    profiles_.back().launches = 1;
  }
  report::PageVerdict verdict{.name = variant.empty() ? name : fmt::format("{} with {}", name, variant),
                              .standing = report::standing_of(judgement.verdict),
                              .kind = std::string(name_of(judgement.verdict)),
                              .summary = judgement.summary(),
                              .details = details_of(judgement.comparison, judgement.expected, judgement.actual),
                              .kernel = kernels_.size() - 1,
                              .evidence = report::evidence_of(judgement, launch, judgement.expected, judgement.actual)};
  for (const std::string& line : DepartureNotices().lines_for(judgement.expected.departures))
    verdict.details += fmt::format("  {}\n", line);
  if (judgement.first_difference) verdict.details += to_string(*judgement.first_difference);
  if (report::needs_sanitizer(judgement)) verdict.evidence.sides = report::sides_from_sanitizer(launch, options);
  if (!judgement.actual.device.empty()) device_ = judgement.actual.device;
  verdicts_.push_back(std::move(verdict));
}

void DiffPage::add_unchecked(const std::string& name, const std::string& why) {
  if (!flags_.report.empty()) verdicts_.push_back({.name = name, .standing = PageStanding::kUnchecked, .summary = why});
}

size_t DiffPage::kernel_for(const crosscheck::Result& result) {
  const uint64_t hash = result.files.empty() ? 0 : std::hash<std::string>()(result.files.front().text);
  size_t index = 0;
  for (; index < profiles_.size(); ++index) {
    const bool has_other_code = hash != 0 && code_hashes_.contains(index) && code_hashes_.at(index) != hash;
    if (profiles_[index].symbol == result.kernel && !has_other_code) break;
  }
  if (index == profiles_.size())
    add_kernel({.symbol = result.kernel, .shapes = {}, .totals = {}, .functions = {}}, false);
  if (hash != 0 && code_hashes_.try_emplace(index, hash).second)
    profiles_[index].functions = uncounted_profile_of(result.files, result.kernel).functions;
  return index;
}

void DiffPage::add_grouped(report::PageVerdict verdict) {
  if (!verdict.kernel) return verdicts_.push_back(std::move(verdict));
  profiles_[*verdict.kernel].launches += verdict.launches;
  if (verdict.standing == PageStanding::kFinding) return verdicts_.push_back(std::move(verdict));
  const auto [group, is_new] = groups_.try_emplace({*verdict.kernel, verdict.summary}, verdicts_.size());
  if (is_new) return verdicts_.push_back(std::move(verdict));
  verdicts_[group->second].launches += verdict.launches;
}

void DiffPage::add(const crosscheck::Result& result) {
  if (flags_.report.empty() || result.needs_gpu) return;
  const std::optional<size_t> kernel = result.kernel.empty() ? std::nullopt : std::optional(kernel_for(result));
  if (!result.why_skipped.empty()) {
    return add_grouped({.name = display_signature(result.kernel),
                        .standing = PageStanding::kUnchecked,
                        .summary = fmt::format("skipped ({})", result.why_skipped),
                        .kernel = kernel});
  }
  const std::string kind(name_of(result.verdict));
  add_grouped({.name = result.title,
               .standing = report::standing_of(result.verdict),
               .kind = kind,
               .summary = fmt::format("{}{}{}", kind, result.reason.empty() ? "" : " (" + result.reason + ")",
                                      result.is_sampled ? ", by a sample of its blocks" : ""),
               .details = result.details + (result.stored.empty() ? "" : "  stored as " + result.stored + '\n'),
               .kernel = kernel,
               .evidence = result.evidence});
}

void DiffPage::add_ending(std::span<const crosscheck::Tally> tallies, int program_status) {
  if (flags_.report.empty()) return;
  has_program_run_ = true;
  if (program_status != 0) ending_ = fmt::format("The program ended with {}.", describe_exit(program_status));
  for (const crosscheck::Tally& tally : tallies) {
    if (device_.empty()) device_ = tally.device;
    if (!tally.problem.empty()) ending_ += fmt::format(" A process was not checked: {}.", tally.problem);
    for (const auto& [kernel, reason, launches] : tally.skipped) {
      add_grouped({.name = display_signature(kernel),
                   .standing = PageStanding::kUnchecked,
                   .summary = fmt::format("skipped ({})", reason),
                   .launches = launches,
                   .kernel = kernel.empty() ? std::nullopt : std::optional(kernel_for({.kernel = kernel}))});
    }
  }
}

ExitStatus DiffPage::write_after(const std::function<ExitStatus()>& work) {
  ExitStatus status = kFine;
  try {
    status = work();
  } catch (const std::exception& error) {
    ending_ = fmt::format("ptxrun stopped: {}", error.what());
    if (has_program_run_ || !verdicts_.empty()) write();
    throw;
  }
  if (!flags_.report.empty()) write();
  return status;
}

void DiffPage::write() {
  write_file(flags_.report, report::html_of({.title = fmt::format("diff {}", fmt::join(flags_.inputs, " ")),
                                             .checks = device_.empty() ? "" : fmt::format("Compared with {}.", device_),
                                             .ending = ending_,
                                             .kernels = kernels_,
                                             .verdicts = std::move(verdicts_)}));
}

}  // namespace ptxrun::cli
