// The ranges of unwritten bytes, against a flag for each byte.
#include "interp/machine/shadow.h"

#include <gtest/gtest.h>

#include <random>

namespace ptxrun::testing {
namespace {

TEST(Shadow, AgreesWithAFlagForEachByte) {
  constexpr uint64_t kBase = 1000;
  std::mt19937 random(1);
  machine::Shadow shadow;
  std::string flags(64, 'w');
  for (int step = 0; step < 2000; ++step) {
    const uint64_t offset = random() % flags.size();
    const uint64_t size = random() % (flags.size() - offset + 1);
    if (step % 3 == 2) {
      std::string found(size, 'w');
      shadow.for_each_unwritten(kBase + offset, size,
                                [&](uint64_t at, uint64_t count) { found.replace(at, count, count, 'u'); });
      ASSERT_EQ(found, flags.substr(offset, size)) << step;
      continue;
    }
    step % 3 == 0 ? shadow.mark_unwritten(kBase + offset, size) : shadow.mark_written(kBase + offset, size);
    flags.replace(offset, size, size, step % 3 == 0 ? 'u' : 'w');
  }
}

}  // namespace
}  // namespace ptxrun::testing
