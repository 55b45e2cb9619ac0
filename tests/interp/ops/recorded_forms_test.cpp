#include <gtest/gtest.h>

#include "interp/interpreter.h"

#include "tests/common/schedules.h"
#include "tests/forms/recorded_case.h"

namespace ptxrun::testing {
namespace {

class RecordedForms : public ::testing::TestWithParam<std::string_view> {};

TEST_P(RecordedForms, GiveTheGpusBitsHoweverTheyRun) {
  const std::map<std::string, std::string> digests = stored_digests(GetParam());
  const std::vector<RecordedCase> cases = recorded_cases(GetParam());
  ASSERT_FALSE(cases.empty());
  std::vector<ops::Options> ways = every_way_to_run();
  // These have one implementation, and most of the cases.
  if (GetParam() == "video") ways = {ways.back()};
  if (GetParam() == "wgmma") ways = {ways.front()};
  for (const RecordedCase& each : cases) {
    ASSERT_TRUE(digests.contains(each.name)) << each.name << " has no recording; see CONTRIBUTING.md";
    const Launch launch = each.launch(0);
    for (const ops::Options& way : ways) {
      const Outcome outcome = Interpreter({.lowering = way}).run(launch);
      EXPECT_EQ(digest_of(each.answer(outcome)), digests.at(each.name))
          << each.name << " at host level " << static_cast<int>(way.host_level) << '\n'
          << outcome.message;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Families, RecordedForms, ::testing::ValuesIn(recorded_families()),
                         [](const auto& each) { return std::string(each.param); });

}  // namespace
}  // namespace ptxrun::testing
