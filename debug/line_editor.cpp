#include "debug/line_editor.h"

#include <dlfcn.h>
#include <histedit.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <iostream>

#include "debug/console.h"

namespace ptxrun::debug {
namespace {

constexpr int kHistoryLength = 1000;
constexpr size_t kMaxListed = 200;

/// These keys do what they do in gdb.
constexpr std::array<std::pair<const char*, const char*>, 5> kKeys = {{{"^I", "complete"},
                                                                       {"^C", "drop-line"},
                                                                       {"^R", "em-inc-search-prev"},
                                                                       {"^W", "ed-delete-prev-word"},
                                                                       {"\\e[3~", "ed-delete-next-char"}}};

void* open_libedit() {
  // Debian numbers it differently from everyone else.
  for (const char* name : {"libedit.so.0", "libedit.so.2"}) {
    if (void* const handle = dlopen(name, RTLD_NOW)) return handle;
  }
  throw CannotRunHere("libedit is not installed, so there is no line editing");
}

/// As a signal, Ctrl-C is lost if it comes between two of libedit's reads. libedit undoes this when the line ends.
void make_interrupt_a_key() {
  termios modes{};
  if (tcgetattr(STDIN_FILENO, &modes) != 0 || (modes.c_lflag & ICANON) != 0) return;
  modes.c_cc[VINTR] = _POSIX_VDISABLE;
  tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

void show_choices(const std::vector<std::string>& words) {
  constexpr size_t kWidth = 80;
  const size_t column = std::ranges::max(words, {}, &std::string::size).size() + 2;
  const size_t columns = std::max<size_t>(kWidth / column, 1);
  for (size_t i = 0; i < std::min(words.size(), kMaxListed); ++i)
    std::cout << (i % columns == 0 ? "\n" : std::string(column - words[i - 1].size(), ' ')) << words[i];
  if (words.size() > kMaxListed) std::cout << "\nand " << words.size() - kMaxListed << " more";
  std::cout << '\n' << std::flush;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-macro-parentheses): the name is being declared.
#define PTXRUN_LOAD(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(dlsym(handle, #name))

struct LineEditor::Library {
  const Console& console;
  void* handle = open_libedit();
  PTXRUN_LOAD(el_init);
  PTXRUN_LOAD(el_end);
  PTXRUN_LOAD(el_set);
  PTXRUN_LOAD(el_source);
  PTXRUN_LOAD(el_gets);
  PTXRUN_LOAD(el_reset);
  PTXRUN_LOAD(el_line);
  PTXRUN_LOAD(el_insertstr);
  PTXRUN_LOAD(history_init);
  PTXRUN_LOAD(history_end);
  PTXRUN_LOAD(history);
  EditLine* editor = el_init("ptxrun", stdin, stdout, stderr);
  History* lines = history_init();
  std::string prompt = {};

  /// libedit's callbacks find the library here. There is only one terminal.
  static inline Library* current = nullptr;

  unsigned char complete() const {
    const LineInfo& info = *el_line(editor);
    const std::string_view line(info.buffer, info.cursor);
    const std::vector<std::string> words = console.complete(line);
    if (words.empty()) return CC_REFRESH_BEEP;
    std::string common(words.front().begin(), std::ranges::mismatch(words.front(), words.back()).in1);
    if (words.size() == 1 && !common.ends_with(':')) common += ' ';
    const size_t typed = line.size() - Console::word_start(line);
    if (common.size() > typed) return el_insertstr(editor, &common[typed]) == 0 ? CC_REFRESH : CC_ERROR;
    show_choices(words);
    return CC_REDISPLAY;
  }
};

LineEditor::LineEditor(const Console& console) {
  std::setlocale(LC_CTYPE, "");
  library_ = std::make_unique<Library>(Library{console});
  Library& edit = *(Library::current = library_.get());
  HistEvent event;
  edit.history(edit.lines, &event, H_SETSIZE, kHistoryLength);
  edit.history(edit.lines, &event, H_SETUNIQUE, 1);
  edit.el_set(edit.editor, EL_HIST, edit.history, edit.lines);
  edit.el_set(edit.editor, EL_EDITOR, "emacs");
  edit.el_set(edit.editor, EL_SIGNAL, 1);
  edit.el_set(edit.editor, EL_PROMPT, +[](EditLine*) { return Library::current->prompt.data(); });
  edit.el_set(
      edit.editor, EL_ADDFN, "complete", "Complete a word",
      +[](EditLine*, int) { return Library::current->complete(); });
  edit.el_set(
      edit.editor, EL_ADDFN, "drop-line", "Drop the line", +[](EditLine*, int) -> unsigned char {
        interrupt_requested = true;
        return CC_EOF;
      });
  for (const auto& [key, action] : kKeys) edit.el_set(edit.editor, EL_BIND, key, action, nullptr);
  edit.el_source(edit.editor, nullptr);
}

LineEditor::~LineEditor() {
  library_->el_end(library_->editor);
  library_->history_end(library_->lines);
}

std::optional<std::string> LineEditor::read(const std::string& prompt) {
  Library& edit = *library_;
  edit.prompt = prompt;
  while (true) {
    int count = 0;
    interrupt_requested = false;
    // Otherwise libedit shows the prompt before it sets the terminal's modes, and early keys are mishandled.
    edit.el_set(edit.editor, EL_PREP_TERM, 1);
    make_interrupt_a_key();
    if (const char* const typed = edit.el_gets(edit.editor, &count); typed != nullptr && count > 0) {
      std::string line(trim(typed));
      HistEvent event;
      if (!line.empty()) edit.history(edit.lines, &event, H_ENTER, line.c_str());
      return line;
    }
    if (!interrupt_requested) return std::nullopt;
    edit.el_reset(edit.editor);
    std::cout << "Quit\n" << std::flush;
  }
}

}  // namespace ptxrun::debug
