// A launch whose PTX can be edited. It owns its strings, and each name is unique within its function, so statements
// may move between scopes. Registers are declared by a table, and only those in use are printed.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "grammar/syntax.h"
#include "interp/isa/mnemonic.h"
#include "interp/launch/launch.h"

namespace ptxrun::reduce {

using isa::Type;

/// A scalar within an operand, such as `!p`, `v.x`, `base+4` or `array[i]`. It is a syntax::Scalar that owns its text.
struct Term {
  std::string name = {};      ///< Empty for a constant.
  std::string constant = {};  ///< The constant, or what is added to the name.
  std::string suffix = {};
  std::string index = {};
  char sign = 0;
  bool subscripted = false;

  bool operator==(const Term&) const = default;
  bool is_constant() const { return name.empty(); }
};

/// An operand as it is written, with the form and the type that the checker found for it.
struct Operand {
  using Shape = syntax::Operand::Kind;

  std::vector<Term> terms;
  Shape shape = Shape::kScalar;
  std::vector<Term> extra = {};  ///< The predicate after `|`, or an address's coordinates.
  std::string suffix = {};
  const isa::OperandForm* form = nullptr;
  Type type = Type::kB32;

  bool is_source() const { return form->kind == isa::OperandForm::Kind::kSource; }
  bool is_destination() const { return form->kind == isa::OperandForm::Kind::kDestination; }
  bool is_address() const { return form->kind == isa::OperandForm::Kind::kAddress; }
};

/// Anything declared, printed as `before`, `name`, `after`, and then `mentions` if it is a list.
struct Declaration {
  enum class Kind : uint8_t { kVariable, kBranchTargets, kOther };

  Kind kind = Kind::kOther;
  std::string before = {};
  std::string name = {};
  std::string after = {};
  std::vector<std::string> mentions = {};
  isa::Space space = isa::Space::kGeneric;
  uint64_t size = 0;    ///< Of a variable; zero if unknown.
  bool pinned = false;  ///< If so, it is kept even when nothing uses it.

  bool is_param() const { return kind == Kind::kVariable && space == isa::Space::kParam; }
};

/// When dead-code elimination keeps a statement.
enum class Retention : uint8_t {
  kNormal,    ///< If it has side effects, or its results are used.
  kPinned,    ///< Always.
  kReleased,  ///< Only if its results are used.
};

/// One line of a function's body: an instruction, a label, a declaration or a brace.
struct Statement {
  enum class Kind : uint8_t { kInstruction, kLabel, kDeclaration, kOpen, kClose };

  Kind kind = Kind::kInstruction;
  uint32_t id = 0;  ///< Unique in the program, and kept by edits.
  Retention retention = Retention::kNormal;
  std::optional<Term> guard = {};
  std::shared_ptr<const isa::Mnemonic> mnemonic = {};  ///< Null unless it is an instruction.
  std::string spelling = {};  ///< The mnemonic for printing, with its modifiers in the original's order.
  /// For `call`: the results, the callee, the inputs.
  std::vector<Operand> operands = {};
  std::string call_targets = {};
  Declaration declaration = {};  ///< A label has only a name.

  bool is_instruction() const { return kind == Kind::kInstruction; }
  bool is(auto... opcodes) const { return is_instruction() && mnemonic->is(opcodes...); }
  bool has(auto... modifiers_or_effects) const { return is_instruction() && mnemonic->has(modifiers_or_effects...); }
  /// Returns false, and changes nothing, if `text` spells no form.
  bool set_mnemonic(std::string text);

  // The first two are for `ld` and `st`, target() is for a branch, and the last two are for a call.
  const Term& address() const { return operands[is(Opcode::kLd) ? 1 : 0].terms.front(); }
  const Operand& data() const { return operands[is(Opcode::kLd) ? 0 : 1]; }
  const std::string& target() const { return operands.back().terms.front().name; }
  size_t callee_index() const;
  const std::string& callee() const { return operands[callee_index()].terms.front().name; }
};

struct Register {
  Type type = Type::kB32;
  uint32_t components = 1;
};

/// A kernel, a function, or the prototype of one.
struct Function {
  std::string linkage;
  bool is_kernel = false;
  std::string name;
  std::vector<Declaration> results;
  std::vector<Declaration> inputs;
  std::vector<std::string> directives;
  bool is_defined = false;
  bool pinned = false;
  std::map<std::string, Register, std::less<>> registers;  ///< Includes the parameters in .reg.
  std::vector<Statement> body;

  const Register* register_named(std::string_view register_name) const;
  const Declaration* parameter_named(std::string_view parameter_name) const;
};

/// One PTX file.
struct Module {
  using Item = std::variant<Declaration, Function>;

  std::string name;
  std::string header;
  std::vector<Item> items;
};

/// Points at a statement. Any edit of the function invalidates it.
struct Cursor {
  Function* function = nullptr;
  size_t index = 0;

  explicit operator bool() const { return function != nullptr; }
  Statement& statement() const { return function->body[index]; }
  void erase() const;
  void replace(std::vector<Statement> statements) const;
};

using Names = std::set<std::string, std::less<>>;
using Ids = std::span<const uint32_t>;

/// A launch, with its PTX as modules that can be edited.
struct EditableProgram {
  Launch launch;  ///< Its `files` are empty; print() fills them.
  std::vector<Module> modules;
  uint32_t last_id = 0;
  std::shared_ptr<const Names> written;  ///< Every token of the original, which new names avoid.

  /// These include prototypes.
  std::vector<Function*> functions();
  std::vector<const Function*> functions() const;
  /// The statements of every function.
  std::vector<Statement*> statements();
  std::vector<const Statement*> statements() const;
  /// The definition that `name` stands for in `user`; null if there is none.
  const Function* definition(std::string_view name, const Function& user) const;
  const Function& kernel() const;
  Function& kernel();
  Cursor find(uint32_t id);

  /// Appends a number to `stem`, to make a name that nothing else has.
  std::string fresh_name(std::string_view stem);
  Term add_register(Function& function, Type type);
  /// Makes an instruction. The first form that `mnemonic` spells must take these operands.
  Statement make(const std::string& mnemonic, std::vector<Operand> operands);
  /// Makes a register copy of the type's width.
  Statement make_copy(Term to, Term from, Type type);
};

inline Operand scalar(Term term) { return {{std::move(term)}}; }
inline Operand constant(uint64_t value) { return scalar({.constant = std::to_string(value)}); }
inline Operand address(Term term) { return {{std::move(term)}, Operand::Shape::kAddress}; }

inline size_t component_named(std::string_view suffix) { return std::string_view("xyzwrgba").find(suffix) % 4; }
inline std::string name_of_component(size_t index) { return {"xyzw"[index]}; }

/// The bit-size type of the same width, such as b32 for f32. A predicate stays one.
Type untyped(Type type);

/// Calls `visit(name)` for each name that the statement uses, as opposed to declares.
template <class AnyStatement, class Visit>
void for_each_name(AnyStatement& statement, const Visit& visit) {
  const auto visit_if_any = [&](auto& name) {
    if (!name.empty()) visit(name);
  };
  if (statement.guard) visit(statement.guard->name);
  for (auto& operand : statement.operands) {
    for (auto* terms : {&operand.terms, &operand.extra}) {
      for (auto& term : *terms) {
        visit_if_any(term.name);
        visit_if_any(term.index);
      }
    }
  }
  visit_if_any(statement.call_targets);
  for (auto& name : statement.declaration.mentions) visit(name);
}

Names names_used_in(const Function& function);

using Renaming = std::map<std::string, std::string, std::less<>>;
/// Renames the function's own registers, parameters, variables and labels.
void rename(Function& function, const Renaming& renaming);

/// Throws InvalidPtx or BadInput.
EditableProgram read_program(Launch launch);

/// Returns the launch with its PTX printed one statement to a line.
Launch print(const EditableProgram& program);
/// Leaves out the semicolon.
std::string to_string(const Statement& instruction);

}  // namespace ptxrun::reduce
