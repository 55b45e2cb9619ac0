#include "interp/sanitize/footprints/site_uses.h"

#include <utility>

#include "interp/ir/liveness.h"
#include "interp/ir/used_bytes.h"

namespace ptxrun::sanitize {
namespace {

Reach reach_of(const ir::Instruction& instruction) {
  if (instruction.has(Modifier::kCta, Modifier::kCluster)) return Reach::kNone;
  return instruction.has(Modifier::kSys, Modifier::kVolatile) ? Reach::kSystem : Reach::kDevice;
}

/// Programs poll with atomicAdd(flag, 0) and the like.
bool changes_nothing(const ir::Instruction& atomic) {
  const ir::Operand* const operand = atomic.has(Modifier::kAdd, Modifier::kOr) ? atomic.operand("b") : nullptr;
  return operand != nullptr && std::ranges::all_of(operand->values, [](const ir::Value& value) {
           return value.kind == ir::Value::Kind::kConstant && value.bits == 0;
         });
}

/// The analyses of one function, of which few kernels need the second.
struct ResultUses {
  explicit ResultUses(const ir::Function& of) : function(of), bytes(of) {}

  bool is_result_read(const ir::Instruction& instruction) {
    const ir::Operand* const result = instruction.operand("d");
    if (result == nullptr) return false;
    if (!liveness) liveness = ir::analyze_liveness(function, ir::build_control_flow(function));
    return std::ranges::any_of(result->values, [&](const ir::Value& value) {
      return value.reg != nullptr && (value.reg->module_scope || liveness->is_read[value.reg->index]);
    });
  }

  const ir::Function& function;
  ir::UsedBytes bytes;
  std::optional<ir::Liveness> liveness;
};

void describe_access(SiteUse& site, const ir::Instruction& instruction, ResultUses& results) {
  using enum Effect;
  Use& use = site.use;
  if (instruction.has(kStrong)) {
    use.scope = reach_of(instruction);
    if (use.scope == Reach::kNone) return;
    const bool updates = instruction.has(kAtomic) && !instruction.has(kExchange) && !changes_nothing(instruction);
    use.type = updates ? Use::Type::kUpdate : Use::Type::kFlag;
    use.observes = results.is_result_read(instruction);
    if (instruction.has(kRelease)) use.release = use.scope;
    // As within a launch, taking a ticket counts as an acquire.
    const bool is_ticket = updates && use.observes && instruction.has(Modifier::kAdd, Modifier::kInc, Modifier::kDec);
    site.acquires = instruction.has(kAcquire) || is_ticket;
  } else if (instruction.is(Opcode::kLd)) {
    site.used_bytes = results.bytes.of(instruction);
    // The first guess of an atomicCAS loop may be stale.
    if (results.bytes.is_compared_by_swap(instruction)) use = {.type = Use::Type::kUpdate, .scope = Reach::kSystem};
  }
}

}  // namespace

SiteUses::SiteUses(const machine::Kernel& kernel) : all(kernel.sites.size()) {
  std::optional<ResultUses> results;
  for (const machine::Site& site : kernel.sites) {
    const ir::Instruction& instruction = *site.instruction;
    SiteUse& each = all[site.number];
    if (instruction.has(Effect::kFence) && !instruction.has(Effect::kProxyFence)) each.fence = reach_of(instruction);
    const isa::Effects& effects = instruction.effects();
    each.may_access_global = effects.may_access(isa::Space::kGlobal) || effects.may_load(isa::Space::kConst);
    if (!each.may_access_global) continue;
    each.slot = slots++;
    if (!results || &results->function != site.code->function) results.emplace(*site.code->function);
    describe_access(each, instruction, *results);
  }
  // Programs pair __threadfence_system with plain atomics, which work on a GPU although their scope is the device.
  if (std::ranges::count(all, Reach::kSystem, &SiteUse::fence) == 0) return;
  for (SiteUse& each : all) {
    if (each.use.scope == Reach::kDevice) each.use.scope = Reach::kSystem;
  }
}

}  // namespace ptxrun::sanitize
