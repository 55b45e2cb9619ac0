// Holds the best draft so far, and decides whether each edit of it stands.
#pragma once

#include <compare>
#include <span>
#include <tuple>
#include <unordered_map>

#include "fuzz/reduce/draft.h"
#include "fuzz/reduce/reducer.h"
#include "fuzz/reduce/taps.h"
#include "interp/interpreter.h"

namespace ptxrun::reduce {

/// Smaller is simpler. Earlier members weigh more.
struct Size {
  size_t calls = 0;
  size_t essential = 0;
  size_t details = 0;  ///< Guards and constants of essential instructions.
  uint64_t threads = 0;
  size_t statements = 0;
  size_t letters = 0;

  auto operator<=>(const Size&) const = default;
};

/// Changes a copy of the best draft. False if it does not apply.
using Edit = std::function<bool(Draft&)>;

struct Move {
  std::string_view name = {};
  uint64_t subject = 0;   ///< With the name, says which move this is. One that failed waits until the draft is smaller.
  bool may_grow = false;  ///< If so, a named move stands only once, so that the search ends.
  bool is_risky = false;  ///< It often makes the kernel undefined, so that is checked before the predicate is asked.
};

class Search {
 public:
  /// Thrown by attempt() at a limit.
  struct Stopped {};

  Search(Launch launch, const Predicate& still_fails, const Options& options);

  const Draft& best() const { return best_; }
  Size size() const { return size_; }
  Runner runner() const;

  /// Whether the edited and swept draft is now the best.
  bool attempt(const Move& move, const Edit& edit);
  /// Delta debugging: edits all the subjects at once, and failing that each half, the later first.
  void attempt_in_chunks(Move move, std::span<const uint32_t> subjects,
                         const std::function<bool(Draft&, std::span<const uint32_t>)>& edit);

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
  Draft best_;
  Size size_;
  std::optional<uint64_t> best_key_;

  // What the original does, and so is asked of candidates.
  Names uninitialized_;
  InterpreterOptions interpreter_;
  bool finishes_ = false;
  bool is_defined_ = false;
  bool is_clean_ = false;  ///< To the sanitizer.

  std::unordered_map<uint64_t, Result> results_;
  std::set<std::pair<std::string_view, uint64_t>> spent_;
  std::set<std::tuple<std::string_view, uint64_t, size_t>> failed_;  ///< Moves, and the size at which they failed.
};

}  // namespace ptxrun::reduce
