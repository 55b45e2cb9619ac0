#pragma once

#include "fuzz/generate/numbers.h"
#include "fuzz/mutate/study.h"

namespace ptxrun::mutate {

/// What stands for one statement of the original.
struct Slot {
  Code before = {};
  Code itself = {};
  Code after = {};
  bool is_changed = false;  ///< Whether `itself` is no longer the original's statement.
};

/// One function of a mutant in the making.
struct FunctionDraft {
  Function& function;  ///< Its body is in the slots.
  const FunctionStudy& study;
  std::vector<Slot> slots = {};
  Code prologue = {};
  std::map<uint32_t, std::string> hidden_zeros = {};  ///< By width.
  std::string residue = {};                           ///< A register that holds zero, and is added to what is stored.
  std::vector<Function> callees = {};                 ///< The code that has been outlined.
};

/// The leanings of one mutant, as percentages. They bring together what an even mix seldom would.
struct Style {
  uint32_t nesting = 0;       ///< Of rewriting what a rule has written.
  uint32_t perturbation = 0;  ///< Of changing an instruction of improvised code.
  uint32_t control = 0;       ///< Of branches and loops in improvised code.
  uint32_t width = 32;        ///< The favourite number of bits.
  bool provokes_known_bugs = false;
};

/// A mutant in the making.
class Draft {
 public:
  Draft(const Study& original, uint64_t seed);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  Slot& slot(Spot spot) { return functions[spot.function].slots[spot.index]; }
  const Place& place(Spot spot) const { return study.functions[spot.function].places[spot.index]; }
  const Statement& original(Spot spot) const { return study.source(spot.function).body[spot.index]; }

  /// A register that holds zero, or false, though no compiler can know that.
  std::string hidden_zero(size_t function, uint32_t bits);

  Launch finish() &&;

  const Study& study;
  reduce::EditableProgram program;
  std::vector<FunctionDraft> functions;
  fuzz::Random random;
  fuzz::Numbers numbers{random};
  Style style;
};

}  // namespace ptxrun::mutate
