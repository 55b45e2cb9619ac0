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
using fuzz::Standing;

std::string_view label_of(const Group& group) {
  if (group.is_new()) return "new";
  return group.is_known ? "known" : group.standing() == Standing::kShared ? "shared" : "unsure";
}

/// What the baseline makes of a finding; empty if there is none.
std::string standing_of(const Finding& finding) {
  switch (finding.standing) {
    case Standing::kRegression: return "the baseline compiles it rightly";
    case Standing::kShared: return "shared with the baseline";
    case Standing::kUnsure: return finding.doubt;
    case Standing::kNoBaseline: break;
  }
  return "";
}

/// What follows the folder of a group's example.
std::string remarks_on(const Finding& finding) {
  std::string text = finding.original.empty() || finding.is_original ? "" : ", a mutant of " + finding.original;
  return finding.standing == Standing::kNoBaseline ? text : fmt::format("{} ({})", text, standing_of(finding));
}

std::string example_of(const Group& group, const fuzz::Journal& journal) {
  return (journal.folder() / group.findings.front().folder()).string();
}

Json json_of(const Group& group, const fuzz::Journal& journal) {
  Json programs = Json::array();
  for (const Finding& finding : group.findings) {
    Json& program = programs.emplace_back(Json::object());
    if (!finding.is_original) program = {{"seed", finding.seed}, {"program", finding.program}};
    if (!finding.original.empty()) program["original"] = finding.original;
  }
  const Finding& first = group.findings.front();
  Json json = {{"name", group.name},
               {"label", label_of(group)},
               {"known", group.is_known},
               {"signature", first.signature()},
               {"symptom", first.symptom},
               {"instructions", first.instructions},
               {"example", example_of(group, journal)},
               {"reduced", first.is_reduced() ? Json((journal.folder() / first.reduced_folder()).string()) : Json()},
               {"count", group.findings.size()},
               {"programs", std::move(programs)}};
  if (!first.original.empty()) json.update({{"original", first.original}, {"is_original", first.is_original}});
  if (first.standing != Standing::kNoBaseline)
    json.update({{"regression", first.standing == Standing::kRegression}, {"baseline", standing_of(first)}});
  return json;
}

/// A group that is not new is a skipped test, and the programs with no finding are one test that passed.
std::string junit_of(const std::vector<Group>& groups, const fuzz::Journal& journal) {
  std::vector<JunitCase> cases(1);
  cases.front().name = "programs with no finding";
  for (const Group& group : groups) {
    const Finding& first = group.findings.front();
    // One signature may have a group of each standing, and tests need names of their own.
    const std::string_view suffix = first.standing == Standing::kShared   ? " (shared with the baseline)"
                                    : first.standing == Standing::kUnsure ? " (unsure)"
                                                                          : "";
    cases.push_back(
        {fmt::format("{}{}", group.name, suffix),
         group.is_new() ? JunitCase::Result::kFailed : JunitCase::Result::kSkipped, first.symptom,
         fmt::format("{} programs, such as {}{}", group.findings.size(), example_of(group, journal), remarks_on(first)),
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
    if (finding.standing > Standing::kRegression || !known_.name_of(finding).empty()) continue;
    if (!signatures_.insert(finding.signature()).second) continue;
    std::cerr << fmt::format("{}{}: {}\n", on_terminal_ ? kClearLine : "",
                             finding.is_original ? finding.original : fmt::format("program {}", finding.program),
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
  const auto count = [&](std::string_view label) { return std::ranges::count(groups, label, label_of); };
  const auto fresh = count("new");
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
    std::cout << fmt::format("{:<6}{:>6}  {}\n", label_of(group), group.findings.size(), group.name);
    if (!group.is_known)
      std::cout << fmt::format("{:14}{}{}\n", "", example_of(group, journal), remarks_on(group.findings.front()));
  }
  std::string counts = fmt::format("{} new", fresh);
  for (const std::string_view label : {"shared", "unsure"}) {
    if (count(label) > 0) counts += fmt::format(", {} {}", count(label), label);
  }
  std::cout << fmt::format("{} programs on {}: {} and {} known groups of findings\n", journal.programs(),
                           journal.settings(), counts, count("known"));
  if (run && run->programs > 0) {
    std::cerr << fmt::format("{} programs in {:.1f} s, {:.0f} a second; the campaign is in {}\n", run->programs,
                             run->seconds, static_cast<double>(run->programs) / run->seconds,
                             journal.folder().string());
  }
  return status;
}

}  // namespace ptxrun::cli
