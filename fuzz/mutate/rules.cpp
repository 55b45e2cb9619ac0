#include "fuzz/mutate/rules.h"

#include <fmt/format.h>

#include <bit>

#include "fuzz/mutate/statements.h"
#include "rule_files.h"
#include "support/text.h"

namespace ptxrun::mutate {
namespace {

/// The text from `$` to `)` of a choice such as `$1(min/max)`.
struct Choice {
  size_t begin = 0;
  size_t end = 0;
  std::vector<std::string> options = {};
};

/// Finds the first choice that begins with `opening`.
std::optional<Choice> find_choice(const std::string& text, const std::string& opening) {
  Choice choice{text.find(opening)};
  if (choice.begin == std::string::npos) return std::nullopt;
  choice.options.emplace_back();
  choice.end = choice.begin + opening.size();
  for (int depth = 0; text.at(choice.end++) != ')' || depth > 0;) {
    const char each = text[choice.end - 1];
    depth += each == '(' ? 1 : each == ')' ? -1 : 0;
    if (each == '/' && depth == 0) {
      choice.options.emplace_back();
    } else {
      choice.options.back() += each;
    }
  }
  return choice;
}

void take_option(std::string& text, const std::string& opening, size_t option) {
  while (const std::optional<Choice> choice = find_choice(text, opening))
    text.replace(choice->begin, choice->end - choice->begin, choice->options.at(option));
}

constexpr auto kLinkedChoices = std::to_array({"$0(", "$1(", "$2(", "$3("});

/// Reads "HEAD = CONDITIONS = BODY", in which the head has nothing left to choose.
Rule rule_from(std::string_view text, uint32_t bits) {
  const auto [head, rest] = split_once(text, '=');
  const auto [conditions, body] = split_once(rest, '=');
  Rule rule{.head = std::string(split_once(head, ' ').first), .bits = bits, .body = std::string(trim(body))};
  if (const std::optional<Statement> instruction = parse_statement(head, {})) {
    rule.result_bits = isa::bits_of(instruction->operands[0].type);
    for (const Operand& operand : std::span(instruction->operands).subspan(1))
      rule.inputs.push_back({operand.terms[0].name, isa::bits_of(operand.type)});
  } else {
    rule.result_bits = rule.head.starts_with("true.") ? 1 : 0;
    rule.inputs = {{"x", bits}};
  }
  for (const std::string_view word : split(trim(conditions), ' ')) {
    const auto [name, property] = split_once(word, ':');
    rule.needs_warp |= word == "warp";
    rule.is_rare |= word == "rare";
    if (property.empty()) continue;
    const auto input = std::ranges::find(rule.inputs, name, &Rule::Input::name);
    if (input == rule.inputs.end()) throw std::logic_error(fmt::format("a bad rule: {}", text));
    rule.conditions.push_back({static_cast<size_t>(input - rule.inputs.begin()), std::string(property)});
  }
  return rule;
}

/// Adds a rule for each mnemonic that the head can spell.
void add_spellings(std::string text, uint32_t bits, std::vector<Rule>& rules) {
  const std::string head(split_once(text, '=').first);
  if (contains(head, "$i")) replace_all(text, "$i", "$3(u/s)");
  for (const std::string opening : kLinkedChoices) {
    const std::optional<Choice> choice = find_choice(std::string(split_once(text, '=').first), opening);
    for (size_t option = 0; choice && option < choice->options.size(); ++option) {
      std::string spelled = text;
      take_option(spelled, opening, option);
      add_spellings(std::move(spelled), bits, rules);
    }
    if (choice) return;
  }
  rules.push_back(rule_from(text, bits));
}

std::vector<uint32_t> widths_among(std::string_view words) {
  std::vector<uint32_t> widths;
  for (const std::string_view word : split(words, ' ')) {
    if (const auto width = parse_number<uint32_t>(word)) widths.push_back(*width);
  }
  return widths;
}

void add_alternative(std::string_view heading, std::string_view alternative, std::vector<Rule>& rules) {
  const auto [head, head_widths] = split_once(heading, ':');
  const std::vector<uint32_t> own_widths = widths_among(split_once(alternative, '=').first);
  for (const uint32_t bits : widths_among(head_widths)) {
    if (!own_widths.empty() && std::ranges::count(own_widths, bits) == 0) continue;
    std::string text = single_spaced(fmt::format("{}={}", head, alternative));
    for (const auto& [name, value] : {std::pair("$N", bits), {"$H", bits / 2}, {"$W", 2 * bits}, {"$M", bits - 1}})
      replace_all(text, name, std::to_string(value));
    add_spellings(std::move(text), bits, rules);
  }
}

std::vector<Rule> read_rules() {
  std::vector<Rule> rules;
  for (const std::string_view file : kRuleFiles) {
    std::string joined(file);
    replace_all(joined, ";\n", ";");
    std::string_view heading;
    for (const std::string_view line : split(joined, '\n')) {
      if (trim(line).empty() || trim(line).starts_with('#')) continue;
      line.starts_with(' ') ? add_alternative(heading, line, rules) : void(heading = line);
    }
  }
  std::ranges::stable_sort(rules, {}, &Rule::head);
  return rules;
}

numerics::Format format_of_width(uint32_t bits) {
  return bits == 16 ? numerics::kF16 : bits == 32 ? numerics::kF32 : numerics::kF64;
}

bool has_property(const Range& range, uint32_t bits, std::string_view property) {
  if (const auto width = parse_number<uint32_t>(property.substr(1))) {
    const auto most = static_cast<int64_t>(low_bits(*width - 1));
    return property[0] == 'u' ? range.most <= low_bits(*width)
                              : range.least_signed >= ~most && range.most_signed <= most;
  }
  const numerics::Format format = format_of_width(bits);
  if (property == "number") return range.most_magnitude <= format.infinity();
  if (property == "normal")
    return range.least_magnitude >= 4 * format.least_normal() &&
           range.most_magnitude < format.infinity() - 4 * format.least_normal();
  if (property == "nonzero") return range.least != 0;
  if (property == "constant") return range.is_constant();
  if (property == "count") return range.is_constant() && range.least != 0;
  if (property == "power") return range.is_constant() && std::has_single_bit(range.least) && range.least_signed > 1;
  if (property == "known") return true;
  throw std::logic_error(fmt::format("rules have no property '{}'", property));
}

/// Newton's iteration doubles the number of correct bits.
uint64_t inverse_of(uint64_t odd) {
  uint64_t inverse = odd;
  for (int i = 0; i < 5; ++i) inverse *= 2 - odd * inverse;
  return inverse;
}

}  // namespace

bool Rule::holds_for(std::span<const Range* const> ranges) const {
  return std::ranges::all_of(conditions, [&](const Condition& condition) {
    const Range* range = ranges[condition.input];
    return range != nullptr && has_property(*range, inputs[condition.input].bits, condition.property) &&
           (condition.property != "count" || range->most < bits);
  });
}

std::string Rule::draw(std::span<const Range* const> ranges, fuzz::Random& random, fuzz::Numbers& numbers) const {
  std::string text = body;
  for (const std::string opening : kLinkedChoices) {
    if (const auto choice = find_choice(text, opening))
      take_option(text, opening, random.below(choice->options.size()));
  }
  while (const std::optional<Choice> choice = find_choice(text, "$("))
    text.replace(choice->begin, choice->end - choice->begin, random.pick(choice->options));

  const uint32_t width = std::max(bits, 16U);
  const Type type = type_of_width(width);
  const auto set = [&](std::string_view name, uint64_t value) {
    if (contains(text, name)) replace_all(text, name, fuzz::literal(type, value & low_bits(width)));
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (ranges[i] == nullptr || !is_one_of(inputs[i].name, {"x", "n"})) continue;
    const Range& range = *ranges[i];
    set("$lo", range.least);
    set("$hi", range.most);
    set("$slo", static_cast<uint64_t>(range.least_signed));
    set("$shi", static_cast<uint64_t>(range.most_signed));
    set("$set", range.always_set);
    set("$any", range.ever_set);
    set("$len", std::max<uint64_t>(std::bit_width(range.most), 1));
    set("$tz", std::min<uint64_t>(std::countr_zero(range.ever_set), width - 1));
    set("$n", range.least);
  }
  replace_all(text, "$i", random.pick({"u", "s"}));
  replace_all(text, "$j", random.pick({"u", "s"}));
  replace_all(text, "$Y", random.pick({"y", "$K"}));
  replace_all(text, "$Z", random.pick({"z", "$L"}));
  const uint32_t any_count = random.between(1, width - 1);
  const uint32_t count =
      random.pick({any_count, any_count, any_count % 4 + 1, 1U, 8U, width / 2, width - 8, width - 1});
  set("$k", count);
  set("$r", width - count);
  set("$m", low_bits(count));
  set("$p", uint64_t{1} << count);
  set("$h", random.between(1, width / 2 - 1));
  for (const char* name : {"$K", "$L"}) {
    if (contains(text, name)) set(name, numbers.constant(type));
  }
  const uint64_t odd = contains(text, "$O") ? numbers.constant(type) | 1 : 1;
  set("$O", odd);
  set("$I", inverse_of(odd));
  const uint64_t large = random.bits() >> random.between(65 - width, 63);
  set("$D", random.pick<uint64_t>({3, 5, 6, 7, 10, 24, 100, 255, 1000, uint64_t{2} << count % (width - 2), large | 2}));
  set("$S", uint64_t{1} << (width - 1));
  set("$U", format_of_width(width).one());
  return text;
}

const std::vector<Rule>& all_rules() {
  static const std::vector<Rule> rules = read_rules();
  return rules;
}

std::span<const Rule> rules_for(std::string_view head) {
  const auto head_of = [](const Rule& rule) { return std::string_view(rule.head); };
  return {std::ranges::lower_bound(all_rules(), head, {}, head_of),
          std::ranges::upper_bound(all_rules(), head, {}, head_of)};
}

}  // namespace ptxrun::mutate
