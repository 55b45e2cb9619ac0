#include "interp/sanitize/footprints/byte_set.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace ptxrun::sanitize {
namespace {

struct SetAndModel {
  ByteSet set;
  std::set<uint64_t> model;
};

/// Strided pieces, around a boundary of the bitmap's two levels.
SetAndModel random_bytes(std::mt19937& random) {
  ByteSet::Builder builder;
  std::set<uint64_t> model;
  for (uint64_t pieces = random() % 4; pieces > 0; --pieces) {
    const auto size = static_cast<uint32_t>(1 + random() % (random() % 2 == 0 ? 4 : 700));
    const uint64_t stride = uint64_t{1} << random() % 8;
    const bool is_scattered = random() % 2 == 0;
    for (uint64_t at = (1 << 20) - 500 + random() % 700, count = 1 + random() % 20; count > 0; --count, at += stride) {
      is_scattered ? builder.add_scattered(at, size) : builder.add(at, at + size);
      for (uint64_t byte = at; byte < at + size; ++byte) model.insert(byte);
    }
  }
  return {std::move(builder).finish(), model};
}

TEST(ByteSet, AgreesWithASetOfOffsets) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const SetAndModel one = random_bytes(random);
    const SetAndModel other = random_bytes(random);
    const auto shared = std::ranges::find_if(one.model, [&](uint64_t byte) { return other.model.contains(byte); });
    EXPECT_EQ(one.set.first_shared_with(other.set), shared != one.model.end() ? std::optional(*shared) : std::nullopt);
    EXPECT_EQ(one.set.includes(other.set), std::ranges::includes(one.model, other.model));
  }
}

TEST(ByteSet, TakesAWarpsOffsetsAtOnce) {
  constexpr std::array<uint32_t, 3> kOffsets = {1 << 21, 0, 60};
  ByteSet::Builder builder;
  builder.add_scattered(2, std::span(kOffsets), 4);
  const ByteSet set = std::move(builder).finish();
  EXPECT_TRUE(set.includes(ByteSet::of_range(62, 66)));
  EXPECT_EQ(set.first_shared_with(ByteSet::of_range(6, 62)), std::nullopt);
  EXPECT_EQ(set.first_shared_with(ByteSet::of_range(66, 1 << 22)), (1 << 21) + 2);
}

TEST(ByteSet, KeepsAnInterleavedPatternInOneRun) {
  ByteSet::Builder builder;
  for (uint64_t at = 0; at < 1 << 16; at += 8) builder.add(at, at + 4);
  EXPECT_EQ(std::move(builder).finish().runs().size(), 1U);
}

}  // namespace
}  // namespace ptxrun::sanitize
