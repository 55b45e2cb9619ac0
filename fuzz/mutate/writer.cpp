#include "fuzz/mutate/writer.h"

#include "support/text.h"

namespace ptxrun::mutate {
namespace {

constexpr size_t kMostOffers = 16;
constexpr uint32_t kMostDepth = 3;
constexpr int kRuleDraws = 6;

}  // namespace

Writer::Writer(Draft& own_draft, Spot own_spot, Side side)
    : Assembler(own_draft.program, own_draft.functions[own_spot.function].function,
                own_draft.study.functions[own_spot.function].target),
      draft(own_draft),
      random(own_draft.random),
      spot(own_spot),
      has_whole_warps(own_draft.place(own_spot).has_whole_warps) {
  const std::vector<Place>& places = draft.study.functions[spot.function].places;
  const Place& here = places[spot.index];
  for (uint32_t at = side == Side::kAfter ? spot.index : here.dominator;
       at < places.size() && offers.size() < kMostOffers; at = places[at].dominator) {
    for (const Value* value : places[at].values) {
      if ((value->range || here.is_dead) && std::ranges::count(offers, value->name, &Offer::name) == 0)
        offers.push_back({value->name});
    }
  }
  std::ranges::reverse(offers);
}

const Range* Writer::range_of(std::string_view name) const {
  if (const auto copy = ranges_.find(name); copy != ranges_.end()) return &copy->second;
  const auto& values = draft.study.functions[spot.function].values;
  const auto value = values.find(name);
  return value != values.end() && value->second.range ? &*value->second.range : nullptr;
}

std::string Writer::untyped_copy(const std::string& name) {
  const Type type = function().registers.at(name).type;
  if (type == reduce::untyped(type)) return name;
  std::string copy = resize(name, isa::bits_of(type));
  if (const Range* range = range_of(name)) ranges_[copy] = *range;
  return copy;
}

std::string Writer::convert(const std::string& name, uint32_t bits) {
  const uint32_t from = bits_of(name);
  if (from == bits) return name;
  const char sign = random.pick({'u', 's'});
  const auto constant = [&](uint32_t width) {
    return fuzz::literal(type_of_width(width), draft.numbers.constant(type_of_width(width)));
  };
  if (from == 1) return compute(untyped("selp", bits), {constant(bits), constant(bits), name});
  if (bits > 1) return resize(name, bits, sign);
  if (random.percent(40))
    return compute(typed("setp.ne.u", from),
                   {compute(untyped("and", from), {name, random.pick({"1", "2", "6"})}), "0"});
  const Range* range = range_of(name);
  const std::string test = fmt::format("setp.{}.{}{}", random.pick({"lt", "le", "gt", "ge"}), sign, from);
  return compute(test, {name, range != nullptr ? std::to_string(range->least / 2 + range->most / 2) : constant(from)});
}

std::string Writer::live(uint32_t bits) {
  if (offers.empty()) return convert(compute("mov.u32", {random.pick({"%tid.x", "%ctaid.x"})}), bits);
  const auto suits = [&](const Offer& offer) { return bits_of(offer.name) == bits; };
  Offer* chosen = &offers.back();
  if (!chosen->is_unread || !random.percent(suits(*chosen) ? 85 : 50)) {
    for (int draw = 0; draw < 4 && (draw == 0 || !suits(*chosen)); ++draw)
      chosen = &offers[offers.size() - 1 - random.below(1 + random.below(offers.size()))];
  }
  chosen->is_unread = false;
  return convert(untyped_copy(chosen->name), bits);
}

uint32_t Writer::likely_width() {
  if (!offers.empty() && random.percent(70)) return bits_of(offers.back().name);
  return random.pick({draft.style.width, draft.style.width, 32U, 16U, 64U});
}

std::string Writer::truth() {
  for (int draw = 0; draw < kRuleDraws; ++draw) {
    const uint32_t bits = likely_width();
    const std::span<const Rule> rules = rules_for(typed("true.", bits));
    const size_t size = code.size();
    const std::array inputs = {live(bits)};
    std::string result = temporary(1);
    if (apply(rules[random.below(rules.size())], result, inputs, 0)) return result;
    code.resize(size);
  }
  return compute("not.pred", {draft.hidden_zero(spot.function, 1)});
}

std::string Writer::guard_that_is(bool value) {
  const std::string predicate = truth();
  if (random.percent(70)) return (value ? "@" : "@!") + predicate;
  return (value ? "@!" : "@") + compute("not.pred", {predicate});
}

bool Writer::allows(const Rule& rule, uint32_t depth) const {
  return (!rule.is_rare || draft.style.provokes_known_bugs) && (!rule.needs_warp || (has_whole_warps && depth == 0)) &&
         (!draft.study.sees_convergence || !contains(rule.body, "bra"));
}

std::optional<Code> Writer::instantiate(const Rule& rule, const std::string& result,
                                        std::span<const std::string> inputs, std::span<const Range* const> ranges) {
  Code body;
  const std::string text = rule.draw(ranges, random, draft.numbers);
  for (const std::string_view line : split(text, ';')) {
    if (trim(line).empty()) continue;
    std::optional<Statement> statement = parse_statement(line, target());
    if (!statement) return std::nullopt;
    body.push_back(std::move(*statement));
  }
  reduce::Renaming names = {{"d", result}};
  for (size_t i = 0; i < inputs.size(); ++i) names[rule.inputs[i].name] = inputs[i];
  const auto bind = [&](const std::string& name) {
    if (name.empty() || name[0] == '%' || name == "_" || names.contains(name)) return;
    if (name == "y" || name == "z") {
      names[name] = live(rule.bits);
    } else if (name == "w" || name == "q") {
      names[name] = live(name == "w" ? 32 : 1);
    } else if (name == "zero") {
      names[name] = draft.hidden_zero(spot.function, rule.bits);
    } else if (const auto bits = parse_number<uint32_t>(split_once(name, '_').second)) {
      names[name] = temporary(*bits);
    } else {
      names[name] = new_name(name[0] == 'L' ? "L" : "t");
    }
  };
  for (Statement& statement : body) {
    reduce::for_each_name(statement, bind);
    bind(statement.declaration.name);
    rename_in(statement, names);
    declare_results(statement);
  }
  if (const auto memory = names.find("memory"); memory != names.end()) {
    const reduce::Declaration variable{.kind = reduce::Declaration::Kind::kVariable,
                                       .before = ".local .align 16 .b8 ",
                                       .name = memory->second,
                                       .after = "[32]",
                                       .space = isa::Space::kLocal};
    body.insert(body.begin(), {{.kind = Statement::Kind::kOpen}, declaration_statement(variable)});
    body.push_back({.kind = Statement::Kind::kClose});
  }
  return body;
}

bool Writer::apply(const Rule& rule, const std::string& result, std::span<const std::string> inputs, uint32_t depth) {
  std::vector<const Range*> ranges;
  for (const std::string& input : inputs) ranges.push_back(range_of(input));
  if (!allows(rule, depth) || !rule.holds_for(ranges)) return false;
  std::optional<Code> body = instantiate(rule, result, inputs, ranges);
  if (body) add_rewritten(std::move(*body), depth + 1);
  return body.has_value();
}

bool Writer::is_usable(const Operand& operand) const {
  const Term& term = operand.terms[0];
  if (operand.shape != Operand::Shape::kScalar || !operand.extra.empty()) return false;
  if (term.is_constant()) return true;
  const bool is_original = draft.study.source(spot.function).registers.contains(term.name);
  return is_bare(term) && bits_of(term.name) == isa::bits_of(operand.type) &&
         (!is_original || draft.study.functions[spot.function].values.contains(term.name));
}

bool Writer::rewrite_by(const Rule& rule, const Statement& instruction, uint32_t depth) {
  if (instruction.guard || instruction.operands.size() != rule.inputs.size() + 1 ||
      !std::ranges::all_of(instruction.operands, [&](const Operand& each) { return is_usable(each); }))
    return false;
  const size_t size = code.size();
  std::vector<std::string> inputs;
  for (const Operand& operand : std::span(instruction.operands).subspan(1)) {
    const Term& term = operand.terms[0];
    if (!term.is_constant()) {
      inputs.push_back(untyped_copy(term.name));
      continue;
    }
    const uint32_t bits = isa::bits_of(operand.type);
    const bool is_real = isa::is_float(operand.type);
    inputs.push_back(compute(is_real ? typed("mov.f", bits) : untyped("mov", bits), {term.constant}));
    // A float constant is converted if it has another width.
    const std::optional<uint64_t> value = parse_literal(term.constant);
    if (value && bits > 1 && (!is_real || term.constant.size() == 2 + bits / 4))
      ranges_[inputs.back()].add(*value, bits);
  }
  const std::string result = temporary(rule.result_bits);
  if (!apply(rule, result, inputs, depth)) {
    code.resize(size);
    return false;
  }
  write("{} {}, {}", untyped("mov", rule.result_bits), instruction.operands[0].terms[0].name, result);
  return true;
}

bool Writer::rewrite(const Statement& instruction, uint32_t depth) {
  const std::span<const Rule> rules = rules_for(instruction.spelling);
  for (int draw = 0; draw < kRuleDraws && !rules.empty(); ++draw) {
    if (rewrite_by(rules[random.below(rules.size())], instruction, depth)) return true;
  }
  return false;
}

bool Writer::add_identity(const std::string& name, uint32_t depth) {
  const uint32_t bits = bits_of(name);
  if (bits != 1 && bits != 16 && bits != 32 && bits != 64) return false;
  return rewrite(parse_statement(fmt::format("{0} {1}, {1}", untyped("mov", bits), name), target()).value(), depth);
}

void Writer::add_rewritten(Code statements, uint32_t depth) {
  const bool may_nest = depth < kMostDepth && std::ranges::none_of(statements, uses_carry);
  const uint32_t chance = may_nest ? draft.style.nesting / depth : 0;
  for (Statement& statement : statements) {
    const bool is_plain = is_exact_arithmetic(statement) && !statement.guard;
    const Term result = is_plain ? statement.operands[0].terms[0] : Term();
    if (!is_plain || !random.percent(chance) || !rewrite(statement, depth)) code.push_back(std::move(statement));
    if (is_bare(result) && random.percent(chance / 3)) add_identity(result.name, depth);
  }
}

}  // namespace ptxrun::mutate
