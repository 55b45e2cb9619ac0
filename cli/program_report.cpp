#include "cli/program_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>

#include "dropin/capture/kernel_names.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun::cli {
namespace {

std::string launches_in_words(uint64_t count) { return fmt::format("{} launch{}", count, count == 1 ? "" : "es"); }
std::string kernels_in_words(uint64_t count) { return fmt::format("{} kernel{}", count, count == 1 ? "" : "s"); }

std::string some_of(const std::set<std::string>& kernels) {
  constexpr size_t kShown = 3;
  std::set<std::string> names;
  for (const std::string& kernel : kernels) names.insert(capture::short_name_of(kernel));
  const size_t more = names.size() > kShown ? names.size() - kShown : 0;
  names.erase(std::prev(names.end(), static_cast<ptrdiff_t>(more)), names.end());
  return fmt::format("{}{}", fmt::join(names, ", "), more == 0 ? "" : fmt::format(" and {} more", more));
}

std::string with_reason(Verdict verdict, const std::string& reason) {
  return reason.empty() ? std::string(name_of(verdict)) : fmt::format("{} ({})", name_of(verdict), reason);
}

}  // namespace

void ProgramReport::add(const crosscheck::Result& result) {
  if (result.needs_gpu) {
    std::cerr << fmt::format("ptxrun: {} differs from the interpreter; it is examined when the program has ended\n",
                             result.title);
    return;
  }
  if (!result.problem.empty())
    std::cerr << fmt::format("ptxrun: {} could not be stored: {}\n", result.title, result.problem);
  has_lost_case_ |= !result.problem.empty();
  // The kernels of a graph that hangs have been counted already.
  const uint64_t launches = result.kernel.empty() ? 0 : 1;
  all_.add(result.kernel, launches);
  if (!result.why_skipped.empty()) return skipped_[result.why_skipped].add(result.kernel, 1);
  checked_.add(result.kernel, launches);
  sampled_ += result.is_sampled ? 1 : 0;
  const bool is_finding = !is_fine(result.verdict);
  has_finding_ |= is_finding;
  verdicts_[{result.verdict, is_finding ? "" : result.reason}].add(result.kernel, 1);
  const std::string verdict(name_of(result.verdict));
  const std::string summary = with_reason(result.verdict, result.reason);
  const std::string lines =
      result.details + (result.stored.empty() ? "" : fmt::format("  stored as {}\n", result.stored));
  junit_cases_.push_back(
      {result.title, is_finding ? JunitCase::Result::kFailed : JunitCase::Result::kPassed, verdict, summary, lines});
  if (!is_finding && result.verdict != Verdict::kDeparture) return;
  std::cerr << fmt::format("ptxrun: {}: {}\n{}", result.title, summary, lines);
  findings_.push_back({{"launch", result.title},
                       {"kernel", result.kernel},
                       {"verdict", verdict},
                       {"summary", summary},
                       {"details", result.details}});
  if (!result.stored.empty()) findings_.back()["case"] = result.stored;
}

std::string ProgramReport::summary(const std::string& device) const {
  std::string text = fmt::format("ptxrun: checked {} of {}, in {} of {}{}\n", checked_.launches,
                                 launches_in_words(all_.launches), checked_.kernels.size(),
                                 kernels_in_words(all_.kernels.size()), device.empty() ? "" : ", on " + device);
  for (const auto& [key, count] : verdicts_) {
    text += fmt::format("  {:>6} {}{}\n", count.launches, with_reason(key.first, key.second),
                        key.first == Verdict::kAgreement ? "" : ": " + some_of(count.kernels));
  }
  if (sampled_ > 0) text += fmt::format("  {:>6} of those by a sample of their blocks\n", sampled_);
  for (const auto& [reason, count] : skipped_)
    text += fmt::format("  {:>6} skipped ({}): {}\n", count.launches, reason, some_of(count.kernels));
  return text;
}

Json ProgramReport::counts() const {
  Json json = {{"launches", all_.launches},
               {"checked", checked_.launches},
               {"sampled", sampled_},
               {"verdicts", Json::array()},
               {"skipped", Json::array()}};
  for (const auto& [key, count] : verdicts_)
    json["verdicts"].push_back({{"verdict", name_of(key.first)},
                                {"reason", key.second},
                                {"launches", count.launches},
                                {"kernels", count.kernels}});
  for (const auto& [reason, count] : skipped_)
    json["skipped"].push_back({{"reason", reason}, {"launches", count.launches}, {"kernels", count.kernels}});
  return json;
}

ExitStatus ProgramReport::finish(std::span<const crosscheck::Tally> tallies, int program_status,
                                 Seconds interpreter_time) {
  const std::string ending = fmt::format("{} ended with {}", flags_.inputs.front(), describe_exit(program_status));
  if (tallies.empty())
    throw CannotRunHere(
        fmt::format("{} and never started NVIDIA's driver, so nothing was checked. Is there a GPU?", ending));
  std::string device;
  std::string problem;
  for (const crosscheck::Tally& tally : tallies) {
    if (device.empty()) device = tally.device;
    if (problem.empty()) problem = tally.problem;
    for (const auto& [kernel, reason, launches] : tally.skipped) {
      all_.add(kernel, launches);
      skipped_[reason].add(kernel, launches);
    }
  }
  if (!problem.empty() && all_.launches == 0) throw CannotRunHere("nothing was checked: " + problem);
  std::cerr << summary(device);
  if (!problem.empty()) std::cerr << "ptxrun: some of the program's processes were not checked: " << problem << '\n';
  if (program_status != 0) std::cerr << "ptxrun: " << ending << '\n';

  constexpr int kSignalBase = 128;
  const int own_status =
      WIFSIGNALED(program_status) ? kSignalBase + WTERMSIG(program_status) : WEXITSTATUS(program_status);
  const ExitStatus status = has_finding_             ? kFinding
                            : has_lost_case_         ? kBadInput
                            : checked_.launches == 0 ? kCannotRunHere
                                                     : kFine;
  for (const auto& [reason, count] : skipped_)
    junit_cases_.push_back({fmt::format("{}: {}", launches_in_words(count.launches), some_of(count.kernels)),
                            JunitCase::Result::kSkipped, "skipped", reason, ""});
  if (!flags_.junit.empty()) write_file(flags_.junit, junit_report("ptxrun.diff", junit_cases_));
  if (flags_.json) {
    Json json = counts();
    json.update({{"status", name_of(status)},
                 {"device", device},
                 {"findings", findings_},
                 {"program_status", own_status},
                 {"interpreter_seconds", interpreter_time.count()}});
    print_json(json);
  }
  return status != kFinding && own_status != 0 ? static_cast<ExitStatus>(own_status) : status;
}

}  // namespace ptxrun::cli
