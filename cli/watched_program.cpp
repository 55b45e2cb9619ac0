#include "cli/watched_program.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>

#include "cli/measuring.h"
#include "cli/programs.h"
#include "cli/repeated_input.h"
#include "cli/report_page.h"
#include "cli/sanitizer_output.h"
#include "interp/finding_log.h"
#include "support/errors.h"
#include "support/output_file.h"

namespace ptxrun::cli {
namespace {

std::string path_for_children(const MemoryFile& file) {
  return fmt::format("/proc/{}/fd/{}", getpid(), file.descriptor());
}

struct ScheduledRuns {
  uint64_t count = 0;
  int status = 0;  ///< Of the first that failed.
};

/// Only the first run's output is shown, and that of the first to fail.
ScheduledRuns run_each_schedule(const Flags& flags, const std::filesystem::path& program) {
  RepeatedInput input;
  const MemoryFile hidden_output;
  ScheduledRuns runs;
  for (bool is_stopped = false; runs.count < flags.checks.schedules && !is_stopped; ++runs.count) {
    const uint64_t seed = flags.schedule + runs.count;
    set_variable("PTXRUN_SCHEDULE", std::to_string(seed));
    RepeatedInput::Feed feed(input);
    RunningProgram running(program, flags.inputs, [&] {
      feed.attach();
      if (runs.count != 0) dup2(hidden_output.descriptor(), STDOUT_FILENO);
    });
    feed.start();
    const int status = running.wait();
    if (wants_counts(flags)) ProgramMeter::leave_out_later_runs();
    is_stopped = running.was_asked_to_end() || (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT);
    const std::string output = hidden_output.take();
    if (status == 0 || runs.status != 0) continue;
    runs.status = status;
    if (runs.count == 0 || is_stopped) continue;
    std::cout << output << std::flush;
    std::cerr << fmt::format("ptxrun: the program failed with --schedule {}: {}\n", seed, describe_exit(status));
  }
  return runs;
}

/// The processes get a copy of the suppressions, since the log refers to entries by their indexes.
void turn_sanitizer_on(const Flags& flags, const SanitizerOutput& output, const MemoryFile& suppressions) {
  OutputFile(suppressions.path()).write(output.suppressions().text());
  set_variable("PTXRUN_SANITIZE", "on");
  if (!output.suppressions().entries().empty()) {
    set_variable("PTXRUN_SUPPRESSIONS", path_for_children(suppressions));
  } else {
    unsetenv("PTXRUN_SUPPRESSIONS");
  }
  set_variable("PTXRUN_MAX_REPORTS", std::to_string(output.max_reports()));
  if (flags.checks.keeps_going) set_variable("PTXRUN_KEEP_GOING", "on");
  if (flags.checks.finds_leaks) set_variable("PTXRUN_LEAKS", "on");
}

/// A failure here must not cost the sanitizer's files, or hide how the program ended.
ExitStatus write_counts(const Flags& flags, const ProgramMeter& meter, const std::vector<sanitize::Finding>& findings,
                        int program_status) try {
  const observe::Profile profile = meter.finish();
  if (!flags.report.empty()) write_report_page(flags, profile, findings, program_status);
  return kFine;
} catch (const BadInput& error) {
  std::cerr << "ptxrun: " << error.what() << '\n';
  return kBadInput;
}

}  // namespace

bool watches_program(const Flags& flags) { return flags.sanitize || wants_counts(flags); }

ExitStatus run_watched(const Flags& flags, const std::filesystem::path& program) {
  std::optional<SanitizerOutput> output;
  const MemoryFile suppressions;
  if (flags.sanitize) turn_sanitizer_on(flags, output.emplace(flags), suppressions);
  const MemoryFile log_file;
  const sanitize::FindingLog log(log_file);
  if (flags.sanitize || !flags.report.empty()) set_variable("PTXRUN_FINDING_LOG", path_for_children(log_file));
  std::optional<ProgramMeter> meter;
  if (wants_counts(flags)) meter.emplace(flags);

  const ScheduledRuns runs = flags.checks.schedules > 1
                                 ? run_each_schedule(flags, program)
                                 : ScheduledRuns{1, RunningProgram(program, flags.inputs).wait()};
  // A reader of our output that has gone must not cost the files.
  std::signal(SIGPIPE, SIG_IGN);
  const std::vector<sanitize::Finding> findings = log.entries();
  ExitStatus verdict = meter ? write_counts(flags, *meter, findings, runs.status) : kFine;
  meter.reset();  // Its folder must be gone before a signal ends this process.
  if (output) verdict = std::max(verdict, output->finish(findings, runs.count, runs.status));
  return runs.status == 0 ? verdict : static_cast<ExitStatus>(share_fate(runs.status));
}

}  // namespace ptxrun::cli
