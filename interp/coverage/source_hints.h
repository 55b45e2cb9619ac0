// What the text of a line of C++ or Python tells about code that PTX leaves ambiguous.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace ptxrun::coverage {

using Words = std::initializer_list<std::string_view>;

class SourceHints {
 public:
  SourceHints(const std::string& file, uint32_t line);

  bool has_word(Words words) const;
  /// It has a `case` or `default` label and no statement.
  bool is_only_a_label() const;
  /// It is the `} while (...);` of a `do`.
  bool ends_do_loop() const;
  /// It has `if`, `?:` or the like.
  bool chooses() const;
  /// It has a condition or a loop, or a macro that may hide one.
  bool may_branch() const;
  /// The number in its `+= 4` or `range(0, n, 4)`, or else 1.
  uint64_t loop_step() const;
  /// Whether it has one of these words, or a line has that it is indented under.
  bool is_under(Words words) const;

 private:
  const std::string& file_;
  uint32_t line_;
  std::string_view code_;
};

}  // namespace ptxrun::coverage
