#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "fuzz/generate/forms.h"

namespace ptxrun::fuzz {

using Operands = std::vector<std::string>;

/// Returns "{a, b}".
std::string braced(const Operands& elements);
/// Returns "[base+offset]".
std::string address(std::string_view base, int64_t offset = 0);
/// "ld.global" and u32 make "ld.global.u32".
std::string typed(std::string_view mnemonic, Type type);
/// Returns ".v4" and the like, or nothing for one element.
std::string vector_suffix(uint32_t count);
/// The type of the register that holds a value of `type`.
Type bits_type(Type type);

/// Collects the text of a function's body, and declares the registers that it uses.
class Body {
 public:
  void emit(std::string_view mnemonic, const Operands& operands = {});
  void line(std::string_view text);
  std::string new_label();
  void place_label(std::string_view label);
  void declare(std::string_view declaration);

  /// Returns a new register, which is not offered to other statements as a source.
  std::string temporary(Type type, uint32_t components = 1);
  /// Returns a new register that is declared with this very type, and not as bits.
  std::string typed_register(Type type);
  /// Emits an instruction whose first operand is a new temporary of `type`, and returns that.
  std::string compute(std::string_view mnemonic, Type type, Operands sources);

  /// Calls `make` the first time that `key` is seen, and returns its result each time. Its instructions go to the start
  /// of the function, which every thread runs, so it must not use the program's values.
  std::string once(const std::string& key, const std::function<std::string()>& make);

  /// Includes the braces.
  std::string text() const;

 private:
  std::string declarations_;
  std::string start_;
  std::string statements_;
  std::map<Type, uint32_t> registers_;
  std::map<std::string, std::string> made_once_;
  uint32_t labels_ = 0;
  uint32_t declared_ = 0;
  bool at_start_ = false;
};

}  // namespace ptxrun::fuzz
