#include <fmt/format.h>

#include "interp/ops/address_operands.h"
#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"

namespace ptxrun::ops {
namespace {

using machine::Direction;
using machine::Mbarrier;
using machine::ThreadFault;

enum SlotIndex : uint8_t { kResult, kOperand };

struct BarrierUse {
  AddressOperand address = {};
  machine::MbarrierChange fixed = {};
  /// What the operand counts: the change is `fixed`, plus this for each unit.
  int8_t bytes = 0;
  int8_t arrivals = 0;
  int8_t drops = 0;
  bool by_parity = false;

  MbarrierPlace place(const Op& op, const Step& step, uint32_t thread) const {
    return MbarrierPlace::of(step, thread, address.space, address.value(op, step, thread));
  }
  /// The same, and tells the observers.
  MbarrierPlace access(const Op& op, const Step& step, uint32_t thread,
                       Direction direction = Direction::kAtomic) const {
    const MbarrierPlace found = place(op, step, thread);
    announce(step, thread, direction, {found.at, sizeof(uint64_t)});
    return found;
  }
};

void initialize(const Op& op, const Step& step) {
  const auto use = op.parameters<BarrierUse>();
  step.threads.for_each([&](uint32_t thread) {
    const int64_t count = step.registers.read32(op.slots[kOperand], thread);
    if (count == 0 || count > Mbarrier::kMostCounted) {
      throw ThreadFault{FaultKind::kIllegalInstruction, thread,
                        fmt::format("an mbarrier expects 1 to {} arrivals, not {}", Mbarrier::kMostCounted, count)};
    }
    store_as(use.access(op, step, thread, Direction::kWrite).at, Mbarrier{count, count}.bits());
  });
}

/// The hardware only drops its cached copy.
void invalidate(const Op& op, const Step& step) {
  step.threads.for_each([&](uint32_t thread) { op.parameters<BarrierUse>().access(op, step, thread); });
}

void change(const Op& op, const Step& step) {
  const auto use = op.parameters<BarrierUse>();
  step.threads.for_each([&](uint32_t thread) {
    const int64_t count = step.registers.read32(op.slots[kOperand], thread);
    const Mbarrier before = use.access(op, step, thread)
                                .change({use.fixed.bytes + count * use.bytes, use.fixed.arrivals + count * use.arrivals,
                                         use.fixed.drops + count * use.drops},
                                        thread);
    step.registers.write(op.slots[kResult], thread, before.bits());
  });
}

void test(const Op& op, const Step& step) {
  const auto use = op.parameters<BarrierUse>();
  const auto address_of = [&](uint32_t thread) { return use.address.value(op, step, thread); };
  for (machine::ThreadSet left = step.threads; !left.empty();) {
    const uint64_t address = address_of(left.first_thread());
    const MbarrierPlace place = use.place(op, step, left.first_thread());
    if (place.block != &step.block) {
      throw ThreadFault{FaultKind::kIllegalInstruction, left.first_thread(),
                        "a thread waits only on its own block's mbarriers"};
    }
    const bool current = Mbarrier::from_bits(load_as<uint64_t>(place.at)).phase;
    machine::ThreadSet complete;
    machine::ThreadSet waiting;
    left.for_each([&](uint32_t thread) {
      if (address_of(thread) != address) return;
      const auto operand = static_cast<uint64_t>(step.registers.read(op.slots[kOperand], thread));
      const bool awaited = use.by_parity ? (operand & 1) != 0 : Mbarrier::from_bits(operand).phase;
      (awaited != current ? complete : waiting).add(thread);
    });
    if (op.site != nullptr) {
      WarpPointers at;
      at.fill(place.at);
      for (const uint32_t warp : left.warps()) {
        if (const machine::Lanes lanes = complete[warp] | waiting[warp]; lanes != 0)
          announce(step, {Direction::kRead, sizeof(uint64_t), warp, lanes, at});
      }
    }
    left.remove(complete);
    left.remove(waiting);
    step.registers.fill(op.slots[kResult], complete, 1);
    step.block.mbarriers.pass(complete);
    if (!waiting.empty()) step.block.mbarriers.wait(place.at, address, step.block.here(), waiting);
  }
}

/// An arrival that follows the thread's earlier cp.async. Without .noinc it is first added to those awaited.
void arrive_after_copies(const Op& op, const Step& step) {
  const auto use = op.parameters<BarrierUse>();
  machine::AsyncWork& async = step.block.async;
  step.threads.for_each([&](uint32_t thread) {
    const MbarrierPlace place = use.access(op, step, thread);
    if (use.fixed.arrivals != 0) place.change(use.fixed, thread);
    async.issue_for(place.at,
                    [place, thread, land_copies = async.landing_of(machine::AsyncWork::Queue::kCopies, thread)] {
                      land_copies();
                      place.change({.arrivals = 1}, thread);
                    });
  });
}

void emit_use(Emitter& e, Handler handler, Slot operand, BarrierUse use) {
  Slots slots = {e.instruction().operand("d") != nullptr ? e.slot("d") : e.temporary(Type::kB64), operand};
  use.address = AddressOperand::of(e, "a", slots);
  e.emit(handler, slots, use);
}

template <int8_t Drops>
void lower_arrive(Emitter& e) {
  if (e.has("expect_tx"))
    return emit_use(e, change, e.slot("bytes"), {.fixed = {.arrivals = 1, .drops = Drops}, .bytes = 1});
  emit_use(e, change, e.slot("count", Type::kU32, 1), {.arrivals = 1, .drops = Drops});
}

void lower_test(Emitter& e) {
  emit_use(e, test, e.slot(e.has("parity") ? "parity" : "state"), {.by_parity = e.has("parity")});
}

uint32_t pending_count(uint64_t state) { return static_cast<uint32_t>(Mbarrier::from_bits(state).pending); }

}  // namespace

Family mbarrier_family() {
  return {
      {"mbarrier.init", [](Emitter& e) { emit_use(e, initialize, e.slot("count"), {}); }},
      {"mbarrier.inval", [](Emitter& e) { emit_use(e, invalidate, {}, {}); }},
      {"mbarrier.expect_tx", [](Emitter& e) { emit_use(e, change, e.slot("bytes"), {.bytes = 1}); }},
      {"mbarrier.complete_tx", [](Emitter& e) { emit_use(e, change, e.slot("bytes"), {.bytes = -1}); }},
      {"mbarrier.arrive", lower_arrive<0>},
      {"mbarrier.arrive_drop", lower_arrive<1>},
      {"mbarrier.test_wait", lower_test},
      {"mbarrier.test_wait.parity", lower_test},
      {"mbarrier.try_wait", lower_test},
      {"mbarrier.try_wait.parity", lower_test},
      {"mbarrier.pending_count", threadwise<pending_count>},
      {"cp.async.mbarrier.arrive",
       [](Emitter& e) { emit_use(e, arrive_after_copies, {}, {.fixed = {.arrivals = e.has("noinc") ? 0 : -1}}); }},
  };
}

}  // namespace ptxrun::ops
