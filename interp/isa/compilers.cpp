#include "interp/isa/compilers.h"

#include <fmt/format.h>

#include <array>

#include "support/errors.h"
#include "support/text.h"

namespace ptxrun::isa {
namespace {

using enum Departure;

constexpr auto kDepartures = std::to_array<KnownDeparture>({
    {kVideoUpperHalf, "video-upper-half", ".h1 takes the upper half of the result", CompilerRelease{13, 3}},
    {kVideoNegativePart, "video-negative-part", ".sat into a part turns a negative result into the maximum"},
    {kVideoShiftedPart, "video-shifted-part", ".sat into a part clamps a shift to a word"},
    {kVideoUnsignedWord, "video-unsigned-word", ".sat clamps an unsigned word only from below"},
    {kVideoSecondOperation, "video-second-operation", ".min and .max do not see a signed 34-bit result"},
    {kVsetSignedOperand, "vset-signed-operand", "operand c is signed if operand a is"},
    {kVmadSignedWords, "vmad-signed-words", "whole words are taken as signed"},
    {kWideFieldOperands, "wide-field-operands", "the start and length are not cut to 8 bits"},
    {kFnsLeastOffset, "fns-least-offset", "the offset -2^31 finds bit 0"},
    {kIgnoredFlush, "ignored-flush", "a subnormal is not flushed on its way to f16"},
    {kTf32Nan, "tf32-nan", ".rna turns some NaNs into numbers or infinities"},
    {kShortRows, "short-rows", "a short row is not filled with zeros"},
    {kF32Literal, "f32-literal", "a 0f constant is zero-extended to f64, not converted"},
    {kPairFusion, "pair-fusion", "f32x2 is fused in spite of a rounding modifier", CompilerRelease{13, 1}},
});

/// A later major version is more likely a slip, or a driver's number, than a release.
constexpr uint16_t kLatestPlausibleMajor = kNewestCompiler.major_version + 3;
constexpr uint16_t kLatestPlausibleMinor = 19;

}  // namespace

std::span<const KnownDeparture> all_departures() { return kDepartures; }

bool departs(const CompilerModel& compiler, Departure departure) {
  const std::optional<CompilerRelease> mended_in = describe(departure).mended_in;
  return (compiler.mended & bit_of(departure)) == 0 && (!mended_in || compiler.release < *mended_in);
}

PairFusion pair_fusion_of(const Profile& gpu) {
  // From sm_120 on, the compiler splits f32x2 into two f32 instructions, and loses only .rn on the way.
  const bool splits_pairs = gpu.architecture.sm >= 120;
  if (!splits_pairs && gpu.compiler.release < CompilerRelease{12, 9}) return PairFusion::kNone;
  if (!departs(gpu.compiler, kPairFusion)) return PairFusion::kOpenRounding;
  return splits_pairs ? PairFusion::kNearest : PairFusion::kAnyRounding;
}

std::string format_as(CompilerRelease release) {
  return fmt::format("{}.{}", release.major_version, release.minor_version);
}

std::optional<CompilerRelease> parse_release(std::string_view text) {
  if (text.starts_with('V') || text.starts_with('v')) text.remove_prefix(1);
  const auto [first, after_first] = split_once(text, '.');
  const auto [second, rest] = split_once(after_first, '.');
  const auto major_version = parse_number<uint16_t>(first);
  const auto minor_version = parse_number<uint16_t>(second);
  // A package's version may go on after the build's number, as in 13.5.79.post1.
  const bool ends_well = second == after_first || parse_number<uint32_t>(split_once(rest, '.').first).has_value();
  if (!major_version || !minor_version || !ends_well) return std::nullopt;
  return CompilerRelease{*major_version, *minor_version};
}

CompilerRelease release_named(std::string_view name) {
  if (name == "newest") return kNewestCompiler;
  const auto release = parse_release(contains(name, ".") ? std::string(name) : fmt::format("{}.0", name));
  if (release && release->major_version != 0 && release->major_version <= kLatestPlausibleMajor &&
      release->minor_version <= kLatestPlausibleMinor)
    return *release;
  const bool may_be_driver = release && release->major_version >= 100;
  throw BadInput(fmt::format("'{}' is not a release of CUDA's compiler, such as 12.8, 13.0.88 or {}, the newest{}",
                             name, kNewestCompiler,
                             may_be_driver ? "; nvidia-smi gives a driver's as its CUDA Version" : ""));
}

}  // namespace ptxrun::isa
