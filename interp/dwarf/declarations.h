// The functions, scopes, variables and types that a module's DWARF declares.
#pragma once

#include <deque>

#include "grammar/source.h"
#include "grammar/syntax.h"
#include "interp/dwarf/location.h"
#include "interp/dwarf/source_type.h"

namespace ptxrun::dwarf {

struct SourceVariable {
  enum class Role : uint8_t { kLocal, kParameter, kTemplateArgument, kGlobal };

  std::string name;  ///< A global's has its scopes. An anonymous union has none.
  const SourceType* type = nullptr;
  Role role = Role::kLocal;
  uint32_t line = 0;
  std::vector<LocationRange> locations = {};
  AddressClass address_class = AddressClass::kGeneric;
  /// For a parameter of a function that is not inlined: its place among them, and their number.
  uint32_t position = 0;
  uint32_t parameter_count = 0;
};

struct Scope {
  enum class Kind : uint8_t { kFunction, kInlinedCall, kBlock };

  Kind kind = Kind::kBlock;
  std::vector<std::pair<uint64_t, uint64_t>> ranges = {};  ///< Of the module's text.
  std::string symbol = {};                                 ///< The function's, or else its plain name.
  const SourceType* result = nullptr;
  syntax::SourceLine call = {};
  std::vector<SourceVariable> variables = {};
  std::vector<Scope> children = {};
};

/// It holds what could be read: nothing if the module has no DWARF, if that is broken, or if libdw is not installed.
class Declarations {
 public:
  /// The source must outlive this.
  explicit Declarations(const Source& source);
  Declarations(const Declarations&) = delete;
  Declarations& operator=(const Declarations&) = delete;

  /// The scopes around a piece of the source's text, innermost first. The last is the function.
  std::vector<const Scope*> scopes_at(std::string_view text) const;
  const std::vector<Scope>& functions() const { return functions_; }
  const std::vector<SourceVariable>& globals() const { return globals_; }
  const std::deque<SourceType>& types() const { return types_; }

 private:
  class Reader;

  std::string_view text_;
  std::deque<SourceType> types_;
  std::vector<Scope> functions_;  ///< In the order of the text.
  std::vector<SourceVariable> globals_;
};

}  // namespace ptxrun::dwarf
