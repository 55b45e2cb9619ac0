// Lowered ops as data: printed, and rewritten before they run.
#include <gmock/gmock.h>

#include "interp/machine/grid.h"
#include "interp/ops/control.h"
#include "interp/ops/lower.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

using ::testing::ContainsRegex;

class LoweredOps : public ::testing::Test {
 protected:
  void lower(std::string_view body) {
    program = compile(std::vector<PtxFile>{{"k.ptx", kernel_with(body)}});
    kernel = ops::lower_kernel(image.emplace(*program, memory, isa::default_profile().compiler),
                               *program->kernels().front(), {});
  }

  /// Runs one thread, and returns the first word of `out`.
  uint32_t run() {
    using Kind = machine::GlobalMemory::Kind;
    const machine::OwnedAllocation out(memory, 4, Kind::kBuffer, "out");
    const machine::OwnedAllocation parameters(memory, 8, Kind::kReadOnly, "parameters");
    store_as(parameters.bytes().data(), out.address());
    machine::run({.kernel = *kernel, .memory = memory, .parameters = parameters.address()});
    return load_as<uint32_t>(out.bytes().data());
  }

  machine::GlobalMemory memory;
  std::unique_ptr<ir::Program> program;
  std::optional<machine::Image> image;
  std::unique_ptr<machine::Kernel> kernel;
};

TEST_F(LoweredOps, PrintTheirFunctionSlotsAndParameters) {
  lower("setp.eq.u32 p, t, 0; @!p bra done; sub.u32 r0, t, 7; st.global.u32 [out+4], r0; done: ret;");
  const std::string text = kernel->entry().text();
  EXPECT_THAT(text,
              ContainsRegex("// sub.u32 r0, t, 7;\n +[0-9]+ subtract[^\n]* r[0-9]+.32, r[0-9]+.32, c[0-9]+.32\n"));
  EXPECT_THAT(text, ContainsRegex("@!r[0-9]+.pred jump \\{[0-9]+\\}\n"));
  EXPECT_THAT(text, ContainsRegex(" store[^\n]* \\{global\\+4\\}\n"));
}

TEST_F(LoweredOps, AreFoundByTypeAndRewritten) {
  lower("mov.u32 r0, 1; setp.eq.u32 p, t, 0; @p bra done; mov.u32 r0, 2; done: st.global.u32 [out], r0;");
  EXPECT_EQ(run(), 1);
  std::vector<machine::Op>& all = kernel->functions.front().ops;
  const auto jump = std::ranges::find_if(all, [](const machine::Op& op) { return op.get_if<ops::Jump>() != nullptr; });
  ASSERT_NE(jump, all.end());
  EXPECT_EQ(jump->get_if<ops::Exit>(), nullptr);
  jump->rewrite(ops::kHandler<ops::jump>, ops::Jump{static_cast<uint32_t>(jump - all.begin()) + 1});
  EXPECT_EQ(run(), 2);
}

}  // namespace
}  // namespace ptxrun::testing
