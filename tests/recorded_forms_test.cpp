#include <gtest/gtest.h>

#include "interp/interpreter.h"
#include "tests/forms/recorded_case.h"

namespace ptxrun::testing {
namespace {

class RecordedForms : public ::testing::TestWithParam<std::string_view> {};

TEST_P(RecordedForms, GiveTheGpusBitsAtEveryHostLevel) {
  const std::map<std::string, std::string> digests = stored_digests(GetParam());
  const std::vector<RecordedCase> cases = recorded_cases(GetParam());
  ASSERT_FALSE(cases.empty());
  for (const RecordedCase& each : cases) {
    ASSERT_TRUE(digests.contains(each.name)) << each.name << " has no recording; see CONTRIBUTING.md";
    const Launch launch = each.launch(0);
    // Video instructions have one implementation, and are half of the cases.
    for (int level = GetParam() == "video" ? static_cast<int>(ops::best_host_level()) : 0;
         level <= static_cast<int>(ops::best_host_level()); ++level) {
      const Outcome outcome = Interpreter({.lowering = {static_cast<ops::HostLevel>(level)}}).run(launch);
      EXPECT_EQ(digest_of(each.answer(outcome)), digests.at(each.name))
          << each.name << " at host level " << level << '\n'
          << outcome.message;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Families, RecordedForms,
                         ::testing::Values("approximate", "atomic", "bits", "compare", "convert", "float", "integer",
                                           "memory", "move", "video", "warp"),
                         [](const auto& each) { return std::string(each.param); });

}  // namespace
}  // namespace ptxrun::testing
