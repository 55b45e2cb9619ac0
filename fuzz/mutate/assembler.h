#pragma once

#include <fmt/format.h>

#include "fuzz/mutate/statements.h"

namespace ptxrun::mutate {

/// Collects new statements for a function, and declares their registers.
class Assembler {
 public:
  Assembler(reduce::EditableProgram& program, Function& function, const isa::Target& target)
      : program_(program), function_(function), target_(target) {}

  const isa::Target& target() const { return target_; }
  Function& function() const { return function_; }

  std::string new_name(std::string_view stem = "t") { return program_.fresh_name(stem); }
  std::string temporary(uint32_t bits) { return program_.add_register(function_, type_of_width(bits)).name; }
  /// Zero for anything but a scalar register.
  uint32_t bits_of(std::string_view name) const;

  /// Adds statements, which semicolons separate. A result that is no register yet becomes one.
  template <class... Arguments>
  void write(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    write_text(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  /// Adds an instruction whose result is a new register, and returns that.
  std::string compute(std::string_view mnemonic, std::initializer_list<std::string_view> sources);
  /// Returns a new register with the low bits of an integer, or the whole of a narrower one.
  std::string resize(std::string_view name, uint32_t bits, char sign = 'u');
  /// Makes a register for each result that has none.
  void declare_results(const Statement& statement);

  /// A copy whose labels are new, as are its results if `has_own_results`. `renaming` gets the new names.
  Code copy_of(const Code& original, bool has_own_results, reduce::Renaming& renaming);

  Code code;
  bool is_valid = true;  ///< False once something was written that the target lacks.

 private:
  void write_text(std::string_view text);

  reduce::EditableProgram& program_;
  Function& function_;
  isa::Target target_;
};

/// As in typed("add.u", 32).
inline std::string typed(std::string_view stem, uint32_t bits) { return fmt::format("{}{}", stem, bits); }
/// As in untyped("xor", 32), which is "xor.b32", or "xor.pred" for one bit.
inline std::string untyped(std::string_view stem, uint32_t bits) {
  return fmt::format("{}.{}", stem, name_of_width(bits));
}

void rename_in(Statement& statement, const reduce::Renaming& renaming);

}  // namespace ptxrun::mutate
