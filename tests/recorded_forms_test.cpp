#include <gtest/gtest.h>

#include <map>

#include "interp/interpreter.h"
#include "support/files.h"
#include "support/text.h"
#include "tests/forms/form_cases.h"

namespace ptxrun::testing {
namespace {

class RecordedForms : public ::testing::TestWithParam<std::string_view> {};

TEST_P(RecordedForms, GiveTheGpusBitsAtEveryHostLevel) {
  const std::string recorded = read_file(PTXRUN_SOURCE_DIR "/corpus/forms.digests");
  std::map<std::string_view, std::string_view> digests;
  for (const std::string_view line : split(recorded, '\n')) {
    const auto [digest, text] = split_once(line, ' ');
    digests[text] = digest;
  }
  size_t checked = 0;
  for (const FormCase& form : form_cases()) {
    if (form.family != GetParam()) continue;
    ASSERT_TRUE(digests.contains(form.text)) << form.text << " has no recording; see CONTRIBUTING.md";
    const Launch launch = form.launch();
    // Video instructions have one implementation, and are half of the cases.
    for (int level = form.family == "video" ? static_cast<int>(ops::best_host_level()) : 0;
         level <= static_cast<int>(ops::best_host_level()); ++level) {
      const Outcome outcome = Interpreter({.lowering = {static_cast<ops::HostLevel>(level)}}).run(launch);
      ASSERT_TRUE(outcome.finished()) << outcome.message;
      EXPECT_EQ(digest_of(form.answer(outcome)), digests[form.text]) << form.text << " at host level " << level;
    }
    ++checked;
  }
  EXPECT_GT(checked, 0);
}

// The approximate family is recorded too, but is not exact.
INSTANTIATE_TEST_SUITE_P(Families, RecordedForms,
                         ::testing::Values("atomic", "bits", "compare", "convert", "float", "integer", "memory", "move",
                                           "video", "warp"),
                         [](const auto& each) { return std::string(each.param); });

}  // namespace
}  // namespace ptxrun::testing
