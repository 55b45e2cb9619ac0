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
#include "debug/handover.h"
#include "debug/line_editor.h"
#include "dropin/capture/debugger.h"
#include "support/environment.h"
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
                 [this](std::string_view printed) { out_ << printed << std::flush; }),
        console_(session_, out_) {
    console_.finding = opened.finding;
    console_.results = opened.print;
    // A finding is about instructions.
    if (opened.finding) session_.show_ptx();
    if (!notes_file_.empty()) console_.program.emplace();
    is_holding_ = console_.program.has_value();
    out_.rdbuf(flags.json || is_holding_ ? captured_.rdbuf() : std::cout.rdbuf());
  }

  ExitStatus run() {
    const std::string notes = console_.program ? read_file(notes_file_) : "";
    if (console_.finding) execute("finding");
    if (notes.starts_with(kRunning)) {
      debug::take_over(console_, std::string_view(notes).substr(kRunning.size()));
      console_.program->was_running = true;
      execute("continue");
    } else {
      for (const Flags::Debug::Input& input : flags_.debug.inputs) {
        if (!console_.has_quit) execute(command_for(input));
      }
    }
    if (!console_.has_quit) read_commands();
    if (console_.program) leave_launch(notes.empty());
    const ExitStatus status = has_erred_                     ? kBadInput
                              : session_.met_finding()       ? kFinding
                              : session_.met_unimplemented() ? kCannotRunHere
                                                             : kFine;
    if (flags_.json) print_json({{"status", name_of(status)}, {"commands", commands_}});
    return status;
  }

 private:
  /// The notes that a launch's debugger leaves begin with one of these. The first is followed by a handover.
  static constexpr std::string_view kRunning = "running\n";
  static constexpr std::string_view kStopping = "stopping\n";

  void read_commands() {
    release_output();
    if (console_.program) console_.program->is_at_prompt = true;
    const bool is_batch = flags_.debug.batch || flags_.json;
    if (isatty(STDIN_FILENO) != 0) {
      if (!is_batch) read_terminal();
    } else if (!is_batch || flags_.debug.inputs.empty()) {
      read_input(!is_batch);
    }
  }

  /// Nothing is said of a program's launch until it is known that the debugger stops in it.
  void release_output() {
    if (!std::exchange(is_holding_, false)) return;
    std::cerr << fmt::format("ptxrun: debugging {}; the program goes on when you quit\n", launch_title_);
    out_.rdbuf(std::cout.rdbuf());
    out_ << std::exchange(captured_, {}).str() << std::flush;
  }

  void leave_launch(bool is_first) {
    using enum Console::Program::Next;
    const auto [is_at_prompt, was_running, next] = *console_.program;
    if (next != kRunToBreakpoint) release_output();
    if (next == kDetach) return static_cast<void>(std::filesystem::remove(notes_file_));
    if (next == kRunToBreakpoint && (is_at_prompt || is_first)) {
      std::cerr << (is_at_prompt
                        ? "ptxrun: the program goes on to its next breakpoint\n"
                        : fmt::format("ptxrun: {} meets no breakpoint; the program goes on until a launch does\n",
                                      launch_title_));
    }
    // Each launch runs -ex and -x anew, so only what was done at the prompt needs handing over.
    const bool hands_over = next == kRunToBreakpoint && (is_at_prompt || was_running);
    write_file(notes_file_,
               hands_over ? std::string(kRunning) + debug::handover_from(console_) : std::string(kStopping));
  }

  std::string prompt() const { return console_.awaits_end ? "> " : "(ptxrun) "; }

  /// An error ends its command or script, and not the session.
  void execute(std::string_view line, void (Console::*how)(std::string_view) = &Console::execute) {
    Json entry = {{"command", line}, {"output", ""}};
    debug::interrupt_requested = false;
    try {
      (console_.*how)(line);
    } catch (const BadInput& error) {
      release_output();
      std::cerr << "error: " << error.what() << '\n';
      entry["error"] = error.what();
      has_erred_ = true;
    }
    if (console_.last_stop) release_output();
    std::cout.flush();
    if (!flags_.json) return;
    entry["output"] = std::exchange(captured_, {}).str();
    commands_.push_back(std::move(entry));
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
  const std::string launch_title_ = environment_value(capture::kDebuggedLaunchVariable);
  const std::string notes_file_ = environment_value(capture::kDebuggerNotesVariable);
  bool is_holding_ = false;
  std::ostringstream captured_;
  std::ostream out_{nullptr};
  debug::Session session_;
  Console console_;
  Json commands_ = Json::array();
  bool has_erred_ = false;
};

debug::dap::Debuggee debuggee_for(const Flags& flags, std::deque<TemporaryFolder>& folders) {
  if (flags.inputs.empty()) throw BadInput("the launch request needs a 'program': a file of code, a case or a finding");
  if (std::ranges::count(flags.inputs, "-") != 0) throw BadInput("standard input is the editor's, so it holds no PTX");
  DebugLaunch opened = open_for_debugging(flags);
  const auto launch = std::make_shared<const Launch>(std::move(opened.launch));
  debug::dap::Debuggee debuggee{launch, debug::target_for(*launch, opened.options), flags.sanitize, opened.finding};
  for (size_t i = 0; i < launch->files.size(); ++i) {
    const PtxFile& module = launch->files[i];
    if (!module.name.starts_with("<PTX of ")) continue;
    if (debuggee.ptx_files.empty()) folders.emplace_back();
    write_file(debuggee.ptx_files[module.name] = folders.back().path() / fmt::format("module{}.ptx", i + 1),
               module.text);
  }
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
