#include "interp/sanitize/divergence/assumed_members.h"

#include "interp/sanitize/flow/value_flow.h"

namespace ptxrun::sanitize {
namespace {

/// How many registers and words a mask is followed through.
constexpr size_t kMaskReach = 10'000;

bool is_activemask(const ir::Instruction& instruction) { return instruction.is(Opcode::kActivemask); }

/// Whether the mask, or a set of lanes that a collective makes with it, decides a predicate. Otherwise this adds the
/// shuffles whose source lane it chooses.
bool decides_predicate(ValueFlow& flow, const ir::Instruction& activemask, std::set<const ir::Instruction*>& guided) {
  bool decides = false;
  const bool is_complete = flow.follow(activemask, kMaskReach, [&](const ValueFlow::Use& use) {
    const ir::Instruction& user = *use.instruction;
    decides |= use.operand == nullptr || user.is(Opcode::kSetp, Opcode::kElect);
    if (user.is(Opcode::kShfl) && use.is_operand("b")) guided.insert(&user);
    // What a shuffle or an atomic returns is data, although the mask has gone into it.
    return !decides && (user.effects().is_pure() || user.has(Modifier::kBallot) || user.is(Opcode::kMatch));
  });
  return decides || !is_complete;
}

}  // namespace

AssumedMembers::AssumedMembers(const machine::Kernel& kernel) {
  // Before sm_70, the lanes on one path are always together.
  if (kernel.entry().function->module->target.architecture.sm < 70 || !kernel.has_instruction(is_activemask)) return;
  auto& flow = kernel.analysis<ValueFlow>();
  std::set<const ir::Instruction*> guided;
  for (const Site& site : kernel.sites) {
    if (is_activemask(*site.instruction) && decides_predicate(flow, *site.instruction, guided)) return;
  }
  for (const Site& site : kernel.sites) {
    if (!is_activemask(*site.instruction)) continue;
    flow.follow(*site.instruction, kMaskReach, [&](const ValueFlow::Use& use) {
      const ir::Instruction& user = *use.instruction;
      // A vote for any or all lanes usually chooses between two ways to the same result.
      const bool is_hint = user.is(Opcode::kVote) && !user.has(Modifier::kBallot);
      if (use.is_operand("members") && !is_hint && !guided.contains(&user)) sources_.try_emplace(&user, &site);
      return user.is(Opcode::kMov);
    });
  }
}

}  // namespace ptxrun::sanitize
