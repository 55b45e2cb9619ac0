// `ptxrun fuzz` from the outside, on drivers with planted bugs.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/text.h"
#include "tests/common/shell.h"

namespace ptxrun::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

const std::string kFuzz = "ptxrun fuzz --seed 3 --jobs 2 --driver \"$BUGGY\" ";
const std::string kMiscompiling = "BUG=replace BUG_OLD=popc.b BUG_NEW=clz.b BUG_LEVELS=4 " + kFuzz;

class Campaign : public ::testing::Test, public Scratch {
 protected:
  json report_of(const std::string& command, int status) const {
    const Finished finished = run(command + " --json");
    EXPECT_EQ(finished.status, status) << command << '\n' << finished.out << finished.err;
    return json::parse(finished.out);
  }

  /// What must not depend on how a campaign was divided.
  static json findings_in(const json& report) {
    json findings = {{"programs", report["programs"]}};
    for (const json& group : report["groups"]) findings[group["name"].get<std::string>()] = group["programs"];
    return findings;
  }

  void expect_bad_input(const std::string& command, const std::string& message) const {
    const Finished finished = run(command);
    EXPECT_EQ(finished.status, 2) << command;
    EXPECT_THAT(finished.err, HasSubstr(message));
  }
};

TEST_F(Campaign, EmitsCasesThatRunAndShardsThatMakeTheWhole) {
  EXPECT_EQ(run("ptxrun fuzz --seed 5 --count 7 --emit whole && for i in 0 1 2; do\n"
                "  ptxrun fuzz --seed 5 --count 7 --shard $i/3 --emit parts; done >/dev/null &&\n"
                "diff -r whole parts && ls whole | wc -l && ptxrun run whole/6.toml")
                .out,
            "wrote 7 programs to whole\n14\n");
  EXPECT_EQ(run("ptxrun fuzz --seed 5 --count 7 --shard 1/3 --emit one >/dev/null; ls one").out,
            "1.ptx\n1.toml\n4.ptx\n4.toml\n");
}

TEST_F(Campaign, FindsNothingInACorrectDriver) {
  const json report = report_of(kFuzz + "--count 150", 0);
  EXPECT_EQ(report["programs"], 150);
  EXPECT_EQ(report["groups"], json::array());
}

TEST_F(Campaign, PathsAndSchedulesOfTheInterpreterAgree) {
  EXPECT_EQ(report_of("ptxrun fuzz --seed 11 --count 400 --no-gpu", 0)["programs"], 400);
}

TEST_F(Campaign, PtxasAcceptsThePrograms) {
  if (!contains(run("ptxas --version").out, "release 13.0")) GTEST_SKIP() << "needs ptxas 13.0 on the PATH";
  const json report =
      report_of("ptxrun fuzz --seed 12 --count 300 --no-gpu --ptxas ptxas --known \"$SOURCE/fuzz/known-bugs.toml\"", 0);
  EXPECT_EQ(report["programs"], 300);
}

TEST_F(Campaign, ReportsWhatACompilerRefuses) {
  write("ptxas", "#!/bin/sh\necho no >&2; exit 255\n");
  const json report = report_of("chmod +x ptxas; ptxrun fuzz --count 3 --no-gpu --ptxas ./ptxas --reduce-time 0", 1);
  EXPECT_EQ(report["groups"][0]["name"], "rejection at level 0 and level 4");
  EXPECT_EQ(report["groups"][0]["count"], 3);
}

TEST_F(Campaign, ReducesGroupsAndSuppressesAMiscompile) {
  const json group = report_of(kMiscompiling + "--count 200 --out c --junit c.xml", 1)["groups"][0];
  EXPECT_THAT(group["name"].get<std::string>(), ::testing::StartsWith("wrong code at level 4: popc.b"));
  EXPECT_GT(group["count"], 1);
  EXPECT_THAT(read("c.xml"), HasSubstr("<failure"));
  const std::string example = group["example"];
  EXPECT_THAT(run("BUG=replace BUG_OLD=popc.b BUG_NEW=clz.b ptxrun diff --driver \"$BUGGY\" " + example).out,
              HasSubstr("elements differ"));
  EXPECT_THAT(run("ptxrun replay " + group["reduced"].get<std::string>()).out, HasSubstr(": miscompile"));

  write("exact.toml", "[[bug]]\nname = 'counting'\nsignature = '" + group["signature"].get<std::string>() + "'\n");
  write("wide.toml", "[[bug]]\nname = 'counting'\npatterns = ['^wrong code', 'popc']\n");
  write("other.toml", "[[bug]]\nname = 'counting'\npatterns = ['^compiler crash', 'popc']\n");
  const std::string again = kMiscompiling + "--count 200 --out c --known ";
  EXPECT_EQ(json::parse(run(again + "exact.toml --json").out)["groups"].back()["count"], group["count"]);
  EXPECT_EQ(report_of(again + "wide.toml", 0)["groups"].size(), 1);
  EXPECT_EQ(report_of(again + "other.toml", 1)["groups"].back()["known"], false);
}

TEST_F(Campaign, BlamesOnlyTheProgramThatCrashesOrHangs) {
  for (const auto& [bug, symptom] : {std::pair("crash", "compiler crash"),
                                     {"compiler_hang", "compiler hang"},
                                     {"kernel_hang", "kernel hang"},
                                     {"fault", "fault"},
                                     {"reject", "rejection"}}) {
    const json report = report_of(
        std::string("BUG_IF='k5(' BUG_LEVELS=4 BUG=") + bug + ' ' + kFuzz + "--count 12 --timeout 2 --reduce-time 0",
        1);
    EXPECT_EQ(report["programs"], 12);
    ASSERT_EQ(report["groups"].size(), 1) << report;
    EXPECT_THAT(report["groups"][0]["symptom"].get<std::string>(), ::testing::StartsWith(symptom));
    EXPECT_EQ(report["groups"][0]["programs"], json::parse(R"([{"seed": 3, "program": 5}])"));
  }
}

TEST_F(Campaign, LosesNothingToAKillOrToSharding) {
  const std::string campaign = kMiscompiling + "--count 240 --reduce-time 0 ";
  const json whole = findings_in(report_of(campaign + "--out whole", 1));

  // Program 200 hangs, so the campaign is still going when it is killed.
  run("BUG=compiler_hang BUG_IF='k200(' " + kFuzz +
      "--count 240 --timeout 500 --out cut &\n"
      "until [ \"$(cat cut/journal.jsonl | wc -l)\" -ge 5 ]; do sleep 0.1; done; kill -9 $!; wait");
  const json resumed = report_of(kFuzz + "--count 240 --out cut", 0);
  EXPECT_EQ(resumed["programs"], 240);
  EXPECT_EQ(resumed["run"]["programs"], 48);

  run("cp -r whole torn; head -n 3 whole/journal.jsonl | head -c -20 >torn/journal.jsonl");
  EXPECT_EQ(findings_in(report_of(campaign + "--out torn", 1)), whole);

  run(campaign + "--shard 0/2 --out 'a b'; " + campaign + "--shard 1/2 --out c");
  const json merged = report_of("ptxrun fuzz --merge 'a b' c c --out merged", 1);
  EXPECT_EQ(findings_in(merged), whole);
  EXPECT_EQ(run("diff -r whole/findings merged/findings").status, 0);
}

TEST_F(Campaign, MergesWholeAfterAFullDiskOrAnEditor) {
  const std::string flipping = "BUG=flip BUG_BUFFER=1 " + kFuzz + "--count 4 --reduce-time 0 ";
  const json whole = findings_in(report_of(flipping + "--out c", 1));
  expect_bad_input("trap '' XFSZ; ulimit -f 2; ptxrun fuzz --merge c --out m", "cannot write m/findings/");
  run("tail -n 1 c/journal.jsonl >last; cat last >>c/journal.jsonl; cp -r c d; truncate -s -1 d/journal.jsonl");
  EXPECT_EQ(findings_in(report_of("ptxrun fuzz --merge c --out m", 1)), whole);
  EXPECT_EQ(run("diff -r c/findings m/findings").status, 0);
  run("sed -i '$d' c/journal.jsonl; truncate -s -1 c/journal.jsonl");
  EXPECT_EQ(findings_in(report_of("ptxrun fuzz --merge c --out n", 1)), whole);
  EXPECT_EQ(findings_in(report_of(flipping + "--out d", 1)), whole);
  EXPECT_EQ(report_of("BUG=flip BUG_BUFFER=1 " + kFuzz + "--count 5 --reduce-time 0 --out c", 1)["run"]["programs"], 1);
  EXPECT_EQ(report_of("ptxrun fuzz --merge c --out o", 1)["programs"], 5);

  expect_bad_input("tr '\\n' '\\r' <m/journal.jsonl >c/journal.jsonl;" + flipping + "--out c", "is not the journal");
  EXPECT_EQ(read("c/journal.jsonl").size(), read("m/journal.jsonl").size());
  expect_bad_input("mkdir e; touch e/findings;" + flipping + "--out e", ": Not a directory");
}

TEST_F(Campaign, StopsWhenTimeIsUpAndGoesOnInTheSameFolder) {
  const std::string hanging = "BUG=compiler_hang BUG_IF='k3(' " + kFuzz + "--count 4 --timeout 500 --time 2";
  EXPECT_LT(report_of(hanging, 0)["programs"], 4);
  EXPECT_EQ(report_of(kFuzz + "--count 4", 0)["folder"], "fuzz-3");
  EXPECT_EQ(report_of(kFuzz + "--count 4", 0)["folder"], "fuzz-3-2");
}

TEST_F(Campaign, RefusesBadInputAndKeepsTheJournal) {
  report_of(kFuzz + "--count 2 --out c", 0);
  const std::string journal = read("c/journal.jsonl");
  write("known.toml", "[[bug]]\nname = 'x'\npatterns = ['(']\n");
  expect_bad_input(kFuzz + "--count 4 --out c --level 2", "choose another folder");
  expect_bad_input(kFuzz + "--count 4 --out c --known known.toml", "known.toml:3: this is not a regular expression");
  write("known.toml", "[[bug]]\nname = 'x'\npatterns = ['" + std::string(50'000, '(') + "']\n");
  expect_bad_input(kFuzz + "--known known.toml", "at most 4096 bytes");
  expect_bad_input(kFuzz + "--shard 2/2", "--shard takes I/N");
  expect_bad_input("ptxrun fuzz --merge c", "--out");
  expect_bad_input("ptxrun fuzz --merge nowhere --out m", "cannot read nowhere/journal.jsonl");
  EXPECT_EQ(read("c/journal.jsonl"), journal);
  write("c/journal.jsonl", journal + "{\n");
  expect_bad_input(kFuzz + "--out c", "this line is damaged");
  write("c/journal.jsonl", "{\"format\": 2, \"settings\": \"\"}\n");
  expect_bad_input(kFuzz + "--out c", "needs a newer ptxrun");
  EXPECT_EQ(run("ptxrun fuzz --driver ./missing.so").status, 3);
}

}  // namespace
}  // namespace ptxrun::testing
