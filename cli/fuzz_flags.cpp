#include "cli/flag_groups.h"

namespace ptxrun::cli {

void add_fuzz_flags(CLI::App& command, Flags& flags) {
  add_number(command, "--seed", flags.seed, "S", "Chooses the programs (default 0)");
  add_number(command, "--count", flags.fuzz.count, "N", "Programs 0 to N-1 (default 1000, or no end with --time)");
  command.add_option("--shard", flags.fuzz.shard, "Only those whose number leaves I when divided by N")
      ->type_name("I/N");
  CLI::Option* const emit =
      command.add_option("--emit", flags.fuzz.emit, "Only write the programs, as N.ptx and N.toml; needs no GPU")
          ->type_name("DIR");
  CLI::Option* const from =
      command
          .add_option("--from", flags.fuzz.from,
                      "Mutate these cases, or the cases in these folders, in place of random programs")
          ->type_name("CASES");
  command
      .add_option_function<std::string>(
          "--baseline", [&flags](const std::string& value) { flags.fuzz.baseline = ptxas_named(value); },
          "Fail only on findings that this ptxas, or the 'driver', compiles rightly")
      ->type_name("PTXAS")
      ->check([](const std::string& text) { return text.empty() ? "needs a value" : ""; });
  command.add_option("--out", flags.out, "Keep the campaign here, or resume it (default fuzz-S)")->type_name("DIR");
  add_number(command, "--jobs", flags.jobs, "N", "Programs to compile at once (default: one for each core)", 1, 1024);
  add_seconds(command, "--time", flags.time, "Stop after this long");
  add_seconds(command, "--reduce-time", flags.fuzz.reduce_time,
              "For reducing each finding to its signature (default 20; 0 for none)", /*may_be_zero=*/true);
  add_repeated(command, "--known", flags.fuzz.known, "FILE", "Bugs that are not to count as findings");
  command.add_flag("--no-gpu", flags.fuzz.no_gpu,
                   "Test the interpreter's paths and schedules against each other, and that --ptxas compiles");
  add_gpu_flag(command, flags,
               "With --emit or --no-gpu: the GPU that the programs are for (default: PTXRUN_GPU, or h100)");
  command.add_option("--merge", flags.fuzz.merge, "Only gather these campaigns into --out")
      ->type_name("DIR")
      ->excludes(emit, from)
      ->excludes("--baseline");
  add_verdict_flags(command, flags);
  command.remove_option(command.get_option("--no-watch"));
  command.preparse_callback([&flags](size_t /*words*/) { flags.timeout = 10; });
  command.get_option("--timeout")->description("The deadline to compile, and again to run (default 10)");
  command.get_option("--ptxas")->description("Compile with this ptxas, in place of the driver");
  command.get_option("--level")->description("The optimization levels (default 4, and 0 for one program in four)");
}

void add_reduce_flags(CLI::App& command, Flags& flags) {
  add_launch_flags(command, flags);
  add_interpreter_flags(command, flags);
  add_verdict_flags(command, flags);
  command.remove_option(command.get_option("--junit"));
  command.add_option("--out", flags.out, "A new folder for the report (default: reduced)")->type_name("DIR");
  add_seconds(command, "--time", flags.time, "Stop with the best so far after this long (default 300)");
}

}  // namespace ptxrun::cli
