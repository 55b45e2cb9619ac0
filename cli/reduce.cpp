#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "cli/releases.h"
#include "fuzz/reduce/report.h"
#include "support/errors.h"
#include "support/output_file.h"

namespace ptxrun::cli {
namespace {

namespace fs = std::filesystem;

fs::path folder_for(const Flags& flags) {
  fs::path folder = flags.out.empty() ? "reduced" : flags.out;
  for (int number = 2; flags.out.empty() && fs::exists(folder); ++number) folder = fmt::format("reduced-{}", number);
  return folder;
}

/// Checks the folder before a long reduction. A new one is removed again, since it must appear only with its report.
void check_folder(const fs::path& folder) {
  std::error_code error;
  const bool is_new = !fs::exists(folder, error);
  fs::create_directories(folder, error);
  if (error) throw BadInput(fmt::format("cannot make {}: {}", folder.string(), error.message()));
  if (!std::ranges::all_of(fs::directory_iterator(folder), is_temporary_file))
    throw BadInput(fmt::format("{} is not empty; give --out a new folder", folder.string()));
  if (is_new) fs::remove(folder);
}

/// The first release whose failure can be reduced.
size_t release_to_reduce(const std::string& name, const Releases& releases, std::span<const ReleaseJudgement> judged) {
  for (size_t i = 0; i < judged.size(); ++i) {
    if (judged[i].fails() && reduce::is_reducible(judged[i].judgement)) return i;
  }
  if (!releases.why_no_gpu().empty() && !judged.front().is_too_old)
    throw CannotRunHere(fmt::format("ptxas compiles {}, and running it needs a GPU: {}", name, releases.why_no_gpu()));
  const Judgement& first = judged.front().judgement;
  if (first.verdict == Verdict::kNotImplemented) throw CannotRunHere(first.reason);
  const std::string why = judged.front().is_too_old          ? releases.all().front().name + " is too old for it"
                          : blames_the_driver(first.verdict) ? "it hangs on the interpreter too"
                                                             : "the verdict is " + first.summary();
  throw BadInput(fmt::format("there is nothing to reduce in {}: {}", name, why));
}

/// Judging with no GPU runs nothing, but the report has the expected values.
Outcome expected_of(const Launch& launch, const InterpreterOptions& options) try {
  return Interpreter(options).run(launch);
} catch (const CannotRunHere& error) {
  return {Outcome::Status::kRejected, error.what()};
}

void show_progress(const Launch& smaller) {
  std::cerr << fmt::format("{}{} instructions left", kClearLine, reduce::essential_instructions(smaller).size())
            << std::flush;
}

}  // namespace

ExitStatus reduce(const Flags& flags) {
  Gpu gpu = gpu_for(flags);
  const Flags on_device = for_device(flags, gpu);
  const std::vector<NamedCase> cases = cases_of(on_device);
  if (cases.size() != 1) throw BadInput(fmt::format("reduce takes one case, and there are {}", cases.size()));
  const std::string name = cases.front().name();
  Launch launch = prepare(cases.front().launch);
  verify(launch);

  const Releases releases(on_device, gpu);
  const std::vector<ReleaseJudgement> originals = releases.judge_each(launch);
  const size_t chosen = release_to_reduce(name, releases, originals);
  const Judgement& judgement = originals[chosen].judgement;
  JudgeOptions judging = judge_options_for(flags);
  judging.ptxas = releases.all()[chosen].ptxas;
  check_folder(folder_for(flags));

  reduce::Options options;
  if (flags.time) options.time_limit = Seconds(*flags.time);
  if (isatty(STDERR_FILENO) != 0) options.on_progress = show_progress;
  reduce::ReducedFinding finding =
      reduce::reduce_finding(releases.judge(), *originals[chosen].launch, judgement, judging, options);
  if (options.on_progress) std::cerr << kClearLine;
  if (finding.judgement.verdict != judgement.verdict) {
    const std::string change = fmt::format("the failure does not repeat: it was {}, and is now {}", judgement.summary(),
                                           finding.judgement.summary());
    if (!reduce::is_reducible(finding.judgement)) throw BadInput(change);
    std::cerr << "ptxrun: " << change << '\n';
  }
  reduce::Setup setup{releases.device(), judging.ptxas, Seconds(flags.timeout), releases.why_no_gpu().empty()};
  if (!setup.has_gpu) {
    finding.judgement.expected = expected_of(finding.launch(), judging.interpreter);
    if (launch.gpu != nullptr) setup.device.sm = launch.gpu->architecture.sm;
  }
  const auto in_each = originals.size() > 1 ? releases.judge_each(finding.launch()) : std::vector<ReleaseJudgement>();
  for (size_t i = 0; i < in_each.size(); ++i) {
    std::string summary = releases.summary_of(in_each[i]);
    // Reduction keeps only the failure under one release.
    if (originals[i].fails() != in_each[i].fails())
      summary += "; before reduction: " + releases.summary_of(originals[i]);
    setup.releases.emplace_back(releases.all()[i].name, std::move(summary));
  }
  const fs::path folder = folder_for(flags);
  const fs::path stored = reduce::write_report(folder, finding, setup);

  const reduce::Reduction& reduction = finding.reduction;
  const size_t before = reduce::essential_instructions(launch).size();
  const std::vector<std::string> left = reduce::essential_instructions(finding.launch());
  if (flags.json) {
    Json json = {{"status", "ok"},
                 {"verdict", name_of(finding.judgement.verdict)},
                 {"summary", finding.judgement.summary()},
                 {"failing_levels", finding.judgement.failing_levels()},
                 {"folder", folder.string()},
                 {"case", stored.string()},
                 {"instructions_before", before},
                 {"instructions", left},
                 {"tests", reduction.tests},
                 {"discarded", reduction.discarded},
                 {"seconds", reduction.seconds},
                 {"complete", reduction.complete}};
    if (!in_each.empty()) {
      json.update({{"release", releases.all()[chosen].name},
                   {"releases", releases.to_json(in_each)},
                   {"releases_before", releases.to_json(originals)}});
    }
    print_json(json);
    return kFine;
  }
  std::cout << fmt::format("{}: {}\n{} of {} instructions left beyond loading and storing, after {} tests{}\n", name,
                           finding.judgement.summary(), left.size(), before, reduction.tests,
                           reduction.complete ? "" : "; out of time");
  constexpr size_t kMostShown = 20;
  for (size_t i = 0; i < left.size() && left.size() <= kMostShown; ++i) std::cout << "  " << left[i] << '\n';
  for (const auto& [release, summary] : setup.releases) std::cout << fmt::format("{}: {}\n", release, summary);
  std::cout << "wrote " << folder.string() << '\n';
  return kFine;
}

}  // namespace ptxrun::cli
