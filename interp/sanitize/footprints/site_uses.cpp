#include "interp/sanitize/footprints/site_uses.h"

#include "interp/sanitize/races/semantics.h"

namespace ptxrun::sanitize {
namespace {

Reach reach_of(const ir::Instruction& instruction) {
  if (instruction.has(Modifier::kCta, Modifier::kCluster)) return Reach::kNone;
  return instruction.has(Modifier::kSys, Modifier::kVolatile) ? Reach::kSystem : Reach::kDevice;
}

void describe_access(SiteUse& site, const ir::Instruction& instruction, const Semantics& semantics) {
  using enum Effect;
  site.used_bytes = semantics.used_bytes;
  if (!semantics.is_strong()) return;
  Use& use = site.use;
  if (!instruction.has(kStrong)) {
    // It is the first guess of an atomicCAS loop, which may be stale.
    use = {.type = Use::Type::kUpdate, .scope = Reach::kSystem};
    return;
  }
  use.scope = reach_of(instruction);
  if (use.scope == Reach::kNone) return;
  const bool polls = semantics.is_poll && (semantics.may_only_read || semantics.may_lock);
  use.type = semantics.has(kAtomic) && !semantics.has(kExchange) && !polls ? Use::Type::kUpdate : Use::Type::kFlag;
  use.observes = semantics.observes;
  if (semantics.has(kRelease)) use.release = use.scope;
  site.acquires = semantics.has(kAcquire) || semantics.is_ticket;
}

}  // namespace

SiteUses::SiteUses(const machine::Kernel& kernel) : all(kernel.sites.size()) {
  const KernelSemantics& semantics = kernel.analysis<KernelSemantics>();
  for (const machine::Site& site : kernel.sites) {
    const ir::Instruction& instruction = *site.instruction;
    SiteUse& each = all[site.number];
    if (instruction.has(Effect::kFence) && !instruction.has(Effect::kProxyFence)) each.fence = reach_of(instruction);
    const isa::Effects& effects = instruction.effects();
    each.may_access_global = effects.may_access(isa::Space::kGlobal) || effects.may_load(isa::Space::kConst);
    if (!each.may_access_global) continue;
    each.slot = slots++;
    describe_access(each, instruction, semantics[site.number]);
  }
  // Programs pair __threadfence_system with plain atomics, which work on a GPU although their scope is the device.
  if (std::ranges::count(all, Reach::kSystem, &SiteUse::fence) == 0) return;
  for (SiteUse& each : all) {
    if (each.use.scope == Reach::kDevice) each.use.scope = Reach::kSystem;
  }
}

}  // namespace ptxrun::sanitize
