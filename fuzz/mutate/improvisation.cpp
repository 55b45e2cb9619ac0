// Improvised code is made of the bodies of rules and of pieces of the kernel, on other operands and perturbed.
#include "fuzz/mutate/improvisation.h"

#include "fuzz/mutate/loops.h"
#include "fuzz/mutate/perturbation.h"
#include "support/text.h"

namespace ptxrun::mutate {
namespace {

bool is_offered_width(uint32_t bits) { return bits == 1 || bits == 16 || bits == 32 || bits == 64; }

/// Whether no value of its operands can make it undefined, once add_total() has masked some of them.
bool can_be_total(const Writer& w, const Statement& statement, const reduce::Names& labels_so_far) {
  if (!statement.is_instruction()) return true;
  if (statement.is(Opcode::kBra)) return !labels_so_far.contains(statement.target());
  if (statement.is(Opcode::kLd, Opcode::kSt)) return w.bits_of(statement.address().name) == 0;
  if (!is_exact_arithmetic(statement) || statement.has(Modifier::kTf32, Modifier::kF32x2, Modifier::kOob)) return false;
  return std::ranges::all_of(statement.operands, [&](const Operand& operand) {
    const Term& term = operand.terms[0];
    const bool is_symbol = is_bare(term) && term.name != "_" && w.function().register_named(term.name) == nullptr;
    return !is_symbol &&
           (!operand.form->has(isa::OperandForm::kRestricted) || statement.is(Opcode::kDiv, Opcode::kRem));
  });
}

bool add_total(Writer& w, Code piece) {
  reduce::Names labels;
  for (const Statement& statement : piece) {
    if (!can_be_total(w, statement, labels)) return false;
    labels.insert(statement.declaration.name);
  }
  for (Statement& statement : piece) {
    if (w.random.percent(w.draft.style.perturbation)) perturb(w, statement);
    for (Operand& operand : statement.operands) {
      Term& term = operand.terms[0];
      const uint32_t bits = isa::bits_of(operand.type);
      if (operand.form->range && !term.is_constant()) term = {w.compute("and.b32", {term.name, "31"})};
      if (!operand.form->has(isa::OperandForm::kRestricted)) continue;
      // A divisor must be neither 0 nor -1.
      const uint64_t known = parse_literal(term.constant).value_or(0) & low_bits(bits);
      if (known != 0 && known != low_bits(bits)) continue;
      const std::string divisor = term.is_constant() ? w.live(bits) : term.name;
      term = {w.compute(untyped("or", bits), {w.compute(untyped("and", bits), {divisor, "-3"}), "1"})};
    }
    w.code.push_back(std::move(statement));
  }
  return true;
}

class Improviser {
 public:
  explicit Improviser(Writer& writer) : w_(writer), random_(writer.random) {}

  void play(uint32_t steps) {
    for (uint32_t done = 0, draws = 0; done < steps && draws < 4 * steps; ++draws) {
      const size_t size = w_.code.size();
      const std::vector<Writer::Offer> offers = w_.offers;
      if (step()) {
        ++done;
        continue;
      }
      w_.code.resize(size);
      w_.offers = offers;
    }
  }

 private:
  bool step() {
    if (depth_ < 2 && !w_.draft.study.sees_convergence && random_.percent(w_.draft.style.control / (1 + 3 * depth_))) {
      ++depth_;
      random_.percent(50) ? branch() : loop();
      --depth_;
      return true;
    }
    const uint32_t kind = random_.below(100);
    if (kind < 12) return borrow();
    const uint32_t bits = w_.likely_width();
    if (kind < 70) {
      const std::span<const Rule> rules = rules_for(typed(kind < 30 ? "shape." : "idiom.", bits));
      return !rules.empty() && follow(rules[random_.below(rules.size())]);
    }
    const Rule* rule = nullptr;
    for (int draw = 0; draw < 8 && (rule == nullptr || rule->inputs[0].bits != bits); ++draw)
      rule = &all_rules()[random_.below(all_rules().size())];
    return follow(*rule);
  }

  bool offer(std::string name) {
    if (!is_offered_width(w_.bits_of(name))) return false;
    w_.offers.push_back({std::move(name), true});
    return true;
  }

  /// Uses a rule whether or not its conditions hold.
  bool follow(const Rule& rule) {
    if (!w_.allows(rule, 1)) return false;
    std::vector<std::string> inputs;
    std::vector<Range> made_up(rule.inputs.size());
    std::vector<const Range*> ranges;
    for (const auto& [name, bits] : rule.inputs) {
      Range& range = made_up[inputs.size()];
      range.add(name == "n" ? random_.between(1, rule.bits - 1) : w_.draft.numbers.constant(Type::kB64), bits);
      inputs.push_back(name == "n" ? w_.compute(untyped("mov", bits), {std::to_string(range.least)}) : w_.live(bits));
      if (name != "n") range.add(w_.draft.numbers.constant(Type::kB64), bits);
      ranges.push_back(w_.range_of(inputs.back()) != nullptr ? w_.range_of(inputs.back()) : &range);
    }
    const std::string result = rule.result_bits == 0 ? w_.new_name() : w_.temporary(rule.result_bits);
    std::optional<Code> body = w_.instantiate(rule, result, inputs, ranges);
    return body && add_total(w_, std::move(*body)) && offer(result);
  }

  bool can_borrow(const Statement& statement) const {
    bool has_only_scalars = is_exact_arithmetic(statement) && !statement.guard && !uses_carry(statement);
    reduce::for_each_name(statement,
                          [&](const std::string& name) { has_only_scalars &= is_offered_width(w_.bits_of(name)); });
    return has_only_scalars;
  }

  /// Takes a chain of the function's own instructions.
  bool borrow() {
    constexpr size_t kReach = 40;
    const Code& body = w_.draft.study.source(w_.spot.function).body;
    const size_t first = random_.below(body.size());
    const size_t length = random_.between(2, 6);
    Code piece;
    reduce::Renaming results;
    for (size_t i = first; i < std::min(first + kReach, body.size()) && piece.size() < length; ++i) {
      bool continues = piece.empty();
      reduce::for_each_name(body[i], [&](const std::string& name) { continues |= results.contains(name); });
      if (!continues || !can_borrow(body[i])) continue;
      Statement& copy = piece.emplace_back(body[i]);
      for (auto operand = copy.operands.rbegin(); operand != copy.operands.rend(); ++operand) {
        for (auto* terms : {&operand->terms, &operand->extra}) {
          for (Term& term : *terms) {
            if (term.is_constant()) continue;
            const uint32_t bits = w_.bits_of(term.name);
            if (operand->is_destination()) results[term.name] = w_.temporary(bits);
            term.name = results.contains(term.name) ? results.at(term.name) : w_.live(bits);
          }
        }
      }
    }
    if (piece.empty()) return false;
    const std::string result = piece.back().operands[0].terms[0].name;
    return add_total(w_, std::move(piece)) && offer(result);
  }

  /// Plays a few steps whose results only `finish` may use.
  void nested(const std::function<void()>& finish) {
    const size_t offered = w_.offers.size();
    play(random_.between(1, 2));
    finish();
    w_.offers.resize(offered);
  }

  /// An equality tells the compiler a value, on one side of the branch.
  std::string condition() {
    const uint32_t bits = w_.likely_width();
    if (bits == 1 || random_.percent(50)) return w_.live(1);
    std::string value = w_.live(bits);
    const Range* range = w_.range_of(value);
    const uint64_t base = w_.draft.numbers.constant(type_of_width(bits));
    if (range == nullptr)
      value = w_.compute(untyped("xor", bits), {w_.compute(untyped("and", bits), {value, "1"}), std::to_string(base)});
    offer(value);
    const std::string test = typed(random_.pick({"setp.eq.u", "setp.ne.u"}), bits);
    return w_.compute(test,
                      {value, std::to_string(range != nullptr ? random_.pick({range->least, range->most}) : base)});
  }

  void branch() {
    const uint32_t bits = w_.likely_width();
    const std::string result = w_.compute(untyped("mov", bits), {w_.live(bits)});
    const std::string other = w_.new_name("L");
    const std::string predicate = condition();
    w_.write("@{}{} bra {}", random_.pick({"", "!"}), predicate, other);
    const auto assign = [&] { w_.write("{} {}, {}", untyped("mov", bits), result, w_.live(bits)); };
    nested(assign);
    const std::string end = random_.percent(40) ? w_.new_name("L") : other;
    if (end != other) {
      w_.write("bra {}; {}:", end, other);
      nested(assign);
    }
    w_.write("{}:", end);
    offer(result);
  }

  void loop() {
    const uint32_t bits = std::max(w_.likely_width(), 16U);
    const std::string sum = w_.compute(untyped("mov", bits), {w_.live(bits)});
    const size_t offered = w_.offers.size();
    std::string last_counter;
    write_loop(w_, [&](const std::string& counter, const std::string& exit) {
      w_.offers.push_back({sum});
      offer(last_counter = counter);
      nested([&] {
        const char* stem = random_.pick({"add.u", "add.s", "add.s", "sub.s", "xor.b", "min.s", "max.u", "mul.lo.s"});
        w_.write("{0} {1}, {1}, {2}", typed(stem, bits), sum, w_.live(bits));
        if (random_.percent(20)) w_.write("@{} bra {}", w_.live(1), exit);
      });
    });
    w_.offers.resize(offered);
    if (random_.percent(40)) offer(last_counter);
    offer(sum);
  }

  Writer& w_;
  fuzz::Random& random_;
  uint32_t depth_ = 0;
};

/// The type of its result, if that may be a NaN whose bits the manual leaves open.
std::optional<Type> computed_float(const Statement& statement) {
  if (!statement.is_instruction() || statement.operands.empty()) return std::nullopt;
  const Family family = statement.mnemonic->family();
  const Type type = statement.operands[0].type;
  return (family == Family::kFloat || family == Family::kConvert) && isa::element_format_of(type) ? std::optional(type)
                                                                                                  : std::nullopt;
}

bool reads_as_number(const Statement& statement, const Operand& operand, Type type) {
  const Family family = statement.mnemonic->family();
  return (family == Family::kFloat || family == Family::kConvert || statement.is(Opcode::kSet, Opcode::kSetp)) &&
         operand.type == type && !statement.is(Opcode::kCopysign) && !statement.has(Modifier::kXorsign);
}

/// Sets every bit of a computed NaN, where anything but arithmetic may read it.
void canonicalize_nans(Writer& w, const std::vector<std::string>& results) {
  const Code code = std::exchange(w.code, {});
  for (const Statement& statement : code) {
    w.code.push_back(statement);
    const std::optional<Type> type = computed_float(statement);
    if (!type) continue;
    const std::string& name = statement.operands[0].terms[0].name;
    const auto sees_bits = [&](const Statement& reader) {
      return std::ranges::any_of(reader.operands, [&](const Operand& operand) {
        return operand.is_source() && std::ranges::count(operand.terms, name, &Term::name) != 0 &&
               !reads_as_number(reader, operand, *type);
      });
    };
    if (std::ranges::count(results, name) == 0 && std::ranges::none_of(code, sees_bits)) continue;
    if (isa::scalar_format_of(*type)) {
      const std::string is_nan = w.compute(fmt::format("setp.nan.{}", isa::name_of(*type)), {name, name});
      w.write("{0} {1}, -1, {1}, {2}", untyped("selp", w.bits_of(name)), name, is_nan);
    } else {
      w.write("or.b32 {0}, {0}, {1}", name,
              w.compute(fmt::format("set.nan.u32.{}", isa::name_of(*type)), {name, name}));
    }
  }
}

}  // namespace

std::vector<std::string> improvise(Writer& writer) {
  // Values that are the same in every thread are computed by other instructions of the GPU.
  if (writer.random.percent(15)) {
    std::erase_if(writer.offers, [&](const Writer::Offer& offer) {
      const Range* range = writer.range_of(offer.name);
      return range == nullptr || !range->is_constant();
    });
    writer.offers.push_back({writer.draft.hidden_zero(writer.spot.function, 32)});
  }
  Improviser(writer).play(writer.random.between(2, 5));
  std::vector<std::string> results;
  for (const Writer::Offer& offer : writer.offers) {
    if (offer.is_unread) results.push_back(offer.name);
  }
  canonicalize_nans(writer, results);
  return results;
}

}  // namespace ptxrun::mutate
