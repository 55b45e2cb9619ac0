#include "cli/flag_groups.h"

namespace ptxrun::cli {

void add_sanitizer_flags(CLI::App& command, Flags& flags, bool is_for_program) {
  Flags::Checks& checks = flags.checks;
  CLI::Option* const sanitize = command.add_flag(
      "--sanitize", flags.sanitize, "Report races, uninitialized values, overruns, heap errors and misused barriers");
  std::vector options = {
      command.add_flag("--keep-going", checks.keeps_going, "Report a bad access, and run on"),
      add_number(command, "--schedules", checks.schedules, "N", "Check N orders of threads and blocks (default 1)", 1),
      add_repeated(command, "--suppressions", checks.suppressions, "FILE",
                   "Let the findings that this file lists pass"),
      add_file(command, "--write-suppressions", checks.new_suppressions, "Add this run's findings to such a file"),
      add_file(command, "--junit", flags.junit, "Write the findings as JUnit XML"),
      add_file(command, "--sarif", checks.sarif, "Write the findings as SARIF, for code scanning")};
  if (is_for_program) {
    options.push_back(add_file(command, "--json", checks.json, "Write the findings as JSON"));
    options.push_back(command.add_flag("--leaks", checks.finds_leaks, "Report memory that is never freed"));
  }
  for (CLI::Option* option : options) option->needs(sanitize);
  add_number(command, "--max-reports", checks.max_reports, "N", "Show at most N reports (default 50; 0 for all)")
      ->envname("PTXRUN_MAX_REPORTS");
}

}  // namespace ptxrun::cli
