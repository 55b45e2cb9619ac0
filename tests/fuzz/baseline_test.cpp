// `ptxrun fuzz --baseline` and `--from`, with scripts that play ptxas. Our libcuda loads PTX, so a cubin is text.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "support/text.h"
#include "tests/common/commands.h"

namespace ptxrun::testing {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

/// Makes the kernel below store another value.
constexpr const char* kMiscompiles = "sed s/popc.b32/clz.b32/ $in >$out; exit";
constexpr const char* kCountingKernel = R"(.version 8.7
.target sm_90
.address_size 64
.visible .entry k(.param .u64 p) {
  .reg .b64 a; .reg .b32 x, y;
  ld.param.u64 a, [p]; ld.global.b32 x, [a]; brev.b32 y, x; popc.b32 x, y; st.global.b32 [a], x;
  ret;
})";

class Gate : public CommandTest {
 protected:
  Gate() {
    compiler("right", "");
    write("k.ptx", kCountingKernel);
    write("k.toml", "ptx = 'k.ptx'\nargs = ['out=u32[1]:0x10']\nprint = ['out']\n");
  }

  /// `bug` is run first, with the PTX in $in, the cubin in $out and the level in $2.
  void compiler(const std::string& name, const std::string& bug) const {
    write(name,
          fmt::format("#!/bin/bash\n[ $1 = --version ] && exit\nin=${{!#}} out=${{@: -2:1}}\n{}\ncp $in $out\n", bug));
    run("chmod +x " + name);
  }

  json fuzz(const std::string& flags, int status, const std::string& bug = "") const {
    const std::string command = bug + " ptxrun fuzz --seed 3 --jobs 2 --json --driver \"$BUGGY\" " + flags;
    const Finished finished = run(command);
    EXPECT_EQ(finished.status, status) << command << '\n' << finished.out << finished.err;
    return json::parse(finished.out);
  }

  /// Tests the original k.toml, and none of its mutants.
  json on_original(const std::string& flags, int status) const {
    return fuzz("--from k.toml --count 0 --level 4 --reduce-time 0 " + flags + fmt::format(" --out c{}", ++campaigns_),
                status);
  }

  static std::vector<std::string> labels_in(const json& report) {
    std::vector<std::string> labels;
    for (const json& group : report["groups"]) labels.push_back(group["label"]);
    return labels;
  }

 private:
  mutable int campaigns_ = 0;
};

TEST_F(Gate, FailsOnlyOnWhatTheBaselineCompilesRightly) {
  const std::string flip = "sed 's/popc.b/clz.b/' $in >$out; exit";
  compiler("wrong", flip);
  const std::string flags = "--count 48 --level 4 ";
  const json shared = fuzz(flags + "--ptxas ./wrong --baseline ./wrong --junit shared.xml", 0)["groups"];
  ASSERT_FALSE(shared.empty());
  EXPECT_EQ(shared[0]["label"], "shared");
  EXPECT_THAT(shared[0]["name"].get<std::string>(), StartsWith("wrong code at level 4: popc.b"));
  EXPECT_THAT(read("shared.xml"),
              ::testing::AllOf(HasSubstr("shared with the baseline"), ::testing::Not(HasSubstr("<failure"))));

  const json regression = fuzz(flags + "--ptxas ./wrong --baseline ./right --junit new.xml", 1)["groups"];
  EXPECT_EQ(regression[0]["regression"], true);
  EXPECT_EQ(regression[0]["programs"], shared[0]["programs"]);
  EXPECT_THAT(read("new.xml"), HasSubstr("<failure"));
  EXPECT_THAT(fuzz(flags + "--ptxas ./right --baseline ./wrong", 0)["groups"], IsEmpty());

  const std::string in_driver = "BUG=replace BUG_OLD=popc.b BUG_NEW=clz.b";
  // The test driver miscompiles a "cubin" too, unless that spells the instruction otherwise.
  compiler("respelling", "sed 's/popc.b/popc .b/' $in >$out; exit");
  EXPECT_EQ(fuzz(flags + "--reduce-time 0 --baseline ./right", 0, in_driver)["groups"][0]["label"], "shared");
  EXPECT_EQ(fuzz(flags + "--reduce-time 0 --baseline ./respelling", 1, in_driver)["groups"][0]["label"], "new");
}

TEST_F(Gate, NeitherAKnownBugNorASharedGroupHidesARegression) {
  compiler("new", "grep -qE 'k(2|5)\\(' $in && kill -SEGV $$");
  compiler("old", "grep -qE 'k2\\(' $in && kill -SEGV $$");
  const std::string entry = "[[bug]]\nname = 'crash'\npatterns = ['^compiler crash']\n";
  write("known.toml", entry);
  write("accepted.toml", entry + "regression = true\n");
  const std::string flags = "--no-gpu --count 8 --reduce-time 0 --ptxas ./new --baseline ./old ";
  const json report = fuzz(flags + "--out c", 1);
  EXPECT_THAT(labels_in(report), ElementsAre("new", "shared"));
  EXPECT_EQ(report["groups"][0]["programs"], json::parse(R"([{"seed": 3, "program": 5}])"));
  EXPECT_THAT(labels_in(fuzz(flags + "--out c --known known.toml", 1)), ElementsAre("new", "known"));
  fuzz(flags + "--out c --known accepted.toml", 0);

  fuzz(flags + "--shard 0/2 --out even", 0);
  fuzz(flags + "--shard 1/2 --out odd", 1);
  EXPECT_THAT(labels_in(fuzz("--merge even odd --out merged", 1)), ElementsAre("new", "shared"));
  expect_failure("ptxrun fuzz --no-gpu --ptxas ./new --baseline ./right --out c", 2, "choose another folder");
}

TEST_F(Gate, ComparesEachLevelByItself) {
  compiler("new", kMiscompiles);
  compiler("old", std::string("[ $2 = -O4 ] && { ") + kMiscompiles + "; }");
  const json report = fuzz("--from k.toml --count 0 --ptxas ./new --baseline ./old", 1);
  EXPECT_THAT(labels_in(report), ElementsAre("new", "shared"));
  EXPECT_THAT(report["groups"][0]["name"].get<std::string>(), StartsWith("wrong code at level 0:"));
}

TEST_F(Gate, ReducesARegressionWithoutSlippingIntoASharedBug) {
  compiler("new", kMiscompiles);
  compiler("old", std::string("grep -q brev $in || { ") + kMiscompiles + "; }");
  const json report = fuzz("--from k.toml --count 0 --level 4 --ptxas ./new --baseline ./old", 1);
  EXPECT_EQ(report["groups"][0]["signature"], "wrong code at level 4: brev.b32 popc.b32");
}

TEST_F(Gate, IsNotFooledByFailuresThatComeAndGo) {
  // Every other run fails, so taking turns would blame one side.
  compiler("alternating",
           std::string("grep -q popc $in && ! rmdir state 2>&- && mkdir state && { ") + kMiscompiles + "; }");
  const std::vector<std::string> labels = labels_in(on_original("--ptxas ./alternating --baseline ./alternating", 0));
  EXPECT_THAT(labels, ElementsAre("shared"));
  run("rmdir state");
  EXPECT_THAT(labels_in(on_original("--ptxas ./alternating --baseline ./right", 1)), ElementsAre("new"));

  compiler("once", std::string("grep -q popc $in && mkdir failed && { ") + kMiscompiles + "; }\necho // >>$in");
  EXPECT_EQ(on_original("--ptxas ./once --baseline ./right", 0)["groups"][0]["baseline"],
            "the failure does not repeat");
}

TEST_F(Gate, BlamesAHangOnlyIfItRepeatsAndTheBaselineIsQuick) {
  compiler("hangs", "grep -q popc $in && sleep 600");
  compiler("stalls", "grep -q popc $in && mkdir stalled && sleep 600");
  compiler("slow", "grep -q popc $in && sleep 0.6");
  const std::string flags = "--no-gpu --timeout 2 ";
  EXPECT_THAT(labels_in(on_original(flags + "--ptxas ./hangs --baseline ./right", 1)), ElementsAre("new"));
  on_original(flags + "--ptxas ./stalls --baseline ./right", 0);
  on_original(flags + "--ptxas ./hangs --baseline ./slow", 0);
}

TEST_F(Gate, ComparesFaultsAndKernelHangs) {
  compiler("marks", "echo // marked >>$in");
  const std::string flags = "--from k.toml --count 0 --level 4 --reduce-time 0 --timeout 2 --ptxas ./marks --baseline ";
  EXPECT_THAT(labels_in(fuzz(flags + "./marks --out a", 0, "BUG=fault BUG_IF=marked")), ElementsAre("shared"));
  EXPECT_THAT(labels_in(fuzz(flags + "./right --out b", 1, "BUG=fault BUG_IF=marked")), ElementsAre("new"));
  EXPECT_THAT(labels_in(fuzz(flags + "driver --out d", 1, "BUG=fault BUG_IF=marked")), ElementsAre("new"));
  EXPECT_EQ(fuzz(flags + "./right --out c", 1, "BUG=kernel_hang BUG_IF=marked")["groups"][0]["symptom"], "kernel hang");
}

TEST_F(Gate, ComparesAFailureThatNeedsTheWholeModule) {
  compiler("crowded", "grep -q 'k0(' $in && [ $(grep -c .entry $in) -gt 1 ] && kill -SEGV $$");
  const std::string flags = "--no-gpu --count 24 --level 4 --ptxas ./crowded --baseline ";
  EXPECT_EQ(fuzz(flags + "./right", 1)["groups"][0]["symptom"], "failure only in a module with others");
  EXPECT_THAT(labels_in(fuzz(flags + "./crowded", 0)), ElementsAre("shared"));
}

TEST_F(Gate, LowersTheVersionForAnOldBaseline) {
  const std::string old =
      "grep -q 'version 8.7' $in && echo \"Unsupported .version 8.7; current version is '8.0'\" && exit 255\n";
  compiler("new", kMiscompiles);
  compiler("old", old);
  compiler("older", old + "grep -q brev $in && exit 255");
  compiler("useless", "echo no such GPU; exit 255");
  EXPECT_THAT(labels_in(on_original("--ptxas ./new --baseline ./old", 1)), ElementsAre("new"));
  EXPECT_EQ(on_original("--ptxas ./new --baseline ./older", 0)["groups"][0]["baseline"],
            "the baseline is too old for the program");
  expect_failure("ptxrun fuzz --no-gpu --ptxas ./new --baseline ./useless", 2,
                 "cannot compile for sm_90: exit status 255: no such GPU");
  expect_failure("ptxrun fuzz --no-gpu --ptxas ./new --baseline ./missing", 3, "cannot run ./missing");
  expect_failure("ptxrun fuzz --no-gpu --baseline ./old", 2, "name the other with --ptxas");
  expect_failure("ptxrun fuzz --no-gpu --ptxas ./new --ptxas ./old", 2, "--baseline");
}

TEST_F(Gate, ExcusesOnlyTheDriverOfTheBaselinesReleaseForSeveralResults) {
  for (const std::string release : {"12.8", "13.0"}) {
    write(release, fmt::format("#!/bin/bash\n[ $1 = --version ] && echo 'release {}, V1' && exit\n"
                               "sed 's/popc.b/popc .b/' ${{!#}} >${{@: -2:1}}",
                               release));
  }
  const std::string flags = "--from k.toml --count 0 --level 4 --reduce-time 0 --baseline ";
  const std::string bug = "chmod +x 1*; BUG=replace BUG_OLD=popc.b BUG_NEW=clz.b";
  EXPECT_THAT(labels_in(fuzz(flags + "./13.0", 1, bug)), ElementsAre("new"));
  write("k.ptx", read("k.ptx") + ".func (.reg .b32 a, .reg .b32 b) f() { mov.b32 a, 1; mov.b32 b, 2; }");
  EXPECT_THAT(labels_in(fuzz(flags + "./13.0", 0, bug)), ElementsAre("unsure"));
  EXPECT_THAT(labels_in(fuzz(flags + "./12.8", 1, bug)), ElementsAre("new"));
}

TEST_F(Gate, SkipsACaseOfSeveralFilesThatTheDriverCouldNotLink) {
  write("later", "#!/bin/bash\n[ $1 = --version ] && echo 'release 13.5, V1' && exit\ncp ${!#} ${@: -2:1}");
  write("empty.ptx", ".version 8.7\n.target sm_90\n.address_size 64\n");
  write("two.toml", "ptx = ['k.ptx', 'empty.ptx']\nargs = ['out=u32[1]']\n");
  expect_failure("chmod +x later; ptxrun fuzz --from k.toml two.toml --count 0 --ptxas ./later --driver $BUGGY", 0,
                 "skipping two.toml: it has several files");
}

TEST_F(Gate, GivesAnOldCompilerOnlyPtxThatItKnows) {
  compiler("old", "grep -qE '^.version (8.[5-9]|9)' $in && echo \"current version is '8.4'\" && exit 255");
  const std::string flags = "--no-gpu --level 4 --ptxas ./old --baseline ./right --reduce-time 0 ";
  EXPECT_THAT(fuzz(flags + "--count 24", 0)["groups"], IsEmpty());
  EXPECT_THAT(fuzz(flags + "--count 2 --from k.toml", 0)["groups"], IsEmpty());
  write("k.ptx",
        ".version 8.6\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 p) { fence.acquire.cta; }");
  expect_failure("ptxrun fuzz --from k.toml " + flags, 2, "skipping k.toml: the compiler knows PTX only up to 8.4");
}

TEST_F(Gate, OpensAJournalFromBeforeBaselines) {
  run("mkdir old");
  write("old/journal.jsonl",
        "{\"format\":1,\"settings\":\"the interpreter with ./right at levels 0 and 4\"}\n"
        "{\"findings\":[{\"instructions\":[],\"program\":1,\"reduction_seconds\":0.0,\"seed\":3,"
        "\"subjects\":[\"level 4\"],\"symptom\":\"compiler crash\"}],\"programs\":[0,1],\"seed\":3}\n");
  const json report = fuzz("--no-gpu --ptxas ./right --count 3 --out old", 1);
  EXPECT_EQ(report["run"]["programs"], 1);
  EXPECT_EQ(report["groups"][0]["name"], "compiler crash at level 4");
}

using FromCases = Gate;

TEST_F(FromCases, EmitsMutantsThatKeepTheResultsAndNameTheirOriginal) {
  EXPECT_EQ(output_of("ptxrun fuzz --from k.toml --from k.toml --seed 9 --count 4 --emit e"),
            "wrote 4 programs to e\n");
  EXPECT_EQ(output_of("for i in 0 1 2 3; do ptxrun run e/$i.toml; done | uniq"), "out = [1]\n");
  EXPECT_THAT(read("e/3.toml"), HasSubstr("# A mutant of \"k.toml\""));
  expect_failure("ptxrun fuzz --from k.ptx --emit e", 2, "k.ptx is neither");
  expect_failure("ptxrun fuzz --from missing.toml --emit e", 2, "missing.toml");
}

TEST_F(FromCases, FindsNothingInACorrectDriver) {
  const json report =
      fuzz("--from \"$SOURCE/examples/saxpy.toml\" \"$SOURCE/corpus/nvcc/relocatable.toml\" --count 12", 0);
  EXPECT_EQ(report["programs"], 12);
  EXPECT_THAT(report["groups"], IsEmpty());
}

TEST_F(FromCases, NamesTheOriginalOfAMutantThatFails) {
  compiler("wrong", "cmp -s $in k.ptx || sed 's/st.global.b32/red.global.add.u32/' $in >$out; test -s $out && exit");
  const json report = fuzz("--from k.toml --count 1 --level 4 --reduce-time 1 --ptxas ./wrong --baseline ./right", 1);
  const json& group = report["groups"][0];
  EXPECT_EQ(group["symptom"], "wrong code");
  EXPECT_EQ(group["is_original"], false);
  EXPECT_EQ(group["programs"][0]["original"], "k.toml");
  EXPECT_EQ(output_of("ptxrun run " + group["example"].get<std::string>()), "out = [1]\n");
  expect_failure("ptxrun replay " + group["reduced"].get<std::string>(), 1, ": miscompile");
}

TEST_F(FromCases, AllowsAnotherChoiceOfContraction) {
  write("fused.ptx", R"(.version 8.7
.target sm_90
.address_size 64
.visible .entry fused(.param .u64 p) {
  .reg .b64 a; .reg .f32 x, y, z;
  ld.param.u64 a, [p]; ld.global.v2.f32 {x, y}, [a]; mul.f32 z, x, x; add.f32 z, z, y; st.global.f32 [a], z;
  ret;
})");
  write("fused.toml", "ptx = 'fused.ptx'\nargs = ['out=f32[2]:1.1,-1.21']\nprint = ['out']\n");
  ASSERT_NE(output_of("ptxrun run fused.toml"), output_of("ptxrun run fused.toml --no-contraction"));
  compiler("unfusing", "sed 's/mul.f32/mul.rn.f32/' $in >$out; exit");
  EXPECT_THAT(fuzz("--from fused.toml --count 8 --ptxas ./unfusing", 0)["groups"], IsEmpty());
}

TEST_F(FromCases, ReportsAnOriginalThatFailsOnce) {
  compiler("wrong", "grep -q 'entry k' $in && kill -SEGV $$");
  const std::string flags = "--from k.toml --ptxas ./wrong --reduce-time 0 --out c ";
  const json report = fuzz(flags + "--count 8", 1);
  ASSERT_EQ(report["groups"].size(), 1);
  EXPECT_EQ(report["groups"][0]["name"], "compiler crash at level 0 and level 4, in the original k.toml");
  EXPECT_EQ(report["groups"][0]["count"], 1);
  EXPECT_EQ(output_of("ptxrun run c/findings/original-0"), "out = [1]\n");

  const json resumed = fuzz(flags + "--count 10", 1);
  EXPECT_EQ(resumed["run"]["programs"], 2);
  EXPECT_EQ(resumed["groups"], report["groups"]);
  EXPECT_EQ(fuzz("--merge c c --out m", 1)["groups"][0]["count"], 1);
  expect_failure("sed -i s/0x10/0x11/ k.toml; ptxrun fuzz --driver \"$BUGGY\" " + flags, 2, "choose another folder");
}

}  // namespace
}  // namespace ptxrun::testing
