#include "interp/sanitize/races/semantics.h"

#include <utility>

#include "interp/ir/used_bytes.h"
#include "interp/observe/touches.h"
#include "interp/sanitize/races/purposes.h"
#include "support/bytes.h"

namespace ptxrun::sanitize {
namespace {

Queue queue_of(const isa::Effects& effects) {
  if (effects.has(Effect::kWgmmaQueue)) return Queue::kWgmma;
  if (effects.has(Effect::kTensorQueue)) return Queue::kTensorCore;
  if (effects.has(Effect::kBulkQueue, Effect::kAsyncProxy)) return Queue::kBulkCopies;
  return effects.has(Effect::kCopyQueue, Effect::kAsync) ? Queue::kCopies : Queue::kNone;
}

Semantics from_effects(const ir::Instruction& instruction) {
  using enum Effect;
  Semantics result{instruction.effects()};
  const bool is_data_access = observe::is_data_access(instruction);
  result.is_mbarrier = result.has(kMbarrier) && (!result.has(kAsync) || result.has(kArrive));
  if (!result.is_mbarrier && !result.has(kProxyFence)) result.queue = queue_of(result);
  // An mbarrier's scope limits only what an arrival releases, so its accesses keep the widest scope.
  if (is_data_access || result.has(kFence)) {
    if (instruction.has(Modifier::kCta)) result.scope = Scope::kBlock;
    if (instruction.has(Modifier::kCluster)) result.scope = Scope::kCluster;
  }
  result.observes = result.is_strong() && (result.is_mbarrier || instruction.operand("d") != nullptr);
  result.stores = result.has(kStore) && !result.has(kAsync, kCall) && !(result.is_mbarrier && result.has(kAtomic));
  const isa::Space space = instruction.mnemonic->space();
  result.cannot_race = space == isa::Space::kConst || space == isa::Space::kParam;
  if (is_data_access && !result.has(kAtomic))
    result.element_size = static_cast<uint8_t>(isa::bytes_of(instruction.mnemonic->type()));
  if (is_data_access && result.is_strong()) {
    result.is_volatile = instruction.has(Modifier::kVolatile);
    result.has_default_order =
        !instruction.has(Modifier::kRelaxed, Modifier::kAcquire, Modifier::kRelease, Modifier::kAcqRel);
  }
  result.expects_others = result.is_strong() && !result.has_default_order;
  return result;
}

}  // namespace

KernelSemantics::KernelSemantics(const machine::Kernel& kernel)
    : in_lockstep(kernel.entry().function->module->target.architecture.sm < 70) {
  sites_.reserve(kernel.sites.size());
  const ir::Function* function = nullptr;
  std::optional<ir::UsedBytes> used;
  for (const machine::Site& site : kernel.sites) {
    if (std::exchange(function, site.code->function) != site.code->function) used.emplace(*function);
    Semantics& semantics = sites_.emplace_back(from_effects(*site.instruction));
    if (site.instruction->is(Opcode::kLd)) {
      const uint32_t bytes = used->of(*site.instruction);
      const auto size =
          static_cast<uint32_t>(semantics.element_size * site.instruction->operands.front().values.size());
      if (bytes != 0 && bytes != low_bits(size)) semantics.used_bytes = bytes;
    }
    has_tensor_memory |= site.instruction->is(Opcode::kTcgen05Alloc);
  }
  find_purposes(kernel, sites_);
  bool can_guard_data = false;  // Without this, all that a lock guards races whichever thread comes first.
  for (Semantics& each : sites_) {
    if (each.is_strong()) each.used_bytes = kAllBytes;
    can_guard_data |= each.is_volatile || each.has(Effect::kAcquire);
    scopes |= 1U << static_cast<uint32_t>(each.scope);
    has_cluster_barrier |= each.has(Effect::kCluster) && each.has(Effect::kWait);
    has_volatile |= each.is_volatile;
    has_polls |= each.is_poll;
    has_locks |= each.may_lock;
    has_observers |= each.observes && !each.is_mbarrier;
  }
  has_locks &= can_guard_data;
}

}  // namespace ptxrun::sanitize
