#include "fuzz/known_bugs.h"

#include <gmock/gmock.h>

#include "fuzz/reduce/reducer.h"
#include "gpu/recording.h"
#include "interp/launch/case.h"
#include "support/files.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;

class KnownBugs : public ::testing::Test {
 protected:
  KnownBugs() { known_.read(kFile); }

  std::string name_of(std::string symptom, std::vector<std::string> levels,
                      std::vector<std::string> instructions) const {
    return known_.name_of({0, 0, std::move(symptom), std::move(levels), std::move(instructions)});
  }

  static constexpr const char* kFile = PTXRUN_SOURCE_DIR "/fuzz/known-bugs.toml";
  fuzz::KnownBugs known_;
};

TEST_F(KnownBugs, NeedTheirSymptomLevelAndOrder) {
  const std::vector<std::string> instructions = {"abs.s16 r, r", "cvt.u32.s16 r, r"};
  EXPECT_EQ(name_of("wrong code", {"level 4"}, instructions), "short_negation");
  EXPECT_EQ(name_of("wrong code", {"level 4"}, {instructions[1], instructions[0]}), "");
  EXPECT_EQ(name_of("wrong code", {"level 0", "level 4"}, instructions), "");
  EXPECT_EQ(name_of("fault", {"level 4"}, instructions), "");
  EXPECT_EQ(name_of("wrong code", {"level 4"}, {}), "");
}

TEST_F(KnownBugs, EachCaseIsDocumentedAndMatchesItsOwnPatterns) {
  const std::string page = read_file(PTXRUN_SOURCE_DIR "/docs/reference/driver-bugs.md");
  for (const auto& file : cases_in(PTXRUN_SOURCE_DIR "/corpus/driver-bugs")) {
    const std::string name = file.stem().string();
    EXPECT_THAT(page, HasSubstr("driver-bugs/" + name + ".ptx"));
    EXPECT_THAT(read_file(kFile), HasSubstr("name = \"" + name + '"'));
    const Launch launch = prepare(read_case(file));
    if (contains(launch.files.front().text, "crashes on")) continue;  // Those are known by their sites.
    const std::vector<std::string> instructions = reduce::essential_instructions(launch);
    const std::vector names = {name_of("wrong code", {"level 4"}, instructions),
                               name_of("wrong code", {"level 0", "level 4"}, instructions),
                               name_of("fault", {"level 4"}, instructions),
                               name_of("compiler hang", {"level 4"}, instructions),
                               name_of("compiler crash", {"level 4"}, instructions),
                               name_of("rejection", {"level 0", "level 4"}, instructions)};
    EXPECT_THAT(names, ::testing::Contains(name)) << ::testing::PrintToString(instructions);
  }
}

}  // namespace
}  // namespace ptxrun::testing
