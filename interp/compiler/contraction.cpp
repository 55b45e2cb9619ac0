// Rewrites a function as fusion_choice.cpp decides. Every register of the source is still written where the source
// writes it, and every new instruction knows the one that it stands for, so faults and the debugger show the source.
#include "interp/compiler/contraction.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "interp/compiler/constant_folding.h"
#include "interp/compiler/fusion_choice.h"
#include "interp/compiler/value_flow.h"

namespace ptxrun::compiler {
namespace {

using numerics::kF32;

bool may_change(const Instruction& instruction, const isa::Profile& gpu) {
  return is_float_arithmetic(instruction) && (is_approximate(*instruction.mnemonic) ||
                                              (instruction.is(Opcode::kMul) && may_fuse(*instruction.mnemonic, gpu)));
}

/// Whether it is this approximate function with no scaling around it.
bool is_unscaled_approximation(const Instruction& instruction, Opcode function) {
  return instruction.is(function) && instruction.has(Modifier::kApprox) && instruction.has(Modifier::kFtz) &&
         instruction.mnemonic->type() == Type::kF32;
}

Value constant(uint64_t bits) { return {.kind = Value::Kind::kConstant, .bits = bits}; }

const Value& scalar(const Instruction& instruction, size_t operand) { return instruction.operands[operand].values[0]; }

/// `start`, then whichever of `modifiers` the instruction has, then its type.
std::string spelled_like(const Instruction& instruction, std::string start,
                         std::initializer_list<Modifier> modifiers = {}) {
  for (const Modifier modifier : modifiers) {
    if (instruction.has(modifier)) start += fmt::format(".{}", name_of(modifier));
  }
  return fmt::format("{}.{}", start, isa::name_of(instruction.mnemonic->type()));
}

/// DivisionScaling::scale_for, for a divisor that is known only at run time.
Value add_scale(FunctionRewriter& out, DivisionScaling scaling, const Value& divisor) {
  const Value magnitude = out.compute("and.b32", {divisor, constant(kF32.sign_bit() - 1)});
  Value scale = constant(kF32.one());
  const auto choose = [&](const std::string& test, uint64_t limit, uint64_t choice) {
    scale = out.compute("selp.b32", {constant(choice), scale, out.compute(test, {magnitude, constant(limit)})});
  };
  if (scaling.scales_large) choose("setp.gt.u32", DivisionScaling::kLargeDivisor, DivisionScaling::kDown);
  if (scaling.scales_subnormal) choose("setp.lt.u32", kF32.least_normal(), DivisionScaling::kUp);
  return scale;
}

void add_inverse(FunctionRewriter& out, const Instruction& inverted, const Value& inverse) {
  if (inverted.is(Opcode::kRcp)) return out.add("mov.b32", {inverse, scalar(inverted, 1)});
  out.add("ex2.approx.ftz.f32", {inverse, out.compute("neg.f32", {scalar(inverted, 1)})});
}

struct Factor {
  Value value;
  bool is_computed = false;  ///< It is a new register, written where the product stands.
};
using Factors = std::array<Factor, 2>;

class Contraction {
 public:
  Contraction(const Function& function, const isa::Profile& gpu)
      : function_(function), flow_(analyze_value_flow(function, gpu)), fusions_(choose_fusions(function, flow_)) {}

  std::unique_ptr<RewrittenFunction> rewrite() && {
    const auto is_folded = [&](uint32_t index) {
      return flow_.nodes[index].folded && is_approximate(*function_.body[index].mnemonic);
    };
    const auto changes = [&](uint32_t index) {
      return divides_by_constant(index) || inverted_by(index) || is_folded(index);
    };
    if (fusions_.empty() && std::ranges::none_of(flow_.order, changes)) return nullptr;
    FunctionRewriter out(function_);
    place_factors(out);
    for (uint32_t index = 0; index < function_.body.size(); ++index) {
      out.begin_instruction(index);
      const Instruction& instruction = function_.body[index];
      if (inverses_.contains(index)) add_inverse(out, instruction, inverses_.at(index));
      if (fusions_.contains(index)) {
        add_fused(out, instruction, index);
      } else if (factors_.contains(index)) {
        add_product(out, instruction, index);
      } else if (const auto inverted = inverted_by(index)) {
        out.add("mov.b32", {scalar(instruction, 0), inverses_.at(*inverted)}, instruction.guard);
      } else if (is_folded(index)) {
        out.add("mov.b32", {scalar(instruction, 0), constant(*flow_.nodes[index].folded)}, instruction.guard);
      } else {
        out.add(instruction);
      }
    }
    return std::move(out).finish();
  }

 private:
  bool divides_by_constant(uint32_t index) const {
    const ValueNode& node = flow_.nodes[index];
    return node.is_product && function_.body[index].is(Opcode::kDiv) && node.inputs[1].constant;
  }

  /// The instruction whose reciprocal this one takes, where the compiler has a short cut: 1 / (1 / x) is x, and
  /// 1 / 2^x is 2^-x if nothing else needs 2^x.
  std::optional<uint32_t> inverted_by(uint32_t index) const {
    const ValueNode& node = flow_.nodes[index];
    if (!node.is_live || !(is_unscaled_approximation(function_.body[index], Opcode::kRcp) ||
                           is_unscaled_approximation(function_.body[index], Opcode::kDiv)))
      return std::nullopt;
    const uint32_t source = node.inputs.back().node;
    if (source >= function_.body.size()) return std::nullopt;
    const bool has_inverse =
        is_unscaled_approximation(function_.body[source], Opcode::kRcp) ||
        (is_unscaled_approximation(function_.body[source], Opcode::kEx2) && flow_.nodes[source].uses == 1);
    return has_inverse ? std::optional(source) : std::nullopt;
  }

  void place_factors(FunctionRewriter& out) {
    const auto place = [&](uint32_t product) {
      if (!factors_.contains(product)) factors_[product] = factors_of(out, product);
    };
    for (const uint32_t index : flow_.order) {
      const std::optional<uint32_t> inverted = inverted_by(index);
      if (inverted && !inverses_.contains(*inverted)) inverses_[*inverted] = out.add_register(Type::kF32);
      if (divides_by_constant(index) || (inverted && function_.body[index].is(Opcode::kDiv))) place(index);
      if (const auto fusion = fusions_.find(index); fusion != fusions_.end())
        place(flow_.nodes[index].inputs[fusion->second].node);
    }
  }

  /// A factor is the product's own operand where nothing can overwrite that before the sums.
  Factors factors_of(FunctionRewriter& out, uint32_t index) const {
    const Instruction& product = function_.body[index];
    const auto computed = [&] { return Factor{out.add_register(product.mnemonic->type()), true}; };
    const auto operand = [&](size_t number) {
      const Register* reg = scalar(product, number).reg;
      const bool lasts = reg == nullptr || (!reg->module_scope && flow_.is_assigned_once[reg->index]);
      return lasts ? Factor{scalar(product, number)} : computed();
    };
    if (product.is(Opcode::kMul)) return {operand(1), operand(2)};
    if (const auto inverted = inverted_by(index)) return {operand(1), Factor{inverses_.at(*inverted)}};
    if (!divides_by_constant(index)) return {computed(), computed()};
    const DivisionScaling scaling = DivisionScaling::of(*product.mnemonic).value();
    const uint64_t divisor = *flow_.nodes[index].inputs[1].constant;
    return {scaling.scale_for(divisor) == kF32.one() ? operand(1) : computed(),
            Factor{constant(scaling.reciprocal_of(divisor))}};
  }

  /// The product is computed even where every use is fused, so that its register holds what the source says.
  void add_product(FunctionRewriter& out, const Instruction& product, uint32_t index) const {
    const Factors& factors = factors_.at(index);
    const std::string multiply =
        spelled_like(product, "mul", {Modifier::kRz, Modifier::kRm, Modifier::kRp, Modifier::kFtz});
    if (product.is(Opcode::kMul)) {
      const std::string move = fmt::format("mov.b{}", bits_of(product.mnemonic->type()));
      for (size_t i = 0; i < factors.size(); ++i) {
        if (factors[i].is_computed) out.add(move, {factors[i].value, scalar(product, i + 1)});
      }
    } else {
      const DivisionScaling scaling = DivisionScaling::of(*product.mnemonic).value();
      const Value dividend = product.is(Opcode::kDiv) ? scalar(product, 1) : constant(kF32.one());
      const Value& divisor = product.operands.back().values[0];
      const Value scale = divides_by_constant(index)
                              ? constant(scaling.scale_for(*flow_.nodes[index].inputs[1].constant))
                              : add_scale(out, scaling, divisor);
      if (factors[0].is_computed) out.add(multiply, {factors[0].value, dividend, scale});
      if (factors[1].is_computed)
        out.add("rcp.approx.ftz.f32", {factors[1].value, out.compute(multiply, {divisor, scale})});
    }
    out.add(multiply, {scalar(product, 0), factors[0].value, factors[1].value}, product.guard);
  }

  void add_fused(FunctionRewriter& out, const Instruction& sum, uint32_t index) const {
    const size_t side = fusions_.at(index);
    const Origin& product = flow_.nodes[index].inputs[side];
    const Factors& factors = factors_.at(product.node);
    const auto with_sign = [&](const Value& value, bool negate) {
      // There is no neg.f32x2.
      if (negate && sum.mnemonic->type() == Type::kF32x2)
        return out.compute("xor.b64", {value, constant(kF32.sign_bit() << 32 | kF32.sign_bit())});
      return negate ? out.compute(spelled_like(sum, "neg"), {value}) : value;
    };
    const Value a = with_sign(factors[0].value, product.negated != (sum.is(Opcode::kSub) && side == 1));
    const Value c = with_sign(scalar(sum, 2 - side), sum.is(Opcode::kSub) && side == 0);
    const std::string fma = spelled_like(sum, fmt::format("fma.{}", name_of(rounding_modifier_of(*sum.mnemonic))),
                                         {Modifier::kFtz, Modifier::kSat});
    if (leaves_rounding_open(*sum.mnemonic) && leaves_rounding_open(*function_.body[product.node].mnemonic))
      return out.add(fma, {scalar(sum, 0), a, factors[1].value, c}, sum.guard);
    // The manual forbids this fusion, so the unfused sum is computed too, to tell whether it matters.
    const Value fused = out.compute(fma, {a, factors[1].value, c});
    const Value unfused = out.compute(std::string(sum.mnemonic->text()), {scalar(sum, 1), scalar(sum, 2)});
    out.mark_forbidden_fusion();
    out.add("selp.b64", {scalar(sum, 0), fused, unfused, constant(1)}, sum.guard);
  }

  const Function& function_;
  ValueFlow flow_;
  Fusions fusions_;
  std::unordered_map<uint32_t, Factors> factors_;  ///< By the index of each rewritten multiplication.
  std::unordered_map<uint32_t, Value> inverses_;   ///< Registers for the reciprocals of instructions' results.
};

}  // namespace

std::unique_ptr<RewrittenFunction> contract(const Function& function, const isa::Profile& gpu) {
  const Module& module = *function.module;
  const auto changes = [&](const Instruction& instruction) { return may_change(instruction, gpu); };
  if (std::ranges::none_of(function.body, changes) || module.maps_f64_to_f32 || module.is_for_debugging) return nullptr;
  return Contraction(function, gpu).rewrite();
}

}  // namespace ptxrun::compiler
