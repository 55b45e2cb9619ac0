#include <fmt/format.h>

#include <iostream>

#include "cli/campaign_report.h"
#include "cli/campaign_setup.h"
#include "cli/output.h"
#include "fuzz/campaign.h"
#include "interp/machine/worker_pool.h"
#include "support/errors.h"

namespace ptxrun::cli {
namespace {

namespace fs = std::filesystem;
using fuzz::Journal;
using fuzz::Programs;

Programs programs_of(const Flags& flags) {
  const auto [shard, shards] = split_once(flags.fuzz.shard, '/');
  const bool is_endless = flags.time && !flags.fuzz.emit;
  const Programs programs{flags.seed.value_or(0), flags.fuzz.count.value_or(is_endless ? INT64_MAX : 1000),
                          parse_number<uint32_t>(shard).value_or(UINT32_MAX),
                          parse_number<uint32_t>(shards).value_or(0)};
  if (programs.shard >= programs.shards)
    throw BadInput(fmt::format("--shard takes I/N, with I from 0 to N-1, not '{}'", flags.fuzz.shard));
  return programs;
}

ExitStatus emit(const Flags& flags) {
  const Programs programs = programs_of(flags);
  const fs::path folder = *flags.fuzz.emit;
  const fuzz::ProgramSource source = CampaignSetup(flags).make_source();
  fs::create_directories(folder);
  for (uint64_t i = 0; i < programs.size(); ++i) source.write(source.program(programs.seed, programs[i]), folder);
  if (flags.json) {
    print_json({{"status", "ok"}, {"programs", programs.size()}, {"folder", folder.string()}});
  } else {
    std::cout << fmt::format("wrote {} programs to {}\n", programs.size(), folder.string());
  }
  return kFine;
}

ExitStatus merge(const Flags& flags, const fuzz::KnownBugs& known) {
  if (flags.out.empty()) throw BadInput("--merge needs a folder to merge into: add --out DIR");
  std::optional<Journal> merged;
  for (const std::string& folder : flags.fuzz.merge) {
    const Journal part(folder);
    if (part.batches().empty()) continue;
    if (!merged) merged.emplace(flags.out, part.settings());
    if (part.settings() != merged->settings())
      throw BadInput(fmt::format("{} holds a campaign on {}, not on {}", folder, part.settings(), merged->settings()));
    merged->merge(part);
  }
  if (!merged) throw BadInput("these campaigns have tested no programs");
  return report_campaign(flags, *merged, known, std::nullopt);
}

uint64_t count_tested(const Journal& journal, const Programs& programs) {
  uint64_t tested = 0;
  for (const fuzz::Batch& batch : journal.batches()) {
    for (const uint64_t program : batch.programs)
      tested += batch.seed == programs.seed && program < programs.count && program % programs.shards == programs.shard;
  }
  return tested;
}

/// A new folder, unless an earlier one holds this same campaign unfinished.
fs::path default_folder(const Programs& programs, const std::string& settings) {
  const std::string stem =
      fmt::format("fuzz-{}{}", programs.seed, programs.shards > 1 ? fmt::format("-shard{}", programs.shard) : "");
  for (int number = 1;; ++number) {
    fs::path folder = number == 1 ? stem : fmt::format("{}-{}", stem, number);
    if (!fs::exists(folder)) return folder;
    if (!fs::exists(Journal::path_in(folder))) continue;
    const Journal earlier(folder);
    const uint64_t tested = count_tested(earlier, programs);
    if (earlier.settings() == settings && tested == earlier.programs() && tested < programs.size()) return folder;
  }
}

}  // namespace

ExitStatus run_fuzzer(const Flags& flags) {
  if (flags.fuzz.emit) return emit(flags);
  fuzz::KnownBugs known;
  for (const std::string& file : flags.fuzz.known) known.read(file);
  if (!flags.fuzz.merge.empty()) return merge(flags, known);

  fuzz::Campaign campaign;
  campaign.programs = programs_of(flags);
  const CampaignSetup setup(flags);
  const fuzz::ProgramSource source = setup.make_source();
  campaign.source = &source;
  campaign.model = setup.model();
  campaign.jobs = flags.jobs.value_or(machine::available_cores());
  if (flags.time) campaign.time_budget = Seconds(*flags.time);
  campaign.time_to_reduce = Seconds(flags.fuzz.reduce_time);
  campaign.make_subjects = [&] { return setup.make_subjects(); };

  const std::string settings = setup.settings(source);
  Journal journal(flags.out.empty() ? default_folder(campaign.programs, settings) : fs::path(flags.out), settings);
  CampaignProgress progress(known, count_tested(journal, campaign.programs), campaign.programs.size());
  campaign.on_batch = [&](const fuzz::Batch& batch) { progress.add(batch); };
  campaign.run(journal);
  return report_campaign(flags, journal, known, progress.finish());
}

}  // namespace ptxrun::cli
