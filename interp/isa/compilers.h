// The releases of NVIDIA's compiler, and where each contradicts the manual. See docs/reference/compilers.md.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "interp/isa/profile.h"

namespace ptxrun::isa {

/// A departure is what a release does to an instruction in every context. What depends on the context is a bug, which
/// ptxrun does not imitate.
enum class Departure : uint8_t {
  kVideoUpperHalf,
  kVideoNegativePart,
  kVideoShiftedPart,
  kVideoUnsignedWord,
  kVideoSecondOperation,
  kVsetSignedOperand,
  kVmadSignedWords,
  kWideFieldOperands,
  kFnsLeastOffset,
  kIgnoredFlush,
  kTf32Nan,
  kShortRows,
  kF32Literal,
  kPairFusion,
};

struct KnownDeparture {
  Departure departure;
  std::string_view name;         ///< For JSON and the docs. It must not change.
  std::string_view description;  ///< A clause that says what the compiler does.
  /// The first release without it. The oldest that was measured has them all.
  std::optional<CompilerRelease> mended_in = {};
};

/// In the order of the enum.
std::span<const KnownDeparture> all_departures();
inline const KnownDeparture& describe(Departure departure) { return all_departures()[static_cast<size_t>(departure)]; }

/// Its bit in CompilerModel::mended.
constexpr uint64_t bit_of(Departure departure) { return uint64_t{1} << static_cast<uint32_t>(departure); }
constexpr uint64_t kEveryDeparture = ~uint64_t{0};
/// Whether the model has this departure, and so does not follow the manual there.
bool departs(const CompilerModel& compiler, Departure departure);

/// Which multiplications and sums of f32x2 a compiler fuses.
enum class PairFusion : uint8_t { kNone, kOpenRounding, kNearest, kAnyRounding };
PairFusion pair_fusion_of(const Profile& gpu);

/// The compiler of the recordings that do not name one.
constexpr CompilerRelease kFirstModeledCompiler{13, 0};

/// As in "13.0".
std::string format_as(CompilerRelease release);
/// Reads "13.0", or a longer version such as "13.0.88" or "V13.0.88".
std::optional<CompilerRelease> parse_release(std::string_view text);
/// The same for a user's choice, which may also be "13" or "newest". Throws BadInput.
CompilerRelease release_named(std::string_view name);

}  // namespace ptxrun::isa
