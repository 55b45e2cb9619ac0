#include "interp/sanitize/taint/missing_bytes.h"

#include <bitset>
#include <numeric>
#include <set>

#include "interp/sanitize/taint/padding.h"

namespace ptxrun::sanitize {
namespace {

constexpr uint64_t kLargestRecord = 128;
constexpr uint64_t kLargestLoneRecord = 48;

uint64_t length_of(Hole hole) { return hole.end - hole.begin; }

/// The holes in one copied range.
class CopiedHoles {
 public:
  CopiedHoles(const TaintShadow& shadow, Hole range, std::vector<Hole> holes)
      : shadow_(shadow), layout_(shadow.layout), range_(range), holes_(std::move(holes)) {}

  std::optional<uint64_t> first_missing() {
    if (holes_.empty() || are_ends_of_rows()) return std::nullopt;
    const bool is_plain_array = layout_.has_dense_stores && !layout_.has_other_stores;
    if (is_plain_array || are_every_other_element()) return holes_.front().begin;
    // Many elements that are stored side by side all have padding, or none has.
    if (holes_.size() > 1 || !layout_.has_dense_stores || length_of(range_) <= kLargestLoneRecord)
      std::erase_if(holes_, [&](Hole hole) { return aligns_a_member(hole); });
    if (holes_.empty() || are_optional_fields() || are_ends_of_lists()) return std::nullopt;
    return holes_.front().begin;
  }

 private:
  bool follows_bit_field(Hole hole) const { return hole.begin > range_.begin && shadow_.bits_at(hole.begin - 1) != 0; }

  /// Whether the holes are alike, and `period` apart.
  bool repeat_every(uint64_t period) const {
    return std::ranges::adjacent_find(holes_, [&](Hole one, Hole next) {
             return next.begin != one.begin + period || next.end != one.end + period;
           }) == holes_.end();
  }

  /// Rows of an odd width, rounded up to a round one. A single missing element is more likely a border.
  bool are_ends_of_rows() const {
    constexpr uint64_t kLeastPitchAlignment = 32;
    constexpr uint64_t kMostPadding = 512;
    const uint64_t pitch = holes_.front().end - range_.begin;
    const uint64_t padding = length_of(holes_.front());
    const uint64_t width = pitch - padding;
    if (holes_.size() < 2 || holes_.back().end != range_.end || !repeat_every(pitch) || width == 0) return false;
    return padding > std::max<uint64_t>(layout_.widest, sizeof(uint32_t)) && padding < kMostPadding &&
           pitch % std::max(kLeastPitchAlignment, std::bit_ceil(padding + 1)) == 0 && (width & -width) < padding;
  }

  bool are_every_other_element() const {
    constexpr size_t kFewest = 4;
    const uint64_t size = length_of(holes_.front());
    return holes_.size() >= kFewest && size <= sizeof(uint64_t) && !follows_bit_field(holes_.front()) &&
           repeat_every(2 * size);
  }

  /// Padding follows one member, and aligns another that is larger than itself.
  bool aligns_a_member(Hole hole) const {
    const uint64_t alignment = std::bit_ceil(length_of(hole) + 1);
    const uint64_t widest = follows_bit_field(hole) ? sizeof(uint64_t) : sizeof(uint32_t);
    return hole.begin > range_.begin && hole.end % alignment == 0 &&
           alignment <= std::max<uint64_t>(widest, layout_.widest);
  }

  /// How many different holes there are, if the range is structures of this size that all have one written field.
  std::optional<size_t> patterns_in(uint64_t record) const {
    if (length_of(range_) % record != 0) return std::nullopt;
    std::set<std::pair<uint64_t, uint64_t>> patterns;
    std::bitset<kLargestRecord> unwritten;
    for (const Hole hole : holes_) {
      if (length_of(hole) >= record) return std::nullopt;
      const uint64_t first = (hole.begin - range_.begin) % record;
      if (!patterns.emplace(first, length_of(hole)).second) continue;
      for (uint64_t byte = first; byte < first + length_of(hole); ++byte) unwritten.set(byte % record);
      if (unwritten.count() == record) return std::nullopt;
    }
    return patterns.size();
  }

  bool are_optional_fields() const {
    constexpr uint64_t kLargestUnseenRecord = 64;
    constexpr size_t kMostUnseenPatterns = 3;
    const bool starts_written = holes_.front().begin > range_.begin;
    if (length_of(range_) <= kLargestLoneRecord && !layout_.has_several_writers && starts_written) return true;
    // One hole at either end is what a wrong bound leaves.
    if (holes_.size() == 1 && (!starts_written || holes_.front().end == range_.end)) return false;
    if (layout_.stride != 0 && layout_.stride < kLargestRecord && patterns_in(layout_.stride)) return true;
    for (uint64_t record = sizeof(uint64_t); record <= kLargestUnseenRecord; record += sizeof(uint32_t)) {
      const std::optional<size_t> patterns = patterns_in(record);
      if (patterns && *patterns <= kMostUnseenPatterns && holes_.size() >= 2 * *patterns) return true;
    }
    return false;
  }

  /// Each thread has a slot of the same size, and fills as much of it as it needs, as with a list or a string.
  bool are_ends_of_lists() const {
    constexpr size_t kFewestLengths = 3;
    uint64_t slot = length_of(range_);
    for (const Hole hole : holes_) slot = std::gcd(slot, hole.end - range_.begin);
    std::set<uint64_t> lengths;
    for (const Hole hole : holes_) lengths.insert(length_of(hole) % slot);
    return lengths.size() >= kFewestLengths;
  }

  const TaintShadow& shadow_;
  const StoreLayout& layout_;
  Hole range_;
  std::vector<Hole> holes_;
};

}  // namespace

std::optional<uint64_t> first_missing_byte(const TaintShadow& shadow, uint64_t offset, uint64_t size) {
  if (shadow.is_defined(offset, size)) return std::nullopt;
  std::optional<uint64_t> computed;
  std::vector<Hole> holes;
  const auto add = [&](const TaintShadow::Run& run) {
    if (!computed && run.stored != nullptr && !run.stored->origin.is_only_copied) computed = run.offset;
    // A byte that is partly defined holds bit fields.
    if (computed || run.bits != 0xFF) return;
    if (holes.empty() || holes.back().end != run.offset) holes.push_back({run.offset, run.offset});
    holes.back().end += run.size;
  };
  const StoreLayout& layout = shadow.layout;
  const uint64_t end = offset + size;
  if (layout.pitch == 0) shadow.for_each_run(offset, size, add);
  for (uint64_t row = layout.pitch != 0 ? offset - offset % layout.pitch : end; row < end; row += layout.pitch) {
    const uint64_t first = std::max(row, offset);
    const uint64_t last = std::min(row + layout.row_bytes, end);
    if (first < last) shadow.for_each_run(first, last - first, add);
  }
  return computed ? computed : CopiedHoles(shadow, {offset, end}, std::move(holes)).first_missing();
}

}  // namespace ptxrun::sanitize
