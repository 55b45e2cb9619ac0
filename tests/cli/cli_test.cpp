#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "support/files.h"
#include "support/text.h"
#include "tests/common/commands.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;

class Cli : public CommandTest {
 protected:
  Cli() {
    write("k.ptx",
          kernel_with(
              "mad.wide.u32 out, t, 4, out; ld.global.u32 r0, [out]; add.u32 r0, r0, t; st.global.u32 [out], r0;"));
  }
};

TEST_F(Cli, SavesAndLoadsBuffersAndCases) {
  EXPECT_EQ(
      output_of("ptxrun run --block 3 --arg 'x=u32[3]:5,5,5' k.ptx --save x=x.npy --save 'x=raw x.bin' --print x"),
      "x = [5, 6, 7]\n");
  EXPECT_EQ(output_of("ptxrun run k.ptx --block 3 --arg 'u32[]:@raw x.bin' --print arg0"), "arg0 = [5, 7, 9]\n");
  output_of("mkdir cases && ptxrun run k.ptx --block 2 --arg '{y=u32[3]:@x.npy}' --print y --save-case cases/k.toml");
  EXPECT_EQ(output_of("cd / && ptxrun run \"$SCRATCH/cases/k.toml\""), "y = [5, 7, 7]\n");
  EXPECT_EQ(output_of("ptxrun run cases/k.toml --block 3 --arg 'y=u32[3]:@x.npy'"), "y = [5, 7, 9]\n");
}

TEST_F(Cli, ReadsFilesAsPeopleSaveThem) {
  std::string text = "\xEF\xBB\xBF// caf\xE9\n" + read("k.ptx");
  for (size_t at = text.find('\n'); at != std::string::npos; at = text.find('\n', at + 2)) text.insert(at, "\r");
  write("saved.ptx", text + '\0');
  EXPECT_EQ(output_of("ptxrun run - --block 2 --arg 'x=u32[2]' --print x <saved.ptx"), "x = [0, 1]\n");
}

TEST_F(Cli, ExitsWithTheDocumentedStatus) {
  write("later.ptx", kernel_with("txq.normalized_coords.b32 t, [out];"));
  write("typo.toml", "ptx = 'k.ptx'\nblocks = 4\n");
  write("newer.toml", "format = 4\n");
  expect_failure("ptxrun run k.ptx --block 2 --arg 'u32[1]'", 1, "out of bounds");
  expect_failure("ptxrun run k.ptx --arg 'u32[1]' --max-steps 2", 1, "step limit");
  expect_failure("ptxrun run k.ptx", 2, "k takes 1 arguments, not 0: (.u64 buffer)");
  expect_failure("ptxrun run k.ptx --kernel q", 2, "the kernels are: k");
  expect_failure("ptxrun run k.ptx --arg 'x=u32[1]' --print y", 2, "the buffers are: x");
  expect_failure("ptxrun run k.ptx --grid 0", 2, "--grid");
  expect_failure("ptxrun run typo.toml", 2, "typo.toml:2: unknown key 'blocks'");
  expect_failure("ptxrun run newer.toml", 2, "needs a newer ptxrun");
  expect_failure("ptxrun check missing.ptx", 2, "No such file");
  expect_failure("ptxrun check typo.toml", 2, "typo.toml:1:1: error:");
  expect_failure("ptxrun --bogus", 2, "--bogus");
  expect_failure("ptxrun run later.ptx --arg 'u32[1]'", 3,
                 "later.ptx:7: not implemented: ptxrun cannot run this query");
}

TEST_F(Cli, TakesNumbersAsPeopleWriteThem) {
  const std::string launch = "ptxrun run k.ptx --arg 'x=u32[2]' --print x ";
  EXPECT_EQ(output_of(launch + "--block 2x1 --max-steps 1e9 --seed 2.5e3 --shared 0x10"), "x = [0, 1]\n");
  EXPECT_EQ(output_of("PTXRUN_MAX_STEPS=1e9 " + launch), "x = [0, 0]\n");
  for (const char* bad : {"--max-steps 0", "--max-steps 1.5", "--max-steps 1e30", "--seed -1", "--cores many"})
    expect_failure(launch + bad, 2, "takes a whole number from");
  expect_failure(launch + "--block '2*1'", 2, "16,16");
  expect_failure("ptxrun diff k.ptx --timeout 0", 2, "seconds above 0");
}

TEST_F(Cli, RefusesAScalarOfAnotherKindThanItsParameter) {
  write("kinds.ptx",
        std::string(kHeader) +
            ".func f(.reg .f32 a) {} .entry k(.param .f32 a, .param .u32 n, .param .b32 any, .param .f64 d) {}");
  const auto launch = [](const char* command, const std::string& arguments) {
    std::string line = fmt::format("ptxrun {} kinds.ptx", command);
    for (const std::string_view argument : split(arguments, ' ')) line += fmt::format(" --arg '{}'", argument);
    return line;
  };
  for (const char* fine : {"f32:2 s32:-4 f32:1 f64:1", "b32:0x40000000 b32:4 u32:1 b64:0"})
    output_of(launch("run", fine));
  for (const char* command : {"run", "diff", "record", "debug --batch"})
    expect_failure(launch(command, "s32:2 u32:4 u32:1 f64:1"), 2, "argument 1 is s32, but parameter 'a' is .f32");
  expect_failure(launch("run", "f32:2 f32:4 u32:1 f64:1"), 2, "argument 2 is f32, but parameter 'n' is .u32");
  expect_failure(launch("run", "f32:2 u32:4 u32:1 f64[1]"), 2, "argument 4 is a buffer's address");
  expect_failure(launch("run", "f32:2 u32:4 u32:1 f32:1,2"), 2, "argument 4 is f32");
  expect_failure("ptxrun call kinds.ptx f u32:2", 2, "argument 1 is u32");
}

TEST_F(Cli, KeepsResultsOutOfOtherFilesWhenStandardOutputIsClosed) {
  expect_failure("ptxrun run k.ptx --arg 'x=u32[1]' --print x --trace-file trace.txt >&-", 2, "standard output");
  EXPECT_THAT(read("trace.txt"), ::testing::Not(HasSubstr("x = ")));
}

TEST_F(Cli, HoldsOneCopyOfEachBuffer) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "the sanitizer has memory of its own";
#endif
  constexpr int64_t kBufferKilobytes = 100'000;
  output_of(
      "ptxrun run k.ptx --arg 'x=u32[25600000]' --save x=x.npy && ptxrun run k.ptx --arg 'x=u32[]:@x.npy' --save "
      "x=x.bin");
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  EXPECT_GT(usage.ru_maxrss, kBufferKilobytes);
  EXPECT_LT(usage.ru_maxrss, kBufferKilobytes * 3 / 2);
}

TEST_F(Cli, WritesJsonForResultsAndErrors) {
  using nlohmann::json;
  EXPECT_EQ(json::parse(output_of(
                "ptxrun run k.ptx --json --block 2 --arg 'x=s32[2]:-4,0' --print x"))["results"]["x"]["values"],
            json({-4, 1}));
  EXPECT_EQ(json::parse(run("ptxrun run k.ptx --json --block 2 --arg 'u32[1]'").out)["fault"]["thread"],
            json({1, 0, 0}));
  write("a\"b.ptx", kernel_with("bogus;"));
  EXPECT_EQ(json::parse(run("ptxrun check --json 'a\"b.ptx'").out)["diagnostics"][0]["file"], "a\"b.ptx");
}

TEST_F(Cli, SaysWhichFormsDoNotRun) {
  write("new.ptx", R"(.version 9.5 .target sm_100 .address_size 64
    .entry k() { .reg .b32 r; .reg .b64 d; clmad.lo.u64 d, d, d, d;
      fabric.submit;
      fabric.submit;
      mov.u32 r, %locality_domain_id; })");
  EXPECT_EQ(output_of("ptxrun check new.ptx && ptxrun check --runs k.ptx"), "");
  expect_failure("ptxrun check --runs new.ptx", 3, "new.ptx:3:7: error: ptxrun cannot run this 'fabric.submit' yet");
  const json found = json::parse(run("ptxrun check --runs --json k.ptx new.ptx").out)["diagnostics"];
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[1]["line"], 5);
}

TEST_F(Cli, PrintsTheLoweredOps) {
  write("caller.ptx", std::string(kHeader) + ".extern .func helper(); .entry caller() { call helper; }");
  write("helper.ptx", std::string(kHeader) + ".visible .func helper() { .reg .b32 a; popc.b32 a, a; }");
  EXPECT_EQ(output_of("ptxrun check k.ptx caller.ptx"), "");
  EXPECT_THAT(
      output_of("ptxrun check --ops k.ptx"),
      ::testing::AllOf(::testing::StartsWith("k:\n"), ::testing::ContainsRegex("// add.u32 r0, r0, t;\n +[0-9]+ ")));
  EXPECT_THAT(output_of("ptxrun check --ops caller.ptx helper.ptx"), HasSubstr("helper:\n"));
  expect_failure("ptxrun check --ops caller.ptx", 2, "helper");
  expect_failure("ptxrun check --ops --json k.ptx", 2, "excludes");
}

TEST_F(Cli, CallsFunctionsOfEveryShape) {
  write("f.ptx", std::string(kHeader) + R"(
    .func (.reg .v2 .s32 swapped, .reg .pred less) swap(.reg .v2 .s32 v) { mov.v2.s32 swapped, {v.y, v.x}; setp.lt.s32 less, v.x, v.y; }
    .func (.param .f32 sum) add(.param .align 4 .b8 pair[8], .param .b32 more, .reg .b64 log) { .reg .f32 a, b, c;
      ld.param.f32 a, [pair]; ld.param.f32 b, [pair+4]; ld.param.f32 c, [more];
      add.f32 a, a, b; st.f32 [log], a; add.f32 a, a, c; st.param.f32 [sum], a; })");
  EXPECT_EQ(output_of("ptxrun call f.ptx swap -1,2"), "swapped = {2 (0x00000002), -1 (0xffffffff)}\nless = 1\n");
  EXPECT_EQ(output_of("ptxrun call f.ptx add '{f32:1,f32:0.5}' -0.25 'log=f32[1]'"),
            "log = [1.5]\nsum = 1.25 (0x3fa00000)\n");
  write("narrow.ptx",
        std::string(kHeader) + ".func (.reg .u16 r) pick(.reg .u16 a, .reg .pred p) { selp.u16 r, a, 7, p; }");
  EXPECT_EQ(output_of("ptxrun call narrow.ptx pick 3 0"), "r = 7 (0x0007)\n");
  expect_failure("ptxrun call f.ptx swap", 2, "takes 1 arguments");
  expect_failure("ptxrun call f.ptx nothing", 2, "the functions are: swap, add");
}

TEST_F(Cli, EvaluatesInstructions) {
  EXPECT_EQ(output_of("ptxrun eval 'lop3.b32 d, 0xF0, 0xCC, 0xAA, 0x96'"), "d = 150 (0x00000096)\n");
  EXPECT_EQ(output_of("ptxrun eval 'add.f16 h, 1.5, -2; setp.lt.f16 p, h, inf'"), "h = -0.5 (0xb800)\np = 1\n");
  EXPECT_EQ(output_of("ptxrun eval 'mov.b64 {lo, hi}, 0x100000002'"), "lo = 2 (0x00000002)\nhi = 1 (0x00000001)\n");
  EXPECT_EQ(output_of("ptxrun eval 'mov.u32 t, %ntid.x; add.u32 t, t, WARP_SZ'"), "t = 33 (0x00000021)\n");
  expect_failure("ptxrun eval 'add.u32 d, x, 1'", 2, "<eval>:1:12: error: 'x' has no value");
  expect_failure("ptxrun eval 'div.f32 d, 1.0, 3.0'", 2, "<eval>:1:1: error: 'div.f32' needs a rounding mode");
}

TEST_F(Cli, DiffReportsEachWayAGpuCanGoWrong) {
  const std::string diff = "ptxrun diff k.ptx --block 3 --arg 'x=u32[3]' --timeout 2 --driver ";
  EXPECT_THAT(output_of(diff + "\"$DROPIN\""), ::testing::StartsWith("k.ptx: agreement\n1 of 1 agree "));
  expect_failure(diff + "\"$FAULTY\"", 1,
                 "x: 2 of 3 elements differ\n    x[1]: interpreter 1 (0x00000001), GPU 0 (0x00000000)");
  expect_failure("MISBEHAVE=crash " + diff + "\"$FAULTY\"", 1, " crash\n  GPU: Segmentation fault");
  expect_failure("MISBEHAVE=hang " + diff + "\"$FAULTY\"", 1, " hang\n  GPU: no answer");
  expect_failure("MISBEHAVE=fault " + diff + "\"$FAULTY\"", 1, "GPU fault");
  expect_failure("MISBEHAVE=reject " + diff + "\"$FAULTY\"", 1, "k.ptx: rejection");
  expect_failure("MISBEHAVE=no_device " + diff + "\"$FAULTY\"", 3, "no GPU");
  expect_failure(diff + "./missing.so", 3, "no GPU");
  expect_failure("ptxrun diff \"$SOURCE/corpus/nvcc/print.toml\" --driver \"$FAULTY\"", 1,
                 "only the interpreter printed");
  output_of(
      "ptxrun diff \"$SOURCE/corpus/nvcc/print.toml\" \"$SOURCE/corpus/nvcc/relocatable.toml\" --driver \"$DROPIN\"");
}

TEST_F(Cli, RecordsAndReplays) {
  const std::string record = "ptxrun record k.ptx --block 3 --arg 'x=u32[3]:random' --out stored --driver ";
  output_of(record + "\"$DROPIN\"");
  EXPECT_THAT(output_of("ptxrun replay stored"), HasSubstr("1 of 1 agree"));
  output_of(record + "\"$FAULTY\"");
  expect_failure("ptxrun replay stored", 1, "stored/k.toml: agreement");
  expect_failure("ptxrun replay stored", 1, "stored/k-2.toml: miscompile");
  expect_failure("echo // >>stored/k.0.ptx && ptxrun replay stored/k.toml", 2, "the case has changed");
}

std::vector<std::filesystem::path> pages_of_the_manual() {
  const std::filesystem::path root = PTXRUN_SOURCE_DIR;
  std::vector pages = {root / "README.md", root / "CONTRIBUTING.md", root / "CHANGELOG.md"};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root / "docs"))
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  return pages;
}

/// The lines of a page outside its fenced code blocks.
std::vector<std::string> prose_of(const std::filesystem::path& page) {
  const std::string text = read_file(page);
  std::vector<std::string> lines;
  bool in_code = false;
  for (const std::string_view line : split(text, '\n')) {
    const bool is_fence = trim(line).starts_with("```");
    in_code ^= is_fence;
    if (!in_code && !is_fence) lines.emplace_back(line);
  }
  return lines;
}

/// The anchors that GitHub gives to a page's headings.
std::set<std::string> anchors_of(const std::filesystem::path& page) {
  std::set<std::string> anchors;
  for (const std::string& line : prose_of(page)) {
    if (!line.starts_with('#')) continue;
    std::string stem;
    for (const unsigned char c : trim(split_once(line, ' ').second)) {
      if (c == ' ') stem += '-';
      if (std::isalnum(c) != 0 || c == '-' || c == '_') stem += static_cast<char>(std::tolower(c));
    }
    std::string anchor = stem;
    for (int repeat = 1; !anchors.insert(anchor).second; ++repeat) anchor = fmt::format("{}-{}", stem, repeat);
  }
  return anchors;
}

TEST(Manual, LinksResolve) {
  const std::regex code_span("(`+).*?\\1");
  const std::regex relative_link(R"(\]\(([^)#:]*)(?:#([^)]*))?\))");
  size_t links = 0;
  for (const std::filesystem::path& page : pages_of_the_manual()) {
    for (const std::string& line : prose_of(page)) {
      const std::string text = std::regex_replace(line, code_span, "");
      for (std::sregex_iterator link(text.begin(), text.end(), relative_link), end; link != end; ++link, ++links) {
        const std::filesystem::path target = link->length(1) == 0 ? page : page.parent_path() / link->str(1);
        const bool resolves = exists(target) && (link->length(2) == 0 || anchors_of(target).contains(link->str(2)));
        EXPECT_TRUE(resolves) << page.string() << ": " << link->str();
      }
    }
  }
  EXPECT_GT(links, 100);
}

// In a `console` block, what follows a command is its output.
TEST_F(Cli, DocumentedExamplesGiveTheirOutput) {
  output_of("ln -s \"$SOURCE/examples\" \"$SOURCE/corpus\" .");
  size_t examples = 0;
  for (const std::filesystem::path& page : pages_of_the_manual()) {
    if (page.filename() == "tutorial.md") continue;  // It needs nvcc and Triton, and has tutorial_test.py.
    const std::string text = read_file(page);
    std::vector<std::pair<std::string, std::string>> transcripts;
    bool in_console = false;
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with("```")) {
        in_console = line == "```console";
      } else if (in_console && line.starts_with("$ ")) {
        transcripts.emplace_back(line.substr(2), "");
      } else if (in_console) {
        transcripts.back().second += std::string(line) + '\n';
      }
    }
    for (const auto& [command, expected] : transcripts) EXPECT_EQ(run(command + " 2>&1").out, expected) << page;
    examples += transcripts.size();
  }
  EXPECT_GT(examples, 5);
}

}  // namespace
}  // namespace ptxrun::testing
