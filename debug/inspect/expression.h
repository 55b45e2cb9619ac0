#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "debug/inspect/thread_view.h"

namespace ptxrun::debug {

struct Node;

/// An expression in C's syntax, as docs/reference/expressions.md describes. It remembers what its names stood for at
/// the last instruction, so it is cheap to evaluate for thread after thread, and must not outlive the ir::Program.
class Expression {
 public:
  /// Throws BadInput, as does everything below.
  explicit Expression(std::string_view text);

  /// Whether it is `a = b`, `a += b` or the like, which only assign() takes.
  bool is_assignment() const;

  /// For a condition, before the kernel gets there: every name must be known at this instruction.
  void check_names(const Symbols& symbols, const NameContext& context) const;

  /// Whether it names a variable of the source.
  bool uses_source(const ThreadView& view) const;

  /// A reference stands for what it refers to.
  Value evaluate(const ThreadView& view) const;
  /// The same, but a reference stays one.
  Value evaluate_as_declared(const ThreadView& view) const;
  bool holds(const ThreadView& view) const;
  /// The registers and the memory that it stands for, for `why`: several for a vector register, none for `a + b`.
  std::vector<Lvalue> lvalues(const ThreadView& view) const;
  /// Its lvalues, and all others that its value depends on, for `watch`.
  std::vector<Lvalue> lvalues_read(const ThreadView& view) const;
  /// The lvalues that assign() would change. A `$variable` has none.
  std::vector<Lvalue> lvalues_assigned(const ThreadView& view) const;
  /// Makes the change, and gives the new value.
  Value assign(const ThreadView& view) const;

 private:
  std::string text_;
  std::shared_ptr<const Node> root_;
};

/// The same frame of another thread of the block, wherever in it that thread is, with the names that `view` has. It has
/// no activation unless that thread is in the call.
ThreadView in_other_thread(const ThreadView& view, uint32_t thread);

}  // namespace ptxrun::debug
