// Inlines a call. The inlined code computes the same values: the callee gets fresh names, and each piece of a .param
// that was passed becomes a register.
#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "fuzz/reduce/edits.h"
#include "support/text.h"

namespace ptxrun::reduce {
namespace {

class Inliner {
 public:
  Inliner(EditableProgram& program, Cursor cursor, Function callee)
      : program_(program),
        cursor_(cursor),
        caller_(*cursor.function),
        call_(cursor.statement()),
        callee_(std::move(callee)) {}

  void run() {
    adopt_names();
    const Operand end = scalar({program_.fresh_name("end")});
    if (call_.guard) {
      Statement& skip = statements_.emplace_back(program_.make("bra", {end}));
      skip.guard = Term{.name = call_.guard->name, .sign = call_.guard->sign != 0 ? '\0' : '!'};
    }
    for (size_t i = 0; i < callee_.inputs.size(); ++i) pass(callee_.inputs[i], input(i), false);
    const Operand back = scalar({program_.fresh_name("back")});
    for (Statement& statement : callee_.body) {
      statement.id = ++program_.last_id;
      if (statement.has(Effect::kReturn)) {
        statement.set_mnemonic("bra");
        statement.operands = program_.make("bra", {back}).operands;
      }
      statements_.push_back(std::move(statement));
    }
    add_label(back);
    for (size_t i = 0; i < callee_.results.size(); ++i) pass(callee_.results[i], call_.operands[i], true);
    add_label(end);
    cursor_.replace(std::move(statements_));
    keep_parameters_in_registers();
    for (const uint32_t id : copies_) propagate(program_.find(id));
  }

 private:
  const Operand& input(size_t number) const { return call_.operands[callee_.results.size() + 1 + number]; }
  bool is_variable(const Term& actual) const {
    return !actual.is_constant() && actual.name != "_" && caller_.register_named(actual.name) == nullptr;
  }

  /// Renames everything in the callee. A .param parameter takes the name of the variable that is passed for it.
  void adopt_names() {
    Renaming renaming;
    for (const auto& [name, reg] : callee_.registers) renaming[name] = program_.fresh_name("t");
    for (const Statement& statement : callee_.body) {
      const std::string& name = statement.declaration.name;
      if (!name.empty()) renaming[name] = program_.fresh_name(name + "_");
    }
    const auto adopt = [&](const Declaration& formal, const Term& actual) {
      if (is_variable(actual)) passed_.insert(actual.name);
      if (formal.is_param())
        passed_.insert(renaming[formal.name] = is_variable(actual) ? actual.name : program_.fresh_name("t"));
    };
    for (size_t i = 0; i < callee_.results.size(); ++i) adopt(callee_.results[i], call_.operands[i].terms[0]);
    for (size_t i = 0; i < callee_.inputs.size(); ++i) adopt(callee_.inputs[i], input(i).terms[0]);
    rename(callee_, renaming);
    caller_.registers.insert(callee_.registers.begin(), callee_.registers.end());
  }

  void add_label(const Operand& label) {
    statements_.push_back(
        {.kind = Statement::Kind::kLabel, .id = ++program_.last_id, .declaration = {.name = label.terms[0].name}});
  }

  /// The register that stands for some bytes of a .param.
  Term part_of(const std::string& variable, uint64_t offset, Type type) {
    const auto [part, is_new] = parts_.try_emplace({variable, offset, isa::bits_of(type)});
    if (is_new) part->second = program_.add_register(caller_, untyped(type));
    return part->second;
  }

  /// The scalar registers, or the constant, that a term stands for.
  std::vector<Term> scalars_of(const Term& term) const {
    const Register* reg = caller_.register_named(term.name);
    if (reg == nullptr || reg->components == 1 || !term.suffix.empty()) return {term};
    std::vector<Term> all(reg->components, term);
    for (size_t i = 0; i < all.size(); ++i) all[i].suffix = name_of_component(i);
    return all;
  }

  /// Copies a value of `type`. Either register may be wider than that.
  void copy(const Term& to, const Term& from, Type type) {
    if (to.name == "_") return;
    const auto bits = [&](const Term& term) {
      const Register* reg = caller_.register_named(term.name);
      return isa::bits_of(reg != nullptr ? reg->type : type);
    };
    const char sign = isa::is_signed(type) ? 's' : 'u';
    statements_.push_back(
        bits(to) == bits(from)
            ? program_.make_copy(to, from, type)
            : program_.make(fmt::format("cvt.{0}{1}.{0}{2}", sign, bits(to), bits(from)), {scalar(to), scalar(from)}));
    copies_.push_back(statements_.back().id);
  }

  void pass(const Declaration& formal, const Operand& operand, bool is_result) {
    const Term& actual = operand.terms[0];
    if (formal.is_param() && is_variable(actual)) return;
    std::vector<Term> inside = scalars_of({formal.name});
    std::vector<Term> outside = scalars_of(actual);
    const size_t count = std::max(inside.size(), outside.size());
    inside.resize(count);
    outside.resize(count, actual);
    for (size_t i = 0; i < count; ++i) {
      const uint64_t offset = i * isa::bytes_of(operand.type);
      if (formal.is_param()) inside[i] = part_of(formal.name, offset, operand.type);
      if (is_variable(actual)) outside[i] = part_of(actual.name, offset, operand.type);
      copy(is_result ? outside[i] : inside[i], is_result ? inside[i] : outside[i], operand.type);
    }
  }

  /// PTX allows a .param variable only around a call, so its loads and stores become copies.
  void keep_parameters_in_registers() {
    statements_.clear();
    for (Statement& statement : caller_.body) {
      if (!statement.is(Opcode::kLd, Opcode::kSt) || !passed_.contains(statement.address().name)) {
        statements_.push_back(std::move(statement));
        continue;
      }
      const bool is_load = statement.is(Opcode::kLd);
      const Operand& data = statement.data();
      uint64_t offset = parse_number<uint64_t>(statement.address().constant).value_or(0);
      for (const Term& term : data.terms) {
        for (const Term& element : scalars_of(term)) {
          const Term part = part_of(statement.address().name, offset, data.type);
          copy(is_load ? element : part, is_load ? part : element, data.type);
          offset += isa::bytes_of(data.type);
        }
      }
    }
    caller_.body = std::move(statements_);
  }

  EditableProgram& program_;
  Cursor cursor_;
  Function& caller_;
  Statement call_;
  Function callee_;
  Names passed_;
  std::map<std::tuple<std::string, uint64_t, uint32_t>, Term> parts_;
  std::vector<Statement> statements_;
  std::vector<uint32_t> copies_;
};

}  // namespace

bool inline_call(EditableProgram& program, Cursor call) {
  const Function* callee = program.definition(call.statement().callee(), *call.function);
  if (callee == nullptr || callee == call.function) return false;
  if (call.statement().operands.size() != callee->results.size() + 1 + callee->inputs.size()) return false;
  Inliner(program, call, *callee).run();
  return true;
}

}  // namespace ptxrun::reduce
