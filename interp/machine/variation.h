#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "support/bytes.h"
#include "support/stable_hash.h"

namespace ptxrun::machine {

/// A seeded source of choices for what PTX leaves undefined, such as uninitialized values, addresses and the order of
/// threads. Seed 0 makes the usual choices. The others come in opposite pairs, 1 and 2, 3 and 4, so that two runs give
/// every undefined bit both values, and put every two threads in both orders.
class Variation {
 public:
  Variation() = default;
  explicit Variation(uint64_t seed) : seed_(seed) {}

  explicit operator bool() const { return seed_ != 0; }
  /// The number of the seed's pair, from 1.
  uint64_t pair() const { return seed_ / 2 + seed_ % 2; }

  /// Pseudo-random bits that depend only on the seed and the keys; zero for seed 0.
  template <class... Keys>
  uint64_t bits(Keys... keys) const {
    if (seed_ == 0) return 0;
    StableHash hash;
    hash.add(pair());
    (hash.add(static_cast<uint64_t>(keys)), ...);
    return is_opposite() ? ~hash.value() : hash.value();
  }

  void fill(std::span<std::byte> bytes, uint64_t key) const {
    if (seed_ == 0) {
      std::ranges::fill(bytes, std::byte{0});
      return;
    }
    for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t))
      store_bits(bytes.subspan(at, std::min(sizeof(uint64_t), bytes.size() - at)), bits(key, at));
  }

  /// Places a variable at `least` for seed 0, and otherwise after a gap and no better aligned than asked.
  uint64_t place(uint64_t least, uint64_t alignment) const {
    if (seed_ == 0) return align_up(least, alignment);
    const uint64_t gap = alignment < kMostGap ? bits(least) % kMostGap : 0;
    return align_up(least + gap, alignment) | alignment;
  }

  /// A permutation of the numbers below `count`; ascending for seed 0.
  std::vector<uint32_t> order(uint64_t count, uint64_t key = 0) const {
    std::vector<uint32_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0U);
    if (seed_ == 0) return numbers;
    std::ranges::sort(numbers, {}, [&](uint32_t number) { return bits(key, number); });
    return numbers;
  }

 private:
  static constexpr uint64_t kMostGap = 64;

  bool is_opposite() const { return seed_ % 2 == 0; }

  uint64_t seed_ = 0;
};

}  // namespace ptxrun::machine
