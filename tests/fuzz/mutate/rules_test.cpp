// Each rule must give what its instruction gives, on every input for which its conditions hold.
#include <gmock/gmock.h>

#include "fuzz/mutate/writer.h"
#include "support/text.h"
#include "tests/common/kernels.h"
#include "tests/common/ptxas.h"

namespace ptxrun::mutate {
namespace {

constexpr uint32_t kRuleThreads = 64;
constexpr size_t kRowBytes = kRuleThreads * sizeof(uint64_t);
constexpr size_t kRulesInKernel = 200;
constexpr uint64_t kRuleDraws = 3;
constexpr std::array kInputWidths = {16U, 32U, 64U};

/// An input register, and what each thread loads into it.
struct RuleInput {
  std::string name;
  uint32_t bits;
  std::vector<uint64_t> values = {};
  Range range = {};
  bool is_tame = false;  ///< As a float of any format it is small and finite, so no arithmetic on it gives a NaN.
};

std::vector<RuleInput> rule_inputs(fuzz::Random& random) {
  fuzz::Numbers numbers(random);
  std::vector<RuleInput> inputs;
  const auto add = [&](uint32_t bits, bool is_tame, const std::function<uint64_t(uint64_t)>& shape) {
    RuleInput input{fmt::format("in{}", inputs.size()), bits};
    for (uint32_t thread = 0; thread < kRuleThreads; ++thread) {
      input.values.push_back(shape(static_cast<uint64_t>(numbers.input(type_of_width(std::max(bits, 16U))))));
      input.range.add(input.values.back(), bits);
    }
    input.is_tame = is_tame;
    inputs.push_back(std::move(input));
  };
  for (const uint64_t ones : {0, 0, 0, 1}) add(1, true, [&](uint64_t any) { return (any & 1) | ones; });
  for (const uint32_t bits : kInputWidths) {
    for (int i = 0; i < 3; ++i) add(bits, false, [](uint64_t any) { return any; });
    for (int i = 0; i < 2; ++i) add(bits, true, [](uint64_t any) { return any & 0xBBFF'BBFF'BBFF'BBFF; });
    add(bits, true, [&](uint64_t any) { return (any & 0xBBFF'BBFF'BBFF'BBFF) | uint64_t{1} << (bits - 3); });
    for (const uint32_t width : {4U, 5U, 8U, 14U, 16U, 22U, 24U, 32U, 48U, bits - 1}) {
      if (width >= bits) continue;
      add(bits, width <= 14, [&](uint64_t any) { return any & low_bits(width); });
      add(bits, false, [&](uint64_t any) { return static_cast<uint64_t>(sign_extend(any, width)); });
    }
    for (const uint64_t mask : {uint64_t{15}, low_bits(bits - 1)})
      add(bits, false, [&](uint64_t any) { return (any & mask) | 1; });
    for (const uint64_t constant : {uint64_t{1}, uint64_t{8}, uint64_t{15}, uint64_t{bits} - 1})
      add(bits, true, [&](uint64_t /*any*/) { return constant; });
  }
  return inputs;
}

/// Inputs that meet the rule's conditions, and leave its instruction defined.
std::vector<const RuleInput*> inputs_for(const Rule& rule, std::span<const RuleInput> inputs, fuzz::Random& random) {
  const bool is_float = contains(rule.head, ".f") || contains(rule.head, ".bf");
  for (int draw = 0; draw < 100'000; ++draw) {
    std::vector<const RuleInput*> chosen;
    std::vector<const Range*> ranges;
    while (chosen.size() < rule.inputs.size()) {
      const RuleInput& input = inputs[random.below(inputs.size())];
      const bool divides = chosen.size() == 1 && (rule.head.starts_with("div") || rule.head.starts_with("rem"));
      const bool is_wide = input.range.least_signed < 0 && input.range.most_signed >> (input.bits - 2) % 64 != 0;
      if (input.bits != rule.inputs[chosen.size()].bits || (is_float && !input.is_tame) ||
          (divides && input.range.least_signed <= 0) || (!is_wide && random.percent(80)))
        continue;
      chosen.push_back(&input);
      ranges.push_back(&input.range);
    }
    if (rule.holds_for(ranges)) return chosen;
  }
  throw std::logic_error("no inputs suit " + rule.body);
}

/// One use of a rule, whose result the kernel stores in a row of its own.
struct RuleTrial {
  const Rule* rule;
  std::vector<const RuleInput*> inputs;

  std::string result() const { return fmt::format("d{}", std::max(rule->result_bits, 1U)); }
  /// A truth is compared with 1. An idiom has nothing to be compared with, but must be valid.
  std::string instruction() const {
    if (rule->result_bits == 0 || rule->head.starts_with("true.")) return "mov.pred d1, 1";
    std::string text = rule->head + " " + result();
    for (const RuleInput* input : inputs) text += ", " + input->name;
    return text;
  }
};

Launch launch_with(std::span<const RuleTrial> trials, std::span<const RuleInput> inputs) {
  std::string body = ".reg .pred d1; .reg .b16 d16; .reg .b32 d32; .reg .b64 d64; mad.wide.u32 out, t, 8, out;\n";
  Bytes data;
  for (const RuleInput& input : inputs) {
    body += fmt::format(".reg .{} {}; ld.global.u64 d0, [out+{}];", name_of_width(input.bits), input.name, data.size());
    body += input.bits == 1 ? fmt::format("setp.ne.u64 {}, d0, 0;\n", input.name)
                            : fmt::format("cvt.u{}.u64 {}, d0;\n", input.bits, input.name);
    for (const uint64_t value : input.values) std::ranges::copy(bytes_holding(value), std::back_inserter(data));
  }
  for (const RuleTrial& trial : trials) {
    const uint32_t bits = trial.rule->result_bits;
    body += trial.instruction() + ";\n";
    body += bits <= 1 ? fmt::format("@d1 st.global.b32 [out+{}], 1;\n", data.size())
                      : fmt::format("st.global.b{0} [out+{1}], d{0};\n", bits, data.size());
    data.resize(data.size() + kRowBytes);
  }
  std::string text = testing::kernel_with(body);
  replace_all(text, "d<4>", "d0");
  Launch launch = testing::launch_of(text, kRuleThreads, 1, fmt::format("out=u8[{}]", data.size()));
  launch.buffers[0].data = data;
  verify(launch);
  return launch;
}

/// Replaces each trial's instruction by its rule's body.
Launch rewritten(const Study& original, std::span<const RuleTrial> trials, uint64_t seed) {
  Draft draft(original, seed);
  auto spot = original.live.end() - static_cast<ptrdiff_t>(2 * trials.size());
  for (const RuleTrial& trial : trials) {
    Writer w(draft, *spot, Writer::Side::kBefore);
    std::vector<std::string> names;
    std::vector<const Range*> ranges;
    for (const RuleInput* input : trial.inputs) {
      names.push_back(input->name);
      ranges.push_back(&input->range);
    }
    const uint32_t bits = trial.rule->result_bits;
    const std::string result = bits == 0 ? w.new_name() : w.temporary(bits);
    std::optional<Code> body = w.instantiate(*trial.rule, result, names, ranges);
    EXPECT_TRUE(body) << trial.rule->head << ": " << trial.rule->body;
    if (body) append(w.code, std::move(*body));
    w.write("{} {}, {}", untyped("mov", std::max(bits, 1U)), trial.result(), bits == 0 ? "1" : result);
    draft.slot(*spot).itself = std::move(w.code);
    spot += 2;
  }
  return std::move(draft).finish();
}

TEST(Rules, GiveWhatTheirInstructionsGive) {
  fuzz::Random random(1);
  const std::vector<RuleInput> inputs = rule_inputs(random);
  const std::span<const Rule> rules = all_rules();
  for (size_t first = 0; first < rules.size(); first += kRulesInKernel) {
    std::vector<RuleTrial> trials;
    for (const Rule& rule : rules.subspan(first, std::min(kRulesInKernel, rules.size() - first)))
      trials.push_back({&rule, inputs_for(rule, inputs, random)});
    const Launch launch = launch_with(trials, inputs);
    const Bytes expected = Interpreter().run(launch).buffers.at(0);
    const std::unique_ptr<Study> original = study(launch, {});
    for (uint64_t seed = 0; seed < kRuleDraws; ++seed) {
      const Launch mutant = rewritten(*original, trials, seed);
      const Bytes actual = Interpreter().run(mutant).buffers.at(0);
      for (size_t i = 0; i < trials.size(); ++i) {
        const auto row_of = [&](const Bytes& bytes) {
          return std::span(bytes).subspan((inputs.size() + i) * kRowBytes, kRowBytes);
        };
        EXPECT_TRUE(std::ranges::equal(row_of(actual), row_of(expected)))
            << trials[i].instruction() << ": " << trials[i].rule->body;
      }
      if (seed == 0) testing::expect_ptxas_to_accept(mutant);
    }
  }
}

}  // namespace
}  // namespace ptxrun::mutate
