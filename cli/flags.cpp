#include "cli/flags.h"

#include "cli/flag_groups.h"
#include "cli/programs.h"
#include "dropin/device_count.h"
#include "support/errors.h"
#include "support/text.h"

namespace ptxrun::cli {
namespace {

constexpr const char* kForLaunch = "For one launch";
constexpr const char* kForProgram = "For a program, after --";

void add_script_flags(CLI::App& command, Flags& flags) {
  command.add_flag("--batch", flags.debug.batch, "Exit after the commands of -x and -ex");
  const auto add_input = [&](const char* names, bool is_file, const char* help) {
    const auto take = [&flags, is_file](const std::string& text) { flags.debug.inputs.push_back({is_file, text}); };
    command.add_option_function<std::string>(names, take, help)
        ->type_name(is_file ? "SCRIPT" : "COMMAND")
        ->trigger_on_parse();
  };
  add_input("-x,--command", true, "Run the commands in a file");
  add_input("--ex,--eval-command", false, "Run a command; -ex is the same");
}

/// Adds --diff, and the flags of a verdict, each of which implies it.
void add_cross_check_flags(CLI::App& command, Flags& flags, const char* help) {
  command.add_flag("--diff", flags.cross_check, help);
  add_verdict_flags(command, flags);
  command.get_option("--ptxas")->expected(1)->description("Compile with this ptxas, in place of the driver");
  for (const char* name : {"--driver", "--timeout", "--level", "--ptxas", "--no-watch", "--junit"})
    command.get_option(name)->each([&flags](const std::string& /*value*/) { flags.cross_check = true; });
}

CLI::Option* add_folder(CLI::App& command, const char* name, std::string& folder, const char* help) {
  return command.add_option(name, folder, help)->type_name("DIR")->check([](const std::string& text) {
    return text.empty() ? "needs a folder" : "";
  });
}

void add_show_ptx_flag(CLI::App& command) {
  command.add_flag_callback(
      "--show-ptx", [] { set_variable("PTXRUN_SHOW_PTX", "on"); }, "Quote PTX even where its source lines are known");
}

void add_report_flag(CLI::App& command, Flags& flags) {
  add_file(command, "--report", flags.report, "Write a page that shows the source, its counts and the findings")
      ->type_name("FILE.html");
}

void add_counting_flags(CLI::App& command, Flags& flags) {
  command.add_flag("--stats", flags.stats, "Count instructions, divergence, sectors and bank conflicts by line");
  add_file(command, "--coverage", flags.coverage, "Write line, branch and function coverage in lcov's format");
  add_report_flag(command, flags);
}

void add_run_flags(CLI::App& command, Flags& flags) {
  add_launch_flags(command, flags);
  add_gpu_flag(command, flags);
  add_interpreter_flags(command, flags);
  add_resource_flags(command, flags);
  add_repeated(command, "--print", flags.print, "NAME", "Print a buffer afterward");
  add_repeated(command, "--save", flags.save, "NAME=FILE",
               "Save a buffer afterward, as .npy, .npz, .csv, .tsv, .txt, .json or raw");
  command.add_option("--save-case", flags.save_case, "Store this launch as a case")->type_name("FILE");
  add_sanitizer_flags(command, flags, /*is_for_program=*/false);
  add_counting_flags(command, flags);
  command.add_flag("--trace", flags.trace.wanted, "Write a line for each warp instruction");
  command.add_option("--trace-file", flags.trace.file, "Trace, into this file")->type_name("FILE");
  add_repeated(command, "--trace-filter", flags.trace.filters, "KEY=VALUE",
               "Trace only this block, warp, thread, line, source, function or op, as in line=10-20");
}

void add_debug_flags(CLI::App& command, Flags& flags) {
  add_launch_flags(command, flags);
  add_gpu_flag(command, flags);
  add_interpreter_flags(command, flags);
  command.get_option("launch")
      ->description("PTX, CUDA source, binaries, a case, or a finding of diff, reduce or fuzz")
      ->required(false);
  command.add_flag("--dap", flags.debug.dap, "Serve an editor on standard input and output; it may name the launch");
  command.add_flag("--sanitize", flags.sanitize, "Stop at races, uninitialized values, leaks and misused barriers");
  add_repeated(command, "--print", flags.print, "NAME", "Print a buffer when the kernel finishes");
  add_script_flags(command, flags);
  add_cross_check_flags(command, flags, "Begin where a GPU first differs; the flags below imply this");
  command.remove_option(command.get_option("--junit"));
}

void add_exec_flags(CLI::App& command, Flags& flags) {
  command.remove_option(command.get_option("--json"));
  command.positionals_at_end();
  command.add_option("program", flags.inputs, "The program and its arguments")->type_name("WORD")->required();
  add_gpu_flag(command, flags);
  add_interpreter_flags(command, flags);
  add_sanitizer_flags(command, flags, /*is_for_program=*/true);
  add_counting_flags(command, flags);
  add_number(command, "--gpus", flags.gpus, "N", "How many devices the program sees (default: 1)", 1,
             dropin::kMaxDevices)
      ->envname("PTXRUN_GPUS");
  const auto is_choice = [](const std::string& text) {
    const bool is_number = !text.empty() && text.find_first_not_of("0123456789") == text.npos;
    return is_number || text == "first" || text == "all" ? "" : "must be first, all or a number";
  };
  command.add_option("--autotune", flags.autotune, "Which configurations an autotuner runs (default: first)")
      ->type_name("first|all|N")
      ->envname("PTXRUN_AUTOTUNE")
      ->check(is_choice);
  add_folder(command, "--capture", flags.inspect.capture, "Store each launch here as a case");
  CLI::Option* const debug =
      command.add_flag("--debug", flags.inspect.debug, "Stop before each launch, in the debugger");
  command.get_option("--schedules")->excludes(debug, "--capture");
  add_script_flags(command, flags);
  for (const char* name : {"--batch", "--command", "--ex"}) command.get_option(name)->needs(debug);
  command.add_option("--kernel", flags.kernel, "Capture or debug only kernels whose names match")->type_name("REGEX");
  add_number(command, "--skip", flags.inspect.skip, "N", "Pass over their first N launches");
  add_number(command, "--launches", flags.inspect.launches, "N", "Take at most N launches");
  add_resource_flags(command, flags);
}

void add_check_flags(CLI::App& command, Flags& flags) {
  command.add_option("files", flags.inputs, "PTX, CUDA source or binaries, or - for standard input")
      ->type_name("FILE")
      ->required();
  command.add_flag("--runs", flags.must_run, "Also report each form of instruction that ptxrun cannot run");
  command.add_flag("--ops", flags.prints_ops, "Link the files, and print the ops that each kernel is lowered to")
      ->excludes("--json");
  add_gpu_flag(command, flags, "Also check that this GPU loads the code (default: PTXRUN_GPU, or any)");
  add_input_flags(command, flags);
}

void add_list_flags(CLI::App& command, Flags& flags) {
  command.add_option("files", flags.inputs, "PTX, CUDA source or binaries, or - for standard input")
      ->type_name("FILE")
      ->required();
  command.add_flag("--ptx", flags.list.prints_ptx, "Print the PTX itself, whose lines other commands refer to")
      ->excludes("--json");
  CLI::Option* const kernel =
      command.add_option("--kernel", flags.kernel, "Only the code that run would use for this kernel")
          ->type_name("NAME");
  command.add_option("--function", flags.list.function, "Only the code that call would use for this function")
      ->type_name("NAME")
      ->excludes(kernel);
  add_gpu_flag(command, flags);
  add_input_flags(command, flags);
}

void add_call_flags(CLI::App& command, Flags& flags) {
  command.add_option("words", flags.inputs, "PTX, CUDA source or binaries, the function's name, then its arguments")
      ->type_name("WORD");
  add_gpu_flag(command, flags);
  add_input_flags(command, flags);
  add_interpreter_flags(command, flags);
  add_cross_check_flags(command, flags, "Compare with a GPU too; the flags below imply this");
}

void add_eval_flags(CLI::App& command, Flags& flags) {
  command.add_option("instructions", flags.inputs, "As in 'add.u32 d, 1, 2'")->type_name("PTX")->required();
  add_gpu_flag(command, flags);
  add_compiler_flag(command, flags);
}

void add_accuracy_flags(CLI::App& command, Flags& flags) {
  command.add_option("instruction", flags.inputs, "With no operands, as in div.approx.f32")
      ->type_name("FORM")
      ->required();
  command.add_option("--range", flags.range, "The operands to try (the default suits the function)")
      ->type_name("LOW,HIGH");
  command.add_option("--divisor-range", flags.divisor_range, "The same for div's second operand alone")
      ->type_name("LOW,HIGH");
  CLI::Option* const samples = add_number(command, "--samples", flags.samples, "N",
                                          "How many inputs to try, if there are more (default 10000000)", 1);
  command.add_flag("--exhaustive", flags.exhaustive, "Try every input in the range, which may take minutes")
      ->excludes(samples);
  command.add_option("--svg", flags.svg, "Plot the errors")->type_name("FILE");
}

void add_diff_flags(CLI::App& command, Flags& flags) {
  add_launch_flags(command, flags);
  for (CLI::Option* option : command.get_options()) {
    if (!is_one_of(option->get_name(), {"--help", "--json", "--kernel", "launch"})) option->group(kForLaunch);
  }
  command.get_option("launch")->description(
      "PTX, CUDA source or binaries to link, cases or folders of them; or after --, a program and its arguments");
  command.get_option("--kernel")
      ->description("The kernel, if there are several; for a program, a pattern for the kernels to check");
  add_interpreter_flags(command, flags);
  add_verdict_flags(command, flags);
  add_report_flag(command, flags);
  for (CLI::Option* option :
       {add_number(command, "--launches", flags.inspect.launches, "N", "Check N launches of each kernel (default 3)",
                   1),
        add_number(command, "--skip", flags.inspect.skip, "N", "Pass over the first N launches of each kernel"),
        command.add_flag("--all", flags.inspect.all, "Check every launch and every block, however long it takes"),
        add_seconds(command, "--time", flags.time,
                    "Give up on a launch that takes the interpreter this much CPU time (default 60)"),
        add_number(command, "--jobs", flags.jobs, "N", "Launches to check at once (default: one for each core but one)",
                   1, 1024),
        add_folder(command, "--capture", flags.inspect.capture,
                   "Store each launch that is checked here, with the GPU's results"),
        add_folder(command, "--out", flags.out, "Store mismatches here (default: mismatches)")})
    option->group(kForProgram);
  command.get_option("--capture")->excludes("--out");
}

void add_record_flags(CLI::App& command, Flags& flags) {
  add_launch_flags(command, flags);
  add_driver_flags(command, flags);
  add_number(command, "--level", flags.recorded_level, "N", "The driver's optimization level (default 4)", 0, 4);
  add_ptxas_flag(command, flags);
  command.add_option("--out", flags.out, "Copy the launch here with its answers (default: beside the case, or in .)")
      ->type_name("DIR");
}

void add_replay_flags(CLI::App& command, Flags& flags) {
  command.add_option("cases", flags.inputs, "Case files, or folders of them")->type_name("PATH")->required();
  add_gpu_flag(command, flags, "The GPU to emulate (default: the one that each case was recorded on)");
  add_interpreter_flags(command, flags);
  add_junit_flag(command, flags);
}

struct Subcommand {
  const char* name;
  Command run;
  void (*add_flags)(CLI::App&, Flags&);
  const char* help;
};

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"run", run, add_run_flags, "Run a kernel on the interpreter"},
    {"debug", run_debugger, add_debug_flags, "Step through a kernel, forward and backward"},
    {"exec", exec, add_exec_flags, "Run a CUDA program on the interpreter"},
    {"check", check, add_check_flags, "Parse and verify PTX"},
    {"list", list, add_list_flags, "Show the kernels in a file, with their parameters and targets"},
    {"call", call, add_call_flags, "Run one .func or __device__ function with no kernel around it"},
    {"eval", eval, add_eval_flags, "Run instructions on constants"},
    {"accuracy", accuracy, add_accuracy_flags, "Measure an instruction's error against the correct result"},
    {"equiv", compare_versions, add_equiv_flags, "Test whether two versions of a function or launch agree"},
    {"diff", diff, add_diff_flags,
     "Compare the interpreter with a GPU, on a launch, on folders of cases or on a whole program"},
    {"record", record, add_record_flags, "Store a GPU's answers to a launch or to folders of cases"},
    {"replay", replay, add_replay_flags, "Compare the interpreter with stored answers; needs no GPU"},
    {"fuzz", run_fuzzer, add_fuzz_flags, "Look for driver bugs with random programs"},
    {"reduce", reduce, add_reduce_flags, "Shrink a launch that the GPU gets wrong, and write a report"},
});

}  // namespace

void add_commands(CLI::App& app, Flags& flags, Command& chosen) {
  for (const Subcommand& each : kSubcommands) {
    CLI::App& command = *app.add_subcommand(each.name, each.help)->callback([&chosen, &each] { chosen = each.run; });
    command.add_flag("--json", flags.json, "Write the result as JSON");
    each.add_flags(command, flags);
    if (is_one_of(each.name, {"run", "exec", "call", "debug", "diff", "replay", "equiv"})) add_show_ptx_flag(command);
  }
}

void check_diff_flags(const CLI::App& diff, bool has_program) {
  for (const CLI::Option* option : diff.get_options()) {
    if (option->count() == 0 || option->get_group() != (has_program ? kForLaunch : kForProgram)) continue;
    throw BadInput(option->get_name() + (has_program ? " describes a launch, and a program makes its own"
                                                     : " is for a whole program, as in: ptxrun diff -- ./program"));
  }
}

void respell_gdb_flags(std::vector<std::string>& words) {
  for (std::string& word : words) {
    if (word == "-ex" || word == "-batch") word.insert(0, "-");
  }
}

void respell_nvcc_flags(std::vector<std::string>& words) {
  for (size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    const std::string name(split_once(words[i], '=').first);
    if (name == "-std" || name == "-arch") words[i].insert(0, "-");
    if (name == "-Xnvcc") words[i].replace(0, name.size(), "--nvcc-flag");
    // Its value is the compiler's own word.
    if (words[i] == "--nvcc-flag") ++i;
  }
}

Flags with_debug_words(Flags flags, const std::vector<std::string>& words) {
  CLI::App command;
  command.set_help_flag();
  add_debug_flags(command, flags);
  add_show_ptx_flag(command);
  std::vector<std::string> backward = words;
  respell_gdb_flags(backward);
  respell_nvcc_flags(backward);
  std::ranges::reverse(backward);
  try {
    command.parse(backward);
  } catch (const CLI::ParseError& error) {
    throw BadInput(error.what());
  }
  return flags;
}

}  // namespace ptxrun::cli
