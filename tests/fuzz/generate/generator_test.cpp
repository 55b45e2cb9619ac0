#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <map>
#include <regex>
#include <set>

#include "fuzz/generate/generator.h"
#include "gpu/verdict/dependence.h"
#include "interp/compile.h"
#include "support/text.h"
#include "tests/forms/named_forms.h"

namespace ptxrun::testing {
namespace {

TEST(Generator, ASeedAndANumberFixTheProgram) {
  std::set<std::string> bodies;
  for (uint64_t seed = 0; seed < 5; ++seed) {
    for (uint64_t index = 0; index < 20; ++index) {
      const fuzz::Generated program = fuzz::generate(seed, index);
      const fuzz::Generated again = fuzz::generate(seed, index);
      EXPECT_EQ(program.text(), again.text());
      EXPECT_EQ(program.launch.arguments, again.launch.arguments);
      bodies.insert(program.definitions.substr(program.definitions.rfind(".reg")));
    }
  }
  EXPECT_EQ(bodies.size(), 100);
}

TEST(Generator, ProgramsEndAndAreWellDefined) {
  for (uint64_t index = 0; index < 500; ++index) {
    const Launch launch = fuzz::generate(7, index).prepared();
    const std::shared_ptr<const ir::Program> program = compile(launch.files);
    const InterpreterOptions options{.max_steps = 1'000'000};
    const Outcome outcome = Interpreter(options).run(launch, program);
    ASSERT_TRUE(outcome.finished()) << outcome.message;
    EXPECT_EQ(dependence_of(launch, program, outcome, options).reason, "") << "program " << index;
  }
}

TEST(Generator, ProgramsForOtherGpusAreWellDefinedToo) {
  std::set<std::string_view> missing = {"f32x2",      "cvt.rs",  "e2m1x2",   "ue8m0x2",   ".v8.",   "st.bulk",
                                        "try_cancel", "gather4", "scatter4", "im2col::w", "cp_mask"};
  for (const char* name : {"t4", "a100", "rtx5090", "b200"}) {
    const isa::Profile& gpu = isa::profile_named(name);
    for (uint64_t index = 0; index < 100 || (gpu.id == "b200" && !missing.empty() && index < 20'000); ++index) {
      const fuzz::Generated generated = fuzz::generate(7, index, gpu);
      const std::string text = generated.text();
      if (std::erase_if(missing, [&](std::string_view word) { return contains(text, word); }) == 0 && index >= 100)
        continue;
      const Launch launch = generated.prepared();
      const std::shared_ptr<const ir::Program> program = compile(launch.files);
      const InterpreterOptions options{.max_steps = 1'000'000};
      const Outcome outcome = Interpreter(options).run(launch, program);
      ASSERT_TRUE(outcome.finished()) << outcome.message;
      EXPECT_EQ(dependence_of(launch, program, outcome, options).reason, "") << name << " program " << index;
    }
  }
  EXPECT_TRUE(missing.empty()) << *missing.begin();
}

TEST(Generator, WritesOddOperandsAndOldTargets) {
  std::map<std::string, std::regex> missing;
  for (const char* pattern :
       {R"(st\.\w+\.f32 \[.*\], %rd\d+;)", R"(ld\.\w+\.[su]\d+ %q)", R"(cvt\S*\.f32\.\w+ %rd)",  // wide operands
        R"(, 0b[01]+)", R"(\.f32 .*\de[-+]\d)", R"( \? )", R"(pred .*0x10000;)", R"(cvt\S* %\w+, %tid)",  // constants
        R"(table\d+\[%r\d+\+)", R"(0xff00\(generic\()", R"(call .*functions\d+;)", R"(\.reg \.f32 )",     // symbols
        R"(^\.version 2\.3)", R"(^\.target sm_13)", R"(^\.target sm_80)"})
    missing.emplace(pattern, pattern);
  for (uint64_t index = 0; index < 8000 && !missing.empty(); ++index) {
    const std::string text = fuzz::generate(2, index).text();
    for (const std::string_view line : split(text, '\n'))
      std::erase_if(missing,
                    [&](const auto& each) { return std::regex_search(line.begin(), line.end(), each.second); });
  }
  for (const auto& [pattern, regex] : missing) ADD_FAILURE() << "no program has " << pattern;
}

TEST(Generator, NeighboursShareFewModules) {
  for (uint64_t first = 0; first < 640; first += 64) {
    std::set<std::string> headers;
    for (uint64_t index = first; index < first + 64; ++index) headers.insert(fuzz::generate(4, index).header);
    EXPECT_LE(headers.size(), 3) << "sm_90, sm_90a and one old target";
  }
}

TEST(Generator, ReachesNearlyEveryFormThatRuns) {
  FormsSeen seen;
  for (uint64_t index = 0; index < 8000; ++index) seen.add(*compile({{{"k.ptx", fuzz::generate(1, index).text()}}}));
  std::vector<std::string> missed;
  size_t executed = 0;
  for (const NamedForm& form : named_forms()) {
    executed += form.is_recordable();
    if (form.is_recordable() && !seen.contains(form)) missed.push_back(form.example());
  }
  const std::string report =
      fmt::format("{} of {} forms are reached; not {}", executed - missed.size(), executed, fmt::join(missed, "; "));
  EXPECT_LE(missed.size() * 20, executed) << report;
  std::cout << report << '\n';
}

}  // namespace
}  // namespace ptxrun::testing
