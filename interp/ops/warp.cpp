#include "interp/machine/block.h"
#include "interp/numerics/bits.h"
#include "interp/numerics/float_unit.h"
#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"

namespace ptxrun::ops {
namespace {

using machine::WarpInputs;
using machine::WarpOperation;
using machine::WarpResults;

using enum machine::CollectiveSlots::Index;

enum class Shuffle : uint8_t { kUp, kDown, kButterfly, kIndex };

/// The lane that `lane` reads, and all ones if that is the one that it asks for.
template <Shuffle Mode>
std::pair<uint32_t, Lanes> source_of(uint32_t lane, uint32_t b, uint32_t c) {
  const auto self = static_cast<int>(lane);
  const auto offset = static_cast<int>(b & 31);
  const auto segment = static_cast<int>(c >> 8 & 31);
  const int limit = (self & segment) | (static_cast<int>(c & 31) & ~segment);
  const int source = Mode == Shuffle::kUp          ? self - offset
                     : Mode == Shuffle::kDown      ? self + offset
                     : Mode == Shuffle::kButterfly ? self ^ offset
                                                   : (self & segment) | (offset & ~segment);
  const bool in_range = Mode == Shuffle::kUp ? source >= limit : source <= limit;
  return {static_cast<uint32_t>(in_range ? source : self), -static_cast<Lanes>(in_range)};
}

template <Shuffle Mode>
void shuffle(const WarpInputs& in, Lanes members, WarpResults& out) {
  for (const uint32_t lane : SetBits(members)) {
    const auto [source, in_range] = source_of<Mode>(lane, in.b[lane], in.c[lane]);
    out.d[lane] = static_cast<uint32_t>(in.a[source]);
    out.p |= in_range & Lanes{1} << lane;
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

template <auto Combine, bool OfMagnitudes, bool KeepsNan>
void reduce_f32(const WarpInputs& in, Lanes members, WarpResults& out) {
  const auto input = [&](uint32_t lane) { return OfMagnitudes ? numerics::kF32.magnitude(in.a[lane]) : in.a[lane]; };
  // The first lane is combined with itself, which makes a lone NaN canonical.
  uint64_t total = input(machine::lowest(members));
  for (const uint32_t lane : SetBits(members)) total = Combine(total, input(lane), {.keep_nan = KeepsNan});
  out.d.fill(static_cast<uint32_t>(total));
}

/// The GPU elects the lowest lane, and the manual allows any.
template <bool Lowest>
void elect(const WarpInputs& /*in*/, Lanes members, WarpResults& out) {
  out.p = Lowest ? members & -members : std::bit_floor(members);
  out.d.fill(machine::lowest(out.p));
}

/// Transposes an 8x8 matrix of 16-bit elements, of which each lane holds two neighbours in a row.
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

void arrive(const Op& /*op*/, const Step& step, WarpOperation /*operation*/) {
  step.block.collectives.arrive(step.block.here(), step.threads);
}
void run_with_present(const Op& /*op*/, const Step& step, WarpOperation /*operation*/) {
  step.block.collectives.run_with_present(step.block.here(), step.threads);
}
void converge(const Op& /*op*/, const Step& step) { step.block.scheduler.converge(step.threads); }

[[gnu::noinline]] void announce_full_warps(const Step& step) {
  for (const uint32_t warp : step.threads.warps()) {
    const machine::Participants all{step.block.here(), warp, kAllLanes, kAllLanes};
    if (step.threads[warp] == kAllLanes)
      step.block.config.observers.tell<&machine::Observer::on_collective>(step.block, std::span(&all, 1));
  }
}

/// Calls `visit(warp)` for each warp that has all 32 lanes here and in its member mask. The others arrive as usual.
template <class Visit>
void for_each_full_warp(const Op& op, const Step& step, const Visit& visit) {
  const bool has_full_mask = step.registers.read32(op.slots[kMembers], 0) == kAllLanes;
  if (has_full_mask && op.site != nullptr) [[unlikely]]
    announce_full_warps(step);
  uint32_t others = 0;
  for (const uint32_t warp : step.threads.warps()) {
    if (has_full_mask && step.threads[warp] == kAllLanes) {
      visit(warp);
    } else {
      others |= 1U << warp;
    }
  }
  for (const uint32_t warp : SetBits(others)) run_for_lanes(execute<arrive>, op, step, warp, step.threads[warp]);
}

void permute(const uint32_t* values, const WarpCells<uint32_t>& sources, uint32_t* to) {
#ifdef __clang__
  WarpCells<uint32_t> moved;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) moved[lane] = values[sources[lane]];
#else
  // GCC makes one instruction of each half with AVX-512, and finds none in a loop.
  using Half [[gnu::vector_size(64)]] = uint32_t;
  std::array<Half, 2> from, indexes;
  std::memcpy(from.data(), values, sizeof from);
  std::memcpy(indexes.data(), sources.data(), sizeof indexes);
  const std::array<Half, 2> moved = {__builtin_shuffle(from[0], from[1], indexes[0]),
                                     __builtin_shuffle(from[0], from[1], indexes[1])};
#endif
  std::memcpy(to, moved.data(), sizeof moved);
}

template <Shuffle Mode>
void shuffle_whole_warps(const Op& op, const Step& step, WarpOperation /*operation*/) {
  const auto columns = step.registers.columns<uint32_t, machine::CollectiveSlots::kMembers>(op.slots.data());
  const bool varies = !op.slots[kB].is_uniform() || !op.slots[kC].is_uniform();
  alignas(64) WarpCells<uint32_t> sources;
  Lanes in_range = 0;
  const auto find_sources = [&](uint32_t warp) {
    in_range = 0;
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      const auto [source, is_in_range] = source_of<Mode>(lane, columns[kB][warp][lane], columns[kC][warp][lane]);
      sources[lane] = source;
      in_range |= machine::Registers::kLaneBits[lane] & is_in_range;
    }
  };
  find_sources(0);
  for_each_full_warp(op, step, [&](uint32_t warp) {
    if (varies) find_sources(warp);
    permute(columns[kA][warp], sources, columns[kD][warp]);
    *columns[kP][warp] = in_range;
  });
}

void ballot_whole_warps(const Op& op, const Step& step, WarpOperation /*operation*/) {
  for_each_full_warp(op, step, [&](uint32_t warp) {
    std::fill_n(step.registers.cells<uint32_t>(op.slots[kD], warp), kWarpSize, step.registers.mask(op.slots[kA], warp));
  });
}

void pass_whole_warps(const Op& op, const Step& step, WarpOperation /*operation*/) {
  for_each_full_warp(op, step, [](uint32_t /*warp*/) {});
}

/// `for_whole_warps` is a shortcut for `arrive`.
void emit_operation(Emitter& e, WarpOperation::Function function,
                    Handler<WarpOperation> for_whole_warps = kHandler<arrive>) {
  using enum Modifier;
  const Slots results = e.slots("d");
  const bool gives_predicate = !results.empty() && results.front().is_predicate();
  const Slot d = results.empty() || gives_predicate ? e.temporary(Type::kB32) : results.front();
  const Slot p = gives_predicate ? results.front() : e.paired_predicate();
  const Slots slots = {d, p, e.slot("a"), e.slot("b"), e.slot("c"), e.slot("members", Type::kB32, kAllLanes)};
  if (!e.has(kSync) && e.options().schedule != 0) e.emit<converge>();
  const bool is_quick = e.options().takes_warps_whole() && slots[kMembers].is_uniform();
  size_t mode = e.mnemonic()
                    .which({kUp, kDown, kBfly, kIdx, kAll, kAny, kUni, kBallot, kAdd, kMin, kMax, kAnd, kOr, kXor})
                    .value_or(0);
  for (const Modifier flag : {kF32, kAbs, kNaN}) mode = 2 * mode + (e.has(flag) ? 1 : 0);
  e.emit(!e.has(kSync) ? kHandler<run_with_present>
         : is_quick    ? for_whole_warps
                       : kHandler<arrive>,
         slots, {function, {e.mnemonic().opcode(), mode, e.has(kS32)}});
}

/// Emits the operation that stands where the instruction's modifier does.
void emit_by_modifier(Emitter& e, std::initializer_list<Modifier> modifiers,
                      std::initializer_list<WarpOperation::Function> operations) {
  emit_operation(e, std::data(operations)[e.mnemonic().which(modifiers).value_or(0)]);
}

template <class T>
void emit_reduction(Emitter& e) {
  using namespace numerics;
  using enum Modifier;
  emit_by_modifier(e, {kAdd, kMin, kMax, kAnd, kOr, kXor},
                   {reduce<T, add>, reduce<T, extreme<T, false>>, reduce<T, extreme<T, true>>, reduce<T, bit_and>,
                    reduce<T, bit_or>, reduce<T, bit_xor>});
}

void lower_redux(Emitter& e) {
  if (e.type() != Type::kF32) return (isa::is_signed(e.type()) ? emit_reduction<int32_t> : emit_reduction<uint32_t>)(e);
  with_flag(e.has(Modifier::kAbs), [&]<bool OfMagnitudes> {
    with_flag(e.has(Modifier::kNaN), [&]<bool KeepsNan> {
      emit_by_modifier(e, {Modifier::kMin, Modifier::kMax},
                       {reduce_f32<numerics::float_minimum, OfMagnitudes, KeepsNan>,
                        reduce_f32<numerics::float_maximum, OfMagnitudes, KeepsNan>});
    });
  });
}

template <Shuffle Mode>
void emit_shuffle(Emitter& e) {
  emit_operation(e, shuffle<Mode>, vectorized<shuffle_whole_warps<Mode>>(e.options()));
}

void lower_shfl(Emitter& e) {
  using enum Shuffle;
  constexpr std::array kByMode = {emit_shuffle<kUp>, emit_shuffle<kDown>, emit_shuffle<kButterfly>,
                                  emit_shuffle<kIndex>};
  kByMode[e.mnemonic().which({Modifier::kUp, Modifier::kDown, Modifier::kBfly, Modifier::kIdx}).value_or(0)](e);
}

void lower_vote(Emitter& e) {
  if (e.has(Modifier::kBallot)) return emit_operation(e, ballot, kHandler<ballot_whole_warps>);
  emit_by_modifier(e, {Modifier::kAll, Modifier::kAny, Modifier::kUni}, {vote_all, vote_any, vote_uniform});
}

}  // namespace

Lowerings warp_lowerings() {
  using enum Opcode;
  return {
      {kShfl, lower_shfl},
      {kVote, lower_vote},
      {kMatch, [](Emitter& e) { emit_by_modifier(e, {Modifier::kAny, Modifier::kAll}, {match_any, match_all}); }},
      {kRedux, lower_redux},
      {kElect, [](Emitter& e) { emit_operation(e, e.options().variation % 2 == 0 ? elect<true> : elect<false>); }},
      {kMovmatrix, [](Emitter& e) { emit_operation(e, transpose); }},
      {kActivemask, [](Emitter& e) { emit_operation(e, active_mask); }},
      {kBarWarp, [](Emitter& e) { emit_operation(e, only_wait, kHandler<pass_whole_warps>); }},
  };
}

}  // namespace ptxrun::ops
