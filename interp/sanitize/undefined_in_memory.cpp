// Taints on their way into and out of memory.
#include <algorithm>
#include <utility>

#include "interp/machine/image.h"
#include "interp/sanitize/undefined_values.h"

namespace ptxrun::sanitize {
namespace {

using machine::kWarpSize;
using Action = TaintPlan::Action;
using Spot = MemoryTaints::Spot;

}  // namespace

void UndefinedValues::discard(const Site& site, const Step& step) {
  constexpr uint64_t kDiscardedBytes = 128;
  const ir::Value& line = site.instruction->operands.front().values.front();
  const machine::Grid& grid = step.block.grid;
  const uint64_t base = line.variable != nullptr ? grid.config.kernel.image->address_of(*line.variable) : 0;
  step.threads.for_each([&](uint32_t thread) {
    const uint64_t address = base + static_cast<uint64_t>(value_of(line, step.block, thread));
    const machine::Region region = grid.config.memory.region_near(address);
    if (region.contains(address, kDiscardedBytes))
      launch_->memory.forget(launch_->memory.find(step.block, thread, region.at(address)), kDiscardedBytes);
  });
}

void UndefinedValues::on_malloc(const Step& step, uint32_t thread, uint64_t address) {
  const machine::Region block = step.block.config.memory.region_near(address);
  if (block.size != 0) launch_->memory.forget(launch_->memory.find(step.block, thread, block.host), block.size);
}

void UndefinedValues::on_free(const Step& step, uint32_t /*thread*/, uint64_t address) {
  const machine::GlobalMemory& memory = step.block.config.memory;
  const machine::Region block = memory.region_near(address);
  if (block.size != 0 && memory.holding(block.host)->kind == machine::GlobalMemory::Kind::kHeap)
    launch_->memory.free(block.host);
}

void UndefinedValues::on_access(const Site& site, const Step& step, const machine::WarpAccess& access) {
  if (std::exchange(accessing_warp_, access.warp) != access.warp) accesses_ = 0;
  const uint32_t index = accesses_++;
  const TaintPlan& plan = launch_->plans[site];
  MemoryTaints& memory = launch_->memory;
  if (!meets_taint_ && !memory.may_be_tainted(step.block, plan.space)) return;
  for (const uint32_t lane : machine::SetBits(access.lanes)) {
    const Spot spot = memory.find(step.block, access.warp * kWarpSize + lane, access.at[lane]);
    const bool writes = access.direction == machine::Direction::kWrite;
    if (writes && (!meets_taint_ || plan.action == Action::kOther)) {
      MemoryTaints::define(spot, access.size);
      continue;
    }
    if (!writes && (!meets_taint_ || plan.action != Action::kAtomic) && MemoryTaints::is_defined(spot, access.size))
      continue;
    switch (plan.action) {
      case Action::kLoad: load(plan, site, spot, access.size); break;
      case Action::kStore: store(plan, site, spot, access.size); break;
      case Action::kAtomic: update(plan, site, spot, access.size); break;
      case Action::kLoadRows:
      case Action::kStoreRows: move_row(plan, site, spot); break;
      case Action::kLoadFragment:
      case Action::kStoreFragment: move_element(plan, site, spot, index / kWarpSize); break;
      case Action::kGroupProduct: multiply_chunk(site, spot, index); break;
      default:
        report(Actor::in(step.block, spot.thread), plan.action == Action::kCall ? "printed text" : "an mbarrier",
               memory.read(spot, access.size, site).origin);
    }
  }
}

void UndefinedValues::load(const TaintPlan& plan, const Site& site, const Spot& spot, uint32_t size) {
  const size_t element_size = isa::bytes_of(site.instruction->mnemonic->type());
  // `size` leaves out the bytes of a widened load that lie outside memory.
  for (size_t i = 0; i < plan.results.size() && i * element_size < size; ++i) {
    const Taint taint =
        launch_->memory.read(spot + i * element_size, std::min(element_size, size - i * element_size), site);
    registers_of(*spot.block)
        .write(plan.results[i], spot.thread,
               taint.with(undefined_in_extension(taint.bits, site.instruction->mnemonic->type())));
  }
}

void UndefinedValues::store(const TaintPlan& plan, const Site& site, const Spot& spot, uint32_t size) {
  const size_t element_size = size / plan.inputs.size();
  for (size_t i = 0; i < plan.inputs.size(); ++i)
    launch_->memory.write(spot + i * element_size, element_size, read(plan.inputs[i], *spot.block, spot.thread), site);
}

void UndefinedValues::update(const TaintPlan& plan, const Site& site, const Spot& spot, uint32_t size) {
  const isa::Mnemonic& mnemonic = *site.instruction->mnemonic;
  const size_t element_size = std::min(isa::bytes_of(mnemonic.type()), size);
  const Block& block = *spot.block;
  taints_.clear();
  for (size_t i = 0; i < size / element_size; ++i) {
    const Taint old = taints_.emplace_back(launch_->memory.read(spot + i * element_size, element_size, site));
    const Taint operand = read(plan.inputs[i], block, spot.thread);
    Taint both = operand;
    both |= old;
    // The lanes before this one have yet to change the value, so only the operand's bits can settle anything.
    const Bits b{value_of(*plan.inputs[i].value, block, spot.thread), operand.bits};
    Taint updated = mnemonic.has(Effect::kExchange) ? operand
                    : mnemonic.has(Modifier::kAnd)  ? both.with(undefined_in_and({kEveryBit, old.bits}, b))
                    : mnemonic.has(Modifier::kOr)   ? both.with(undefined_in_or({0, old.bits}, b))
                    : mnemonic.has(Modifier::kXor)  ? both
                                                    : both.smeared();
    if (mnemonic.has(Effect::kCompareAndSwap) &&
        (updated || load_bits({spot.host, size}) == (b.value & plan.inputs[0].bits) ||
         size < isa::bytes_of(mnemonic.type())))
      updated |= read(plan.inputs[1], block, spot.thread);
    launch_->memory.write(spot + i * element_size, element_size, updated, site);
  }
  for (size_t i = 0; i < plan.results.size(); ++i) registers_of(block).write(plan.results[i], spot.thread, taints_[i]);
}

void UndefinedValues::on_copy(const Site& site, const Step& step, const machine::AsyncCopy& copy) {
  MemoryTaints& memory = launch_->memory;
  const TaintPlan& plan = launch_->plans[site];
  const Spot to = memory.find(step.block, copy.thread, copy.to);
  if (plan.action == Action::kSend && !copy.reduces) return store(plan, site, to, copy.size);
  if (plan.action == Action::kSend) return update(plan, site, to, copy.size);
  if (copy.from == nullptr) return copy.reduces ? void() : MemoryTaints::define(to, copy.size);
  const Spot from = memory.find(step.block, copy.thread, copy.from);
  if (!copy.reduces) return memory.copy(from, to, copy.size, site);
  if (MemoryTaints::is_defined(from, copy.size) && MemoryTaints::is_defined(to, copy.size)) return;
  // A tensor's elements have a size that the instruction does not give, and none is below this.
  constexpr size_t kPart = 2;
  for (size_t i = 0; i < copy.size; i += kPart) {
    Taint both = memory.read(from + i, kPart, site);
    both |= memory.read(to + i, kPart, site);
    memory.write(to + i, kPart, both.smeared(), site);
  }
}

}  // namespace ptxrun::sanitize
