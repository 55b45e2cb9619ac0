#include "interp/coverage/source_hints.h"

#include <cctype>

#include "support/source_frame.h"
#include "support/text.h"

namespace ptxrun::coverage {
namespace {

bool is_in_word(char each) { return std::isalnum(static_cast<unsigned char>(each)) != 0 || each == '_'; }

std::vector<std::string_view> words_in(std::string_view code) {
  std::vector<std::string_view> words;
  for (auto at = code.begin(); (at = std::find_if(at, code.end(), is_in_word)) != code.end(); at += words.back().size())
    words.emplace_back(at, std::find_if_not(at, code.end(), is_in_word));
  return words;
}

/// A line with its indentation, but no comment or directive.
std::string_view code_at(const std::string& file, uint32_t line) {
  const std::vector<std::string>& lines = source_lines(file);
  if (line == 0 || line > lines.size()) return "";
  const std::string_view text = lines[line - 1];
  return text.substr(0, std::min(text.find('#'), file.ends_with(".py") ? text.npos : text.find("//")));
}

bool has_any(std::string_view code, Words words) {
  return std::ranges::any_of(words_in(code), [&](std::string_view word) { return is_one_of(word, words); });
}

}  // namespace

SourceHints::SourceHints(const std::string& file, uint32_t line)
    : file_(file), line_(line), code_(code_at(file, line)) {}

bool SourceHints::has_word(Words words) const { return has_any(code_, words); }

bool SourceHints::is_only_a_label() const {
  const std::string_view code = trim(code_);
  return has_word({"case", "default"}) && (code.ends_with(':') || code.ends_with('{')) && !contains(code, ";");
}

bool SourceHints::ends_do_loop() const { return trim(code_).starts_with('}') && has_word({"while"}); }

bool SourceHints::chooses() const { return has_word({"if", "elif", "where"}) || contains(code_, "?"); }

bool SourceHints::may_branch() const {
  const auto is_macro_call = [&](std::string_view word) {
    const bool is_called = word.end() != code_.end() && *word.end() == '(';
    return is_called && std::ranges::none_of(word, [](unsigned char each) { return std::islower(each) != 0; });
  };
  return chooses() || has_word({"for", "while", "switch", "case", "and", "or", "assert"}) || contains(code_, "&&") ||
         contains(code_, "||") || std::ranges::any_of(words_in(code_), is_macro_call);
}

uint64_t SourceHints::loop_step() const {
  const std::vector<std::string_view> parts = split(code_, file_.ends_with(".py") ? ',' : ';');
  if (parts.size() < 3) return 1;
  for (const std::string_view word : words_in(split_once(parts[2], ')').first)) {
    if (const auto step = parse_number<uint64_t>(word); step && *step != 0) return *step;
  }
  return 1;
}

bool SourceHints::is_under(Words words) const {
  size_t indentation = SIZE_MAX;
  for (uint32_t line = line_; line > 0 && indentation > 0; --line) {
    const std::string_view code = code_at(file_, line);
    const size_t start = code.find_first_not_of(" \t");
    // A brace on a line of its own belongs to the line above.
    if (start >= indentation || code[start] == '{') continue;
    if (has_any(code, words)) return true;
    indentation = start;
  }
  return false;
}

}  // namespace ptxrun::coverage
