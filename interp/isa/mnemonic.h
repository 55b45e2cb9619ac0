#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "interp/isa/form.h"

namespace ptxrun::isa {

/// A written mnemonic, such as `add.rn.f32`, read as one form.
class Mnemonic {
 public:
  /// Nothing if `words` do not spell `form`.
  static std::optional<Mnemonic> match(const Form& form, std::span<const std::string_view> words);

  const Form& form() const { return *form_; }
  Family family() const { return form_->family; }
  Opcode opcode() const { return opcode_; }
  const Effects& effects() const { return effects_; }
  // These three are for messages and for writing PTX.
  std::string_view name() const { return name_of(opcode_); }
  std::string_view first_word() const { return words_.front()->text; }
  std::string text() const;

  // Each of these three is true if any of its arguments applies.
  bool is(std::same_as<Opcode> auto... opcodes) const { return ((opcode_ == opcodes) || ...); }
  bool has(std::same_as<Effect> auto... effects) const { return effects_.has(effects...); }
  bool has(std::same_as<Modifier> auto... modifiers) const { return which({modifiers...}).has_value(); }
  /// The index of the first of `modifiers` that is present.
  std::optional<size_t> which(std::initializer_list<Modifier> modifiers) const { return first_of(modifiers); }

  const std::vector<Type>& types() const { return types_; }
  Type type(size_t index = 0) const { return types_.at(index); }
  /// Generic where the mnemonic names no such space.
  Space space(size_t index = 0) const { return index < spaces_.size() ? spaces_[index] : Space::kGeneric; }

  /// The first or the second of its `.row` and `.col` words, which must be there.
  Modifier layout(size_t index) const;

  /// Whether the operand goes with these modifiers.
  bool takes(const OperandForm& operand) const { return operand.only_with.empty() || first_of(operand.only_with); }
  Type type_of(const OperandForm& operand) const;
  Space space_of(const OperandForm& operand) const;
  /// Elements of a vector operand, 0 for a scalar, or nothing where any number will do.
  std::optional<uint32_t> count_of(const OperandForm& operand) const;

  /// Why `target` does not have this instruction, as in "'.cluster' needs .target sm_90 or later".
  std::optional<std::string> unavailable_on(const Target& target) const;
  /// Whether `target` lacks it because a PTX version or an architecture has removed it.
  bool is_removed_in(const Target& target) const;
  /// Whether a GPU of this architecture can run it, given a module that is allowed to use it.
  bool exists_on(Architecture architecture) const;

 private:
  std::optional<size_t> first_of(std::span<const Modifier> modifiers) const;
  void find_effects();
  /// The number between `prefix` and `suffix` in a word such as `v4`, `x2` or `3d`; 0 if there is no such word.
  uint32_t number_in_word(std::string_view prefix, std::string_view suffix) const;

  const Form* form_ = nullptr;
  Opcode opcode_{};
  Effects effects_;
  std::vector<const Word*> words_;
  std::vector<Type> types_;
  std::vector<Space> spaces_;
};

/// Every form that `words` spell. They differ in their operands or targets.
std::vector<Mnemonic> match(std::span<const std::string_view> words);

/// Every spelling of `form`, with the words in table order.
std::vector<Mnemonic> spellings_of(const Form& form);

}  // namespace ptxrun::isa

namespace ptxrun {
using isa::Effect;
using isa::Family;
using isa::Modifier;
using isa::Opcode;
}  // namespace ptxrun
