// A profile is a value: programs with different ones run side by side in one process.
#include <gmock/gmock.h>

#include "support/errors.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

uint32_t result_on(const isa::Profile& profile, const Launch& launch) {
  return words_of(Interpreter({.lowering = {.profile = profile}}).run(launch).buffers.at(0)).at(0);
}

TEST(Profile, GivesTheLimits) {
  isa::Profile small = isa::default_profile();
  small.limits.multiprocessors = 40;
  small.limits.max_shared_bytes = 64 * 1024;
  Launch launch = launch_of(kernel_with("mov.u32 r0, %nsmid; st.global.u32 [out], r0;"));
  EXPECT_EQ(result_on(small, launch), 40);
  launch.shared_bytes = 100 * 1024;
  EXPECT_THROW(result_on(small, launch), BadInput);
  EXPECT_EQ(result_on(isa::default_profile(), launch), 132);
}

TEST(Profile, GivesTheTensorArithmetic) {
  // Each sum is 2^10 and sixteen products of 2^-15. Aligned to the first, a product is 2^-25, so an adder that keeps
  // 25 fraction bits gives 2^10 + 2^-11, and one that keeps 24 drops them all.
  const Launch launch = launch_of(kernel_with(R"(
      .reg .f32 f<4>; mov.b32 r0, 0x20002000; mov.b32 r1, 0x1C001C00; mov.f32 f0, 1024.0;
      mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {f0, f1, f2, f3}, {r0, r0, r0, r0}, {r1, r1}, {f0, f0, f0, f0};
      st.global.f32 [out], f0;)"),
                                  32);
  isa::Profile narrower = isa::default_profile();
  narrower.tensor_arithmetic.half.kept_bits = 24;
  EXPECT_EQ(std::bit_cast<float>(result_on(isa::default_profile(), launch)), 0x1p10F + 0x1p-11F);
  EXPECT_EQ(std::bit_cast<float>(result_on(narrower, launch)), 0x1p10F);
}

TEST(Profile, GivesTheCompiler) {
  isa::Profile other = isa::default_profile();
  other.compiler.parameter_base = 0x160;
  const Launch launch = launch_of(kernel_with("mov.u64 d0, buffer; st.global.u32 [out], d0;"));
  EXPECT_EQ(result_on(other, launch), 0x160);
}

}  // namespace
}  // namespace ptxrun::testing
