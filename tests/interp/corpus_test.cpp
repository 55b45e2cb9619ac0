#include <gtest/gtest.h>

#include "gpu/comparison.h"
#include "gpu/recording.h"
#include "interp/interpreter.h"
#include "interp/launch/case.h"
#include "tests/common/schedules.h"

namespace ptxrun::testing {
namespace {

class Corpus : public ::testing::TestWithParam<std::filesystem::path> {};

TEST_P(Corpus, GivesTheGpusAnswersHoweverItRuns) {
  const Launch launch = prepare(read_case(GetParam()));
  Recording recording(recording_of(GetParam()));
  const Outcome gpu = recording.run(launch);
  for (const ops::Options& way : every_way_to_run()) {
    const Outcome ours = Interpreter(modeling(recording.compiler(), {.lowering = way})).run(launch);
    const Comparison comparison = compare(launch, ours, gpu);
    EXPECT_TRUE(gpu.finished() ? comparison.agrees : !ours.finished()) << details_of(comparison, ours, gpu);
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, Corpus, ::testing::ValuesIn(cases_in(PTXRUN_SOURCE_DIR "/corpus")),
                         [](const auto& each) { return each.param.stem().string(); });

}  // namespace
}  // namespace ptxrun::testing
