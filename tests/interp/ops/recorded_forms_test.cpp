#include <gtest/gtest.h>

#include "interp/interpreter.h"
#include "interp/isa/compilers.h"

#include "tests/common/schedules.h"
#include "tests/forms/recorded_case.h"

namespace ptxrun::testing {
namespace {

class RecordedForms : public ::testing::TestWithParam<std::string_view> {};

TEST_P(RecordedForms, GiveTheGpusBitsHoweverTheyRun) {
  const std::map<std::string, std::string> digests = stored_digests(GetParam());
  const std::vector<RecordedCase> cases = recorded_cases(GetParam());
  const std::map<std::string, std::string> changed = changed_digests(GetParam(), isa::kNewestCompiler);
  ASSERT_FALSE(cases.empty());
  std::vector<ops::Options> ways = every_way_to_run();
  // These have one implementation, and most of the cases.
  if (GetParam() == "video") ways = {ways.back()};
  if (GetParam() == "wgmma") ways = {ways.front()};
  for (const RecordedCase& each : cases) {
    ASSERT_TRUE(digests.contains(each.name)) << each.name << " has no recording; see CONTRIBUTING.md";
    const Launch launch = each.launch(0);
    const auto expect = [&](const InterpreterOptions& options, const std::string& digest) {
      const Outcome outcome = Interpreter(options).run(launch);
      EXPECT_EQ(digest_of(each.answer(outcome)), digest)
          << each.name << " at host level " << static_cast<int>(options.lowering.host_level) << ", for "
          << format_as(options.lowering.profile.compiler.release) << '\n'
          << outcome.message;
    };
    // The newest release gave the driver's answer wherever it has none of its own.
    const bool has_changed = changed.contains(each.name);
    for (const ops::Options& way : ways) expect({.lowering = way}, (has_changed ? changed : digests).at(each.name));
    if (has_changed) expect(modeling(isa::kFirstModeledCompiler), digests.at(each.name));
  }
}

INSTANTIATE_TEST_SUITE_P(Families, RecordedForms, ::testing::ValuesIn(recorded_families()),
                         [](const auto& each) { return std::string(each.param); });

}  // namespace
}  // namespace ptxrun::testing
