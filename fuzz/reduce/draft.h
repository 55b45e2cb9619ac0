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
#include "interp/isa/form.h"
#include "interp/launch/launch.h"

namespace ptxrun::reduce {

using isa::Type;

/// A syntax::Scalar.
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
  bool pinned = false;  ///< It stays though nothing uses it.

  bool is_param() const { return kind == Kind::kVariable && space == isa::Space::kParam; }
};

struct Statement {
  enum class Kind : uint8_t { kInstruction, kLabel, kDeclaration, kOpen, kClose };
  enum class Hold : uint8_t {
    kNormal,    ///< It stays for its effects or its results.
    kPinned,    ///< It stays.
    kReleased,  ///< It stays only for its results.
  };

  Kind kind = Kind::kInstruction;
  uint32_t id = 0;  ///< Unique in the draft, and kept by edits.
  Hold hold = Hold::kNormal;
  std::optional<Term> guard = {};
  std::vector<std::string> words = {};
  /// For `call`: the results, the callee, the inputs.
  std::vector<Operand> operands = {};
  std::string call_targets = {};
  Declaration declaration = {};  ///< A label has only a name.

  bool is_instruction() const { return kind == Kind::kInstruction; }
  std::string_view opcode() const { return words.empty() ? std::string_view() : words.front(); }
  bool has(std::string_view word) const;
  std::string mnemonic() const;
  size_t callee_index() const;
  const std::string& callee() const { return operands[callee_index()].terms.front().name; }
};

struct Register {
  Type type = Type::kB32;
  uint32_t components = 1;
};

struct Function {
  std::string linkage;
  bool is_kernel = false;
  std::string name;
  std::vector<Declaration> results;
  std::vector<Declaration> inputs;
  std::vector<std::string> directives;
  bool is_defined = false;
  bool pinned = false;
  std::map<std::string, Register, std::less<>> registers;  ///< Parameters in .reg too.
  std::vector<Statement> body;

  const Register* register_named(std::string_view register_name) const;
  const Declaration* parameter_named(std::string_view parameter_name) const;
};

struct Module {
  using Item = std::variant<Declaration, Function>;

  std::string name;
  std::string header;
  std::vector<Item> items;
};

/// Where a statement stands, until the next edit.
struct Place {
  Function* function = nullptr;
  size_t index = 0;

  explicit operator bool() const { return function != nullptr; }
  Statement& statement() const { return function->body[index]; }
  void erase() const;
  /// Puts these in the statement's stead.
  void replace(std::vector<Statement> statements) const;
};

using Names = std::set<std::string, std::less<>>;

struct Draft {
  Launch launch;  ///< With no files.
  std::vector<Module> modules;
  uint32_t last_id = 0;
  std::shared_ptr<const Names> written;  ///< Every word of the original, which new names avoid.

  /// Prototypes too.
  std::vector<Function*> functions();
  std::vector<const Function*> functions() const;
  /// The definition that `name` stands for in `user`; null if there is none.
  const Function* definition(std::string_view name, const Function& user) const;
  const Function& kernel() const;
  Function& kernel();
  Place find(uint32_t id);

  /// `stem` and a number.
  std::string fresh_name(std::string_view stem);
  Term add_register(Function& function, Type type);
  /// For a mnemonic whose first form takes these operands.
  Statement make(std::string_view mnemonic, std::vector<Operand> operands);
  /// A `mov` of the register's width.
  Statement make_copy(Term to, Term from, Type type);
};

inline Operand scalar(Term term) { return {{std::move(term)}}; }
inline Operand constant(uint64_t value) { return scalar({.constant = std::to_string(value)}); }
inline Operand address(Term term) { return {{std::move(term)}, Operand::Shape::kAddress}; }

inline size_t component_named(std::string_view suffix) { return std::string_view("xyzwrgba").find(suffix) % 4; }
inline std::string name_of_component(size_t index) { return {"xyzw"[index]}; }

/// "b32" for any type of 32 bits; "pred".
std::string_view untyped(Type type);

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
Draft read_draft(Launch launch);

/// The launch, with its PTX printed one statement to a line.
Launch print(const Draft& draft);
/// Without the semicolon.
std::string to_string(const Statement& instruction);

}  // namespace ptxrun::reduce
