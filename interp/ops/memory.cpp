#include "interp/ops/access.h"
#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"

namespace ptxrun::ops {
namespace {

using machine::Direction;
using machine::SetBits;

template <class T>
using CellFor = std::conditional_t<sizeof(T) < 4, uint32_t, T>;

template <class T>
void load(const Op& op, const Step& step) {
  const auto reach = op.parameters<Reach>();
  for_each_warp_access(op, step, reach, Direction::kRead, sizeof(T),
                       [&](uint32_t warp, SetBits lanes, const WarpPointers& at) {
                         for (size_t i = 0; i < reach.count; ++i) {
                           auto* const cells = step.registers.cells<CellFor<T>>(op.slots[i], warp);
                           for (const uint32_t lane : lanes) {
                             // NOLINTNEXTLINE(bugprone-signed-char-misuse): .s8 extends its sign.
                             cells[lane] = static_cast<CellFor<T>>(load_as<T>(at[lane] + i * sizeof(T)));
                           }
                         }
                       });
}

/// From one address that every thread shares.
template <class T>
void load_uniform(const Op& op, const Step& step) {
  const auto reach = op.parameters<Reach>();
  if (reach.polls) step.block.scheduler.note_polling();
  machine::Accessor accessor(step, reach.space, Direction::kRead, reach.count * sizeof(T));
  std::byte* const at = accessor.at(step.threads.first_thread(), reach.offset_in(step));
  if (op.site != nullptr) [[unlikely]] {
    WarpPointers pointers;
    pointers.fill(at);
    for (const uint32_t warp : step.threads.warps())
      announce(step, {Direction::kRead, reach.count * uint32_t{sizeof(T)}, warp, step.threads[warp], pointers});
  }
  for (size_t i = 0; i < reach.count; ++i)
    step.registers.fill(op.slots[i], step.threads, static_cast<Uint128>(load_as<T>(at + i * sizeof(T))));
}

template <class T>
void store(const Op& op, const Step& step) {
  const auto reach = op.parameters<Reach>();
  for_each_warp_access(op, step, reach, Direction::kWrite, sizeof(T),
                       [&](uint32_t warp, SetBits lanes, const WarpPointers& at) {
                         for (size_t i = 0; i < reach.count; ++i) {
                           const auto* const cells = step.registers.cells<CellFor<T>>(op.slots[i], warp);
                           for (const uint32_t lane : lanes)
                             store_as(at[lane] + i * sizeof(T), static_cast<T>(cells[lane]));
                         }
                       });
}

template <class Visit>
void with_memory_type(Type type, const Visit& visit) {
  switch (isa::bits_of(type)) {
    case 8: return with_sign<int8_t>(isa::is_signed(type), visit);
    case 16: return with_sign<int16_t>(isa::is_signed(type), visit);
    case 128: return visit.template operator()<Uint128>();
    default: with_cell(type, visit);
  }
}

void lower_load(Emitter& e) {
  Slots slots = e.slots("d");
  Reach reach = reach_of(e, slots.size(), slots);
  reach.polls = e.mnemonic().which({"volatile", "relaxed", "acquire", "cv", "cg"}).has_value();
  const bool is_uniform = slots.back().bank == machine::Bank::kConstant && reach.space != Space::kLocal;
  with_memory_type(e.type(), [&]<class T> { e.emit(is_uniform ? load_uniform<T> : load<T>, slots, reach); });
}

void lower_store(Emitter& e) {
  Slots slots = e.slots("b");
  const Reach reach = reach_of(e, slots.size(), slots);
  with_memory_type(e.type(), [&]<class T> { e.emit(in_scheduled_order<store<T>>(e), slots, reach); });
}

struct WindowShift {
  Space space;
  bool to_generic;
};

void convert_address(const Op& op, const Step& step) {
  const auto [space, to_generic] = op.parameters<WindowShift>();
  const uint64_t window = machine::window_of(step.block.grid, space);
  for (const uint32_t warp : step.threads.warps()) {
    const auto* const from = step.registers.cells<uint64_t>(op.slots[1], warp);
    machine::WarpCells<uint64_t> to;
    for (uint32_t lane = 0; lane < machine::kWarpSize; ++lane)
      to[lane] = to_generic ? from[lane] + window : from[lane] - window;
    step.registers.set_cells(op.slots[0], warp, step.threads[warp], to);
  }
}

void lower_cvta(Emitter& e) {
  const ir::Variable* variable = e.instruction().operand("a")->values.front().variable;
  const bool is_in_frame = variable != nullptr && e.frame().offset_of(*variable);
  e.emit(convert_address, e.all_slots(),
         WindowShift{is_in_frame ? Space::kLocal : e.mnemonic().space(), e.instruction().is("cvta")});
}

void test_window(const Op& op, const Step& step) {
  step.threads.for_each([&](uint32_t thread) {
    const auto address = static_cast<uint64_t>(step.registers.read(op.slots[1], thread));
    step.registers.write(op.slots[0], thread,
                         machine::is_in_window(step.block, op.parameters<Space>(), address) ? 1 : 0);
  });
}

/// slots: the result, the size, the alignment and the stack pointer.
void allocate_on_stack(const Op& op, const Step& step) {
  constexpr uint32_t kLeastAlignment = 16;
  step.threads.for_each([&](uint32_t thread) {
    const uint32_t top = step.block.push(thread, step.registers.read32(op.slots[3], thread),
                                         static_cast<uint64_t>(step.registers.read(op.slots[1], thread)),
                                         std::max(step.registers.read32(op.slots[2], thread), kLeastAlignment));
    step.registers.write(op.slots[3], thread, top);
    step.registers.write(op.slots[0], thread, top);
  });
}

/// slots: the stack pointer, its new value and the frame pointer.
void restore_stack(const Op& op, const Step& step) {
  step.threads.for_each([&](uint32_t thread) {
    const uint32_t top = step.registers.read32(op.slots[1], thread);
    if (top > step.registers.read32(op.slots[2], thread)) {
      throw machine::ThreadFault{FaultKind::kOutOfBounds, thread,
                                 "this stack pointer did not come from stacksave in this call"};
    }
    step.registers.write(op.slots[0], thread, step.block.push(thread, top, 0, 1));
  });
}

/// A policy is opaque, and steers only caches.
void lower_createpolicy(Emitter& e) { e.copy(e.slot("d"), e.constant(0, Type::kB64)); }

}  // namespace

Family memory_family() {
  return {
      {"ld", lower_load},
      {"ldu", lower_load},
      {"st", lower_store},
      {"cvta", lower_cvta},
      {"cvta.to", lower_cvta},
      {"isspacep",
       [](Emitter& e) {
         e.emit(test_window, e.all_slots(), e.has("shared::cluster") ? Space::kCluster : e.mnemonic().space());
       }},
      {"alloca",
       [](Emitter& e) {
         e.emit(allocate_on_stack, {e.slot("d"), e.slot("size"), e.slot("alignment"), e.code().stack_pointer});
       }},
      {"stacksave", [](Emitter& e) { e.resize(e.slot("d"), e.type(), e.code().stack_pointer, Type::kU32); }},
      {"stackrestore",
       [](Emitter& e) { e.emit(restore_stack, {e.code().stack_pointer, e.slot("a"), e.code().frame_pointer}); }},
      {"prefetch", no_effect},
      {"prefetchu", no_effect},
      {"applypriority", no_effect},
      {"discard", no_effect},
      {"createpolicy.range", lower_createpolicy},
      {"createpolicy.fractional", lower_createpolicy},
      {"createpolicy.cvt", lower_createpolicy},
  };
}

}  // namespace ptxrun::ops
