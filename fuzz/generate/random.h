#pragma once

#include <initializer_list>
#include <iterator>

#include "support/stable_hash.h"

namespace ptxrun::fuzz {

inline uint64_t seed_of(uint64_t seed, uint64_t index) {
  StableHash hash;
  hash.add(seed);
  hash.add(index);
  return hash.value();
}

/// The generator's random stream. A seed must give the same program everywhere. So the standard distributions are not
/// used, and no two arguments of one call may draw, since their order is the compiler's choice. The elements of a
/// braced list may.
class Random {
 public:
  explicit Random(uint64_t seed) : stream_(seed) {}

  uint64_t bits() { return stream_.next(); }
  uint32_t below(uint64_t limit) { return static_cast<uint32_t>(bits() % limit); }
  uint32_t between(uint32_t least, uint32_t most) { return least + below(uint64_t{most} - least + 1); }
  bool percent(uint32_t chance) { return below(100) < chance; }

  template <class Range>
  auto pick(const Range& choices) {
    return std::data(choices)[below(std::size(choices))];
  }
  template <class Choice>
  Choice pick(std::initializer_list<Choice> choices) {
    return std::data(choices)[below(choices.size())];
  }

 private:
  StableRandom stream_;
};

}  // namespace ptxrun::fuzz
