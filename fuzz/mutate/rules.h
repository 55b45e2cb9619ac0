// The rules of rules/*.rules, each of which says how else an instruction can be written. docs/guides/mutation.md
// describes their notation.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "fuzz/generate/numbers.h"
#include "fuzz/mutate/range.h"

namespace ptxrun::mutate {

/// One alternative of a rule, for one width and one mnemonic.
struct Rule {
  struct Input {
    std::string name;
    uint32_t bits = 0;
  };
  /// What must be known of an input, as in `x:u8`.
  struct Condition {
    size_t input = 0;
    std::string property;
  };

  std::string head;  ///< The mnemonic, or a word such as "true.32".
  uint32_t bits = 0;
  uint32_t result_bits = 0;  ///< Zero where the body decides.
  std::vector<Input> inputs = {};
  std::vector<Condition> conditions = {};
  bool needs_warp = false;
  bool is_rare = false;  ///< It often meets a known bug, which would hide the others.
  std::string body = {};

  /// `ranges` has one for each input, which is null where nothing is known.
  bool holds_for(std::span<const Range* const> ranges) const;
  /// The body, with its constants and choices drawn.
  std::string draw(std::span<const Range* const> ranges, fuzz::Random& random, fuzz::Numbers& numbers) const;
};

const std::vector<Rule>& all_rules();
std::span<const Rule> rules_for(std::string_view head);

}  // namespace ptxrun::mutate
