#pragma once

#include "fuzz/mutate/assembler.h"
#include "fuzz/mutate/draft.h"
#include "fuzz/mutate/rules.h"

namespace ptxrun::mutate {

/// Writes code for one point of a function, from the rules and the registers that have values there.
class Writer : public Assembler {
 public:
  enum class Side : uint8_t { kBefore, kAfter };
  /// A register that the code may read.
  struct Offer {
    std::string name;
    bool is_unread = false;  ///< It is a new result, which nothing has used yet.
  };

  Writer(Draft& own_draft, Spot own_spot, Side side);

  /// Returns an untyped register of this width, whose value is the same on every GPU.
  std::string live(uint32_t bits);
  /// The width of the newest offer, or else any.
  uint32_t likely_width();
  const Range* range_of(std::string_view name) const;
  /// Returns a predicate that is true, for reasons that a compiler may or may not see.
  std::string truth();
  /// Returns a guard, as in "@!p", that is always `value`.
  std::string guard_that_is(bool value);

  /// Adds code that does what the instruction does. Returns false, and adds none, if no rule applies.
  bool rewrite(const Statement& instruction, uint32_t depth = 0);
  /// The same, with this rule.
  bool rewrite_by(const Rule& rule, const Statement& instruction, uint32_t depth = 0);
  /// Adds code that gives a register the value that it has.
  bool add_identity(const std::string& name, uint32_t depth = 0);
  /// Adds the statements, some of them rewritten.
  void add_rewritten(Code statements, uint32_t depth);
  /// Returns the rule's body on these registers, whether or not its conditions hold. It may add code that the body
  /// needs.
  std::optional<Code> instantiate(const Rule& rule, const std::string& result, std::span<const std::string> inputs,
                                  std::span<const Range* const> ranges);
  bool allows(const Rule& rule, uint32_t depth) const;

  Draft& draft;
  fuzz::Random& random;
  const Spot spot;
  std::vector<Offer> offers;  ///< The newest come last.
  bool has_whole_warps;

 private:
  std::string untyped_copy(const std::string& name);
  std::string convert(const std::string& name, uint32_t bits);
  bool is_usable(const Operand& operand) const;
  bool apply(const Rule& rule, const std::string& result, std::span<const std::string> inputs, uint32_t depth);

  std::map<std::string, Range, std::less<>> ranges_;  ///< Of the copies that it has made.
};

}  // namespace ptxrun::mutate
