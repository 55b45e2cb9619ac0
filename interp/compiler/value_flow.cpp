#include "interp/compiler/value_flow.h"

#include <algorithm>
#include <utility>

#include "interp/compiler/simplifier.h"
#include "interp/ir/literals.h"
#include "interp/ir/liveness.h"

namespace ptxrun::compiler {
namespace {

/// Visits the blocks so that only loops go backward, and keeps what each register holds.
class Analysis {
 public:
  Analysis(const Function& function, const isa::Profile& gpu)
      : function_(function),
        flow_(build_control_flow(function)),
        liveness_(analyze_liveness(function, flow_)),
        registers_(function.registers.size()),
        entries_(flow_.blocks.size()) {
    result_.gpu = &gpu;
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
    std::optional<uint32_t> region;  ///< That of a predecessor with no other successor.
    std::vector<Origin> values;      ///< One for each register that is live here.
  };

  uint32_t add_node(std::vector<Origin> inputs) {
    result_.nodes.push_back({std::move(inputs), region_});
    return static_cast<uint32_t>(result_.nodes.size() - 1);
  }

  /// At a loop's header the values are joins from the start, since what the back edges bring is not known yet.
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
    if (value.kind == Value::Kind::kConstant) return {.constant = bits_of_constant(value, result_.gpu->compiler)};
    if (value.reg == nullptr) return {};
    Origin origin = read(*value.reg);
    if (value.reg->type == Type::kPred && origin.constant)
      return {.constant = (*origin.constant != 0) != value.negated};
    const bool is_plain = is_address || (value.kind == Value::Kind::kRegister && value.bits == 0 && !value.negated);
    return is_plain ? origin : Origin{.node = add_node({origin})};
  }

  void visit_block(uint32_t index) {
    Entry& entry = entries_[index];
    region_ = entry.edges == 1 && !entry.is_loop_header && entry.region ? *entry.region : ++regions_;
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
    if (block.begin == block.end || function_.body[block.end - 1].has(Effect::kReturn)) keep_results();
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
      if (successors.size() == 1) entries_[next].region = region_;
    }
  }

  void visit_instruction(uint32_t index, const Origin& condition) {
    const Instruction& instruction = function_.body[index];
    std::vector<Origin> inputs;
    std::vector<const Value*> outputs;
    bool has_effect = !is_speculable(instruction);
    for (const Operand& operand : instruction.operands) {
      for (const Value& value : operand.values) {
        if (!operand.is_destination() || operand.form->has(isa::OperandForm::kRead))
          inputs.push_back(read(value, operand.form->kind == isa::OperandForm::Kind::kAddress));
        if (operand.is_destination()) outputs.push_back(&value);
      }
      if (operand.predicate) outputs.push_back(&*operand.predicate);
    }
    Simplifier simplifier(function_, result_);
    result_.order.push_back(index);
    result_.nodes[index] = {std::move(inputs), region_};
    result_.nodes[index].is_fixed = simplifier.gives_fixed_values(index);
    const std::vector<Origin> known = has_effect ? std::vector<Origin>() : simplifier.simplify(index, outputs.size());

    const bool is_guarded = !condition.constant;
    if (expands_to_branches(instruction) || (is_guarded && has_effect && !instruction.is(Opcode::kBra)))
      region_ = ++regions_;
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
  uint32_t region_ = 0;
  uint32_t regions_ = 0;
  std::vector<uint32_t> effects_;
};

}  // namespace

ValueFlow analyze_value_flow(const Function& function, const isa::Profile& gpu) {
  return Analysis(function, gpu).analyze();
}

}  // namespace ptxrun::compiler
