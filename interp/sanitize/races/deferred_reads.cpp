#include "interp/sanitize/races/deferred_reads.h"

namespace ptxrun::sanitize {
namespace {

/// An unaligned load of 64 bits reaches at least this many, from any one on.
constexpr size_t kBitsAtOnce = 56;

/// Calls `visit(byte, mask)` for the parts of a range of bits, where each mask is for the 64 bits from that byte on.
void for_each_mask(size_t first, size_t end, const auto& visit) {
  for (; first < end; first += kBitsAtOnce)
    visit(first / 8, low_bits(static_cast<uint32_t>(std::min(end - first, kBitsAtOnce))) << first % 8);
}

}  // namespace

bool DeferredReads::settle_range(size_t begin, size_t size) {
  uint64_t fresh = (begin | size) % kWordBytes;
  for_each_mask((begin + kWordBytes - 1) / kWordBytes, (begin + size) / kWordBytes, [&](size_t byte, uint64_t mask) {
    const auto bits = load_as<uint64_t>(settled_.get() + byte);
    fresh |= mask & ~bits;
    store_as(settled_.get() + byte, bits | mask);
  });
  return fresh != 0;
}

void DeferredReads::settle(const HappensBefore& order) {
  if (entries_settled_ == log.entries().size()) return;
  if (settled_ == nullptr) {
    settled_.reset(static_cast<std::byte*>(std::calloc(area_bytes_ / kWordBytes / 8 + 2 * sizeof(uint64_t), 1)));
    if (settled_ == nullptr) throw std::bad_alloc();
  }
  log.filter(entries_settled_, [&](const AccessLog::Entry& entry) {
    if (!order.info(entry.cell.agent).is_never_ordered || entry.used_bytes != kAllBytes) return true;
    if (entry.pattern == AccessLog::Pattern::kRun) return settle_range(entry.begin, entry.run_bytes());
    if (entry.pattern == AccessLog::Pattern::kSame) return settle_range(entry.begin, entry.size);
    bool is_needed = false;
    log.for_each_thread(entry,
                        [&](uint32_t /*thread*/, size_t offset) { is_needed |= settle_range(offset, entry.size); });
    return is_needed;
  });
  entries_settled_ = log.entries().size();
}

bool DeferredReads::is_settled(const WarpAccess& access, size_t begin) const {
  if (settled_ == nullptr) return false;
  const machine::AccessShape& shape = access.shape;
  uint64_t missing = 0;
  const auto test = [&](size_t byte, uint64_t mask) { missing |= mask & ~load_as<uint64_t>(settled_.get() + byte); };
  if (shape.pattern != AccessLog::Pattern::kScattered) {
    const auto size = static_cast<size_t>(shape.end - shape.begin);
    for_each_mask(begin / kWordBytes, (begin + size + kWordBytes - 1) / kWordBytes, test);
    return missing == 0;
  }
  const uint64_t words = low_bits((access.size + kWordBytes - 1) / kWordBytes);
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    const size_t word = (begin + shape.offsets[lane]) / kWordBytes;
    test(word / 8, words << word % 8);
  }
  return missing == 0;
}

bool DeferredReads::take(const HappensBefore& order, const ShadowCell& cell, const WarpAccess& access, size_t begin) {
  constexpr size_t kLeastRoom = size_t{4} << 20;
  constexpr size_t kMostRoom = size_t{512} << 20;
  if (is_full_) return false;
  if (std::exchange(last_reader_, cell.agent) != cell.agent) settle(order);
  if (is_settled(access, begin)) return true;
  // Beyond this, cells would take less memory.
  is_full_ = log.bytes() > std::clamp(8 * area_bytes_, kLeastRoom, kMostRoom);
  if (!is_full_) log.add(cell, access, begin, order.semantics_at(cell.site).used_bytes);
  return !is_full_;
}

}  // namespace ptxrun::sanitize
