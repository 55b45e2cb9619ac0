#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "cli/flags.h"
#include "cli/output.h"
#include "cli/output_files.h"
#include "support/files.h"
#include "support/text.h"

namespace {

using namespace ptxrun::cli;

/// CLI11 would take what follows `--` for the parent's words, once `call` has a word of its own.
int words_to_parse(int argc, char** argv) {
  if (argc < 2 || std::string_view(argv[1]) != "call") return argc;
  return static_cast<int>(std::find(argv, argv + argc, std::string_view("--")) - argv);
}

/// Whether the inputs of `diff` all follow `--`, and are a program. Files of code and cases may follow it too.
bool names_program(std::span<char*> words, const std::vector<std::string>& inputs) {
  const auto dashes = std::find(words.begin(), words.end(), std::string_view("--"));
  return std::cmp_equal(words.end() - dashes, inputs.size() + 1) && inputs.front() != "-" &&
         !std::filesystem::is_directory(inputs.front()) &&
         !ptxrun::is_one_of(ptxrun::extension_of(inputs.front()),
                            {".ptx", ".toml", ".cu", ".cubin", ".fatbin", ".o", ".a", ".so"});
}

std::vector<std::string> words_of(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (!words.empty() && (words.front() == "debug" || words.front() == "exec")) respell_gdb_flags(words);
  if (!words.empty() && words.front() != "exec") respell_nvcc_flags(words);
  std::ranges::reverse(words);  // CLI11 takes them in reverse.
  return words;
}

/// The next file to be opened would take a closed stream's number, and get its output. The stand-ins are opened in the
/// wrong direction, so that using the stream still fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
  }
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only a mistake in the definitions of the flags would throw.
int main(int argc, char** argv) {
  occupy_closed_streams();
  CLI::App app("Runs NVIDIA PTX on the CPU with the bits a GPU would produce, and compares it with a real one.",
               "ptxrun");
  app.set_version_flag("--version", "ptxrun " PTXRUN_VERSION);
  app.footer(
      "Exit status: 0 fine; 1 a fault, wrong result, hang or race; 2 bad input; 3 no GPU, or PTX that is not "
      "implemented.");
  app.require_subcommand(0, 1);
  Flags flags;
  Command chosen = nullptr;
  add_commands(app, flags, chosen);

  std::string description;
  app.add_subcommand("describe", "Write completion for a shell, or the man page")
      ->add_option("kind", description, "What to write")
      ->type_name("bash|zsh|fish|man")
      ->check(CLI::IsMember({"bash", "zsh", "fish", "man"}).description(""))
      ->required();

  const int parsed = words_to_parse(argc, argv);
  try {
    app.parse(words_of(parsed, argv));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kFine : kBadInput;
  }
  if (!description.empty()) return (std::cout << describe_commands(app, description) << std::flush) ? kFine : kBadInput;
  if (chosen == nullptr) {
    std::cerr << app.help();
    return kBadInput;
  }
  if (parsed < argc) flags.inputs.insert(flags.inputs.end(), argv + parsed + 1, argv + argc);
  // The program gets its arguments as they were typed, with none respelled.
  if (app.got_subcommand("exec")) flags.inputs.assign(argv + argc - flags.inputs.size(), argv + argc);
  return reporting_errors(flags, [&] {
    check_output_files(flags);
    if (!app.got_subcommand("diff")) return chosen(flags);
    const bool has_program = names_program({argv, argv + argc}, flags.inputs);
    check_diff_flags(*app.get_subcommand("diff"), has_program);
    return has_program ? diff_program(flags) : chosen(flags);
  });
}
