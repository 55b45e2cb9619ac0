// Moves a stretch into a function. The manual allows one result, so several come back in a vector or an array.
#include "fuzz/mutate/assembler.h"
#include "fuzz/mutate/mutations.h"
#include "fuzz/mutate/stretch.h"
#include "fuzz/reduce/flow.h"
#include "interp/isa/special_registers.h"

namespace ptxrun::mutate {
namespace {

constexpr uint32_t kLongestOutline = 30;
constexpr size_t kMostPassed = 32;

/// One parameter, which carries some of the caller's registers.
struct Parcel {
  std::string name;
  std::vector<std::string> registers;
  uint32_t bits = 32;  ///< Of each element.
  bool is_register = false;

  reduce::Declaration declaration() const {
    const size_t count = registers.size();
    reduce::Declaration made{.kind = reduce::Declaration::Kind::kVariable, .name = name};
    made.space = is_register ? isa::Space::kRegister : isa::Space::kParam;
    made.size = count * bits / 8;
    made.before = is_register  ? fmt::format(".reg {}.b{} ", count > 1 ? fmt::format(".v{} ", count) : "", bits)
                  : count == 1 ? fmt::format(".param .b{} ", bits)
                               : fmt::format(".param .align {} .b8 ", bits / 8);
    if (!is_register && count > 1) made.after = fmt::format("[{}]", made.size);
    return made;
  }

  std::string element(size_t index) const {
    if (!is_register) return fmt::format("[{}+{}]", name, index * bits / 8);
    return registers.size() == 1 ? name : fmt::format("{}.{}", name, reduce::name_of_component(index));
  }

  void declare_register_in(Function& function) const {
    if (is_register) function.registers[name] = {type_of_width(bits), static_cast<uint32_t>(registers.size())};
  }
};

Parcel parcel_of(Assembler& a, fuzz::Random& random, std::vector<std::string> registers) {
  Parcel parcel{a.new_name("x"), std::move(registers)};
  for (const std::string& name : parcel.registers) parcel.bits = std::max(parcel.bits, a.bits_of(name));
  const size_t count = parcel.registers.size();
  parcel.is_register = (count <= 2 || (count == 4 && parcel.bits == 32)) && random.percent(60);
  return parcel;
}

/// Adds the code that makes the elements, and returns the code that puts them in the parcel.
Code pack(Assembler& a, const Parcel& parcel) {
  std::vector<std::string> elements;
  for (const std::string& name : parcel.registers) {
    const uint32_t bits = a.bits_of(name);
    elements.push_back(bits == 1 ? a.compute(untyped("selp", parcel.bits), {"1", "0", name})
                                 : a.resize(a.resize(name, bits), parcel.bits));
  }
  Code earlier = std::exchange(a.code, {});
  for (size_t i = 0; i < elements.size(); ++i)
    a.write("{}.b{} {}, {}", parcel.is_register ? "mov" : "st.param", parcel.bits, parcel.element(i), elements[i]);
  return std::exchange(a.code, std::move(earlier));
}

void unpack(Assembler& a, const Parcel& parcel) {
  std::vector<std::string> elements;
  elements.reserve(parcel.registers.size());
  for (size_t i = 0; i < parcel.registers.size(); ++i)
    elements.push_back(a.compute(typed(parcel.is_register ? "mov.b" : "ld.param.b", parcel.bits), {parcel.element(i)}));
  for (size_t i = 0; i < elements.size(); ++i) {
    const std::string& name = parcel.registers[i];
    const uint32_t bits = a.bits_of(name);
    bits == 1 ? a.write("setp.ne.b{} {}, {}, 0", parcel.bits, name, elements[i])
              : a.write("mov.b{} {}, {}", bits, name, a.resize(elements[i], bits));
  }
}

Statement call_of(const Function& callee) {
  Statement call;
  call.set_mnemonic("call");
  const std::vector<isa::OperandForm>& forms = call.mnemonic->form().operands;
  const auto add = [&](const std::string& name, size_t form) {
    call.operands.emplace_back(reduce::scalar({name})).form = &forms[form];
  };
  for (const reduce::Declaration& result : callee.results) add(result.name, 0);
  add(callee.name, 1);
  for (const reduce::Declaration& input : callee.inputs) add(input.name, 2);
  return call;
}

/// Gives the callee the registers that its body names. Returns false if it needs anything else of the caller.
bool adopt_registers(const Function& caller, Function& callee) {
  reduce::Names declared = {"_"};
  for (const Statement& statement : callee.body) declared.insert(statement.declaration.name);
  return std::ranges::all_of(reduce::names_used_in(callee), [&](const std::string& name) {
    const reduce::Register* reg = caller.register_named(name);
    if (reg != nullptr) callee.registers[name] = *reg;
    return reg != nullptr || declared.contains(name) || isa::special_register_named(name) != nullptr;
  });
}

/// The names that the function has outside the stretch, which is `inside`.
reduce::Names names_outside(const FunctionDraft& owner, const Code& inside) {
  std::map<std::string_view, int> counts;
  const auto count = [&](const Code& code, int weight) {
    for (const Statement& statement : code)
      reduce::for_each_name(statement, [&](const std::string& name) { counts[name] += weight; });
  };
  count(owner.prologue, 1);
  for (const Slot& slot : owner.slots) {
    for (const Code* part : {&slot.before, &slot.itself, &slot.after}) count(*part, 1);
  }
  count(inside, -1);
  reduce::Names names;
  for (const auto& [name, uses] : counts) {
    if (uses > 0 || owner.function.parameter_named(name) != nullptr) names.emplace(name);
  }
  return names;
}

struct Passed {
  std::vector<std::string> inputs;
  std::vector<std::string> results;
};

Passed registers_to_pass(Function callee, const reduce::Names& outside) {
  Passed passed;
  reduce::Names written;
  for (const Statement& statement : callee.body)
    for_each_result(statement, [&](const Term& term) { written.insert(term.name); });
  for (const std::string& name : written) {
    if (!outside.contains(name)) continue;
    passed.results.push_back(name);
    callee.results.push_back({.name = name});
  }
  // A result that some path does not write keeps the caller's value.
  for (const std::string& location : reduce::Flow(callee).uninitialized()) {
    const std::string name = location.substr(0, location.find('.'));
    if (outside.contains(name)) passed.inputs.push_back(name);
  }
  return passed;
}

}  // namespace

bool outline(Draft& draft, Spot spot) {
  FunctionDraft& owner = draft.functions[spot.function];
  const isa::Target& target = owner.study.target;
  if (draft.study.sees_convergence || draft.study.counts_registers || target.architecture.sm < 20) return false;
  Stretch stretch(draft, spot, kLongestOutline);
  Assembler caller(draft.program, owner.function, target);
  Function callee{"", false, caller.new_name("outlined"), {}, {}, {}, true, false, {}, stretch.code()};
  if (callee.body.empty() || !adopt_registers(owner.function, callee)) return false;
  const Passed passed = registers_to_pass(callee, names_outside(owner, callee.body));
  const auto can_pass = [&](const std::vector<std::string>& names) {
    return names.size() <= kMostPassed && std::ranges::all_of(names, [&](const std::string& name) {
             return caller.bits_of(name) != 0 && caller.bits_of(name) != 8 && caller.bits_of(name) <= 64;
           });
  };
  if (!can_pass(passed.inputs) || !can_pass(passed.results)) return false;

  std::vector<Parcel> inputs;
  for (auto next = passed.inputs.begin(); next != passed.inputs.end();) {
    const auto count = std::min<ptrdiff_t>(draft.random.pick({1, 1, 1, 2, 4, 7}), passed.inputs.end() - next);
    inputs.push_back(parcel_of(caller, draft.random, {next, next + count}));
    next += count;
  }
  std::vector<Parcel> results;
  if (!passed.results.empty()) results.push_back(parcel_of(caller, draft.random, passed.results));

  Assembler inside(draft.program, callee, target);
  caller.code.push_back({.kind = Statement::Kind::kOpen});
  for (const auto& [parcels, formals] : {std::pair(&inputs, &callee.inputs), {&results, &callee.results}}) {
    for (const Parcel& parcel : *parcels) {
      formals->push_back(parcel.declaration());
      parcel.declare_register_in(callee);
      parcel.declare_register_in(owner.function);
      if (!parcel.is_register) caller.code.push_back(declaration_statement(parcel.declaration()));
    }
  }
  Code passing;
  for (const Parcel& parcel : inputs) {
    append(passing, pack(caller, parcel));
    unpack(inside, parcel);
  }
  append(caller.code, std::move(passing));
  caller.code.push_back(call_of(callee));
  append(inside.code, std::move(callee.body));
  for (const Parcel& parcel : results) {
    append(inside.code, pack(inside, parcel));
    unpack(caller, parcel);
  }
  inside.write("ret");
  caller.code.push_back({.kind = Statement::Kind::kClose});
  if (!caller.is_valid || !inside.is_valid) return false;
  callee.body = std::move(inside.code);
  owner.callees.push_back(std::move(callee));
  stretch.replace_by(std::move(caller.code));
  return true;
}

}  // namespace ptxrun::mutate
