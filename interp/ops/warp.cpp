#include "interp/machine/block.h"
#include "interp/numerics/bits.h"
#include "interp/ops/families.h"

namespace ptxrun::ops {
namespace {

using machine::kAllLanes;
using machine::Lanes;
using machine::SetBits;
using machine::WarpInputs;
using machine::WarpOperation;
using machine::WarpResults;

enum class Shuffle : uint8_t { kUp, kDown, kButterfly, kIndex };

template <Shuffle Mode>
void shuffle(const WarpInputs& in, Lanes members, WarpResults& out) {
  for (const uint32_t lane : SetBits(members)) {
    const auto self = static_cast<int>(lane);
    const auto offset = static_cast<int>(in.b[lane] & 31);
    const auto segment = static_cast<int>(in.c[lane] >> 8 & 31);
    const int limit = (self & segment) | (static_cast<int>(in.c[lane] & 31) & ~segment);
    const int source = Mode == Shuffle::kUp          ? self - offset
                       : Mode == Shuffle::kDown      ? self + offset
                       : Mode == Shuffle::kButterfly ? self ^ offset
                                                     : (self & segment) | (offset & ~segment);
    const bool in_range = Mode == Shuffle::kUp ? source >= limit : source <= limit;
    out.d[lane] = static_cast<uint32_t>(in.a[static_cast<size_t>(in_range ? source : self)]);
    out.p |= in_range ? Lanes{1} << lane : 0;
  }
}

Lanes holding(const WarpInputs& in, Lanes members, uint64_t value) {
  Lanes lanes = 0;
  for (const uint32_t lane : SetBits(members)) lanes |= in.a[lane] == value ? Lanes{1} << lane : 0;
  return lanes;
}

bool all_equal(const WarpInputs& in, Lanes members) {
  return holding(in, members, in.a[machine::lowest(members)]) == members;
}
Lanes for_all_if(bool condition) { return condition ? kAllLanes : 0; }

void vote_all(const WarpInputs& in, Lanes members, WarpResults& out) {
  out.p = for_all_if(holding(in, members, 0) == 0);
}
void vote_any(const WarpInputs& in, Lanes members, WarpResults& out) {
  out.p = for_all_if(holding(in, members, 1) != 0);
}
void vote_uniform(const WarpInputs& in, Lanes members, WarpResults& out) { out.p = for_all_if(all_equal(in, members)); }
void ballot(const WarpInputs& in, Lanes members, WarpResults& out) { out.d.fill(holding(in, members, 1)); }
void active_mask(const WarpInputs& /*in*/, Lanes members, WarpResults& out) { out.d.fill(members); }
void only_wait(const WarpInputs& /*in*/, Lanes /*members*/, WarpResults& /*out*/) {}

void match_any(const WarpInputs& in, Lanes members, WarpResults& out) {
  for (const uint32_t lane : SetBits(members)) out.d[lane] = holding(in, members, in.a[lane]);
}

void match_all(const WarpInputs& in, Lanes members, WarpResults& out) {
  out.p = for_all_if(all_equal(in, members));
  out.d.fill(members & out.p);
}

template <class T, T Combine(T, T)>
void reduce(const WarpInputs& in, Lanes members, WarpResults& out) {
  auto total = static_cast<T>(in.a[machine::lowest(members)]);
  for (const uint32_t lane : SetBits(members & (members - 1))) total = Combine(total, static_cast<T>(in.a[lane]));
  out.d.fill(static_cast<uint32_t>(total));
}

/// The GPU elects the lowest lane, and the manual allows any.
template <bool Lowest>
void elect(const WarpInputs& /*in*/, Lanes members, WarpResults& out) {
  out.p = Lowest ? members & -members : std::bit_floor(members);
  out.d.fill(machine::lowest(out.p));
}

/// Of an 8x8 matrix of 16-bit elements, of which each lane holds two neighbours in a row.
void transpose(const WarpInputs& in, Lanes members, WarpResults& out) {
  const auto element = [&](uint32_t row, uint32_t column) {
    return uint32_t{static_cast<uint16_t>(in.a[row * 4 + column / 2] >> (column % 2 * 16))};
  };
  for (const uint32_t lane : SetBits(members)) {
    const uint32_t row = lane / 4;
    const uint32_t column = lane % 4 * 2;
    out.d[lane] = element(column, row) | element(column + 1, row) << 16;
  }
}

void meet(const Op& /*op*/, const Step& step) { step.block.meetings.arrive(step.block.here(), step.threads); }
void run_with_present(const Op& /*op*/, const Step& step) {
  step.block.meetings.run_with_present(step.block.here(), step.threads);
}
void converge(const Op& /*op*/, const Step& step) { step.block.scheduler.converge(step.threads); }

void emit_operation(Emitter& e, WarpOperation operation) {
  const Slots results = e.slots("d");
  const bool gives_predicate = !results.empty() && results.front().is_predicate();
  const Slot d = results.empty() || gives_predicate ? e.temporary(Type::kB32) : results.front();
  const Slot p = gives_predicate ? results.front() : e.paired_predicate();
  const Slots slots = {d, p, e.slot("a"), e.slot("b"), e.slot("c"), e.slot("members", Type::kB32, kAllLanes)};
  if (!e.has("sync") && e.options().schedule != 0) e.emit(converge, {});
  e.emit(e.has("sync") ? meet : run_with_present, slots, operation);
}

/// Emits the operation that stands where the instruction's modifier does.
void emit_by_modifier(Emitter& e, std::initializer_list<std::string_view> words,
                      std::initializer_list<WarpOperation> operations) {
  emit_operation(e, std::data(operations)[e.mnemonic().which(words).value_or(0)]);
}

template <class T>
void emit_reduction(Emitter& e) {
  using namespace numerics;
  emit_by_modifier(e, {"add", "min", "max", "and", "or", "xor"},
                   {reduce<T, add>, reduce<T, extreme<T, false>>, reduce<T, extreme<T, true>>, reduce<T, bit_and>,
                    reduce<T, bit_or>, reduce<T, bit_xor>});
}

void lower_shfl(Emitter& e) {
  using enum Shuffle;
  emit_by_modifier(e, {"up", "down", "bfly", "idx"},
                   {shuffle<kUp>, shuffle<kDown>, shuffle<kButterfly>, shuffle<kIndex>});
}

}  // namespace

Family warp_family() {
  return {
      {"shfl", lower_shfl},
      {"vote",
       [](Emitter& e) {
         emit_by_modifier(e, {"all", "any", "uni", "ballot"}, {vote_all, vote_any, vote_uniform, ballot});
       }},
      {"match", [](Emitter& e) { emit_by_modifier(e, {"any", "all"}, {match_any, match_all}); }},
      {"redux", [](Emitter& e) { (isa::is_signed(e.type()) ? emit_reduction<int32_t> : emit_reduction<uint32_t>)(e); }},
      {"elect", [](Emitter& e) { emit_operation(e, e.options().variation % 2 == 0 ? elect<true> : elect<false>); }},
      {"movmatrix", [](Emitter& e) { emit_operation(e, transpose); }},
      {"activemask", [](Emitter& e) { emit_operation(e, active_mask); }},
      {"bar.warp", [](Emitter& e) { emit_operation(e, only_wait); }},
  };
}

}  // namespace ptxrun::ops
