#include "fuzz/mutate/mutator.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "gpu/comparison.h"
#include "gpu/verdict/dependence.h"
#include "interp/launch/case.h"
#include "interp/sanitize/sanitizer.h"
#include "support/errors.h"
#include "tests/common/kernels.h"
#include "tests/common/ptxas.h"

namespace ptxrun::mutate {
namespace {

using ::testing::HasSubstr;

Original corpus_case(const std::string& name) {
  Launch launch = prepare(read_case(fmt::format("{}/corpus/{}.toml", PTXRUN_SOURCE_DIR, name)));
  verify(launch);
  return {name, std::move(launch)};
}

Original written_case(const std::string& text, uint32_t threads = 32, uint32_t blocks = 1) {
  Launch launch = testing::launch_of(text, threads, blocks, "out=u32[2048]");
  verify(launch);
  return {"k", std::move(launch)};
}

/// Checks the first mutants against the original as it is, with its contraction. Returns the kinds of mutation.
std::set<std::string> expect_sound_mutants(const Original& original, uint64_t count) {
  const Mutator mutator({original});
  const Outcome expected = Interpreter().run(original.launch);
  std::set<std::string> kinds;
  for (uint64_t number = 0; number < count; ++number) {
    SCOPED_TRACE(fmt::format("mutant {} of {}", number, original.name));
    const Mutant mutant = mutator.mutant(original.name.size(), number);
    EXPECT_FALSE(mutant.mutations.empty());
    kinds.insert(mutant.mutations.begin(), mutant.mutations.end());
    const std::shared_ptr<const ir::Program> program = compile(mutant.launch.files);
    const Outcome outcome = Interpreter().run(mutant.launch, program);
    const Comparison comparison = compare(original.launch, expected, outcome);
    EXPECT_TRUE(comparison.agrees) << details_of(comparison, expected, outcome);
    if (number > 0) continue;
    EXPECT_EQ(dependence_of(mutant.launch, program, outcome).reason, "");
    const sanitize::Sanitizer sanitizer;
    Interpreter({{}, {}, sanitizer.observers()}).run(mutant.launch, program);
    for (const sanitize::Report& report : sanitizer.reports.all()) ADD_FAILURE() << to_string(report);
    testing::expect_ptxas_to_accept(mutant.launch);
  }
  return kinds;
}

TEST(Mutator, KeepsTheResultsOfRealKernelsWithEveryKindOfMutation) {
  std::set<std::string> kinds;
  for (const char* name :
       {"nvcc/price_options", "nvcc/mathematics", "nvcc/rotate_half2", "nvcc/relocatable", "nvcc/print",
        "nvcc/structures", "nvcc/structures_debug", "nvcc/warp_segments", "nvcc/thread_pipeline",
        "triton/triton_softmax", "triton/triton_gemm_wgmma_bf16", "clang/clang_pipelined_gemm"})
    kinds.merge(expect_sound_mutants(corpus_case(name), 4));
  EXPECT_THAT(kinds,
              ::testing::UnorderedElementsAre("twins", "identity", "rewritten instruction", "rewritten access",
                                              "dropped dead code", "changed dead code", "folded guard", "dead branch",
                                              "guards", "bypass", "duplicate", "loop", "switch", "outline"));
}

TEST(Mutator, KeepsCarryChainsAndWritesOnlyWhatAnOldTargetHas) {
  std::string text = testing::kernel_with(
      "mul.lo.u32 r0, t, 0x9E3779B9; add.cc.u32 r1, r0, r0; xor.b32 r0, r0, t; addc.cc.u32 r2, r0, r1;"
      "addc.u32 r3, t, 0; mad.wide.u32 d0, t, 8, out; st.global.v2.u32 [d0], {r2, r3};");
  replace_all(text, ".version 8.3\n.target sm_90", ".version 2.3\n.target sm_20");
  expect_sound_mutants(written_case(text), 20);
}

TEST(Mutator, GivesTheSameMutantForTheSameNumbers) {
  const std::vector originals = {corpus_case("nvcc/rotate_half2"), corpus_case("triton/triton_blend_f16")};
  const Mutator mutator(originals);
  const std::string text = mutator.mutant(3, 5).launch.files.at(0).text;
  EXPECT_EQ(Mutator(originals).mutant(3, 5).launch.files.at(0).text, text);
  EXPECT_NE(mutator.mutant(4, 5).launch.files.at(0).text, text);
  EXPECT_NE(mutator.mutant(3, 7).launch.files.at(0).text, text);
  EXPECT_EQ(mutator.mutant(3, 4).original, "nvcc/rotate_half2");
  EXPECT_EQ(mutator.mutant(3, 5).original, "triton/triton_blend_f16");
}

// The original has no `max`, so a compiler that gets one wrong can show only through the new code.
TEST(Mutator, LetsAWrongValueInNewCodeReachTheOutput) {
  const Original original = corpus_case("triton/triton_blend_f16");
  ASSERT_THAT(original.launch.files[0].text, ::testing::Not(HasSubstr("max.s")));
  const Mutator mutator({original});
  const Outcome expected = Interpreter().run(original.launch);
  int caught = 0;
  for (uint64_t number = 0; number < 30; ++number) {
    Launch launch = mutator.mutant(1, number).launch;
    std::string& text = launch.files[0].text;
    if (const size_t at = text.find("max.s"); at != std::string::npos) text.replace(at, 3, "min");
    caught += Interpreter({.max_steps = 1'000'000}).run(launch).buffers != expected.buffers ? 1 : 0;
  }
  EXPECT_GE(caught, 8);
}

TEST(Mutator, SkipsWhatIsUndefinedOrDoesNotFinish) {
  const Mutator mutator({written_case(testing::kernel_with("st.global.u32 [out], t;")),
                         written_case(testing::kernel_with("st.global.u32 [out], r0;")),
                         written_case(testing::kernel_with("trap;")), written_case(testing::kernel_with("L: bra L;"))});
  ASSERT_EQ(mutator.skipped().size(), 4);
  EXPECT_THAT(mutator.skipped()[0].reason, HasSubstr("out[0] changes with --schedule"));
  EXPECT_THAT(mutator.skipped()[1].reason, HasSubstr("that PTX leaves undefined"));
  EXPECT_THAT(mutator.skipped()[2].reason, HasSubstr("does not finish"));
  EXPECT_THAT(mutator.skipped()[3].reason, HasSubstr("does not finish"));
  EXPECT_THROW(mutator.mutant(1, 0), BadInput);
}

TEST(Mutator, BoundsTheThreadsOfALargeBlock) {
  const std::string text = testing::kernel_with("mad.wide.u32 d0, t, 4, out; st.global.u32 [d0], t;");
  EXPECT_THAT(Mutator({written_case(text, 1024)}).mutant(1, 0).launch.files[0].text, HasSubstr(".maxntid 1024"));
}

TEST(Mutator, TakesFewerBlocksOfALongLaunch) {
  const std::string text = testing::kernel_with(
      "mov.u32 r0, %ctaid.x; mad.wide.u32 d0, r0, 4, out; L: add.u32 t, t, 1; setp.lt.u32 p, t, 100; @p bra L;"
      "st.global.u32 [d0], t;");
  EXPECT_EQ(Mutator({written_case(text, 1, 64)}, {.max_steps = 3000}).mutant(1, 0).launch.grid.x, 8);
}

}  // namespace
}  // namespace ptxrun::mutate
