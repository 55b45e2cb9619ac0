// Each sum absorbs at most one product, and a product is fused only while no use of it needs its rounded value.
#include "interp/compiler/fusion_choice.h"

#include <algorithm>

#include "interp/compiler/constant_folding.h"

namespace ptxrun::compiler {
namespace {

class FusionChoice {
 public:
  FusionChoice(const Function& function, const ValueFlow& flow)
      : body_(function.body), flow_(flow), products_(body_.size()) {
    for (uint32_t user = 0; user < flow.nodes.size(); ++user) {
      if (!flow.nodes[user].is_live) continue;
      for (const Origin& input : flow.nodes[user].inputs) {
        if (!is_product(input)) continue;
        Product& product = products_[input.node];
        product.is_needed |= !can_absorb(user, input) || !reaches(input.node, user);
        const bool is_flushed = input.flushed_by && reaches(input.node, *input.flushed_by);
        if (!std::exchange(product.is_seen, true) && is_flushed) product.sole_flush = input.flushed_by;
        if (product.sole_flush != input.flushed_by) product.sole_flush.reset();
      }
    }
  }

  /// Products with one use go first. Where a sum has two, the loser must be computed, and so fuses nowhere afterward.
  Fusions choose() && {
    Fusions fusions;
    for (const bool single_uses : {true, false}) {
      for (const uint32_t sum : flow_.order) {
        const std::vector<Origin>& terms = flow_.nodes[sum].inputs;
        if (!flow_.nodes[sum].is_live || !is_open_sum(body_[sum]) || fusions.contains(sum)) continue;
        const std::array<uint32_t, 2> costs = {cost_of_fusing(sum, terms[0]), cost_of_fusing(sum, terms[1])};
        const size_t winner = costs[1] < costs[0] ? 1 : 0;
        if (costs[winner] == kNever || (single_uses && costs[winner] > 1)) continue;
        fusions[sum] = winner;
        if (is_product(terms[1 - winner])) products_[terms[1 - winner].node].is_needed = true;
      }
    }
    return fusions;
  }

 private:
  static constexpr uint32_t kNever = std::numeric_limits<uint32_t>::max();

  struct Product {
    bool is_seen = false;
    bool is_needed = false;  ///< Some use needs the rounded product, so it is not fused.
    /// A copy with .ftz that every use goes through. Each sum then gets a product of its own.
    std::optional<uint32_t> sole_flush;
  };

  bool is_open_sum(const Instruction& instruction) const {
    return is_float_arithmetic(instruction) && instruction.is(Opcode::kAdd, Opcode::kSub) &&
           may_fuse(*instruction.mnemonic, *flow_.gpu) && instruction.mnemonic->types().size() == 1;
  }

  bool is_product(const Origin& origin) const {
    return origin.node != Origin::kOutside && flow_.nodes[origin.node].is_product;
  }

  uint32_t cost_of_fusing(uint32_t sum, const Origin& term) const {
    if (!is_product(term)) return kNever;
    const Product& product = products_[term.node];
    if (product.sole_flush) return can_absorb(sum, term) ? 1 : kNever;
    return product.is_needed ? kNever : flow_.nodes[term.node].uses;
  }

  bool can_absorb(uint32_t user, const Origin& product) const {
    if (user >= body_.size() || !is_open_sum(body_[user])) return false;
    const std::vector<Origin>& terms = flow_.nodes[user].inputs;
    const isa::Mnemonic& sum = *body_[user].mnemonic;
    const isa::Mnemonic& multiplication = *body_[product.node].mnemonic;
    return terms[0].node != terms[1].node && sum.type() == multiplication.type() &&
           rounding_modifier_of(sum) == rounding_modifier_of(multiplication) &&
           sum.has(Modifier::kFtz) == multiplication.has(Modifier::kFtz) &&
           (sum.has(Modifier::kFtz) || !product.flushed_by);
  }

  /// A multiplication sinks into another region only if that keeps no more registers live, so one factor must need
  /// none.
  bool reaches(uint32_t product, uint32_t user) const {
    const ValueNode& node = flow_.nodes[product];
    if (node.region == flow_.nodes[user].region) return true;
    const auto division = DivisionScaling::of(*body_[product].mnemonic);
    if (!division) return flow_.is_fixed(node.inputs[0]) || flow_.is_fixed(node.inputs[1]);
    return node.inputs.back().constant || (!division->scales() && flow_.is_fixed(node.inputs[0]));
  }

  const std::vector<Instruction>& body_;
  const ValueFlow& flow_;
  std::vector<Product> products_;  ///< By instruction.
};

}  // namespace

bool is_float_arithmetic(const Instruction& instruction) {
  return instruction.mnemonic->family() == Family::kFloat || is_approximate(*instruction.mnemonic);
}

Fusions choose_fusions(const Function& function, const ValueFlow& flow) {
  return FusionChoice(function, flow).choose();
}

}  // namespace ptxrun::compiler
