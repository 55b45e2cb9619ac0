// Which instructions each line of the source has, in each place that it was inlined.
#pragma once

#include "interp/coverage/counted_flow.h"
#include "interp/coverage/source_hints.h"

namespace ptxrun::coverage {

/// A body of a function, or one of its lines. The scopes form a tree: a body has lines, and a line has the bodies that
/// were inlined there.
struct Scope {
  uint32_t parent = kNone;
  std::string file;      ///< Of a line.
  uint32_t line = 0;     ///< Zero for a body.
  std::string function;  ///< Of a body.
  /// In the order of the flow, with those of the scopes below.
  std::vector<uint32_t> instructions = {};

  bool is_line() const { return line != 0; }
  SourceHints hints() const { return {file, line}; }
};

class Scopes {
 public:
  explicit Scopes(const CountedFlow& flow);

  /// A parent comes before its children.
  const std::vector<Scope>& all() const { return scopes_; }
  const Scope& operator[](uint32_t scope) const { return scopes_[scope]; }
  /// The innermost line, or kNone for an instruction that has none to speak of.
  uint32_t line_of(uint32_t instruction) const { return lines_[instruction]; }
  /// The line of this body that the instruction is on, or was inlined at. It may be kNone.
  uint32_t line_in(uint32_t body, uint32_t instruction) const;
  bool has(uint32_t scope, uint32_t instruction) const;
  /// Whether the instruction is on some line, and not in this scope.
  bool excludes(uint32_t scope, uint32_t instruction) const {
    return line_of(instruction) != kNone && !has(scope, instruction);
  }

 private:
  std::vector<Scope> scopes_;
  std::vector<uint32_t> lines_;
};

}  // namespace ptxrun::coverage
