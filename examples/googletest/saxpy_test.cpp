#include <gtest/gtest.h>
#include <ptxrun/ptxrun.h>

namespace {

const ptxrun::Config kOneWarp = {{1}, {32}};

TEST(Saxpy, ScalesAndAdds) {
  const std::vector<float> x = {1, 2, 3};
  std::vector<float> y = {10, 20, 30};
  ptxrun::Ptx().add_file(SAXPY_PTX).launch("saxpy", kOneWarp, 2.0F, x, y, 3U);
  EXPECT_EQ(y, (std::vector<float>{12, 24, 36}));
}

TEST(Saxpy, FaultsPastTheEnd) {
  std::vector<float> y(3);
  EXPECT_THROW(ptxrun::Ptx().add_file(SAXPY_PTX).launch("saxpy", kOneWarp, 2.0F, y, y, 4U), ptxrun::Error);
}

}  // namespace
