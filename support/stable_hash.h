// Stored cases and recordings depend on these two sequences, so neither may ever change.
#pragma once

#include <cstdint>
#include <span>

namespace ptxrun {

/// SplitMix64 (Steele, Lea and Flood, 2014).
class StableRandom {
 public:
  explicit StableRandom(uint64_t seed) : state_(seed) {}

  uint64_t next() {
    uint64_t bits = state_ += 0x9E37'79B9'7F4A'7C15;
    bits = (bits ^ bits >> 30) * 0xBF58'476D'1CE4'E5B9;
    bits = (bits ^ bits >> 27) * 0x94D0'49BB'1331'11EB;
    return bits ^ bits >> 31;
  }

 private:
  uint64_t state_;
};

/// Detects accidental change, not tampering.
class StableHash {
 public:
  void add(uint64_t word) { value_ = StableRandom(value_ ^ word).next(); }
  void add(std::span<const std::byte> bytes) {
    add(bytes.size());
    for (const std::byte byte : bytes) add(static_cast<uint64_t>(byte));
  }
  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0;
};

}  // namespace ptxrun
