#include "fuzz/mutate/statements.h"

#include <cctype>

#include "support/text.h"

namespace ptxrun::mutate {
namespace {

bool begins_name(std::string_view text) {
  return !text.empty() &&
         (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || contains("%_$", text.substr(0, 1)));
}

Term parse_term(std::string_view text) {
  text = trim(text);
  Term term;
  if ((text[0] == '!' || text[0] == '-') && begins_name(text.substr(1))) {
    term.sign = text[0];
    text.remove_prefix(1);
  }
  if (!begins_name(text)) return {.constant = std::string(text)};
  const auto [base, offset] = split_once(text, '+');
  const auto [name, suffix] = split_once(base, '.');
  term.name = name;
  term.constant = offset;
  term.suffix = suffix;
  return term;
}

Operand parse_operand(std::string_view text) {
  const std::string_view inside = text.substr(1, text.size() - 2);
  if (text[0] == '[') return reduce::address(parse_term(inside));
  if (text[0] == '{') {
    Operand vector{{}, Operand::Shape::kVector};
    for (const std::string_view element : split(inside, ',')) vector.terms.push_back(parse_term(element));
    return vector;
  }
  const auto [first, second] = split_once(text, '|');
  if (!begins_name(text) || second.empty()) return reduce::scalar(parse_term(text));
  return {{parse_term(first)}, Operand::Shape::kScalar, {parse_term(second)}};
}

std::vector<Operand> parse_operands(std::string_view text) {
  std::vector<Operand> operands;
  while (!(text = trim(text)).empty()) {
    const size_t end = std::min(text.find(',', text[0] == '{' ? text.find('}') : 0), text.size());
    operands.push_back(parse_operand(trim(text.substr(0, end))));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return operands;
}

/// Returns false if the mnemonic takes another number of operands.
bool give_forms(const isa::Mnemonic& mnemonic, std::vector<Operand>& operands) {
  auto operand = operands.begin();
  for (const isa::OperandForm& form : mnemonic.form().operands) {
    if (!mnemonic.takes(form) || form.optional) continue;
    if (operand == operands.end()) return false;
    operand->form = &form;
    if (operand->is_source() || operand->is_destination()) operand->type = mnemonic.type_of(form);
    if (form.has(isa::OperandForm::kPacked) && operand->shape == Operand::Shape::kVector)
      operand->type = type_of_width(isa::bits_of(operand->type) / static_cast<uint32_t>(operand->terms.size()));
    ++operand;
  }
  return operand == operands.end();
}

/// Matching takes most of the time that a statement does, and mutants use the same few hundred spellings.
std::span<const std::shared_ptr<const isa::Mnemonic>> matches_of(std::string_view spelling) {
  thread_local std::map<std::string, std::vector<std::shared_ptr<const isa::Mnemonic>>, std::less<>> known;
  if (const auto found = known.find(spelling); found != known.end()) return found->second;
  auto& matches = known[std::string(spelling)];
  for (isa::Mnemonic& each : isa::match(split(spelling, '.')))
    matches.push_back(std::make_shared<isa::Mnemonic>(std::move(each)));
  return matches;
}

bool give_mnemonic(Statement& statement, std::string_view spelling, const isa::Target& target) {
  for (const std::shared_ptr<const isa::Mnemonic>& mnemonic : matches_of(spelling)) {
    if (mnemonic->unavailable_on(target) || !give_forms(*mnemonic, statement.operands)) continue;
    statement.mnemonic = mnemonic;
    statement.spelling = spelling;
    return true;
  }
  return false;
}

}  // namespace

std::optional<Statement> parse_statement(std::string_view text, const isa::Target& target) {
  text = trim(text);
  if (text.ends_with(':')) return label_statement(std::string(text.substr(0, text.size() - 1)));
  Statement statement;
  if (text.starts_with('@')) {
    const auto [guard, rest] = split_once(text.substr(1), ' ');
    statement.guard = parse_term(guard);
    text = rest;
  }
  const auto [spelling, operands] = split_once(text, ' ');
  statement.operands = parse_operands(operands);
  return give_mnemonic(statement, spelling, target) ? std::optional(std::move(statement)) : std::nullopt;
}

bool respell(Statement& statement, const std::string& spelling, const isa::Target& target) {
  Statement changed = statement;
  const auto width_of = [](const Operand& operand) { return isa::bits_of(operand.type); };
  if (!give_mnemonic(changed, spelling, target) ||
      !std::ranges::equal(changed.operands, statement.operands, {}, width_of, width_of))
    return false;
  statement = std::move(changed);
  return true;
}

std::optional<uint64_t> parse_literal(std::string_view text) {
  if (text.starts_with('-') && !text.starts_with("-0")) {
    const std::optional<uint64_t> magnitude = parse_number<uint64_t>(text.substr(1));
    return magnitude ? std::optional(-*magnitude) : std::nullopt;
  }
  if (text.size() < 2 || text[0] != '0') return parse_number<uint64_t>(text);
  return contains("xXfFdD", text.substr(1, 1)) ? parse_number<uint64_t>(text.substr(2), 16) : std::nullopt;
}

bool is_exact_arithmetic(const Statement& statement) {
  if (!statement.is_instruction() || !statement.mnemonic->effects().is_pure(Effect::kCarryIn, Effect::kCarryOut))
    return false;
  using enum Family;
  const Family family = statement.mnemonic->family();
  return family == kInteger || family == kBits || family == kCompare || family == kConvert || family == kFloat ||
         family == kMove || family == kPacked || family == kVideo;
}

bool is_weak_access(const Statement& statement) {
  return statement.is(Opcode::kLd, Opcode::kSt) && statement.mnemonic->space() != isa::Space::kParam &&
         statement.mnemonic->effects().is_pure(Effect::kLoad, Effect::kStore, Effect::kNonCoherent);
}

bool uses_carry(const Statement& statement) { return statement.has(Effect::kCarryIn, Effect::kCarryOut); }

}  // namespace ptxrun::mutate
