// diff with several --ptxas programs: a Markdown table with a row for each case, and a column for each release.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/junit.h"
#include "cli/releases.h"
#include "support/files.h"

namespace ptxrun::cli {
namespace {

bool is_untested(const ReleaseJudgement& judged, const Releases& releases) {
  return judged.is_too_old || judged.judgement.verdict == Verdict::kNotImplemented ||
         (is_fine(judged.judgement.verdict) && !releases.why_no_gpu().empty());
}

class ReleaseTable {
 public:
  ReleaseTable(const Flags& flags, const Releases& releases)
      : flags_(flags), releases_(releases), failures_(releases.all().size()) {
    std::vector<std::string> heading = {"case"};
    for (const Releases::Release& release : releases.all()) heading.push_back(release.name);
    print_row(heading);
    print_row(std::vector<std::string>(heading.size(), "---"));
  }

  void add(const std::string& name, std::span<const ReleaseJudgement> judged) {
    std::vector<std::string> row = {name};
    for (size_t i = 0; i < judged.size(); ++i) {
      const Judgement& judgement = judged[i].judgement;
      row.push_back(releases_.summary_of(judged[i]));
      failures_[i] += judged[i].fails() ? 1 : 0;

      using enum JunitCase::Result;
      const JunitCase::Result result = is_untested(judged[i], releases_) ? kSkipped
                                       : is_fine(judgement.verdict)      ? kPassed
                                                                         : kFailed;
      if (result != kPassed && status_ != kFinding) status_ = result == kFailed ? kFinding : kCannotRunHere;
      junit_cases_.push_back({fmt::format("{} with {}", name, releases_.all()[i].name), result,
                              std::string(name_of(judgement.verdict)), row.back(),
                              details_of(judgement.comparison, judgement.expected, judgement.actual)});
    }
    cases_.push_back({{"case", name}, {"releases", releases_.to_json(judged)}});
    print_row(row);
  }

  ExitStatus finish() {
    if (!flags_.junit.empty()) write_file(flags_.junit, junit_report("ptxrun.diff", junit_cases_));
    std::vector<std::string> totals = {"cases that fail"};
    Json columns = Json::array();
    for (size_t i = 0; i < failures_.size(); ++i) {
      totals.push_back(fmt::format("{} of {}", failures_[i], cases_.size()));
      columns.push_back({{"release", releases_.all()[i].name}, {"failures", failures_[i]}});
    }
    print_row(totals);
    const bool has_gpu = releases_.why_no_gpu().empty();
    if (!has_gpu) std::cerr << fmt::format("ptxrun: the cases were only compiled: {}\n", releases_.why_no_gpu());
    if (flags_.json) {
      print_json({{"status", name_of(status_)},
                  {"device", has_gpu ? releases_.device().description() : ""},
                  {"releases", columns},
                  {"cases", cases_}});
    }
    return status_;
  }

 private:
  void print_row(std::vector<std::string> cells) const {
    for (std::string& cell : cells) {
      cell = single_spaced(cell);
      replace_all(cell, "|", "\\|");
    }
    if (!flags_.json) std::cout << fmt::format("| {} |\n", fmt::join(cells, " | ")) << std::flush;
  }

  const Flags& flags_;
  const Releases& releases_;
  std::vector<size_t> failures_;  ///< By release.
  Json cases_ = Json::array();
  std::vector<JunitCase> junit_cases_;
  ExitStatus status_ = kFine;
};

}  // namespace

ExitStatus diff_releases(const Flags& flags, DiffPage& page) {
  Gpu gpu = gpu_for(flags);
  const Flags on_device = for_device(flags, gpu);
  const std::vector<NamedCase> cases = cases_of(on_device);
  const Releases releases(on_device, gpu);
  ReleaseTable table(flags, releases);
  for (const NamedCase& named : cases) {
    Launch launch;
    try {
      launch = prepare(named.launch);
    } catch (const WrongGpu&) {
      std::vector<ReleaseJudgement> untested(releases.all().size());
      for (ReleaseJudgement& each : untested)
        each.judgement = {Verdict::kNotImplemented, "its code is for another GPU"};
      table.add(named.name(), untested);
      page.add_unchecked(named.name(), untested.front().judgement.reason);
      continue;
    }
    verify(launch);
    const std::vector<ReleaseJudgement> judged = releases.judge_each(launch);
    table.add(named.name(), judged);
    for (size_t i = 0; i < judged.size(); ++i) {
      const std::string& release = releases.all()[i].name;
      if (is_untested(judged[i], releases)) {
        page.add_unchecked(fmt::format("{} with {}", named.name(), release), releases.summary_of(judged[i]));
      } else {
        page.add(named.name(), *judged[i].launch, judged[i].judgement, release);
      }
    }
  }
  return table.finish();
}

}  // namespace ptxrun::cli
