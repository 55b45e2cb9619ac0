// How `run --sanitize` groups, suppresses and stores its findings.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/common/commands.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;

class SanitizedRun : public CommandTest {
 protected:
  static constexpr const char* kRun = "ptxrun run k.ptx --block 2 --arg 'out=u32[64]' --sanitize ";
  static constexpr const char* kStore = "st.global.u32 [%rd1], %r1;\n";

  /// Files 1 to 3 are the kernel's, a header of the user's, and one of CUDA's. %rd1 is `out`, and %r1 the thread.
  void write_kernel(const std::string& body) const {
    write("k.ptx", fmt::format(".version 8.0\n.target sm_90\n.address_size 64\n"
                               ".entry _ZN2ns4fillILi4EEEvPi(.param .u64 out) {{\n"
                               ".reg .b32 %r<99>; .reg .b64 %rd<3>; .shared .align 4 .b8 tile[256];\n"
                               "ld.param.u64 %rd1, [out]; mov.u32 %r1, %tid.x;\n{}}}\n"
                               ".file 1 \"{}\"\n.file 2 \"/project/util.h\"\n.file 3 \"/usr/include/cuda_fp16.h\"\n"
                               ".section .debug_str {{ name: .b8 0 }}\n",
                               body, path_of("my src/k#1.cu").string()));
  }
  static std::string inlined(int file, int line, int caller) {
    return fmt::format(".loc 1 {} 0\n.loc {} {} 0, function_name name, inlined_at 1 {} 0\n", caller, file, line,
                       caller);
  }
  static std::string store_at(int word) { return fmt::format("st.global.u32 [%rd1+{}], %r1;\n", 4 * word); }
  size_t count_reports(const std::string& body) const {
    write_kernel(body);
    return nlohmann::json::parse(run(kRun + std::string("--json")).out)["reports"].size();
  }
  Finished run_with(const std::string& flags) const { return run(kRun + flags); }
};

TEST_F(SanitizedRun, GroupsUnrolledCopiesWithOrWithoutLines) {
  std::string copies;
  for (int word = 0; word < 40; ++word) copies += store_at(word);
  EXPECT_EQ(count_reports(copies), 1);
  EXPECT_EQ(count_reports(copies + "st.shared.u32 [tile], %r1;\n"), 2);
  EXPECT_EQ(count_reports(".loc 1 5 0\n" + copies), 1);
  EXPECT_EQ(count_reports(".loc 1 5 0\n" + store_at(0) + ".loc 1 6 0\n" + store_at(1)), 2);
}

TEST_F(SanitizedRun, GroupsInlinedCodeByTheUsersLines) {
  EXPECT_EQ(count_reports(inlined(1, 2, 5) + store_at(0) + inlined(1, 2, 6) + store_at(1)), 1);
  EXPECT_EQ(count_reports(inlined(2, 2, 5) + store_at(0) + inlined(2, 2, 6) + store_at(1)), 2);
  EXPECT_EQ(count_reports(inlined(3, 2, 5) + store_at(0) + inlined(3, 2, 6) + store_at(1)), 2);
  EXPECT_EQ(count_reports(inlined(3, 2, 5) + store_at(0) + inlined(3, 3, 5) + store_at(1)), 1);
}

TEST_F(SanitizedRun, GroupsTheUsesOfOneUninitializedRead) {
  std::string body = ".reg .pred p;\n.loc 1 1 0\nld.shared.u32 %r2, [tile];\n";
  for (int line = 2; line < 5; ++line)
    body += fmt::format(
        ".loc 1 {0} 0\nadd.u32 %r3, %r2, %r1; and.b32 %r3, %r3, 4; cvt.u64.u32 %rd2, %r3;\n"
        "add.u64 %rd2, %rd2, %rd1; red.global.add.u32 [%rd2], {0};\n",
        line);
  EXPECT_EQ(count_reports(body), 1);
}

TEST_F(SanitizedRun, SuppressesWhatAllOfAnEntryMatches) {
  write_kernel(inlined(2, 2, 5) + kStore);
  const auto status_with = [&](const std::string& entry) {
    write("s.toml", "\xEF\xBB\xBF[[suppress]]\r\n" + entry);
    return run_with("--suppressions s.toml").status;
  };
  for (const char* entry :
       {"kind = 'race'", "kernel = 'fill'", "kernel = 'ns::fill<4>'", "kernel = '_ZN2ns4fill*'",
        "kernel = 'void ns::fill<4>(int*)'", "kernel = 'fi*'", "file = 'k#1.cu'", "file = 'my src/*'",
        "file = 'util.h'\nline = 2", "file = '*.cu'\nline = 5\nkind = 'r*'", "file = 'k.ptx'"})
    EXPECT_EQ(status_with(entry), 0) << entry;
  for (const char* entry : {"kind = 'leak'", "kernel = 'fil'", "kernel = 'fill<8>'", "file = '1.cu'",
                            "file = 'util.h'\nline = 5", "kind = 'race'\nkernel = 'other'"})
    EXPECT_EQ(status_with(entry), 1) << entry;
  for (const char* entry : {"", "kind = 'rase'", "kernal = 'fill'", "line = 5", "kernel = ''", "file = 'k'\nline = -1"})
    EXPECT_EQ(status_with(entry), 2) << entry;
  write("s.toml", "format = 2");
  expect_failure(kRun + std::string("--suppressions s.toml"), 2, "needs a newer ptxrun");
}

TEST_F(SanitizedRun, AddsSuppressionsToWhatAFileHas) {
  write_kernel(".loc 1 5 0\n" + store_at(0));
  const std::string old = "# Ours.\r\n[[suppress]]\r\nkernel = 'other'  # Harmless.";
  write("s.toml", old);
  for (int time = 0; time < 2; ++time) EXPECT_EQ(run_with("--write-suppressions s.toml").status, 1);
  EXPECT_THAT(read("s.toml"),
              ::testing::MatchesRegex("# Ours.\r\n[^#]*# Harmless.\r\n\r\n..suppress..\r\nkind = \"race\"\r\n"
                                      "kernel = \"ns::fill\"\r\nfile = \"my src/k#1.cu\"\r\nreason = [^\n]*\n"));
  write_kernel(".loc 1 9 0\n" + store_at(0));
  EXPECT_EQ(run_with("--suppressions s.toml").err,
            "ptxrun: summary: 0 findings, 1 suppressed\n  unused suppression at s.toml:2: kernel = \"other\"\n");

  write("s.toml", "suppress = [{kind = 'leak'}]");
  EXPECT_EQ(run_with("--write-suppressions s.toml").status, 2);
  EXPECT_EQ(read("s.toml"), "suppress = [{kind = 'leak'}]");
}

TEST_F(SanitizedRun, WritesOddNamesAsText) {
  write_kernel(kStore);
  const std::string command = "ptxrun run odd* --block 2 --arg 'u32[1]' --sanitize ";
  write("odd \"[a]*\\\n\xFF.ptx", read("k.ptx"));
  run(command + "--write-suppressions s.toml");
  EXPECT_EQ(run(command + "--suppressions s.toml").status, 0) << read("s.toml");
  EXPECT_EQ(run_with("--suppressions s.toml").status, 1);
}

TEST_F(SanitizedRun, GivesCodeScanningTheUsersLines) {
  const auto result_with = [&](int line) {
    output_of("mkdir -p 'my src'");
    write("my src/k#1.cu", std::string(line - 1, '\n') + "store(out);\nout[0] = 2;\n");
    write_kernel(".reg .pred p; setp.eq.u32 p, %r1, 0;\n" + inlined(3, 2, line) + "@p " + kStore +
                 fmt::format(".loc 1 {} 0\n@!p {}", line + 1, kStore));
    run_with("--sarif out.sarif");
    return nlohmann::json::parse(read("out.sarif"))["runs"][0]["results"][0];
  };
  const nlohmann::json result = result_with(5);
  EXPECT_EQ(result["ruleId"], "race");
  const nlohmann::json& place = result["locations"][0]["physicalLocation"];
  EXPECT_EQ(place["artifactLocation"]["uri"], "my%20src/k%231.cu");
  EXPECT_EQ(place["region"]["startLine"], 6);
  EXPECT_EQ(result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], 5);
  EXPECT_EQ(result["partialFingerprints"], result_with(9)["partialFingerprints"]);
}

TEST_F(SanitizedRun, KeepsGoingPastAnOverrun) {
  write_kernel("ld.global.u32 %r2, [%rd1+256]; add.u32 %r2, %r2, 7; st.global.u32 [%rd1], %r2;\n");
  const Finished finished = run_with("--keep-going --print out");
  EXPECT_THAT(finished.out, ::testing::StartsWith("out = [7, 0,"));
  EXPECT_THAT(finished.err, HasSubstr("summary: 1 finding\n  out of bounds at k.ptx:7, in ns::fill<4>, 2 times\n"));
  EXPECT_EQ(finished.status, 1);
}

TEST_F(SanitizedRun, ShowsTheFirstScheduleAndSaysIfAnotherDiffers) {
  write_kernel("mov.u32 %r2, %ctaid.x; atom.global.exch.b32 %r2, [%rd1], %r2;\n");
  const Finished finished = run_with("--grid 16 --schedules 8 --print out");
  EXPECT_EQ(finished.out, run_with("--grid 16 --print out").out);
  EXPECT_THAT(finished.err, ::testing::MatchesRegex("ptxrun: buffer 'out' gets other values with --schedule [1-7]\n"));
  EXPECT_EQ(finished.status, 0);
}

}  // namespace
}  // namespace ptxrun::testing
