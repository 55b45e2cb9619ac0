#include "fuzz/mutate/improvisation.h"
#include "fuzz/mutate/mutations.h"
#include "support/text.h"

namespace ptxrun::mutate {
namespace {

bool is_open_after(const Draft& draft, Spot spot) { return draft.place({spot.function, spot.index + 1}).is_open; }

bool can_replace(Draft& draft, Spot spot) {
  const Place& place = draft.place(spot);
  return place.is_open && !place.is_fixed && is_open_after(draft, spot) && !draft.slot(spot).is_changed;
}

bool replace(Writer& w) {
  if (!w.is_valid) return false;
  Slot& slot = w.draft.slot(w.spot);
  slot.itself = std::move(w.code);
  return slot.is_changed = true;
}

/// The stores that ran, and whose data the residue can go into.
std::vector<Spot> stores_in(Draft& draft, size_t function) {
  std::vector<Spot> stores;
  for (const Spot spot : draft.study.live) {
    const Statement& store = draft.original(spot);
    if (spot.function == function && store.is(Opcode::kSt) && !store.has(Effect::kStrong) && can_replace(draft, spot) &&
        draft.place(spot).guard != Place::Guard::kAlwaysFalse && is_bare(store.data().terms[0]) &&
        draft.study.functions[function].values.contains(store.data().terms[0].name))
      stores.push_back(spot);
  }
  return stores;
}

/// Makes the function's residue, so that a few of its stores are wrong if that is ever not zero.
bool make_residue(Draft& draft, size_t function) {
  constexpr size_t kLastStores = 2;
  FunctionDraft& owner = draft.functions[function];
  const std::vector<Spot> stores = stores_in(draft, function);
  if (stores.empty()) return false;
  Assembler prologue(draft.program, owner.function, owner.study.target);
  owner.residue = prologue.compute("mov.b32", {"0"});
  append(owner.prologue, std::move(prologue.code));
  for (size_t i = 0; i < stores.size(); ++i) {
    if (i + kLastStores < stores.size() && draft.random.below(stores.size()) >= 3) continue;
    Writer w(draft, stores[i], Writer::Side::kBefore);
    Statement store = draft.original(stores[i]);
    std::string& data = store.operands[1].terms[0].name;
    const uint32_t bits = w.bits_of(data);
    data = w.compute(untyped("xor", bits), {data, w.resize(w.compute("min.u32", {owner.residue, "1"}), bits)});
    w.code.push_back(std::move(store));
    replace(w);
  }
  return true;
}

/// Adds the statements, and hides most of their results from the compiler, so that it cannot combine them.
void add_hidden(Writer& w, Code code) {
  for (Statement& statement : code) {
    std::vector<std::string> results;
    if (!statement.guard && !statement.is(Opcode::kMov) && w.random.percent(85))
      for_each_result(statement, [&](const Term& term) { results.push_back(term.name); });
    w.code.push_back(std::move(statement));
    for (const std::string& name : results) {
      const uint32_t bits = w.bits_of(name);
      if (bits != 0 && bits != 8 && bits <= 64)
        w.write("{0} {1}, {1}, {2}", untyped("xor", bits), name, w.draft.hidden_zero(w.spot.function, bits));
    }
  }
}

/// Returns a word that is zero only if the two are equal.
std::string difference_of(Writer& w, const std::string& first, const std::string& second) {
  const uint32_t bits = w.bits_of(first);
  if (bits == 1) return w.compute("selp.b32", {"1", "0", w.compute("xor.pred", {first, second})});
  std::string difference = w.compute(typed("sub.u", bits), {first, second});
  if (bits == 64) difference = w.compute("or.b64", {difference, w.compute("shr.u64", {difference, "32"})});
  return bits == 32 ? difference : w.resize(difference, 32);
}

/// Makes the address a generic one. Returns false if the access says more than its space and type.
bool make_generic(Writer& w, Statement& access, Term& address, uint64_t offset) {
  const std::string space = fmt::format(".{}.", isa::name_of(access.mnemonic->space()));
  const reduce::Module& module = w.draft.program.modules[w.draft.study.functions[w.spot.function].module];
  if (!access.has(Modifier::kGlobal, Modifier::kShared, Modifier::kLocal) ||
      !contains(module.header, ".address_size 64"))
    return false;
  const std::string sum = w.compute(typed("add.u", w.bits_of(address.name)), {address.name, std::to_string(offset)});
  address = {w.compute(fmt::format("cvta{}u64", space), {w.resize(sum, 64)})};
  std::string spelling = access.spelling;
  replace_all(spelling, ".nc.", ".");
  replace_all(spelling, space, ".");
  return respell(access, spelling, w.target());
}

bool split_vector(Writer& w, Statement access, size_t address_index, uint64_t offset) {
  const Operand data = access.data();
  const std::string base = w.resize(access.address().name, w.bits_of(access.address().name));
  if (data.shape != Operand::Shape::kVector || !access.has(Modifier::kV2, Modifier::kV4)) return false;
  std::string spelling = access.spelling;
  for (const char* word : {".v2", ".v4"}) replace_all(spelling, word, "");
  const bool descends = w.random.percent(50);
  for (size_t n = 0; n < data.terms.size(); ++n) {
    const size_t i = descends ? data.terms.size() - 1 - n : n;
    if (!is_bare(data.terms[i]) || w.bits_of(data.terms[i].name) == 0) return false;
    access.operands[1 - address_index].terms = {data.terms[i]};
    access.operands[1 - address_index].shape = Operand::Shape::kScalar;
    access.operands[address_index].terms[0] = {
        base, std::to_string(static_cast<int64_t>(offset + i * isa::bytes_of(data.type)))};
    if (!respell(access, spelling, w.target())) return false;
    w.code.push_back(access);
  }
  return true;
}

}  // namespace

void hide_operands_of_approximations(Draft& draft) {
  for (size_t function = 0; function < draft.functions.size(); ++function) {
    FunctionDraft& owner = draft.functions[function];
    for (Slot& slot : owner.slots) {
      Statement instruction = slot.itself.front();
      if (!instruction.is_instruction() || instruction.mnemonic->family() != Family::kApproximate) continue;
      Assembler a(draft.program, owner.function, owner.study.target);
      for (Operand& operand : std::span(instruction.operands).subspan(1)) {
        const uint32_t bits = isa::bits_of(operand.type);
        const std::string copy = a.temporary(bits);
        a.write("mov.{}{} {}, 0", operand.terms[0].is_constant() ? 'f' : 'b', bits, copy);
        a.code.back().operands[1].terms = operand.terms;
        operand.terms[0] = {a.compute(untyped("xor", bits), {copy, draft.hidden_zero(function, bits)})};
      }
      a.code.push_back(std::move(instruction));
      slot.itself = std::move(a.code);
      slot.is_changed = true;
    }
  }
}

bool apply_identity(Draft& draft, Spot spot) {
  const std::vector<const Value*>& values = draft.place(spot).values;
  if (values.empty() || !is_open_after(draft, spot)) return false;
  // The first is the result, which is sure to be used later.
  const Value& value = *(draft.random.percent(80) ? values.front() : draft.random.pick(values));
  Writer w(draft, spot, Writer::Side::kAfter);
  for (uint32_t count = draft.random.pick({1U, 1U, 2U, 3U}); count > 0; --count) w.add_identity(value.name);
  if (w.code.empty() || !w.is_valid) return false;
  append(draft.slot(spot).after, std::move(w.code));
  return true;
}

bool rewrite_instruction(Draft& draft, Spot spot) {
  if (!can_replace(draft, spot)) return false;
  Writer w(draft, spot, Writer::Side::kBefore);
  return w.rewrite(draft.original(spot)) && replace(w);
}

bool rewrite_access(Draft& draft, Spot spot) {
  Statement access = draft.original(spot);
  if (!is_weak_access(access) || access.operands.size() != 2 || !can_replace(draft, spot)) return false;
  const size_t address_index = access.is(Opcode::kLd) ? 1 : 0;
  Term& address = access.operands[address_index].terms[0];
  const std::optional<uint64_t> offset = address.constant.empty() ? 0 : parse_literal(address.constant);
  if (!offset || address.subscripted || !draft.study.functions[spot.function].values.contains(address.name))
    return false;
  Writer w(draft, spot, Writer::Side::kBefore);
  const uint32_t way = draft.random.below(3);
  if (way == 0) return split_vector(w, access, address_index, *offset) && replace(w);
  if (way == 1 && !make_generic(w, access, address, *offset)) return false;
  if (way == 2) {
    const uint64_t moved = draft.random.pick<uint64_t>({1, 4, 16, 100, 4096, 0x7FFF});
    address = {w.compute(typed("add.u", w.bits_of(address.name)), {address.name, std::to_string(moved)}),
               std::to_string(static_cast<int64_t>(*offset - moved))};
  }
  w.code.push_back(std::move(access));
  return replace(w);
}

bool add_twins(Draft& draft, Spot spot) {
  const FunctionDraft& owner = draft.functions[spot.function];
  if (!is_open_after(draft, spot) || (owner.residue.empty() && !make_residue(draft, spot.function))) return false;
  Writer w(draft, spot, Writer::Side::kAfter);
  const std::vector<std::string> results = improvise(w);
  if (results.empty() || !w.is_valid) return false;
  reduce::Renaming twins;
  add_hidden(w, w.copy_of(w.code, true, twins));
  for (const std::string& result : results) {
    if (twins.contains(result))
      w.write("or.b32 {0}, {0}, {1}", owner.residue, difference_of(w, result, twins.at(result)));
  }
  append(draft.slot(spot).after, std::move(w.code));
  return true;
}

}  // namespace ptxrun::mutate
