#include "dropin/builds/response_files.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstring>
#include <fstream>

#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxrun::builds {
namespace {

bool is_space(char each) { return static_cast<unsigned char>(each) <= ' '; }

/// Reading a pipe would take its words from the tool.
bool can_be_read_twice(std::string_view path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && std::ifstream(std::string(path)).is_open();
}

void add_expanded(const Words& words, int depth, Words& all) {
  // A file may name itself.
  constexpr int kMaxDepth = 8;
  for (const std::string& word : words) {
    if (word.starts_with('@') && depth < kMaxDepth && can_be_read_twice(word.substr(1))) {
      add_expanded(words_in_file(word.substr(1)), depth + 1, all);
    } else {
      all.push_back(word);
    }
  }
}

}  // namespace

Words split_words(std::string_view text) {
  Words words;
  bool is_in_word = false;
  char quote = '\0';
  for (size_t i = 0; i < text.size(); ++i) {
    if (quote == '\0' && is_space(text[i])) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    if (text[i] == '\\' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (quote == '\0' ? text[i] == '"' || text[i] == '\'' : text[i] == quote) {
      quote = quote == '\0' ? text[i] : '\0';
    } else {
      words.back() += text[i];
    }
  }
  return words;
}

Words words_in_file(std::string_view path) {
  return can_be_read_twice(path) ? split_words(read_file(std::filesystem::absolute(path))) : Words();
}

Words expand_response_files(const Words& words) {
  Words all;
  add_expanded(words, 0, all);
  return all;
}

std::string make_inherited_file(std::string_view content) {
  std::string path = fmt::format("/proc/self/fd/{}", memfd_create("input", 0));
  if (!(std::ofstream(path) << content).flush())
    throw CannotRunHere(fmt::format("cannot write a file for a build tool: {}", std::strerror(errno)));
  return path;
}

std::string make_response_file(const Words& words) {
  std::string text;
  for (const std::string& word : words) {
    text += '"';
    for (const char each : word) text.append(each == '"' || each == '\\' ? "\\" : "").push_back(each);
    text += "\"\n";
  }
  return '@' + make_inherited_file(text);
}

}  // namespace ptxrun::builds
