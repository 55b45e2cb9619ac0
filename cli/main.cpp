#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/describe.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/output_files.h"

namespace {

using namespace ptxrun::cli;

struct Subcommand {
  const char* name;
  ExitStatus (*run)(const Flags&);
  void (*add_flags)(CLI::App&, Flags&);
  const char* help;
};

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"run", run, add_run_flags, "Run a kernel on the interpreter"},
    {"debug", run_debugger, add_debug_flags, "Step through a kernel, forward and backward"},
    {"exec", exec, add_exec_flags, "Run a CUDA program on the interpreter"},
    {"check", check, add_check_flags, "Parse and verify PTX"},
    {"call", call, add_call_flags, "Run one .func with no kernel around it"},
    {"eval", eval, add_eval_flags, "Run instructions on constants"},
    {"accuracy", accuracy, add_accuracy_flags, "Measure an instruction's error against the correct result"},
    {"diff", diff, add_diff_flags, "Compare the interpreter with a GPU, on a launch or on folders of cases"},
    {"record", record, add_record_flags, "Store a GPU's answers to a launch or to folders of cases"},
    {"replay", replay, add_replay_flags, "Compare the interpreter with stored answers; needs no GPU"},
    {"fuzz", run_fuzzer, add_fuzz_flags, "Look for driver bugs with random programs"},
    {"reduce", reduce, add_reduce_flags, "Shrink a launch that the GPU gets wrong, and write a report"},
});

std::vector<std::string> words_of(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (!words.empty() && (words.front() == "debug" || words.front() == "exec")) respell_gdb_flags(words);
  std::ranges::reverse(words);  // As CLI11 takes them.
  return words;
}

/// The next file to be opened would take a closed stream's number, and get its output. These stand-ins still fail.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
  }
}

ExitStatus parse_and_run(int argc, char** argv) {
  occupy_closed_streams();
  CLI::App app("Runs NVIDIA PTX on the CPU with the bits a GPU would produce, and compares it with a real one.",
               "ptxrun");
  app.set_version_flag("--version", "ptxrun " PTXRUN_VERSION);
  app.footer(
      "Exit status: 0 fine; 1 a fault, mismatch, hang or race; 2 bad input; 3 no GPU, or PTX that is not implemented.");
  app.require_subcommand(0, 1);
  Flags flags;
  ExitStatus (*chosen)(const Flags&) = nullptr;
  for (const Subcommand& each : kSubcommands) {
    CLI::App& command = *app.add_subcommand(each.name, each.help)->callback([&chosen, &each] { chosen = each.run; });
    command.add_flag("--json", flags.json, "Write the result as JSON");
    each.add_flags(command, flags);
  }

  std::string description;
  app.add_subcommand("describe", "Write completion for a shell, or the man page")
      ->add_option("kind", description, "What to write")
      ->type_name("bash|zsh|fish|man")
      ->check(CLI::IsMember({"bash", "zsh", "fish", "man"}).description(""))
      ->required();

  try {
    app.parse(words_of(argc, argv));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kFine : kBadInput;
  }
  if (!description.empty()) return (std::cout << describe_commands(app, description) << std::flush) ? kFine : kBadInput;
  if (chosen == nullptr) {
    std::cerr << app.help();
    return kBadInput;
  }
  // A program gets its words as they were typed.
  if (chosen == exec) flags.inputs.assign(argv + argc - flags.inputs.size(), argv + argc);
  return reporting_errors(flags, [&] {
    check_output_files(flags);
    return chosen(flags);
  });
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only a mistake in the definitions above would throw.
int main(int argc, char** argv) { return parse_and_run(argc, argv); }
