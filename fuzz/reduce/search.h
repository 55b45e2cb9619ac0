// The search keeps a best program that always still fails. An edit replaces it only if the result is valid, is as well
// defined as the original, still fails, and is smaller, unless the edit is allowed to grow.
#pragma once

#include <compare>
#include <tuple>
#include <unordered_map>

#include "fuzz/reduce/instrumentation.h"
#include "fuzz/reduce/reducer.h"
#include "interp/interpreter.h"

namespace ptxrun::reduce {

/// What the search minimizes. Sizes compare member by member, in this order.
struct Size {
  size_t calls = 0;
  size_t essential = 0;
  size_t details = 0;  ///< Guards and constants of essential instructions.
  uint64_t threads = 0;
  size_t statements = 0;
  size_t characters = 0;

  auto operator<=>(const Size&) const = default;
};

/// These change a copy of the best program, and return false if they do not apply.
using Edit = std::function<bool(EditableProgram&)>;
using StatementEdit = std::function<bool(EditableProgram&, Cursor)>;

/// Describes an edit to the search. A named one that lost the failure is retried only when the program has shrunk.
struct Attempt {
  std::string_view name = {};
  uint64_t subject = 0;   ///< Tells apart the edits of one name.
  bool may_grow = false;  ///< If so, a named edit is accepted only once, so that the search ends.
  bool is_risky = false;  ///< It often makes the kernel undefined, so that is checked before the predicate is asked.
};

/// Holds the best program so far, and tries edits of it.
class Search {
 public:
  /// Thrown by attempt() at a limit.
  struct Stopped {};

  Search(Launch launch, const Predicate& still_fails, const Options& options);

  const EditableProgram& best() const { return best_; }
  Size size() const { return size_; }
  Runner runner() const;

  /// Applies the edit and removes dead code. Returns whether the result is now the best.
  bool attempt(const Attempt& how, const Edit& edit);
  /// Attempts an edit of the statement with this id, unless an earlier edit has removed it.
  bool attempt_at(uint32_t id, Attempt how, const StatementEdit& edit);
  /// Delta debugging: edits all the subjects at once, and failing that each half, the later first.
  void attempt_in_chunks(Attempt how, Ids subjects, const std::function<bool(EditableProgram&, Ids)>& edit);

  Reduction finish(bool complete) &&;

 private:
  enum class Result : uint8_t { kFails, kPasses, kDiscarded };

  void study_original();
  Result judge(Launch& candidate, bool is_risky);
  double elapsed() const;

  const Predicate& still_fails_;
  const Options& options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Reduction reduction_;
  EditableProgram best_;
  Size size_;
  std::optional<uint64_t> best_key_;

  // Candidates must have each of these properties that the original has.
  Names uninitialized_;
  InterpreterOptions interpreter_;
  bool finishes_ = false;
  bool is_defined_ = false;
  bool is_clean_ = false;  ///< The sanitizer reports nothing.

  std::unordered_map<uint64_t, Result> results_;
  std::set<std::pair<std::string_view, uint64_t>> spent_;            ///< The accepted edits that may grow.
  std::set<std::tuple<std::string_view, uint64_t, size_t>> failed_;  ///< Each with the size at the time.
};

}  // namespace ptxrun::reduce
