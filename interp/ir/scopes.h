#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "grammar/diagnostics.h"
#include "interp/ir/program.h"

namespace ptxrun::ir {

/// What a name stands for: registers, a variable or a function.
struct Symbol {
  std::vector<const Register*> registers = {};
  Variable* variable = nullptr;
  Function* function = nullptr;
};

/// The nested scopes of names, from the module's inward.
class Scopes {
 public:
  using Make = std::function<Symbol(std::string name)>;

  Scopes() { open(); }
  void open() { scopes_.emplace_back(); }
  void close();

  void declare(std::string_view name, Symbol symbol);
  /// `prefix<count>`. Members are made when first used, so a huge range costs nothing.
  void declare_range(std::string_view prefix, uint64_t count, Make make);
  /// Remembers that the name's declaration had an error, for the hint to a later use of it.
  void note_refused(std::string_view name) { refused_.push_back(name); }

  const Symbol* find(std::string_view name);
  /// The error for a name that find() does not know.
  SourceError undeclared(std::string_view name) const;

 private:
  struct Range {
    uint64_t count = 0;
    Make make;
    std::unordered_map<uint64_t, Symbol> members;
  };
  struct Scope {
    std::unordered_map<std::string_view, Symbol> symbols;
    std::unordered_map<std::string_view, Range> ranges;
    std::unordered_map<std::string_view, uint64_t> least_numbers;  ///< The least 7 of any `r7`, by the prefix `r`.

    const Symbol* find(std::string_view name);
  };

  std::deque<Scope> scopes_;
  std::vector<std::string_view> refused_;  ///< Names whose declarations have errors.
  std::vector<std::string_view> closed_;   ///< Names in this function whose scope has ended.
};

}  // namespace ptxrun::ir
