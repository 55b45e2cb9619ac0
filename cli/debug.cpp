#include <unistd.h>

#include <csignal>
#include <deque>
#include <iostream>
#include <sstream>

#include "cli/findings.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "debug/console.h"
#include "debug/dap/adapter.h"
#include "debug/line_editor.h"
#include "support/files.h"
#include "support/temporary_folder.h"

namespace ptxrun::cli {
namespace {

using debug::Console;

std::string command_for(const Flags::Debug::Input& input) {
  return input.is_file ? "source " + input.text : input.text;
}

/// Feeds the debugger's console with commands from the flags, a terminal or standard input.
class CommandReader {
 public:
  CommandReader(const Flags& flags, const DebugLaunch& opened)
      : flags_(flags),
        session_(debug::target_for(opened.launch, opened.options), flags.sanitize,
                 [this](std::string_view printed) { out() << printed << std::flush; }),
        console_(session_, out()) {
    console_.finding = opened.finding;
    console_.results = opened.print;
    if (opened.is_compiled) console_.granularity = debug::Granularity::kSourceLine;
  }

  ExitStatus run() {
    if (console_.finding) execute("finding");
    for (const Flags::Debug::Input& input : flags_.debug.inputs) {
      if (!console_.has_quit) execute(command_for(input));
    }
    const bool is_batch = flags_.debug.batch || flags_.json;
    if (isatty(STDIN_FILENO) != 0) {
      if (!is_batch) read_terminal();
    } else if (!is_batch || flags_.debug.inputs.empty()) {
      read_input(!is_batch);
    }
    const ExitStatus status = has_erred_                     ? kBadInput
                              : session_.met_finding()       ? kFinding
                              : session_.met_unimplemented() ? kCannotRunHere
                                                             : kFine;
    if (flags_.json) print_json({{"status", name_of(status)}, {"commands", commands_}});
    return status;
  }

 private:
  std::ostream& out() { return flags_.json ? captured_ : std::cout; }
  std::string prompt() const { return console_.awaits_end ? "> " : "(ptxrun) "; }

  /// An error ends its command or script, and not the session.
  void execute(std::string_view line, void (Console::*how)(std::string_view) = &Console::execute) {
    Json entry = {{"command", line}, {"output", ""}};
    debug::interrupt_requested = false;
    try {
      (console_.*how)(line);
    } catch (const BadInput& error) {
      std::cerr << "error: " << error.what() << '\n';
      entry["error"] = error.what();
      has_erred_ = true;
    }
    std::cout.flush();
    entry["output"] = std::exchange(captured_, {}).str();
    if (flags_.json) commands_.push_back(std::move(entry));
  }

  void read_terminal() {
    std::optional<debug::LineEditor> editor;
    try {
      editor.emplace(console_);
    } catch (const CannotRunHere& error) {
      std::cerr << "ptxrun: " << error.what() << '\n';
    }
    while (!console_.has_quit) {
      const std::optional<std::string> line = editor ? editor->read(prompt()) : read_line(prompt());
      if (!line) std::cout << "quit\n";
      execute(line.value_or("quit"), &Console::enter);
      if (!line) break;
    }
    // The user has seen these errors, so they do not affect the exit status.
    has_erred_ = false;
  }

  /// With `echoes`, the output reads as a terminal's would.
  void read_input(bool echoes) {
    // Under `exec --debug`, what follows `quit` is for the next launch, or for the program.
    std::setvbuf(stdin, nullptr, _IONBF, 0);
    while (!console_.has_quit) {
      const std::optional<std::string> line = read_line(echoes ? prompt() : "");
      if (echoes) std::cout << line.value_or("quit") << '\n';
      if (!line) break;
      execute(*line, echoes ? &Console::enter : &Console::execute);
    }
  }

  static std::optional<std::string> read_line(std::string_view prompt) {
    std::cout << prompt;
    std::string line;
    if (!std::getline(std::cin, line)) return std::nullopt;
    return std::string(trim(without_file_marks(line)));
  }

  const Flags& flags_;
  std::ostringstream captured_;
  debug::Session session_;
  Console console_;
  Json commands_ = Json::array();
  bool has_erred_ = false;
};

/// An editor shows only files, so PTX that came from source or a binary is written to one.
void give_files_to(std::vector<PtxFile>& modules, const std::filesystem::path& folder) {
  for (size_t i = 0; i < modules.size(); ++i) {
    if (!modules[i].name.starts_with("<PTX of ")) continue;
    modules[i].name = folder / fmt::format("module{}.ptx", i + 1);
    write_file(modules[i].name, modules[i].text);
  }
}

debug::dap::Debuggee debuggee_for(const Flags& flags, std::deque<TemporaryFolder>& folders) {
  if (flags.inputs.empty()) throw BadInput("the launch request needs a 'program': a file of code, a case or a finding");
  if (std::ranges::count(flags.inputs, "-") != 0) throw BadInput("standard input is the editor's, so it holds no PTX");
  DebugLaunch opened = open_for_debugging(flags);
  if (opened.is_compiled || opened.is_extracted) give_files_to(opened.launch.files, folders.emplace_back().path());
  const auto launch = std::make_shared<const Launch>(std::move(opened.launch));
  debug::dap::Debuggee debuggee{launch, debug::target_for(*launch, opened.options), flags.sanitize, opened.finding};
  debuggee.is_from_source = opened.is_compiled;
  std::ranges::transform(flags.debug.inputs, std::back_inserter(debuggee.commands), command_for);
  return debuggee;
}

}  // namespace

ExitStatus run_debugger(const Flags& flags) {
  if (flags.debug.dap) {
    std::deque<TemporaryFolder> folders;
    debug::dap::serve([&](const auto& words) { return debuggee_for(with_debug_words(flags, words), folders); });
    return kFine;
  }
  if (flags.inputs.empty()) throw BadInput("name a launch: files of code, a case or a finding");
  const DebugLaunch opened = open_for_debugging(flags);
  CommandReader reader(flags, opened);
  std::signal(SIGINT, [](int /*signal*/) { debug::interrupt_requested = true; });
  return reader.run();
}

}  // namespace ptxrun::cli
