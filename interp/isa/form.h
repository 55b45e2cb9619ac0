// The form table: which instructions exist. docs/internals/instructions.md describes the notation of forms/*.forms.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "interp/isa/target.h"
#include "interp/isa/type.h"

namespace ptxrun::isa {

struct Word {
  std::string text;
  Requirement requirement;
};

/// A place in a mnemonic, and the words that may fill it.
struct WordSlot {
  std::vector<Word> choices;
  bool optional = false;

  const Word* find(std::string_view text) const;
};

struct OperandForm {
  enum class Kind : uint8_t { kSource, kDestination, kAddress, kLabel, kLabelList };
  enum Trait : uint16_t {
    kWider = 1U << 0,      ///< The register may be wider than the type.
    kSink = 1U << 1,       ///< `_` is allowed.
    kSpecial = 1U << 2,    ///< A special register is allowed.
    kSymbol = 1U << 3,     ///< A variable or function stands for its address.
    kConstant = 1U << 4,   ///< Only a constant is allowed.
    kPacked = 1U << 5,     ///< A vector of the same total width is allowed.
    kNegatable = 1U << 6,  ///< `-a` is allowed.
    kPair = 1U << 7,       ///< `d|p` is required.
    kMayPair = 1U << 8,    ///< `d|p` is allowed.
    kPart = 1U << 9,       ///< Video selectors of one byte or half-word.
    kHalves = 1U << 10,    ///< Video selectors of two half-words.
    kBytes = 1U << 11,     ///< Video selectors of four bytes.
    kAnyWidth = 1U << 12,  ///< An address held in 32 or 64 bits.
    kRead = 1U << 13,      ///< A destination that is also read.
  };
  struct Range {
    int64_t least = 0;
    int64_t most = 0;
    int64_t step = 1;
  };

  std::string name;
  Kind kind = Kind::kSource;
  std::string type;   ///< A type's name, "T1" for the mnemonic's second type, or "wide"; empty for its first type.
  std::string space;  ///< For an address: a space's name, or "S1"; empty for the mnemonic's first space.
  std::string count;  ///< Elements of a vector, or of an address's coordinates: "4", "vec", "n/2"; empty for a scalar.
  std::string only_with;  ///< The operand is present exactly when one of these modifiers is: "and|or".
  bool optional = false;
  uint16_t traits = 0;
  std::optional<Range> range;  ///< What a constant here may be.

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

struct Form {
  std::string_view family;          ///< The name of the file that holds the row: "integer".
  std::vector<WordSlot> name;       ///< Words that must come first, in order: `mul.lo`.
  std::vector<WordSlot> modifiers;  ///< Words in any order, except among types, among spaces and among layouts.
  std::vector<OperandForm> operands;
  Requirement requirement;
};

/// One file of the table.
struct FormFile {
  std::string_view family;
  std::string_view text;
};
std::span<const FormFile> form_files();

/// The forms whose first word is `opcode`, in table order.
std::span<const Form> forms_of(std::string_view opcode);
const std::vector<std::string_view>& opcodes();

}  // namespace ptxrun::isa
