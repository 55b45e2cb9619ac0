#include <fmt/format.h>

#include "interp/ops/families.h"
#include "interp/ops/modifiers.h"
#include "interp/ops/transfer.h"

namespace ptxrun::ops {
namespace {

using machine::Direction;
using machine::ThreadFault;
using Queue = machine::AsyncWork::Queue;

constexpr uint32_t kBulkGranule = 16;

struct SmallCopy {
  AddressOperand to;
  AddressOperand from;
  uint32_t size;
};

/// slots: the bytes to read, and whether to read none.
void copy_small(const Op& op, const Step& step, SmallCopy copy) {
  machine::Accessor destination(step, copy.to.space, Direction::kWrite, copy.size);
  machine::Accessor source(step, copy.from.space, Direction::kRead, copy.size);
  step.threads.for_each([&](uint32_t thread) {
    const uint32_t read =
        step.registers.read32(op.slots[1], thread) != 0 ? 0 : step.registers.read32(op.slots[0], thread);
    if (read > copy.size) {
      throw ThreadFault{FaultKind::kIllegalInstruction, thread,
                        fmt::format("a source of {} bytes, for a copy of {}", read, copy.size)};
    }
    std::byte* const to = destination.at(thread, copy.to.value(op, step, thread));
    const std::byte* const from = source.range(thread, copy.from.value(op, step, thread), read);
    if (read != 0) announce(step, machine::AsyncCopy{thread, to, from, read});
    if (read != copy.size) announce(step, machine::AsyncCopy{thread, to + read, nullptr, copy.size - read});
    step.block.async.issue(Queue::kCopies, thread, [to, from, read, size = copy.size] {
      std::fill(std::copy_n(from, read, to), to + size, std::byte{0});
    });
  });
}

void lower_small_copy(Emitter& e) {
  const auto size = static_cast<uint32_t>(e.instruction().operand("size")->values.front().bits);
  Slots slots = {e.slot("read", Type::kU32, size), e.slot("ignore", Type::kPred)};
  const SmallCopy copy{AddressOperand::of(e, "to", slots), AddressOperand::of(e, "from", slots), size};
  e.emit<copy_small>(slots, copy);
}

struct Delivery {
  AddressOperand to;
  AddressOperand from = {};
  std::optional<AddressOperand> barrier = {};
  std::optional<numerics::AtomicMode> reduction = {};
  bool multicast = false;

  MbarrierAddress barrier_for(const Op& op, const Step& step, uint32_t thread) const {
    return MbarrierAddress::of(step, thread, barrier->space, barrier->value(op, step, thread));
  }
};

Delivery delivery_of(Emitter& e, std::string_view destination, Slots& slots) {
  Delivery delivery{AddressOperand::of(e, destination, slots)};
  if (e.instruction().operand("barrier") != nullptr) delivery.barrier = AddressOperand::of(e, "barrier", slots);
  if (e.has(Effect::kAtomic)) delivery.reduction = atomic_mode_of(atomic_operation_of(e), e.type());
  return delivery;
}

/// slots: the size, and the blocks of a multicast.
void copy_bulk(const Op& op, const Step& step, Delivery delivery) {
  step.threads.for_each([&](uint32_t thread) {
    const uint32_t size = step.registers.read32(op.slots[0], thread);
    if (size % kBulkGranule != 0) {
      throw ThreadFault{FaultKind::kIllegalInstruction, thread,
                        fmt::format("a bulk copy of {} bytes, which is not a multiple of 16", size)};
    }
    Transfer transfer;
    transfer.reduction = delivery.reduction;
    const std::byte* const from = delivery.from.reach(op, step, thread, Direction::kRead, kBulkGranule, size);
    transfer.add(delivery.to.reach(op, step, thread, Direction::kWrite, kBulkGranule, size), from, size);
    if (!delivery.barrier) return std::move(transfer).send_in_group(step, thread);
    const MbarrierAddress barrier = delivery.barrier_for(op, step, thread);
    if (!delivery.multicast) return std::move(transfer).send_to(barrier, step, thread);
    transfer.multicast(barrier, static_cast<uint16_t>(step.registers.read(op.slots[1], thread)), step, thread);
  });
}

void lower_bulk_copy(Emitter& e) {
  Slots slots = {e.slot("size"), e.slot("blocks")};
  Delivery delivery = delivery_of(e, "to", slots);
  delivery.from = AddressOperand::of(e, "from", slots);
  delivery.multicast = e.has(Modifier::kMulticastCluster);
  e.emit<copy_bulk>(slots, delivery);
}

/// st.async and red.async. slots: the elements, then the addresses.
void send_registers(const Op& op, const Step& step, Delivery delivery) {
  step.threads.for_each([&](uint32_t thread) {
    Bytes data;
    for (const Slot& element : std::span(op.slots).first(delivery.to.slot))
      append_bits(data, step.registers.read(element, thread), element.cell_size);
    const auto size = static_cast<uint32_t>(data.size());
    Transfer transfer;
    transfer.reduction = delivery.reduction;
    transfer.add(delivery.to.reach(op, step, thread, Direction::kWrite, size, size), data.data(), size);
    transfer.stage();
    std::move(transfer).send_to(delivery.barrier_for(op, step, thread), step, thread);
  });
}

void lower_send(Emitter& e) {
  Slots slots = e.slots("b");
  const Delivery delivery = delivery_of(e, "a", slots);
  e.emit<send_registers>(slots, delivery);
}

template <Queue Which>
void commit(const Op& /*op*/, const Step& step) {
  step.threads.for_each([&](uint32_t thread) { step.block.async.commit(Which, thread); });
}

template <Queue Which, auto Wait = &machine::AsyncWork::wait>
void wait(const Op& op, const Step& step) {
  step.threads.for_each(
      [&](uint32_t thread) { (step.block.async.*Wait)(Which, thread, step.registers.read32(op.slots[0], thread)); });
}

/// Groups mean nothing to work that lands at once.
void emit_if_late(Emitter& e, Handler<NoParameters> handler) {
  if (e.options().async == AsyncSchedule::kLate) e.emit(handler, {e.slot("pending")});
}

}  // namespace

Lowerings async_lowerings() {
  using enum Opcode;
  return {
      {kCpAsync, lower_small_copy},
      {kCpAsyncCommitGroup, [](Emitter& e) { emit_if_late(e, kHandler<commit<Queue::kCopies>>); }},
      {kCpAsyncWaitGroup, [](Emitter& e) { emit_if_late(e, kHandler<wait<Queue::kCopies>>); }},
      {kCpAsyncWaitAll,
       [](Emitter& e) {
         emit_if_late(e, kHandler<commit<Queue::kCopies>>);
         emit_if_late(e, kHandler<wait<Queue::kCopies>>);
       }},
      {kCpAsyncBulk, lower_bulk_copy},
      {kCpReduceAsyncBulk, lower_bulk_copy},
      {kCpAsyncBulkPrefetch, no_effect},
      {kCpAsyncBulkCommitGroup, [](Emitter& e) { emit_if_late(e, kHandler<commit<Queue::kBulkCopies>>); }},
      {kCpAsyncBulkWaitGroup,
       [](Emitter& e) {
         emit_if_late(e, e.has(Modifier::kRead)
                             ? kHandler<wait<Queue::kBulkCopies, &machine::AsyncWork::wait_for_reads>>
                             : kHandler<wait<Queue::kBulkCopies>>);
       }},
      {kStAsync, lower_send},
      {kRedAsync, lower_send},
  };
}

}  // namespace ptxrun::ops
