// Functions and calls, with every way to pass a value.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/generate/features.h"

namespace ptxrun::fuzz {
namespace {

Formal random_formal(Builder& b, bool without_convention) {
  Random& random = b.random;
  if (b.mix.provokes_known_bugs && b.program.meets("8.3/70") && random.percent(10)) return {Type::kB128};
  if (without_convention && random.percent(30)) return {random.pick({Type::kPred, Type::kB16})};
  const Type type = random.pick({Type::kB32, Type::kB32, Type::kB64});
  if (random.percent(40)) return {type, random.pick({1U, 2U, 2U, type == Type::kB32 ? 4U : 2U})};
  if (without_convention || random.percent(40)) return {type};
  return {random.pick({Type::kB8, Type::kB16, type, type}), random.pick({1U, 1U, 2U, 3U, 5U}), false};
}

bool is_array(const Formal& formal) {
  return !formal.in_register && (formal.count > 1 || isa::bits_of(formal.type) < 32);
}

std::string declaration_of(const Formal& formal, std::string_view name) {
  const std::string_view type = isa::name_of(formal.type);
  const uint32_t size = isa::bytes_of(formal.type);
  if (formal.in_register)
    return fmt::format(".reg{}{} .{} {}", formal.count > 1 ? " " : "", vector_suffix(formal.count), type, name);
  if (!is_array(formal)) return fmt::format(".param .{} {}", type, name);
  return fmt::format(".param .align {} .b8 {}[{}]", size, name, size * formal.count);
}

/// Returns a parameter list. With no stem, the names are left out, as in a prototype.
std::string list_of(const std::vector<Formal>& formals, std::string_view stem) {
  Operands declarations;
  for (const Formal& formal : formals)
    declarations.push_back(declaration_of(formal, stem.empty() ? "_" : fmt::format("{}{}", stem, declarations.size())));
  return fmt::format("({})", fmt::join(declarations, ", "));
}

std::string element_of(Builder& b, const Formal& formal, const std::string& name, uint32_t index) {
  const int64_t offset = int64_t{index} * isa::bytes_of(formal.type);
  if (is_array(formal) && b.mix.provokes_known_bugs && b.random.percent(b.mix.odd_operands))
    return fmt::format("{}[{}]", name, offset);
  if (!formal.in_register) return address(name, offset);
  return formal.count > 1 ? fmt::format("{}.{}", name, "xyzw"[index]) : name;
}

Operands values_for(Builder& b, const Formal& formal) {
  Operands values(formal.count);
  for (std::string& value : values)
    value = formal.type == Type::kB8 ? b.source_register(formal.type) : b.source(formal.type);
  return values;
}

void put(Builder& b, const Formal& formal, const std::string& name, const Operands& values) {
  for (uint32_t i = 0; i < formal.count; ++i)
    b.emit(typed(formal.in_register ? "mov" : "st.param", formal.type), {element_of(b, formal, name, i), values[i]});
  if (!formal.in_register && b.mix.provokes_known_bugs && b.random.percent(b.mix.odd_operands))
    b.emit("st.param.b8", {address(name, b.random.below(isa::bytes_of(formal.type))), b.constant(Type::kB8)});
}

void take(Builder& b, const Formal& formal, const std::string& name) {
  for (uint32_t i = 0; i < formal.count; ++i) {
    const std::string element = element_of(b, formal, name, i);
    if (!formal.in_register && b.random.percent(b.mix.odd_operands)) {
      const Type part = b.random.pick({Type::kS8, Type::kU8, Type::kS16, Type::kU16, Type::kS32});
      const Type held = b.random.pick({Type::kB32, Type::kB64});
      if (isa::bits_of(part) <= isa::bits_of(formal.type))
        b.offer(b.compute(typed("ld.param", part), held, {element}), held);
    }
    b.offer(formal.in_register ? element : b.compute(typed("ld.param", formal.type), formal.type, {element}),
            formal.type);
  }
}

/// Writes a body for this signature, and returns the function's name.
std::string define(const Builder& caller, const Callee& signature) {
  Builder b(caller.program, &caller);
  for (size_t i = 0; i < signature.inputs.size(); ++i) take(b, signature.inputs[i], fmt::format("x{}", i));
  b.end_statement();
  b.prepare_to_nest();
  const auto give_results = [&](bool is_last) {
    for (size_t i = 0; i < signature.results.size(); ++i) {
      const Formal& formal = signature.results[i];
      Operands values = values_for(b, formal);
      if (is_last && i == 0) values.back() = b.checksum(formal.type);
      put(b, formal, fmt::format("y{}", i), values);
    }
    b.emit("ret");
  };
  b.statements(b.random.between(1, 5));
  if (b.random.percent(25)) {
    const std::string rest = b.new_label();
    b.emit(fmt::format("@{} bra", b.condition()), {rest});
    b.nested(false, [&] { give_results(false); });
    b.place_label(rest);
    b.some_have_left = true;
    b.statements(b.random.between(1, 2));
  }
  give_results(true);
  std::string name = b.program.new_name("f");
  b.program.declarations += fmt::format(".func {} {}{} {}\n", list_of(signature.results, "y"), name,
                                        list_of(signature.inputs, "x"), b.text());
  return name;
}

Callee new_callee(Builder& b) {
  const bool several = b.mix.has_several_results;
  Callee callee;
  callee.needs_convergence = b.is_converged();
  callee.results.resize(several ? b.random.between(2, 3) : 1);
  callee.inputs.resize(b.random.between(1, 4));
  for (Formal& formal : callee.results) formal = random_formal(b, several);
  for (Formal& formal : callee.inputs) formal = random_formal(b, several);
  callee.name = define(b, callee);
  return b.program.callees.emplace_back(callee);
}

/// `prototype` is for a call through a register. It is a directive, or the name of a table of functions.
void call(Builder& b, const Callee& callee, const std::string& target, const std::string& prototype = "") {
  std::vector<Operands> values;
  values.reserve(callee.inputs.size());
  for (const Formal& formal : callee.inputs) values.push_back(values_for(b, formal));
  b.line("{");
  const auto actuals = [&](const std::vector<Formal>& formals) {
    Operands names;
    for (const Formal& formal : formals) {
      names.push_back(formal.in_register ? b.temporary(formal.type, formal.count) : "param" + b.new_label());
      if (!formal.in_register) b.line(declaration_of(formal, names.back()) + ';');
    }
    return names;
  };
  Operands inputs = actuals(callee.inputs);
  std::vector<size_t> copied;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Formal& formal = callee.inputs[i];
    const bool is_word = formal.count == 1 && isa::bits_of(formal.type) >= 32;
    if (is_word && b.random.percent(2 * b.mix.odd_operands)) {
      inputs[i] = values[i].front();
    } else {
      copied.push_back(i);
    }
  }
  const Operands results = actuals(callee.results);
  Operands operands = {fmt::format("({})", fmt::join(results, ", ")), target,
                       fmt::format("({})", fmt::join(inputs, ", "))};
  if (!prototype.empty()) operands.push_back(prototype.starts_with('.') ? b.new_label() : prototype);
  if (prototype.starts_with('.')) b.line(fmt::format("{}: {};", operands.back(), prototype));
  for (const size_t i : copied) put(b, callee.inputs[i], inputs[i], values[i]);
  b.emit(prototype.empty() && b.is_converged() && b.random.percent(50) ? "call.uni" : "call", operands);
  for (size_t i = 0; i < results.size(); ++i) take(b, callee.results[i], results[i]);
  b.line("}");
}

}  // namespace

void write_call(Builder& b) {
  std::vector<Callee> known = b.program.callees;
  if (!b.is_converged()) std::erase_if(known, [](const Callee& callee) { return callee.needs_convergence; });
  const Callee callee = !known.empty() && b.random.percent(50) ? b.random.pick(known) : new_callee(b);
  call(b, callee, callee.name);
}

void write_indirect_call(Builder& b) {
  Callee first;
  std::string second;
  b.nested(false, [&] {
    first = new_callee(b);
    second = define(b, first);
  });
  if (b.random.percent(30)) {
    const std::string table = b.program.new_name("functions");
    const char* const space = b.random.pick({"const", "global"});
    b.program.declarations += fmt::format(".{} .u64 {}[] = {};\n\n", space, table, braced({first.name, second}));
    const std::string index = b.compute("and.b32", Type::kB32, {b.source_register(Type::kB32), "1"});
    const std::string entry =
        b.compute(fmt::format("ld.{}.u64", space), Type::kB64, {fmt::format("{}[{}]", table, index)});
    return call(b, first, entry, table);
  }
  const std::string target = b.compute("selp.b64", Type::kB64,
                                       {b.compute("mov.u64", Type::kB64, {first.name}),
                                        b.compute("mov.u64", Type::kB64, {second}), b.source_register(Type::kPred)});
  call(b, first, target,
       b.random.percent(50)
           ? fmt::format(".calltargets {}, {}", first.name, second)
           : fmt::format(".callprototype {} _ {}", list_of(first.results, ""), list_of(first.inputs, "")));
}

}  // namespace ptxrun::fuzz
