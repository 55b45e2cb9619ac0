// What the user says about inputs and outputs. docs/guides/equivalence.md gives the grammar.
#pragma once

#include "equiv/pair.h"

namespace ptxrun::equiv {

/// `NAME=TYPE` or `NAME=TYPE[COUNT]`.
struct Retyping {
  std::string name;
  Type type = Type::kB8;
  std::optional<uint64_t> count = {};

  std::string text() const;
};

/// `NAME=VALUES` or `NAME[INDEX]=VALUES`.
struct Restriction {
  std::string name;
  std::optional<uint64_t> index;
  std::string values;
};

/// Its functions throw BadInput.
struct Request {
  /// Takes the values of --input, --type and --ignore.
  Request(std::span<const std::string> inputs, std::span<const std::string> types,
          std::vector<std::string> ignored_outputs);

  /// The last that applies to the item, or null.
  const Retyping* retyping_of(const Item& item) const;
  bool restricts(const Item& item) const;
  /// Restricts the pair's inputs, and drops its ignored outputs, whose numbers are missing from those returned.
  /// `known` has whatever else a retyping may name.
  std::vector<size_t> apply_to(Pair& pair, std::span<const Item> known) const;

  std::vector<Retyping> retypings;
  std::vector<Restriction> restrictions;
  std::vector<std::string> ignored;
};

/// The values of --input that fix the input at `value`, or nothing if that takes too many words.
std::optional<std::vector<std::string>> restrictions_for(const Input& input, std::span<const std::byte> value);

}  // namespace ptxrun::equiv
