// The syntax tree: PTX as written, with constant expressions folded. Every string is a view of the Source, and so
// also says where the thing stands. Directives keep their leading dot.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

namespace ptxrun::syntax {

struct Constant {
  enum class Kind : uint8_t { kSigned, kUnsigned, kF32, kF64 };
  Kind kind = Kind::kSigned;
  uint64_t bits = 0;

  bool is_integer() const { return kind == Kind::kSigned || kind == Kind::kUnsigned; }
};

/// `name`, `!name`, `-name`, `name.suffix`, `name + constant`, `name[index + constant]`, `_` or a constant.
struct Scalar {
  std::string_view text;
  std::string_view name;    ///< Empty for a constant.
  std::string_view suffix;  ///< A vector component or video selector, without its dot.
  std::string_view index;   ///< The register in a subscript.
  std::optional<Constant> constant;
  char sign = 0;
  bool subscripted = false;

  bool is_sink() const { return name == "_"; }
};

struct Operand {
  enum class Kind : uint8_t { kScalar, kVector, kAddress };
  Kind kind = Kind::kScalar;
  std::string_view text;
  /// The scalar, the vector's elements, or the scalars in the brackets.
  std::vector<Scalar> elements;
  /// The predicate after `|`, or the vector that ends a texture or tensor address.
  std::vector<Scalar> extra;
  /// What an address holds between its commas, if it has any.
  std::vector<Operand> parts;
  std::string_view suffix;  ///< After an address: `.unified`.
};

struct Instruction {
  std::string_view text;
  std::optional<Scalar> guard;
  std::string_view mnemonic;
  std::vector<std::string_view> words;  ///< The mnemonic split at its dots.
  std::vector<Operand> operands;
};

struct Call {
  std::string_view text;
  std::optional<Scalar> guard;
  std::vector<std::string_view> words;
  std::vector<Scalar> results;
  std::string_view callee;
  std::vector<Scalar> inputs;
  std::string_view targets;
};

/// One step of an initializer, in source order. Flat, because initializers run to millions of elements.
struct InitialItem {
  enum class Kind : uint8_t { kOpen, kClose, kConstant, kAddress, kGenericAddress, kField };
  Kind kind = Kind::kConstant;
  Constant::Kind constant_kind = Constant::Kind::kSigned;
  std::optional<uint8_t> byte = {};  ///< Which byte a mask selects.
  std::string_view text = {};        ///< For an address, the symbol.
  uint64_t bits = 0;                 ///< The constant, or the offset from the symbol.
};

struct Variable {
  std::string_view linkage;
  std::string_view space;
  std::string_view vector;
  std::string_view type;
  std::string_view name;
  std::string_view pointee;  ///< A kernel parameter's `.ptr` attribute.
  std::string_view pointee_space;
  std::optional<uint64_t> alignment;
  std::optional<uint64_t> range;     ///< `name<range>`.
  std::vector<uint64_t> dimensions;  ///< Zero where the size is left out.
  std::vector<std::string_view> attributes;
  std::vector<InitialItem> initializer;
};

struct Directive {
  std::string_view name;
  std::vector<uint64_t> values;
  std::vector<std::string_view> strings = {};
};

struct Signature {
  std::vector<Variable> results;
  std::vector<Variable> inputs;
  std::vector<Directive> directives;
};

struct Label {
  std::string_view name;
};
struct BranchTargets {
  std::string_view name;
  std::vector<Variable> labels;  ///< Only names and ranges.
};
struct CallTargets {
  std::string_view name;
  std::vector<std::string_view> functions;
};
struct CallPrototype {
  std::string_view name;
  Signature signature;
};
struct SourceLine {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t column = 0;

  auto operator<=>(const SourceLine&) const = default;
};
/// A `.loc`.
struct Location {
  SourceLine place;
  std::optional<SourceLine> inlined_at;
  /// Where the inlined function's name is in .debug_str: a label or the section's name, and an offset from that.
  std::string_view name_label = {};
  uint32_t name_offset = 0;
  std::string_view directive = {};
};
/// A `.loc_intermediate`, whose position ptxrun has no use for.
struct IntermediateLine {
  std::string_view text;
};
struct Pragma {
  std::vector<std::string_view> strings;
};
struct OpenScope {};
struct CloseScope {};

using Statement = std::variant<Instruction, Call, Variable, Label, BranchTargets, CallTargets, CallPrototype, Location,
                               IntermediateLine, Pragma, OpenScope, CloseScope>;

struct Function {
  std::string_view linkage;
  bool is_kernel = false;
  std::string_view name;
  Signature signature;
  std::optional<std::vector<Statement>> body;
};

struct Version {
  std::string_view text;
};
struct Target {
  std::vector<std::string_view> names;
};
struct AddressSize {
  std::string_view text;
};
struct SourceFile {
  uint32_t index = 0;
  std::string_view path;
};
struct Alias {
  std::string_view name;
  std::string_view target;
};
/// Debug information can be most of a file, so only what the checker needs of it is kept.
struct Section {
  std::string_view name;
  std::vector<std::string_view> labels = {};
  // The first use of each of these, which older versions lack.
  std::string_view label_plus_offset = {};
  std::string_view label_difference = {};
  std::string_view negative_number = {};
};

struct MetadataSection {
  std::string_view directive;
  std::string_view domain;
  std::vector<std::string_view> labels = {};  ///< They name the events of `trace.mark`.
};
/// The source in an intermediate language, such as Tile IR.
struct SourceSection {
  std::string_view directive;
  std::vector<uint32_t> files = {};
};

using Item = std::variant<Version, Target, AddressSize, SourceFile, Pragma, Alias, Section, MetadataSection,
                          SourceSection, Variable, Function>;

struct Module {
  std::vector<Item> items;
  /// A syntax error swallowed a declaration, so checking the rest would report errors that are not there.
  bool lost_declarations = false;
};

}  // namespace ptxrun::syntax
