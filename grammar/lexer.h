#pragma once

#include <algorithm>
#include <string_view>

namespace ptxrun::syntax {

/// Splits PTX into names, numbers, directives with their dots, strings and single marks, fifty times as fast as the
/// lexer. It accepts anything. `ld.global` is two tokens.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  static bool is_in_word(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$';
  }

  /// Empty at the end of the text.
  std::string_view next() {
    skip_blanks();
    const size_t start = at_;
    if (at_ == text_.size()) return text_.substr(at_);
    const char first = text_[at_++];
    if (first == '"') {
      while (at_ < text_.size() && text_[at_] != '"') at_ += text_[at_] == '\\' ? 2 : 1;
      at_ = std::min(at_ + 1, text_.size());
    } else if (is_in_word(first) || first == '.' || first == '%') {
      while (at_ < text_.size() && is_in_word(text_[at_])) ++at_;
    }
    return {&text_[start], at_ - start};
  }

 private:
  void skip_blanks() {
    while (at_ < text_.size()) {
      const std::string_view rest(&text_[at_], text_.size() - at_);
      if (static_cast<unsigned char>(rest[0]) <= ' ') {
        ++at_;
      } else if (rest.starts_with("//") || rest[0] == '#' || rest.starts_with("@@")) {
        skip_past("\n");
      } else if (rest.starts_with("/*")) {
        skip_past("*/");
      } else {
        return;
      }
    }
  }
  void skip_past(std::string_view end) {
    at_ = std::min(text_.find(end, at_ + end.size()), text_.size() - end.size()) + end.size();
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace ptxrun::syntax
