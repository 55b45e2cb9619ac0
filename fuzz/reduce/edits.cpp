#include "fuzz/reduce/edits.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "interp/ir/typing.h"
#include "interp/launch/values.h"

namespace ptxrun::reduce {
namespace {

bool is_plain_name(const Term& term) { return term.constant.empty() && !term.subscripted && term.sign == 0; }

/// Whether the copy's source still has the same value at the reader.
bool source_is_unchanged(const Flow& flow, uint32_t copy, uint32_t reader) {
  if (flow[copy].reads.empty()) return true;
  const uint32_t source = flow[copy].reads.front().location;
  std::vector<bool> seen(flow.end() + 1);
  for (std::vector<uint32_t> work = flow[reader].predecessors; !work.empty();) {
    const uint32_t at = work.back();
    work.pop_back();
    if (at == copy || seen[at]) continue;
    seen[at] = true;
    if (std::ranges::count(flow[at].writes, source, &Access::location) != 0) return false;
    work.insert(work.end(), flow[at].predecessors.begin(), flow[at].predecessors.end());
  }
  return true;
}

/// What `read` becomes if it takes the copy's source directly, or nothing if that would not be valid.
std::optional<Term> with_source(const Function& function, const Operand& source, const Statement& reader,
                                const Access& read) {
  const Term& from = source.terms[0];
  Term term = *read.term;
  const Register* old = function.register_named(term.name);
  const bool is_address = read.operand != nullptr && read.operand->is_address();
  if (old == nullptr || term.subscripted || (old->components > 1 && term.suffix.empty())) return std::nullopt;
  if (read.operand != nullptr && read.operand->is_destination()) return std::nullopt;
  if (old->components > 1) term.suffix.clear();
  const Type wanted = read.operand == nullptr || is_address ? old->type : read.operand->type;

  if (from.is_constant()) {
    const bool takes_constants = isa::is_fundamental(wanted) && wanted != Type::kF16 && wanted != Type::kF16x2;
    if (read.operand == nullptr || is_address || !takes_constants || !is_plain_name(term) || !term.suffix.empty() ||
        isa::bits_of(wanted) != isa::bits_of(source.type)) {
      return std::nullopt;
    }
    if (isa::is_float(wanted) == isa::is_float(source.type) && !isa::is_bits(source.type)) return from;
    const bool is_float_bits = from.constant.starts_with("0f") || from.constant.starts_with("0d");
    if (is_float_bits == isa::is_float(wanted) && !isa::is_float(source.type)) return from;
    const Type written = is_float_bits ? isa::type_with(isa::TypeKind::kFloat, isa::bits_of(wanted)) : source.type;
    return constant_term(static_cast<uint64_t>(parse_value(written, from.constant)), wanted);
  }

  const Register* reg = function.register_named(from.name);
  if (reg == nullptr || !is_plain_name(from)) return std::nullopt;
  if (reg->type != old->type && !ir::register_fits(reg->type, wanted, false)) return std::nullopt;
  if (!from.suffix.empty()) {
    if (is_address || !is_plain_name(term) || !term.suffix.empty() || reader.has(Effect::kCall)) return std::nullopt;
    term.suffix = from.suffix;
  }
  term.name = from.name;
  return term;
}

}  // namespace

Term constant_term(uint64_t bits, Type type) {
  if (type == Type::kF32) return {.constant = fmt::format("0f{:08X}", bits)};
  if (type == Type::kF64) return {.constant = fmt::format("0d{:016X}", bits)};
  return {.constant = bits < 256 ? std::to_string(bits) : fmt::format("{:#x}", bits)};
}

void propagate(Cursor copy) {
  const Statement& mov = copy.statement();
  const Flow flow(*copy.function);
  const auto index = static_cast<uint32_t>(copy.index);
  const bool is_scalar = flow[index].writes.size() == 1 && flow[index].reads.size() <= 1;
  if (!mov.is(Opcode::kMov) || mov.guard || !is_scalar || mov.operands[1].terms.size() != 1) return;
  for (uint32_t i = 0; i < flow.end(); ++i) {
    for (const Access& read : flow[i].reads) {
      if (i == index || read.writers != std::vector{index} || !source_is_unchanged(flow, index, i)) continue;
      // Flow points to const terms, but the function is ours to change.
      if (const auto term = with_source(*copy.function, mov.operands[1], copy.function->body[i], read))
        const_cast<Term&>(*read.term) = *term;
    }
  }
}

void replace_by_copy(EditableProgram& program, Cursor cursor, Term to, Term from, Type type) {
  if (to == from) return cursor.erase();
  cursor.statement() = program.make_copy(std::move(to), std::move(from), type);
  propagate(cursor);
}

uint32_t split_source(EditableProgram& program, Cursor cursor, size_t operand, size_t term) {
  Statement reader = cursor.statement();
  Term& source = reader.operands[operand].terms[term];
  const Register* reg = cursor.function->register_named(source.name);
  const Type type = reg != nullptr ? reg->type : reader.operands[operand].type;
  Term value{source.name, source.constant};
  if (reg != nullptr && reg->components > 1) value.suffix = std::exchange(source.suffix, "");
  const Term own = program.add_register(*cursor.function, untyped(type));
  source.name = own.name;
  source.constant.clear();

  // A literal such as 1.5 keeps its meaning only in a `mov` of its own type.
  Statement copy = type == Type::kF32 || type == Type::kF64
                       ? program.make(fmt::format("mov.{}", isa::name_of(type)), {scalar(own), scalar(value)})
                       : program.make_copy(own, value, type);
  const uint32_t id = copy.id;
  cursor.replace({std::move(copy), std::move(reader)});
  return id;
}

bool forward_store(EditableProgram& program, Cursor load) {
  const std::vector<Operand> loaded = load.statement().operands;
  const std::vector<Statement>& body = load.function->body;
  const auto store = std::find_if(body.rend() - static_cast<ptrdiff_t>(load.index), body.rend(), [&](const auto& each) {
    return each.is(Opcode::kSt) && each.operands[0].terms == loaded[1].terms;
  });
  if (store == body.rend() || loaded[0].terms.size() != 1 || store->operands[1].terms.size() != 1) return false;
  replace_by_copy(program, load, loaded[0].terms[0], store->operands[1].terms[0], loaded[0].type);
  return true;
}

bool break_loops_around(Cursor cursor) {
  std::vector<Statement>& body = cursor.function->body;
  const auto at = body.begin() + static_cast<ptrdiff_t>(cursor.index);
  Names earlier;
  for (auto each = body.begin(); each != at; ++each) {
    if (each->kind == Statement::Kind::kLabel) earlier.insert(each->declaration.name);
  }
  const auto removed = std::remove_if(
      at, body.end(), [&](const Statement& jump) { return jump.is(Opcode::kBra) && earlier.contains(jump.target()); });
  const bool found = removed != body.end();
  body.erase(removed, body.end());
  return found;
}

void split_vectors(EditableProgram& program, Function& function) {
  std::map<std::string, std::vector<Term>> parts;
  for (const std::string& name : names_used_in(function)) {
    const Register* reg = function.register_named(name);
    if (reg != nullptr && reg->components > 1 && function.parameter_named(name) == nullptr) parts[name];
  }
  for (const Statement& statement : function.body) {
    if (statement.has(Effect::kCall)) for_each_name(statement, [&](const std::string& name) { parts.erase(name); });
  }
  for (auto& [name, terms] : parts) {
    const Register vector = *function.register_named(name);
    while (terms.size() < vector.components) terms.push_back(program.add_register(function, vector.type));
  }
  for (Statement& statement : function.body) {
    for (Operand& operand : statement.operands) {
      if (const auto whole = parts.find(operand.terms[0].name);
          whole != parts.end() && operand.terms[0].suffix.empty()) {
        operand.terms = whole->second;
        operand.shape = Operand::Shape::kVector;
      }
      for (Term& term : operand.terms) {
        if (const auto found = parts.find(term.name); found != parts.end() && !term.suffix.empty())
          term.name = found->second[component_named(std::exchange(term.suffix, ""))].name;
      }
    }
  }
}

void drop_parameter(EditableProgram& program, const std::string& function, size_t number) {
  for (Statement* call : program.statements()) {
    if (!call->has(Effect::kCall) || call->callee() != function) continue;
    const size_t at = number < call->callee_index() ? number : number + 1;
    if (at < call->operands.size()) call->operands.erase(call->operands.begin() + static_cast<ptrdiff_t>(at));
  }
  for (Function* each : program.functions()) {
    if (each->name != function || number >= each->results.size() + each->inputs.size()) continue;
    const bool is_result = number < each->results.size();
    std::vector<Declaration>& list = is_result ? each->results : each->inputs;
    const auto dropped = list.begin() + static_cast<ptrdiff_t>(is_result ? number : number - each->results.size());
    std::erase_if(each->body, [&](const Statement& store) {
      return is_result && store.is(Opcode::kSt) && store.address().name == dropped->name;
    });
    list.erase(dropped);
  }
}

}  // namespace ptxrun::reduce
