#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "interp/isa/type.h"

namespace ptxrun::fuzz {

using Operands = std::vector<std::string>;

/// "{a, b}"
std::string braced(const Operands& elements);
/// "[base+offset]"
std::string address(std::string_view base, int64_t offset = 0);
/// "ld.global" and u32 make "ld.global.u32".
std::string typed(std::string_view mnemonic, isa::Type type);
/// ".v4", or nothing for one element.
std::string vector_suffix(uint32_t count);
/// The type of the register that holds a value of `type`.
isa::Type bits_type(isa::Type type);

/// The text of a function's body.
class Body {
 public:
  void emit(std::string_view mnemonic, const Operands& operands = {});
  void line(std::string_view text);
  std::string new_label();
  void place(std::string_view label);
  void declare(std::string_view declaration);

  /// A new register, which other statements will not use.
  std::string temporary(isa::Type type, uint32_t components = 1);
  /// Emits an instruction whose first operand is a new temporary of `type`, and returns that.
  std::string compute(std::string_view mnemonic, isa::Type type, Operands sources);

  /// The register that `make` returns. It is called only the first time, and its instructions go to the start of the
  /// function, where every thread passes. So it must not use the program's values.
  std::string once(const std::string& key, const std::function<std::string()>& make);

  /// In braces.
  std::string text() const;

 private:
  std::string declarations_;
  std::string start_;
  std::string statements_;
  std::map<isa::Type, uint32_t> registers_;
  std::map<std::string, std::string> made_once_;
  uint32_t labels_ = 0;
  uint32_t vectors_ = 0;
  bool at_start_ = false;
};

}  // namespace ptxrun::fuzz
