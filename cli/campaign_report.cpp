#include "cli/campaign_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "cli/junit.h"
#include "cli/output.h"
#include "support/files.h"

namespace ptxrun::cli {
namespace {

using fuzz::Finding;
using fuzz::Group;

std::string example_of(const Group& group, const fuzz::Journal& journal) {
  return (journal.folder() / group.findings.front().folder()).string();
}

Json json_of(const Group& group, const fuzz::Journal& journal) {
  Json programs = Json::array();
  for (const Finding& finding : group.findings)
    programs.push_back({{"seed", finding.seed}, {"program", finding.program}});
  const Finding& first = group.findings.front();
  return {{"name", group.name},
          {"known", group.is_known},
          {"signature", first.signature()},
          {"symptom", first.symptom},
          {"instructions", first.instructions},
          {"example", example_of(group, journal)},
          {"reduced", first.is_reduced() ? Json((journal.folder() / first.reduced_folder()).string()) : Json()},
          {"count", group.findings.size()},
          {"programs", std::move(programs)}};
}

/// A known bug is a skipped test, and the programs with no finding are one test that passed.
std::string junit_of(const std::vector<Group>& groups, const fuzz::Journal& journal) {
  std::vector<JunitCase> cases(1);
  cases.front().name = "programs with no finding";
  for (const Group& group : groups) {
    const Finding& first = group.findings.front();
    cases.push_back({group.name, group.is_known ? JunitCase::Result::kSkipped : JunitCase::Result::kFailed,
                     first.symptom,
                     fmt::format("{} programs, such as {}", group.findings.size(), example_of(group, journal)),
                     fmt::format("{}", fmt::join(first.instructions, "\n"))});
  }
  return junit_report("ptxrun fuzz", cases);
}

}  // namespace

CampaignProgress::CampaignProgress(const fuzz::KnownBugs& known, uint64_t tested_before, uint64_t total)
    : known_(known), tested_before_(tested_before), total_(total), on_terminal_(isatty(STDERR_FILENO) == 1) {
  if (tested_before > 0) std::cerr << fmt::format("resuming after {} programs\n", tested_before);
}

void CampaignProgress::add(const fuzz::Batch& batch) {
  tested_ += batch.programs.size();
  findings_ += batch.findings.size();
  for (const Finding& finding : batch.findings) {
    if (!signatures_.insert(finding.signature()).second || !known_.name_of(finding).empty()) continue;
    std::cerr << fmt::format("{}program {}: {}\n", on_terminal_ ? kClearLine : "", finding.program,
                             finding.signature());
  }
  if (seconds() - last_shown_ < (on_terminal_ ? 0.2 : 10)) return;
  last_shown_ = seconds();
  std::cerr << fmt::format("{}{}{} programs, {:.0f} a second, {} findings{}", on_terminal_ ? kClearLine : "",
                           tested_before_ + tested_, total_ < UINT32_MAX ? fmt::format(" of {}", total_) : "",
                           static_cast<double>(tested_) / seconds(), findings_, on_terminal_ ? "" : "\n");
}

CampaignProgress::Run CampaignProgress::finish() {
  if (on_terminal_) std::cerr << kClearLine;
  return {tested_, seconds()};
}

ExitStatus report_campaign(const Flags& flags, const fuzz::Journal& journal, const fuzz::KnownBugs& known,
                           std::optional<CampaignProgress::Run> run) {
  const std::vector<Group> groups = groups_in(journal, known);
  const auto fresh = std::ranges::count(groups, false, &Group::is_known);
  const ExitStatus status = fresh > 0 ? kFinding : kFine;
  if (!flags.junit.empty()) write_file(flags.junit, junit_of(groups, journal));
  if (flags.json) {
    Json report = {{"status", name_of(status)},
                   {"settings", journal.settings()},
                   {"folder", journal.folder().string()},
                   {"programs", journal.programs()},
                   {"groups", Json::array()}};
    if (run) report["run"] = {{"programs", run->programs}, {"seconds", run->seconds}};
    for (const Group& group : groups) report["groups"].push_back(json_of(group, journal));
    print_json(report);
    return status;
  }
  for (const Group& group : groups) {
    std::cout << fmt::format("{:<5} {:>6}  {}\n", group.is_known ? "known" : "new", group.findings.size(), group.name);
    if (!group.is_known) std::cout << fmt::format("{:14}{}\n", "", example_of(group, journal));
  }
  std::cout << fmt::format("{} programs on {}: {} new and {} known groups of findings\n", journal.programs(),
                           journal.settings(), fresh, std::ssize(groups) - fresh);
  if (run && run->programs > 0) {
    std::cerr << fmt::format("{} programs in {:.1f} s, {:.0f} a second; the campaign is in {}\n", run->programs,
                             run->seconds, static_cast<double>(run->programs) / run->seconds,
                             journal.folder().string());
  }
  return status;
}

}  // namespace ptxrun::cli
