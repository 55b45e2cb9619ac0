// Checked PTX: every name resolved, every instruction matched to a form, every constant in its operand's type.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "grammar/source.h"
#include "grammar/syntax.h"
#include "interp/isa/mnemonic.h"
#include "interp/isa/special_registers.h"

namespace ptxrun::dwarf {
class Declarations;
}

namespace ptxrun::ir {

using isa::Space;
using isa::Type;

struct Function;
struct Module;
struct Variable;

enum class Linkage : uint8_t { kInternal, kExtern, kCommon, kWeak, kVisible };

/// One scalar register. A vector register is one of these for each component.
struct Register {
  std::string name;
  Type type = Type::kB32;
  bool module_scope = false;
  uint32_t index = 0;  ///< Its position in its function's list, or in its module's.
};

/// Bytes of an initializer that hold an address.
struct Relocation {
  uint64_t offset = 0;
  uint32_t size = 0;
  uint32_t first_byte = 0;  ///< The first of the address's bytes to store, as `0xFF00(x)` selects byte 1.
  const Variable* variable = nullptr;
  const Function* function = nullptr;
  uint64_t addend = 0;
  bool generic = false;
};

struct Variable {
  enum class Role : uint8_t { kOrdinary, kKernelInput, kInput, kResult };

  std::string name;
  std::string_view where;
  const Module* module = nullptr;
  bool module_scope = false;
  Linkage linkage = Linkage::kInternal;
  Role role = Role::kOrdinary;
  Space space = Space::kGlobal;
  Type type = Type::kB8;
  bool is_array = false;
  bool is_managed = false;
  uint32_t element_size = 1;
  uint64_t size = 0;  ///< Zero for an array of unknown size.
  uint64_t alignment = 1;
  std::vector<std::byte> initial;  ///< The first bytes; the rest are zero.
  std::vector<Relocation> relocations;
  // Those two have an initializer's values one after another, with a `0f` constant's own bits. What the manual makes of
  // them differs in these.
  std::vector<uint64_t> padded_offsets;  ///< Where each value lies if short rows are filled; empty if nothing moves.
  std::vector<uint64_t> f32_literals;    ///< The offsets in `initial` of the .f64 values that are written as `0f`.
};

/// A scalar within an operand.
struct Value {
  enum class Kind : uint8_t { kSink, kConstant, kRegister, kSpecial, kVariable, kFunction };

  Kind kind = Kind::kSink;
  bool negated = false;  ///< `!p`, or `-a` in vmad.
  uint8_t component = 0;
  bool is_f32_literal = false;    ///< An .f64 constant that is written as `0f`. `bits` are the f32's.
  uint64_t bits = 0;              ///< The constant, or what is added to the register or address.
  const Register* reg = nullptr;  ///< For kVariable, the subscript if it is a register.
  const isa::SpecialRegister* special = nullptr;
  const Variable* variable = nullptr;
  const Function* function = nullptr;
};

struct Operand {
  const isa::OperandForm* form = nullptr;
  Type type = Type::kB32;  ///< That of each value, which is narrower than the instruction's if `mov` packs.
  Space space = Space::kGeneric;
  /// The scalar, the vector's elements, or an address and then its coordinates. Empty if the operand is left out.
  std::vector<Value> values;
  std::optional<Value> predicate;  ///< The `p` of `d|p`.
  std::string_view selector;       ///< "b0" of a video operand.
  std::vector<uint32_t> labels;    ///< Indexes into Function::labels.

  bool present() const { return !values.empty() || !labels.empty(); }
  bool is_destination() const { return form->kind == isa::OperandForm::Kind::kDestination; }
};

/// A call in the source that the compiler has inlined, which may itself be in inlined code.
struct InlinedCall {
  syntax::SourceLine source_line;
  const InlinedCall* inlined_at = nullptr;
  // Where the callee's name is in .debug_str, as in syntax::Location. The label is empty if the PTX does not say.
  std::string_view name_label = {};
  uint32_t name_offset = 0;

  auto operator<=>(const InlinedCall&) const = default;
};

struct Instruction {
  std::string_view text;
  const isa::Mnemonic* mnemonic = nullptr;
  std::optional<Value> guard;
  /// One for each operand of the form. For `call`: the results, the callee, the inputs.
  std::vector<Operand> operands;
  syntax::SourceLine source_line;
  const InlinedCall* inlined_at = nullptr;

  const isa::Effects& effects() const { return mnemonic->effects(); }
  bool is(auto... opcodes) const { return mnemonic->is(opcodes...); }
  bool has(auto... modifiers_or_effects) const { return mnemonic->has(modifiers_or_effects...); }
  bool is_call() const { return has(Effect::kCall); }
  bool transfers_control() const { return has(Effect::kBranch, Effect::kReturn, Effect::kExit); }
  /// These two are for a call. An indirect one has no callee.
  size_t callee_index() const { return static_cast<size_t>(std::ranges::count_if(operands, &Operand::is_destination)); }
  const Function* callee() const { return operands[callee_index()].values.front().function; }
  /// The operand that the form table calls `name`, if it is there.
  const Operand* operand(std::string_view name) const;
};

struct Parameter {
  std::string_view name;
  Space space = Space::kParam;
  Type type = Type::kB32;
  uint32_t components = 1;
  bool is_array = false;
  uint64_t size = 0;
  uint64_t alignment = 1;
  Space pointee = Space::kGeneric;  ///< From `.ptr`.
  // In a definition, one of these holds the value.
  std::vector<const Register*> registers;
  const Variable* variable = nullptr;
};

struct Signature {
  std::vector<Parameter> results;
  std::vector<Parameter> inputs;
};

struct Label {
  std::string_view name;
  uint32_t position = 0;  ///< The index of the instruction that follows it.
};

struct Function {
  using Extent = std::array<uint64_t, 3>;

  std::string_view name;
  const Module* module = nullptr;
  Linkage linkage = Linkage::kInternal;
  bool is_kernel = false;
  bool is_defined = false;
  const Function* alias_of = nullptr;
  Signature signature;
  std::optional<Extent> max_threads;
  std::optional<Extent> required_threads;
  std::optional<Extent> required_cluster;
  std::optional<uint64_t> max_cluster_blocks;
  bool needs_cluster = false;
  bool blocks_are_clusters = false;
  bool has_per_cta_memory = false;

  std::deque<Register> registers;
  std::deque<Variable> variables;
  std::vector<Label> labels;
  std::vector<Instruction> body;
  std::set<InlinedCall> inlined_calls;
};

/// A module's .debug_str, which holds the names of inlined functions. It is read when a name is first needed.
struct DebugStrings {
  std::once_flag is_read;
  std::string bytes;
  std::unordered_map<std::string_view, size_t> labels;
};

struct Module {
  std::unique_ptr<const Source> source;
  isa::Target target;
  bool maps_f64_to_f32 = false;
  /// The driver passes global addresses for `.ptr .const`, so a module that has any keeps its constants there too.
  bool has_constants_in_global = false;
  bool is_for_debugging = false;  ///< It has `.target debug`, so the driver does not optimize it.
  std::deque<Register> registers;
  std::deque<Variable> variables;
  std::deque<Function> functions;
  std::map<uint32_t, std::string_view> source_files;
  std::unique_ptr<DebugStrings> debug_strings = std::make_unique<DebugStrings>();
  mutable std::shared_ptr<const dwarf::Declarations> declarations;  ///< Null until the DWARF is first needed.
  std::vector<std::string_view> event_labels;                       ///< Those of the .metadata_section.
  /// The forms that each mnemonic in the source matches. Instructions point into this.
  std::unordered_map<std::string_view, std::vector<isa::Mnemonic>> mnemonics;
};

/// Calls `visit(value, is_written)` for every value in the instruction, its guard included.
template <class Visit>
void for_each_value(const Instruction& instruction, const Visit& visit) {
  if (instruction.guard) visit(*instruction.guard, false);
  for (const Operand& operand : instruction.operands) {
    for (const Value& value : operand.values) {
      if (operand.form->has(isa::OperandForm::kRead)) visit(value, false);
      visit(value, operand.is_destination());
    }
    if (operand.predicate) visit(*operand.predicate, true);
  }
}

inline const Operand* Instruction::operand(std::string_view name) const {
  for (const Operand& each : operands) {
    if (each.form->name == name && each.present()) return &each;
  }
  return nullptr;
}

}  // namespace ptxrun::ir
