#include "interp/ir/value_flow.h"

#include <algorithm>
#include <utility>

#include "interp/ir/constant_folding.h"
#include "interp/ir/liveness.h"
#include "support/text.h"

namespace ptxrun::ir {
namespace {

/// Whether its results are all that it gives. Under a guard, the compiler turns such an instruction into a selection,
/// and any other into a branch.
bool only_computes(const Instruction& instruction) {
  if (instruction.is_call()) return false;
  const isa::Mnemonic& mnemonic = *instruction.mnemonic;
  return mnemonic.opcode() == "cvta" ||
         (!mnemonic.has("cc") && is_one_of(mnemonic.form().family, {"integer", "bits", "float", "approximate",
                                                                    "compare", "convert", "move", "video"}));
}

/// Whether the compiler's expansion of it has a branch or a call.
bool expands_to_branches(const Instruction& instruction) {
  if (instruction.is_call()) return true;
  const isa::Mnemonic& mnemonic = *instruction.mnemonic;
  const std::string_view opcode = mnemonic.opcode();
  if (opcode == "membar" || opcode == "fence") return !mnemonic.which({"proxy", "mbarrier_init"});
  if (opcode == "rsqrt") return mnemonic.type() == Type::kF64 && !mnemonic.has("ftz");
  return is_one_of(opcode, {"div", "rem", "rcp", "sqrt"}) && !is_approximate(mnemonic) && mnemonic.type() != Type::kU32;
}

/// Visits the blocks so that only loops go backward, and keeps what each register holds.
class Analysis {
 public:
  explicit Analysis(const Function& function)
      : function_(function),
        flow_(build_control_flow(function)),
        liveness_(analyze_liveness(function, flow_)),
        registers_(function.registers.size()),
        entries_(flow_.blocks.size()) {
    result_.nodes.resize(function.body.size());
    std::vector<uint32_t> writes(function.registers.size());
    for (const Instruction& instruction : function.body) {
      for_each_value(instruction, [&](const Value& value, bool is_written) {
        if (is_written && value.reg != nullptr && !value.reg->module_scope) ++writes[value.reg->index];
      });
    }
    for (const uint32_t count : writes) result_.is_assigned_once.push_back(count == 1);
    for (const uint32_t reg : liveness_.live_in.front()) result_.is_assigned_once[reg] = false;
  }

  ValueFlow analyze() && {
    const std::vector<uint32_t> order = reconvergent_order(flow_);
    std::vector<bool> is_seen(flow_.blocks.size());
    for (const uint32_t block : order) {
      is_seen[block] = true;
      for (const uint32_t next : flow_.blocks[block].successors) entries_[next].is_loop_header |= is_seen[next];
    }
    for (const uint32_t block : order) {
      if (block == 0 || entries_[block].edges > 0 || entries_[block].is_loop_header) visit_block(block);
    }
    mark_live();
    return std::move(result_);
  }

 private:
  struct Entry {
    uint32_t edges = 0;
    bool is_loop_header = false;
    std::optional<uint32_t> run;  ///< The last one of a predecessor that can go nowhere else.
    std::vector<Origin> values;   ///< Of the registers that are live here.
  };

  uint32_t add_node(std::vector<Origin> inputs) {
    result_.nodes.push_back({std::move(inputs), run_});
    return static_cast<uint32_t>(result_.nodes.size() - 1);
  }

  /// At a loop's header they are joins from the start, since what the back edges bring is not known yet.
  std::vector<Origin>& values_entering(uint32_t block) {
    Entry& entry = entries_[block];
    if (!entry.values.empty()) return entry.values;
    for (const uint32_t reg : liveness_.live_in[block]) {
      const bool joins = entry.is_loop_header && !result_.is_assigned_once[reg];
      entry.values.push_back(joins ? Origin{.node = add_node({})} : registers_[reg]);
    }
    return entry.values;
  }

  void follow_edge(uint32_t block) {
    std::vector<Origin>& values = values_entering(block);
    for (size_t i = 0; i < values.size(); ++i) {
      const uint32_t reg = liveness_.live_in[block][i];
      if (result_.is_assigned_once[reg] || values[i] == registers_[reg]) continue;
      if (entries_[block].is_loop_header) {
        result_.nodes[values[i].node].inputs.push_back(registers_[reg]);
      } else {
        values[i] = {.node = add_node({values[i], registers_[reg]})};
      }
    }
    ++entries_[block].edges;
  }

  Origin read(const Register& reg) const { return reg.module_scope ? Origin() : registers_[reg.index]; }

  Origin read(const Value& value, bool is_address = false) {
    if (value.kind == Value::Kind::kConstant) return {.constant = value.bits};
    if (value.reg == nullptr) return {};
    Origin origin = read(*value.reg);
    if (value.reg->type == Type::kPred && origin.constant)
      return {.constant = (*origin.constant != 0) != value.negated};
    const bool is_plain = is_address || (value.kind == Value::Kind::kRegister && value.bits == 0 && !value.negated);
    return is_plain ? origin : Origin{.node = add_node({origin})};
  }

  void visit_block(uint32_t index) {
    Entry& entry = entries_[index];
    run_ = entry.edges == 1 && !entry.is_loop_header && entry.run ? *entry.run : ++runs_;
    const std::vector<Origin>& values = values_entering(index);
    for (size_t i = 0; i < values.size(); ++i) {
      const uint32_t reg = liveness_.live_in[index][i];
      if (!result_.is_assigned_once[reg]) registers_[reg] = values[i];
    }
    if (!entry.is_loop_header) entry.values = std::vector<Origin>();

    const BasicBlock& block = flow_.blocks[index];
    std::optional<uint64_t> last_guard;
    for (uint32_t i = block.begin; i < block.end; ++i) {
      const std::optional<Value>& guard = function_.body[i].guard;
      const Origin condition = guard ? read(*guard) : Origin{.constant = 1};
      last_guard = condition.constant;
      if (condition.constant != 0) visit_instruction(i, condition);
    }
    if (block.begin == block.end || function_.body[block.end - 1].is("ret")) keep_results();
    leave_block(block, last_guard);
  }

  void keep_results() {
    for (const Parameter& parameter : function_.signature.results) {
      for (const Register* reg : parameter.registers) effects_.push_back(add_node({read(*reg)}));
    }
  }

  void leave_block(const BasicBlock& block, std::optional<uint64_t> last_guard) {
    std::vector<uint32_t> successors = block.successors;
    const Instruction* last = block.begin != block.end ? &function_.body[block.end - 1] : nullptr;
    const bool may_branch = last != nullptr && last->guard && successors.size() > 1;
    if (may_branch && last_guard == 0) successors = {*block.fallthrough};
    if (may_branch && last_guard == 1) successors.pop_back();
    std::ranges::sort(successors);
    successors.erase(std::unique(successors.begin(), successors.end()), successors.end());
    for (const uint32_t next : successors) {
      follow_edge(next);
      if (successors.size() == 1) entries_[next].run = run_;
    }
  }

  void visit_instruction(uint32_t index, const Origin& condition) {
    const Instruction& instruction = function_.body[index];
    std::vector<Origin> inputs;
    std::vector<const Value*> outputs;
    bool has_effect = !only_computes(instruction);
    for (const Operand& operand : instruction.operands) {
      for (const Value& value : operand.values) {
        if (!operand.is_destination() || operand.form->has(isa::OperandForm::kRead))
          inputs.push_back(read(value, operand.form->kind == isa::OperandForm::Kind::kAddress));
        if (operand.is_destination()) outputs.push_back(&value);
      }
      if (operand.predicate) outputs.push_back(&*operand.predicate);
    }
    result_.order.push_back(index);
    result_.nodes[index] = {std::move(inputs), run_};
    result_.nodes[index].is_fixed = gives_fixed_values(index);
    const std::vector<Origin> known = has_effect ? std::vector<Origin>() : simplify(index, outputs.size());

    const bool is_guarded = !condition.constant;
    if (expands_to_branches(instruction) || (is_guarded && has_effect && !instruction.is("bra"))) run_ = ++runs_;
    if (is_guarded && has_effect) effects_.push_back(add_node({condition}));
    for (uint32_t i = 0; i < outputs.size(); ++i) {
      const Register* reg = outputs[i]->reg;
      if (reg == nullptr) continue;
      Origin origin = known.empty() ? Origin{.node = index, .result = i} : known[i];
      if (is_guarded) origin = {.node = add_node({condition, origin, read(*reg)})};
      write(*reg, origin);
    }
    if (has_effect) effects_.push_back(index);
  }

  void write(const Register& reg, const Origin& origin) {
    if (reg.module_scope) return effects_.push_back(add_node({origin}));
    registers_[reg.index] = origin;
  }

  bool gives_fixed_values(uint32_t index) const {
    const Instruction& instruction = function_.body[index];
    const std::vector<Origin>& inputs = result_.nodes[index].inputs;
    if (instruction.is("mov") || instruction.is("neg") || instruction.is("abs"))
      return std::ranges::all_of(inputs, [&](const Origin& input) { return result_.is_fixed(input); });
    if (!instruction.is("ld")) return false;
    const Space space = instruction.mnemonic->space();
    const uint32_t base = inputs.front().node;
    const bool is_copied_address = base < function_.body.size() && function_.body[base].is("mov");
    const Value& address = (is_copied_address ? function_.body[base] : instruction).operands[1].values.front();
    return address.variable != nullptr && address.reg == nullptr &&
           (space == Space::kConst ||
            (space == Space::kParam && address.variable->role == Variable::Role::kKernelInput));
  }

  /// The results of an instruction that is no more than a copy or a constant; none for any other.
  std::vector<Origin> simplify(uint32_t index, size_t results) {
    const isa::Mnemonic& mnemonic = *function_.body[index].mnemonic;
    const std::vector<Origin>& inputs = result_.nodes[index].inputs;
    if (mnemonic.name() == "mov") {
      const bool takes_address = function_.body[index].operands[1].values.front().variable != nullptr;
      return takes_address ? std::vector<Origin>() : simplify_move(inputs, results);
    }
    if (results != 1) return {};
    if (mnemonic.name() == "selp" && inputs[2].constant) return {inputs[*inputs[2].constant != 0 ? 0 : 1]};
    if (mnemonic.name() == "selp" && inputs[0] == inputs[1]) return {inputs[0]};
    if (const auto constant = result_.nodes[index].folded = folded(mnemonic, inputs)) return {{.constant = constant}};
    if (const auto copy = simplify_arithmetic(index)) return {*copy};
    return {};
  }

  /// Sees through packing that undoes an unpacking, and the reverse.
  std::vector<Origin> simplify_move(const std::vector<Origin>& inputs, size_t results) const {
    if (inputs.size() == results) return inputs;
    const uint32_t source = inputs.front().node;
    if (source >= function_.body.size() || !function_.body[source].is("mov")) return {};
    const std::vector<Origin>& parts = result_.nodes[source].inputs;
    if (parts.size() != results || function_.body[source].operands.front().values.size() != inputs.size()) return {};
    for (uint32_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] != Origin{.node = source, .result = i}) return {};
    }
    return parts;
  }

  static std::optional<uint64_t> folded(const isa::Mnemonic& mnemonic, const std::vector<Origin>& inputs) {
    std::vector<uint64_t> constants;
    for (const Origin& input : inputs) {
      if (!input.constant) return std::nullopt;
      constants.push_back(*input.constant);
    }
    return fold(mnemonic, constants);
  }

  /// Marks products, and sees through what multiplies one by 1 or -1.
  std::optional<Origin> simplify_arithmetic(uint32_t index) {
    const isa::Mnemonic& mnemonic = *function_.body[index].mnemonic;
    ValueNode& node = result_.nodes[index];
    const std::vector<Origin>& inputs = node.inputs;
    const std::string& name = mnemonic.name();
    if (mnemonic.has("sat")) return std::nullopt;
    if (name == "cvt" && is_one_of(mnemonic.text(), {"cvt.f32.f32", "cvt.ftz.f32.f32", "cvt.f64.f64"}))
      return signed_copy(index, inputs[0], false);
    const std::optional<DivisionScaling> division = DivisionScaling::of(mnemonic);
    if (!division && mnemonic.form().family != "float") return std::nullopt;
    // The compiler makes arithmetic of the other negations.
    if (name == "neg" && mnemonic.type() != Type::kBf16x2 && (mnemonic.type() == Type::kF32 || !mnemonic.has("ftz")))
      return signed_copy(index, inputs[0], true);
    if (name == "abs" && mnemonic.type() == Type::kF32 && is_square(inputs[0]))
      return signed_copy(index, inputs[0], inputs[0].negated);
    if (is_one_of(name, {"min", "max"}) && inputs.size() == 2 && inputs[0] == inputs[1] && !mnemonic.has("xorsign"))
      return signed_copy(index, inputs[0], false);
    if (!division && name != "mul") return std::nullopt;

    const std::optional<numerics::Format> format = isa::scalar_format_of(mnemonic.type());
    const bool is_open = leaves_rounding_open(mnemonic);
    for (size_t i = 0; i < inputs.size() && format; ++i) {
      const std::optional<uint64_t> constant = inputs[i].constant;
      if (!constant || format->magnitude(*constant) != format->one()) continue;
      const bool is_negative = format->is_negative(*constant);
      if (division && i == 0) {
        // With no scaling, nothing is left to multiply the reciprocal by.
        if (!division->scales()) return std::nullopt;
      } else if (is_open || (mnemonic.has("rn") && !mnemonic.has("ftz") && !is_negative)) {
        return signed_copy(index, inputs[1 - i], is_negative);
      }
    }
    node.is_product = is_open;
    return std::nullopt;
  }

  bool is_square(const Origin& origin) const {
    if (origin.node >= function_.body.size() || !function_.body[origin.node].is("mul")) return false;
    const std::vector<Origin>& factors = result_.nodes[origin.node].inputs;
    return factors[0] == factors[1] && factors[0].node != Origin::kOutside;
  }

  std::optional<Origin> signed_copy(uint32_t index, Origin origin, bool negate) const {
    const isa::Mnemonic& mnemonic = *function_.body[index].mnemonic;
    if (origin.node >= function_.body.size() || !result_.nodes[origin.node].is_product ||
        function_.body[origin.node].mnemonic->type() != mnemonic.type())
      return std::nullopt;
    origin.negated ^= negate;
    if (mnemonic.has("ftz") && !origin.flushed_by) origin.flushed_by = index;
    return origin;
  }

  void mark_live() {
    std::vector<uint32_t> work = std::move(effects_);
    while (!work.empty()) {
      ValueNode& node = result_.nodes[work.back()];
      work.pop_back();
      if (std::exchange(node.is_live, true)) continue;
      for (const Origin& input : node.inputs) {
        if (input.node == Origin::kOutside) continue;
        ++result_.nodes[input.node].uses;
        work.push_back(input.node);
      }
    }
  }

  const Function& function_;
  ControlFlow flow_;
  Liveness liveness_;
  std::vector<Origin> registers_;
  std::vector<Entry> entries_;  ///< By block.
  ValueFlow result_;
  uint32_t run_ = 0;
  uint32_t runs_ = 0;
  std::vector<uint32_t> effects_;
};

}  // namespace

ValueFlow analyze_value_flow(const Function& function) { return Analysis(function).analyze(); }

}  // namespace ptxrun::ir
