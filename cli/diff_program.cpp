// diff on a whole program, which runs on the GPU with the agent inside it.
#include <fmt/format.h>
#include <unistd.h>

#include "cli/cases.h"
#include "cli/diff_page.h"
#include "cli/program_report.h"
#include "cli/programs.h"
#include "crosscheck/workers.h"
#include "dropin/capture/case_folder.h"
#include "dropin/capture/launch_choice.h"
#include "interp/machine/worker_pool.h"
#include "support/cache_folder.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/temporary_folder.h"

namespace ptxrun::cli {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kFirstLaunches = 3;
constexpr uint64_t kLargeLaunchBytes = uint64_t{64} << 20;
constexpr double kSecondsForLaunch = 60;

/// CUPTI is no part of the driver. It comes in a toolkit, in a conda environment or in one of NVIDIA's wheels.
std::vector<std::string> cupti_folders(const Flags& flags) {
  std::vector<fs::path> prefixes = {environment_value("CUDA_HOME"), environment_value("CUDA_PATH")};
  const std::string programs = environment_value("PATH");
  for (const std::string_view folder : split(programs, ':')) prefixes.push_back(fs::path(folder).parent_path());
  prefixes.emplace_back("/usr/local/cuda");
  std::vector<fs::path> packages = input_options_for(flags, nullptr).package_folders;
  std::vector<std::string> folders = {""};
  for (const fs::path& prefix : prefixes) {
    if (!prefix.is_absolute()) continue;
    for (const char* below : {"lib64/", "lib/", "extras/CUPTI/lib64/"}) folders.push_back(prefix / below);
    std::error_code no_folder;
    for (const fs::directory_entry& entry : fs::directory_iterator(prefix / "lib", no_folder)) {
      if (entry.path().filename().string().starts_with("python3")) packages.push_back(entry.path() / "site-packages");
    }
  }
  for (const fs::path& folder : packages)
    folders.insert(folders.end(), {folder / "nvidia/cu13/lib/", folder / "nvidia/cuda_cupti/lib/"});
  return folders;
}

crosscheck::Settings settings_for(const Flags& flags) {
  // A worker that has to explain a difference keeps about a dozen copies.
  constexpr uint64_t kCopies = 16;
  const auto memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  const bool is_default = !flags.inspect.all && !flags.inspect.launches;
  return {.kernel_pattern = flags.kernel.value_or(""),
          .skip = flags.inspect.skip,
          .launches = flags.inspect.launches.value_or(is_default ? kFirstLaunches : UINT64_MAX),
          .large_bytes = is_default ? kLargeLaunchBytes : UINT64_MAX,
          .most_bytes = memory / kCopies,
          .deadline = Seconds(flags.timeout),
          .cupti = environment_value("PTXRUN_CUPTI"),
          .cupti_folders = cupti_folders(flags)};
}

crosscheck::Workers::Options worker_options_for(const Flags& flags) {
  const bool has_time_limit = flags.time || !flags.inspect.all;
  return {.check = {.judge = judge_options_for(flags),
                    .samples = !flags.inspect.all,
                    .capture = flags.inspect.capture,
                    .mismatches = flags.out.empty() ? "mismatches" : flags.out,
                    .gathers_evidence = !flags.report.empty()},
          .jobs = flags.jobs.value_or(std::max(machine::available_cores(), 2U) - 1),
          .time_limit = has_time_limit ? std::optional(Seconds(flags.time.value_or(kSecondsForLaunch))) : std::nullopt,
          .driver = {flags.driver},
          .deadline = Seconds(flags.timeout)};
}

/// Only the program gets these variables. Our own worker on the GPU must not be watched.
RunningProgram start_with_agent(const fs::path& program, const Flags& flags, const fs::path& spool) {
  constexpr const char* kInjection = "CUDA_INJECTION64_PATH";
  if (!environment_value(kInjection).empty())
    throw CannotRunHere(fmt::format("{} is set for another tool, and the driver takes only one", kInjection));
  const fs::path agent = own_library("libagent.so");
  const fs::path auditor = own_library("libline_info.so");
  const auto prepare = [&] {
    set_variable(kInjection, agent);
    set_variable(crosscheck::Spool::kVariable, spool);
    // NVRTC's cubins then keep their PTX. Those in CuPy's usual cache do not, so it gets another.
    add_auditor(auditor);
    const std::string cupy = environment_value("CUPY_CACHE_DIR");
    const fs::path cache = cupy.empty() ? cache_folder() : fs::path(cupy);
    if (!cache.empty()) set_variable("CUPY_CACHE_DIR", cache / "cupy-with-ptx");
    if (flags.json) dup2(STDERR_FILENO, STDOUT_FILENO);
  };
  return {program, flags.inputs, prepare};
}

}  // namespace

ExitStatus diff_program(const Flags& flags) {
  const fs::path path = find_program(flags.inputs.front());
  if (flags.all_ptxas.size() > 1)
    throw BadInput("a program takes one --ptxas; compare releases on the cases that it stores");
  // Bad flags must not wait for the first launch.
  const capture::LaunchChoice valid_pattern(flags.kernel.value_or(""));
  const crosscheck::Workers::Options options = worker_options_for(flags);
  for (const std::string& folder : {flags.inspect.capture, flags.out}) {
    if (!folder.empty()) capture::CaseFolder{folder};
  }
  const TemporaryFolder folder;
  const crosscheck::Spool spool(folder.path());
  spool.write(settings_for(flags));

  ProgramReport report(flags);
  DiffPage page(flags);
  crosscheck::Workers workers(spool, options, [&](const crosscheck::Result& result) {
    report.add(result);
    page.add(result);
  });
  RunningProgram program = start_with_agent(path, flags, fs::absolute(folder.path()));
  constexpr std::chrono::milliseconds kPeriod(10);
  while (workers.advance(/*may_use_gpu=*/program.status().has_value()) || !program.status()) {
    program.wait_for(kPeriod);
    if (!program.is_interrupted()) continue;
    workers.give_up();
    break;
  }
  const std::vector<crosscheck::Tally> tallies = spool.tallies();
  const int status = program.status().value_or(0);
  page.add_ending(tallies, status);
  return page.write_after([&] { return report.finish(tallies, status, workers.time_spent()); });
}

}  // namespace ptxrun::cli
