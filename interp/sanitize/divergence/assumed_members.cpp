#include "interp/sanitize/divergence/assumed_members.h"

#include <unordered_set>

namespace ptxrun::sanitize {
namespace {

/// Follows the results of `activemask` through a whole kernel, in no particular order of its instructions.
class ActiveMaskFlow {
 public:
  explicit ActiveMaskFlow(const machine::Kernel& kernel) {
    for (const machine::Code& code : kernel.functions) definitions_[code.function->name] = code.function;
    for (size_t known = SIZE_MAX; known != copies_.size() + derived_.size();) {
      known = copies_.size() + derived_.size();
      for (const Site& site : kernel.sites) follow(site);
    }
  }

  /// The `activemask` of which this is a plain copy, or null.
  const Site* source_of(const ir::Value& value) const {
    const auto found = copies_.find(holder_of(value));
    return found != copies_.end() ? found->second : nullptr;
  }
  bool is_derived(const ir::Value& value) const { return derived_.contains(holder_of(value)); }
  bool decides_a_predicate() const { return decides_a_predicate_; }

 private:
  /// A register, a parameter, or all of the memory in which a thread may keep a variable.
  using Holder = const void*;

  static Holder holder_of(const ir::Value& value) {
    return value.variable != nullptr ? static_cast<Holder>(value.variable) : value.reg;
  }
  static Holder holder_of(const ir::Parameter& parameter) {
    return parameter.registers.empty() ? static_cast<Holder>(parameter.variable) : parameter.registers.front();
  }

  void copy(Holder to, Holder from) {
    if (to == nullptr) return;
    if (const auto found = copies_.find(from); found != copies_.end()) copies_.try_emplace(to, found->second);
    if (derived_.contains(from)) derived_.insert(to);
  }

  void follow_call(const ir::Instruction& call) {
    const auto definition = call.callee() != nullptr ? definitions_.find(call.callee()->name) : definitions_.end();
    if (definition == definitions_.end()) return;
    const auto& [results, inputs] = definition->second->signature;
    const auto operand = [&](size_t index) { return holder_of(call.operands[index].values.front()); };
    for (size_t i = 0; i < std::min(results.size(), call.callee_index()); ++i) copy(operand(i), holder_of(results[i]));
    const size_t first_input = call.callee_index() + 1;
    for (size_t i = 0; i < inputs.size() && first_input + i < call.operands.size(); ++i)
      copy(holder_of(inputs[i]), operand(first_input + i));
  }

  void follow_access(const ir::Instruction& access) {
    const isa::Space space = access.mnemonic->space();
    if (space != isa::Space::kParam && space != isa::Space::kLocal && space != isa::Space::kGeneric) return;
    const bool loads = access.is(Opcode::kLd);
    const Holder place = space == isa::Space::kParam ? holder_of(access.operand("a")->values.front()) : this;
    for (const ir::Value& value : access.operand(loads ? "d" : "b")->values) {
      if (loads) {
        copy(holder_of(value), place);
      } else if (place != this) {
        copy(place, holder_of(value));
      } else if (is_derived(value)) {
        derived_.insert(place);
      }
    }
  }

  void follow(const Site& site) {
    const ir::Instruction& instruction = *site.instruction;
    if (instruction.is_call()) return follow_call(instruction);
    if (instruction.is(Opcode::kLd, Opcode::kSt)) return follow_access(instruction);
    // Of a collective's results, only those that are sets of lanes tell who was there.
    const ir::Operand* const members = instruction.operand("members");
    const bool gives_lanes = instruction.has(Modifier::kBallot) || instruction.is(Opcode::kMatch, Opcode::kElect);
    if (members != nullptr && !gives_lanes) return;
    // What an atomic returns is the memory's, although it has added the number of lanes.
    if (instruction.has(Effect::kAtomic)) return;
    bool is_affected = instruction.is(Opcode::kActivemask);
    ir::for_each_value(
        instruction, [&](const ir::Value& value, bool is_written) { is_affected |= !is_written && is_derived(value); });
    ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
      if (!is_affected || !is_written || value.reg == nullptr) return;
      derived_.insert(value.reg);
      decides_a_predicate_ |= value.reg->type == isa::Type::kPred;
      if (instruction.is(Opcode::kActivemask)) copies_.try_emplace(value.reg, &site);
      if (instruction.is(Opcode::kMov)) copy(value.reg, holder_of(instruction.operands[1].values.front()));
    });
  }

  std::unordered_map<std::string_view, const ir::Function*> definitions_;
  std::unordered_map<Holder, const Site*> copies_;
  std::unordered_set<Holder> derived_;
  bool decides_a_predicate_ = false;
};

}  // namespace

AssumedMembers::AssumedMembers(const machine::Kernel& kernel) {
  // Before sm_70, the lanes on one path are always together.
  if (kernel.entry().function->module->target.architecture.sm < 70 ||
      !kernel.has_instruction([](const ir::Instruction& each) { return each.is(Opcode::kActivemask); }))
    return;
  const ActiveMaskFlow flow(kernel);
  if (flow.decides_a_predicate()) return;
  for (const Site& site : kernel.sites) {
    const ir::Instruction& instruction = *site.instruction;
    const ir::Operand* const members = instruction.operand("members");
    const Site* const source = members != nullptr ? flow.source_of(members->values.front()) : nullptr;
    if (source == nullptr) continue;
    // A vote for any or all lanes usually chooses between two ways to the same result.
    if (instruction.is(Opcode::kVote) && !instruction.has(Modifier::kBallot)) continue;
    if (instruction.is(Opcode::kShfl) && flow.is_derived(instruction.operand("b")->values.front())) continue;
    sources_[&site] = source;
  }
}

}  // namespace ptxrun::sanitize
