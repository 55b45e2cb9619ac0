#include "interp/sanitize/taint/poison.h"

#include <array>

#include "support/bytes.h"

namespace ptxrun::sanitize {
namespace {

constexpr uint64_t kPoisonWordBytes = sizeof(uint32_t);
constexpr uint64_t kPoisonWindowBytes = 256;

/// No byte is text, a small number or -1. As a float or a double, each word is too small to change a sum.
constexpr auto kPoison = [] {
  std::array<uint32_t, 1024> words{};
  uint64_t state = 1;
  const auto next = [&](uint32_t first, uint32_t count) {
    state = state * 48271 % 0x7FFF'FFFF;
    return first + static_cast<uint32_t>(state % count);
  };
  for (uint32_t& word : words) {
    word = next(0x81, 15);
    for (int byte = 1; byte < 4; ++byte) word = word << 8 | next(0x90, 0x60);
  }
  return words;
}();

uint32_t poison_at(uint64_t offset) { return kPoison[offset / kPoisonWordBytes % kPoison.size()]; }

}  // namespace

void fill_with_poison(std::span<std::byte> bytes) {
  for (size_t at = 0; at + kPoisonWordBytes <= bytes.size(); at += kPoisonWordBytes)
    store_as(&bytes[at], poison_at(at));
}

void PoisonFinder::survey(uint64_t window) {
  window_ = window;
  matches_ = 0;
  has_partial_writes_ = false;
  for (uint64_t at = window; at < window + kPoisonWindowBytes; at += kPoisonWordBytes) {
    const uint32_t difference = load_as<uint32_t>(region_.host + at) ^ poison_at(at);
    uint32_t same_bytes = 0;
    for (uint32_t shift = 0; shift < 32; shift += 8) same_bytes += (difference >> shift & 0xFF) == 0 ? 1 : 0;
    matches_ += difference == 0 ? 1 : 0;
    has_partial_writes_ |= difference != 0 && same_bytes >= 2 && at + kPoisonWordBytes <= region_.size;
  }
}

bool PoisonFinder::is_unwritten(uint64_t offset) {
  // In a larger allocation, random data could hold one matching word.
  constexpr uint64_t kSmallBytes = 64 << 10;
  if (load_as<uint32_t>(region_.host + offset) != poison_at(offset)) return false;
  if (const uint64_t window = offset - offset % kPoisonWindowBytes; window_ != window) survey(window);
  // Where single bytes are being written, some of them match.
  if (has_partial_writes_) return false;
  return matches_ > 1 || region_.size <= kSmallBytes || offset == 0 || offset + kPoisonWordBytes >= region_.size;
}

}  // namespace ptxrun::sanitize
