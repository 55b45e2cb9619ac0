// The paged shadow, against a plain array.
#include "interp/sanitize/taint/taint_shadow.h"

#include <gtest/gtest.h>

#include "support/stable_hash.h"

namespace ptxrun::testing {
namespace {

TEST(TaintShadow, AgreesWithAnArray) {
  using sanitize::TaintShadow;
  using Byte = std::pair<uint8_t, bool>;  // Its undefined bits, and whether they were stored.
  constexpr uint64_t kSize = 3 * 4096 + 102;
  StableRandom random(4);
  for (const isa::Space space : {isa::Space::kGlobal, isa::Space::kShared}) {
    TaintShadow shadow(space, kSize);
    std::vector<Byte> expected(kSize);
    for (int step = 0; step < 1000; ++step) {
      const uint64_t size = random.next() % (step % 8 == 0 ? kSize : 20);
      const uint64_t offset = random.next() % (kSize - size + 1);
      const auto first = expected.begin() + static_cast<ptrdiff_t>(offset);
      const bool is_defined =
          std::all_of(first, first + static_cast<ptrdiff_t>(size), [](Byte b) { return b.first == 0; });
      ASSERT_EQ(shadow.is_defined(offset, size), is_defined) << step;
      if (step % 5 == 0) {
        const uint64_t from = random.next() % (kSize - size + 1);
        shadow.copy(offset, shadow, from, size, [](const TaintShadow::Run& run) {
          return run.stored != nullptr ? std::optional(*run.stored) : std::nullopt;
        });
        const std::span source = std::span(expected).subspan(from, size);
        std::ranges::copy(std::vector(source.begin(), source.end()), first);
      } else {
        const uint8_t bits = std::to_array<uint8_t>({0, 0xFF, 0xFF, 0x30})[random.next() % 4];
        const bool is_stored = bits != 0 && random.next() % 2 == 0;
        const TaintShadow::Stored stored{
            {}, {}, space == isa::Space::kGlobal ? std::make_shared<sanitize::History>() : nullptr};
        shadow.fill({offset, size, bits, is_stored ? &stored : nullptr});
        std::fill_n(first, size, Byte(bits, is_stored));
      }
      std::vector<Byte> found(kSize);
      shadow.for_each_run(0, kSize, [&](const TaintShadow::Run& run) {
        std::fill_n(&found[run.offset], run.size, Byte(run.bits, run.stored != nullptr));
      });
      ASSERT_TRUE(found == expected) << step;
    }
  }
}

}  // namespace
}  // namespace ptxrun::testing
