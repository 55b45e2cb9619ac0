#include "interp/machine/block.h"
#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"

namespace ptxrun::ops {
namespace {

template <class Whole, class Half>
Whole join(Half low, Half high) {
  return static_cast<Whole>(static_cast<Whole>(high) << (8 * sizeof(Half)) | low);
}

template <class Whole, class Half>
std::pair<Half, Half> halves(Whole whole) {
  return {static_cast<Half>(whole), static_cast<Half>(whole >> (8 * sizeof(Half)))};
}

/// Packs `parts` into `whole`, or unpacks it into them, by halves.
void repack(Emitter& e, bool packs, Slot whole, uint32_t bits, std::span<const Slot> parts) {
  const Type half_type = isa::type_with(isa::TypeKind::kBits, bits / 2);
  const bool has_quarters = parts.size() == 4;
  const Slot low = has_quarters ? e.temporary(half_type) : parts[0];
  const Slot high = has_quarters ? e.temporary(half_type) : parts[1];
  const auto quarters = [&] {
    repack(e, packs, low, bits / 2, parts.first(2));
    repack(e, packs, high, bits / 2, parts.last(2));
  };
  const auto emit = [&]<class Whole, class Half> {
    if constexpr (sizeof(Whole) == 16) {
      packs ? threadwise<join<Whole, Half>>(e, {whole, low, high})
            : threadwise<halves<Whole, Half>>(e, {low, high, whole});
    } else {
      packs ? lanewise<join<Whole, Half>>(e, {whole, low, high}) : lanewise<halves<Whole, Half>>(e, {low, high, whole});
    }
  };
  if (has_quarters && packs) quarters();
  switch (bits) {
    case 16: emit.operator()<uint16_t, uint8_t>(); break;
    case 32: emit.operator()<uint32_t, uint16_t>(); break;
    case 64: emit.operator()<uint64_t, uint32_t>(); break;
    default: emit.operator()<Uint128, uint64_t>();
  }
  if (has_quarters && !packs) quarters();
}

void complete_pending_mma(const Op& /*op*/, const Step& step) {
  for (const uint32_t warp : step.threads.warps())
    step.block.async.completion_of(machine::AsyncWork::Queue::kWgmma, warp * kWarpSize)();
}

/// Compilers copy the accumulators of an mma that is still pending, and count on ptxas to merge the two registers.
void follow_pending_mma(Emitter& e) {
  bool moves_sum = false;
  ir::for_each_value(e.instruction(), [&](const ir::Value& value, bool /*is_written*/) {
    moves_sum |= value.reg != nullptr && e.frame().accumulates(*value.reg);
  });
  if (moves_sum) e.emit<complete_pending_mma>();
}

void lower_mov(Emitter& e) {
  if (e.options().async == AsyncSchedule::kLate) follow_pending_mma(e);
  Slots from = e.slots("a");
  const Slots to = e.slots("d");
  if (from.size() > to.size()) return repack(e, true, to.front(), isa::bits_of(e.type()), from);
  if (from.size() < to.size()) return repack(e, false, from.front(), isa::bits_of(e.type()), to);
  // The elements of a vector may change places.
  for (Slot& element : std::span(from).subspan(1)) {
    const Slot saved = e.temporary(e.type());
    e.copy(saved, element);
    element = saved;
  }
  for (size_t i = 0; i < to.size(); ++i) e.copy(to[i], from[i]);
}

}  // namespace

Lowerings move_lowerings() { return {{Opcode::kMov, lower_mov}}; }

}  // namespace ptxrun::ops
