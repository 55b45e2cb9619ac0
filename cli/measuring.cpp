#include "cli/measuring.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "cli/programs.h"
#include "grammar/diagnostics.h"
#include "interp/coverage/lcov.h"
#include "interp/tally_folder.h"
#include "support/files.h"
#include "support/source_names.h"
#include "support/text.h"

namespace ptxrun::cli {
namespace {

/// dropin/python/ptxrun_exec/uncompiled.py writes these: the lines' numbers, the name and the path, a line each.
std::vector<coverage::UncompiledFunction> functions_noted_in(const std::filesystem::path& folder) {
  std::vector<coverage::UncompiledFunction> functions;
  if (folder.empty()) return functions;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != ".function") continue;
    const std::string text = read_file(entry.path());
    const auto [numbers, rest] = split_once(text, '\n');
    const auto [name, file] = split_once(rest, '\n');
    functions.push_back({std::string(file), std::string(name), {}});
    for (const std::string_view number : split(numbers, ' '))
      functions.back().lines.push_back(parse_number<uint32_t>(number).value_or(0));
  }
  return functions;
}

coverage::Coverage coverage_in(const Measurements& measurements, std::vector<std::string>& problems) {
  std::vector<const ir::Module*> modules;
  for (const auto& program : measurements.programs) {
    const auto has_lines = [](const auto& module) {
      return !module->source_files.empty() || !module->source->name().starts_with('<');
    };
    try {
      // This reads the functions of a large module that no launch has needed.
      if (std::ranges::any_of(program->modules(), has_lines)) program->kernels();
    } catch (const InvalidPtx& error) {
      problems.emplace_back(error.what());
    }
    for (const auto& module : program->modules()) modules.push_back(module.get());
  }
  coverage::CountersByFunction counters;
  for (const observe::Tally& tally : measurements.tallies) {
    tally.for_each_function([&](const ir::Function& function, std::span<const uint64_t> own) {
      std::vector<uint64_t>& sums = counters[&function];
      sums.resize(own.size());
      std::ranges::transform(sums, own, sums.begin(), std::plus());
    });
  }
  return coverage::coverage_of(modules, counters);
}

std::string some_of(const std::set<std::string>& items, std::string (*shown)(std::string_view)) {
  constexpr size_t kMost = 3;
  std::vector<std::string> first;
  for (const std::string& item : items) {
    if (first.size() < kMost) first.push_back(shown(item));
  }
  return fmt::format("{}{}", fmt::join(first, ", "),
                     items.size() > kMost ? fmt::format(" and {} more", items.size() - kMost) : "");
}

void mention_gaps(const coverage::Coverage& covered, const std::vector<std::string>& problems) {
  if (!covered.kernels_without_lines.empty()) {
    std::cerr << fmt::format(
        "ptxrun: coverage leaves out {}, for lack of source lines; compile with -G or -lineinfo (clang: -g; Numba: "
        "lineinfo=True)\n",
        some_of(covered.kernels_without_lines, display_name));
  }
  if (!covered.unreadable_files.empty())
    std::cerr << fmt::format("ptxrun: coverage leaves out {}, which cannot be read\n",
                             some_of(covered.unreadable_files, short_path));
  if (!covered.changed_files.empty()) {
    std::cerr << fmt::format("ptxrun: the code has lines beyond the end of {}; compile it again\n",
                             some_of(covered.changed_files, short_path));
  }
  for (const std::string& problem : problems)
    std::cerr << fmt::format("ptxrun: coverage leaves out code that has errors: {}\n", split_once(problem, '\n').first);
}

std::string in_words(const coverage::Share& share, std::string_view what) {
  return fmt::format("{} of {} {}", share.hit, share.found, what);
}

}  // namespace

void write_coverage(const Flags& flags, const Measurements& measurements, const std::filesystem::path& folder) {
  std::vector<std::string> problems = measurements.problems;
  coverage::Coverage covered = coverage_in(measurements, problems);
  add_missing(covered, functions_noted_in(folder));
  for (const auto& [path, file] : covered.files) {
    if (std::error_code is_missing; std::filesystem::equivalent(path, flags.coverage, is_missing))
      throw BadInput(fmt::format("--coverage would overwrite {}; give it another file", flags.coverage));
  }
  write_file(flags.coverage, to_lcov(covered));
  mention_gaps(covered, problems);
  const auto [lines, branches, functions] = totals_of(covered);
  std::cerr << (lines.found == 0
                    ? fmt::format("ptxrun: {} is empty, since no device code had source lines\n", flags.coverage)
                    : fmt::format("ptxrun: covered {}, {} and {}\n", in_words(lines, "lines"),
                                  in_words(branches, "branches"), in_words(functions, "functions")));
}

ProgramMeter::ProgramMeter(const Flags& flags) : flags_(flags) {
  set_variable(kTallyFolderVariable, std::filesystem::absolute(folder_.path()));
  set_variable(kTallyCoverageVariable, flags.coverage.empty() ? "off" : "on");
  set_variable(kTallyProfileVariable, wants_profile(flags) ? "on" : "off");
}

void ProgramMeter::leave_out_later_runs() { unsetenv(kTallyFolderVariable); }

observe::Profile ProgramMeter::finish() const {
  const Measurements measurements = read_tally_folder(folder_.path(), !flags_.coverage.empty(), wants_profile(flags_));
  observe::Profile profile = wants_profile(flags_) ? measurements.profile() : observe::Profile();
  if (flags_.stats) std::cerr << summary_by_kernel(profile);
  if (!flags_.coverage.empty()) write_coverage(flags_, measurements, folder_.path());
  return profile;
}

}  // namespace ptxrun::cli
