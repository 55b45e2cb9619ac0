#include "interp/ops/address_operands.h"
#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"

namespace ptxrun::ops {
namespace {

using machine::Mbarrier;

enum SlotIndex : uint8_t { kResult, kOperand };

struct BarrierUse {
  AddressOperand address = {};
  machine::MbarrierChange fixed = {};
  machine::MbarrierChange per_unit = {};  ///< The change is `fixed`, plus this times the operand.
  bool by_parity = false;

  /// Finds the mbarrier, and tells the observers of the access.
  MbarrierAddress access(const Op& op, const Step& step, uint32_t thread,
                         Direction direction = Direction::kAtomic) const {
    const MbarrierAddress found = address.mbarrier(op, step, thread);
    announce(step, thread, direction, {found.at, sizeof(uint64_t)});
    return found;
  }
};

void initialize(const Op& op, const Step& step, BarrierUse use) {
  step.threads.for_each([&](uint32_t thread) {
    const int64_t count = step.registers.read32(op.slots[kOperand], thread);
    if (count == 0 || count > Mbarrier::kMostCounted)
      throw illegal_instruction(thread, "an mbarrier expects 1 to {} arrivals, not {}", Mbarrier::kMostCounted, count);
    store_as(use.access(op, step, thread, Direction::kWrite).at, Mbarrier{count, count}.bits());
  });
}

/// The hardware only drops its cached copy.
void invalidate(const Op& op, const Step& step, BarrierUse use) {
  step.threads.for_each([&](uint32_t thread) { use.access(op, step, thread); });
}

void change(const Op& op, const Step& step, BarrierUse use) {
  step.threads.for_each([&](uint32_t thread) {
    const int64_t count = step.registers.read32(op.slots[kOperand], thread);
    const machine::MbarrierChange total{use.fixed.bytes + count * use.per_unit.bytes,
                                        use.fixed.arrivals + count * use.per_unit.arrivals,
                                        use.fixed.drops + count * use.per_unit.drops};
    const Mbarrier before = use.access(op, step, thread).change(total, thread);
    step.registers.write(op.slots[kResult], thread, before.bits());
  });
}

void test(const Op& op, const Step& step, BarrierUse use) {
  const auto address_of = [&](uint32_t thread) { return use.address.value(op, step, thread); };
  for (ThreadSet left = step.threads; !left.empty();) {
    const uint64_t address = address_of(left.first_thread());
    const MbarrierAddress mbarrier = use.address.mbarrier(op, step, left.first_thread());
    if (mbarrier.block != &step.block)
      throw illegal_instruction(left.first_thread(), "a thread waits only on its own block's mbarriers");
    const bool current = Mbarrier::from_bits(load_as<uint64_t>(mbarrier.at)).phase;
    ThreadSet complete;
    ThreadSet waiting;
    left.for_each([&](uint32_t thread) {
      if (address_of(thread) != address) return;
      const uint64_t operand = step.registers.read64(op.slots[kOperand], thread);
      const bool awaited = use.by_parity ? (operand & 1) != 0 : Mbarrier::from_bits(operand).phase;
      (awaited != current ? complete : waiting).add(thread);
    });
    if (op.site != nullptr) {
      WarpPointers at;
      at.fill(mbarrier.at);
      for (const uint32_t warp : left.warps()) {
        if (const Lanes lanes = complete[warp] | waiting[warp]; lanes != 0)
          announce(step, {Direction::kRead, sizeof(uint64_t), warp, lanes, at});
      }
    }
    left.remove(complete);
    left.remove(waiting);
    step.registers.fill(op.slots[kResult], complete, 1);
    step.block.mbarriers.pass(complete);
    if (!waiting.empty()) step.block.mbarriers.wait(mbarrier.at, address, step.block.here(), waiting);
  }
}

/// An arrival that follows the thread's earlier cp.async. Without .noinc it is first added to those awaited.
void arrive_after_copies(const Op& op, const Step& step, BarrierUse use) {
  machine::AsyncWork& async = step.block.async;
  step.threads.for_each([&](uint32_t thread) {
    const MbarrierAddress mbarrier = use.access(op, step, thread);
    if (use.fixed.arrivals != 0) mbarrier.change(use.fixed, thread);
    async.issue_for(mbarrier.at, [mbarrier, thread,
                                  complete_copies = async.completion_of(machine::AsyncWork::Queue::kCopies, thread)] {
      complete_copies();
      mbarrier.change({.arrivals = 1}, thread);
    });
  });
}

template <auto Function>
void emit_use(Emitter& e, Slot operand, BarrierUse use) {
  Slots slots = {e.instruction().operand("d") != nullptr ? e.slot("d") : e.temporary(Type::kB64), operand};
  use.address = AddressOperand::of(e, "a", slots);
  e.emit<Function>(slots, use);
}

template <int8_t Drops>
void lower_arrive(Emitter& e) {
  if (e.has(Modifier::kExpectTx))
    return emit_use<change>(e, e.slot("bytes"), {.fixed = {.arrivals = 1, .drops = Drops}, .per_unit = {.bytes = 1}});
  emit_use<change>(e, e.slot("count", Type::kU32, 1), {.per_unit = {.arrivals = 1, .drops = Drops}});
}

void lower_test(Emitter& e) {
  emit_use<test>(e, e.slot(e.has(Modifier::kParity) ? "parity" : "state"), {.by_parity = e.has(Modifier::kParity)});
}

uint32_t pending_count(uint64_t state) { return static_cast<uint32_t>(Mbarrier::from_bits(state).pending); }

}  // namespace

Lowerings mbarrier_lowerings() {
  using enum Opcode;
  return {
      {kMbarrierInit, [](Emitter& e) { emit_use<initialize>(e, e.slot("count"), {}); }},
      {kMbarrierInval, [](Emitter& e) { emit_use<invalidate>(e, {}, {}); }},
      {kMbarrierExpectTx, [](Emitter& e) { emit_use<change>(e, e.slot("bytes"), {.per_unit = {.bytes = 1}}); }},
      {kMbarrierCompleteTx, [](Emitter& e) { emit_use<change>(e, e.slot("bytes"), {.per_unit = {.bytes = -1}}); }},
      {kMbarrierArrive, lower_arrive<0>},
      {kMbarrierArriveDrop, lower_arrive<1>},
      {kMbarrierTestWait, lower_test},
      {kMbarrierTestWaitParity, lower_test},
      {kMbarrierTryWait, lower_test},
      {kMbarrierTryWaitParity, lower_test},
      {kMbarrierPendingCount, threadwise<pending_count>},
      {kCpAsyncMbarrierArrive,
       [](Emitter& e) {
         emit_use<arrive_after_copies>(e, {}, {.fixed = {.arrivals = e.has(Modifier::kNoinc) ? 0 : -1}});
       }},
  };
}

}  // namespace ptxrun::ops
