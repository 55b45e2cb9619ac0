#include "interp/ops/word_access.h"

#include "interp/ops/warp_span.h"

#ifdef __x86_64__
#include <immintrin.h>

#define PTXRUN_AVX512 [[gnu::target("avx512f,avx512vl,avx512bw,avx512dq,bmi,bmi2,popcnt")]]

// NOLINTBEGIN(portability-simd-intrinsics): other hosts have load_any_words() and store_any_words().
namespace ptxrun::ops {
namespace {

constexpr uint32_t kWord = sizeof(uint32_t);
constexpr uint32_t kRunBytes = kWarpSize * kWord;

/// A word for each lane of a warp.
struct WarpWords {
  __m512i low;
  __m512i high;

  PTXRUN_AVX512 static WarpWords at(const void* first, const void* second) {
    return {_mm512_loadu_si512(first), _mm512_loadu_si512(second)};
  }
  PTXRUN_AVX512 static WarpWords at(const void* words) {
    return at(words, static_cast<const std::byte*>(words) + kRunBytes / 2);
  }
  /// Idle lanes touch no memory.
  PTXRUN_AVX512 static WarpWords at(const std::byte* words, Lanes lanes) {
    return {_mm512_maskz_loadu_epi32(static_cast<__mmask16>(lanes), words),
            _mm512_maskz_loadu_epi32(static_cast<__mmask16>(lanes >> 16), words + kRunBytes / 2)};
  }
  PTXRUN_AVX512 void store_halves(void* first, void* second) const {
    _mm512_storeu_si512(first, low);
    _mm512_storeu_si512(second, high);
  }
  PTXRUN_AVX512 void store(void* to, Lanes lanes = kAllLanes) const {
    std::byte* const second = static_cast<std::byte*>(to) + kRunBytes / 2;
    if (lanes == kAllLanes) return store_halves(to, second);
    _mm512_mask_storeu_epi32(to, static_cast<__mmask16>(lanes), low);
    _mm512_mask_storeu_epi32(second, static_cast<__mmask16>(lanes >> 16), high);
  }

  PTXRUN_AVX512 WarpWords minus(uint32_t from_low, uint32_t from_high) const {
    return {_mm512_sub_epi32(low, _mm512_set1_epi32(static_cast<int>(from_low))),
            _mm512_sub_epi32(high, _mm512_set1_epi32(static_cast<int>(from_high)))};
  }
  PTXRUN_AVX512 WarpWords minus(uint32_t value) const { return minus(value, value); }
  /// The lanes that have any of these bits.
  PTXRUN_AVX512 Lanes having(uint32_t bits) const {
    const __m512i all = _mm512_set1_epi32(static_cast<int>(bits));
    return _mm512_kunpackw(_mm512_test_epi32_mask(high, all), _mm512_test_epi32_mask(low, all));
  }
  PTXRUN_AVX512 Lanes not_below(uint32_t end) const {
    const __m512i all = _mm512_set1_epi32(static_cast<int>(end));
    return _mm512_kunpackw(_mm512_cmpge_epu32_mask(high, all), _mm512_cmpge_epu32_mask(low, all));
  }
  /// The lanes that do not hold four times their own number.
  PTXRUN_AVX512 Lanes out_of_step() const {
    const __m512i first = _mm512_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60);
    const __m512i second = _mm512_add_epi32(first, _mm512_set1_epi32(kRunBytes / 2));
    return _mm512_kunpackw(_mm512_cmpneq_epi32_mask(high, second), _mm512_cmpneq_epi32_mask(low, first));
  }
  /// Each lane takes the word at its offset, in bytes.
  PTXRUN_AVX512 WarpWords picked_by(const WarpWords& offsets) const {
    return {_mm512_permutex2var_epi32(low, _mm512_maskz_srli_epi32(0xFFFF, offsets.low, 2), high),
            _mm512_permutex2var_epi32(low, _mm512_maskz_srli_epi32(0xFFFF, offsets.high, 2), high)};
  }
};

/// The addresses less `origin`. One that does not fit in 32 bits becomes 2^32 - 1.
PTXRUN_AVX512 WarpWords offsets_from(const uint32_t* bases, uint32_t origin) {
  return WarpWords::at(bases).minus(origin);
}

PTXRUN_AVX512 __m512i sixteen_offsets_from(const uint64_t* bases, uint64_t origin) {
  const __m512i start = _mm512_set1_epi64(static_cast<int64_t>(origin));
  const __m512i most = _mm512_set1_epi64(UINT32_MAX);
  const __m512i first = _mm512_maskz_min_epu64(0xFF, _mm512_sub_epi64(_mm512_loadu_si512(bases), start), most);
  const __m512i second = _mm512_maskz_min_epu64(0xFF, _mm512_sub_epi64(_mm512_loadu_si512(bases + 8), start), most);
  return _mm512_permutex2var_epi32(first, _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30),
                                   second);
}

PTXRUN_AVX512 WarpWords offsets_from(const uint64_t* bases, uint64_t origin) {
  return {sixteen_offsets_from(bases, origin), sixteen_offsets_from(bases + kWarpSize / 2, origin)};
}

/// Whether each lane's address is `Stride` after the last one's.
template <uint32_t Stride, class Base>
PTXRUN_AVX512 bool steps_by(const Base* bases) {
  static constexpr auto kDistances = [] {
    WarpCells<Base> distances{};
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) distances[lane] = Base{lane} * Stride;
    return distances;
  }();
  if (bases[kWarpSize - 1] - bases[0] != kDistances.back()) return false;
  using Vector [[gnu::vector_size(64), gnu::aligned(4), gnu::may_alias]] = Base;
  Vector differences{};
  for (size_t lane = 0; lane < kWarpSize; lane += sizeof(Vector) / sizeof(Base)) {
    differences |= *reinterpret_cast<const Vector*>(bases + lane) ^
                   (*reinterpret_cast<const Vector*>(&kDistances[lane]) + bases[0]);
  }
  const auto bits = reinterpret_cast<__m512i>(differences);
  return _mm512_test_epi32_mask(bits, bits) == 0;
}

template <Direction Way, class Base>
PTXRUN_AVX512 [[gnu::always_inline]] inline void access_words(const Op& op, const Step& step) {
  constexpr bool kLoads = Way == Direction::kRead;
  constexpr machine::Executor kInGeneral = kLoads ? load_any_words : store_any_words;
  const MemoryOperand& memory = op.get<MemoryOperand>();
  if (memory.polls) step.block.scheduler.note_polling();
  const auto values = step.registers.column<uint32_t>(op.slots.front());
  const auto bases = step.registers.column<Base>(op.slots.back());
  machine::Accessor accessor(step, memory.space, Way, kWord);
  accessor.allow_partial();
  accessor.allow_failure();
  const uint32_t thread = step.threads.first_thread();
  const Base first_base = bases[thread / kWarpSize][thread % kWarpSize];
  std::byte* const first = accessor.at(thread, static_cast<Base>(first_base + memory.offset_in(step)));
  if (first != nullptr && step.threads.is_one()) {
    uint32_t& value = values[thread / kWarpSize][thread % kWarpSize];
    return kLoads ? void(value = load_as<uint32_t>(first)) : store_as(first, value);
  }
  if (!accessor.has_cached(first)) return kInGeneral(op, step);

  // Offsets count from `host`, which is aligned like the addresses. A larger region is seen through a window.
  constexpr uint64_t kWindow = uint64_t{1} << 30;
  const auto [region, starts] = accessor.last_region();
  const auto position = static_cast<uint64_t>(first - region);
  const uint64_t before = std::min(position, kWindow) & ~uint64_t{kWord - 1};
  std::byte* const host = first - before;
  const auto origin = static_cast<Base>(first_base - before);
  const auto end = static_cast<uint32_t>(before + std::min(starts - position, kWindow));
  const bool is_logged = accessor.is_logged();
  const ptrdiff_t ahead = distance_to_prefetch(op, step, memory, first);

  for (const uint32_t warp : step.threads.warps()) {
    const Lanes lanes = step.threads[warp];
    // A whole warp's run or broadcast needs only its ends checked.
    if (const Base start = bases[warp][0] - origin; lanes == kAllLanes && start < end && start % kWord == 0) {
      if (start + kRunBytes - kWord < end && steps_by<kWord>(bases[warp])) {
        std::byte* const run = accessor.noted(host + start, kRunBytes);
        if (ahead != 0) prefetch(run, ahead, kRunBytes);
        kLoads ? WarpWords::at(run).store(values[warp]) : WarpWords::at(values[warp]).store(run);
        continue;
      }
      if (kLoads && steps_by<0>(bases[warp])) {
        const __m512i word = _mm512_set1_epi32(load_as<int32_t>(accessor.noted(host + start, kWord)));
        WarpWords{word, word}.store(values[warp]);
        continue;
      }
    }
    const uint32_t leader = machine::lowest(lanes);
    const auto own = static_cast<uint32_t>(bases[warp][leader] - origin);
    const WarpWords offsets = offsets_from(bases[warp], origin);
    if (((offsets.not_below(end) | offsets.having(kWord - 1)) & lanes) != 0) [[unlikely]] {
      run_for_lanes(kInGeneral, op, step, warp, lanes);
      continue;
    }
    const uint32_t run_start = own - leader * kWord;
    if (lanes != kAllLanes && !is_logged && run_start < end && (offsets.minus(run_start).out_of_step() & lanes) == 0) {
      std::byte* const run = host + run_start;
      kLoads ? WarpWords::at(run, lanes).store(values[warp], lanes) : WarpWords::at(values[warp]).store(run, lanes);
      continue;
    }
    // In a block that is 16 threads wide, each half of a warp has a row of its own.
    const auto second = static_cast<uint32_t>(bases[warp][kWarpSize / 2] - origin);
    if (lanes == kAllLanes && offsets.minus(own, second - kRunBytes / 2).out_of_step() == 0) {
      std::byte* const low = accessor.noted(host + own, kRunBytes / 2);
      std::byte* const high = accessor.noted(host + second, kRunBytes / 2);
      kLoads ? WarpWords::at(low, high).store(values[warp]) : WarpWords::at(values[warp]).store_halves(low, high);
      continue;
    }
    if (kLoads && !is_logged) {
      // The rows of small tiles lie within one run's worth of bytes.
      uint32_t start = own & ~(kRunBytes - 1);
      bool is_near = (offsets.minus(start).not_below(kRunBytes) & lanes) == 0;
      if (!is_near) start = own, is_near = (offsets.minus(start).not_below(kRunBytes) & lanes) == 0;
      if (is_near && start + kRunBytes - kWord < end) {
        WarpWords::at(host + start).picked_by(offsets.minus(start)).store(values[warp], lanes);
        continue;
      }
    }
    WarpSpan span;
    span.pattern = WarpSpan::Pattern::kScattered;
    span.host = host;
    offsets.store(span.offsets.data());
    if (is_logged) note_span(accessor, lanes, span);
    uint32_t* const cells = values[warp];
    span.for_each(lanes, kWord, [cells](uint32_t lane, std::byte* at) {
      kLoads ? void(cells[lane] = load_as<uint32_t>(at)) : store_as(at, cells[lane]);
    });
  }
}

template <class Base>
PTXRUN_AVX512 void load_words(const Op& op, const Step& step) {
  access_words<Direction::kRead, Base>(op, step);
}

template <class Base>
PTXRUN_AVX512 void store_words(const Op& op, const Step& step) {
  access_words<Direction::kWrite, Base>(op, step);
}

template <machine::Executor Function>
constexpr Handler<MemoryOperand> kWordAccess{Function, signature_of<Function>()};

}  // namespace

std::optional<Handler<MemoryOperand>> word_access_handler(const Options& options, Direction direction,
                                                          const Slot& base) {
  if (options.host_level != HostLevel::kAvx512 || !options.takes_shortcuts()) return std::nullopt;
  const bool is_wide = base.cell_size == sizeof(uint64_t);
  if (direction == Direction::kRead)
    return is_wide ? kWordAccess<load_words<uint64_t>> : kWordAccess<load_words<uint32_t>>;
  return is_wide ? kWordAccess<store_words<uint64_t>> : kWordAccess<store_words<uint32_t>>;
}

}  // namespace ptxrun::ops
// NOLINTEND(portability-simd-intrinsics)

#else

std::optional<ptxrun::ops::Handler<ptxrun::ops::MemoryOperand>> ptxrun::ops::word_access_handler(
    const Options& /*options*/, Direction /*direction*/, const Slot& /*base*/) {
  return std::nullopt;
}

#endif
