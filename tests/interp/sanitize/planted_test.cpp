// The sanitizers against the kernels of planted/, which were written from the manual, and against the corpus.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "gpu/recording.h"
#include "interp/compile.h"
#include "interp/interpreter.h"
#include "interp/launch/case.h"
#include "interp/sanitize/sanitizer.h"

namespace ptxrun::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AnyOfArray;
using ::testing::Contains;

struct Findings {
  std::set<std::string> kinds;
  std::string text;
};

Findings sanitized(const Launch& launch, std::shared_ptr<const ir::Program> program, const ops::Options& way = {}) {
  sanitize::Sanitizer sanitizer;
  const Outcome outcome =
      Interpreter({.lowering = way, .observers = sanitizer.observers()}).run(launch, std::move(program));
  Findings found;
  for (const sanitize::Report& report : sanitizer.reports.all()) {
    found.kinds.emplace(name_of(report.kind));
    found.text += to_string(report);
  }
  if (outcome.fault) {
    found.kinds.emplace(name_of(outcome.fault->kind));
    found.text += to_string(*outcome.fault);
  }
  return found;
}

struct Kernel {
  Case launch;
  std::vector<std::string> findings;  ///< Any of them will do. A correct kernel has none.
  std::vector<std::string> missed_in = {};
};

std::vector<std::string> texts_of(const toml::array& list) {
  std::vector<std::string> texts;
  for (const toml::node& text : list) texts.push_back(text.ref<std::string>());
  return texts;
}

std::vector<Kernel> kernels_of_manifest() {
  const fs::path folder = PTXRUN_SOURCE_DIR "/tests/interp/sanitize/planted";
  const toml::table manifest = toml::parse_file((folder / "manifest.toml").string());
  std::vector<Kernel> kernels;
  for (const toml::node& group : *manifest["group"].as_array()) {
    for (const auto& [name, own] : *group.at_path("kernels").as_table()) {
      const auto key = [&, &own = own](std::string_view path) {
        return own.at_path(path) ? own.at_path(path) : group.at_path(path);
      };
      Case launch;
      launch.folder = folder;
      launch.ptx = {key("ptx").ref<std::string>()};
      launch.kernel = name.str();
      launch.grid.x = key("grid").value_or(1U);
      launch.block.x = key("block").value_or(1U);
      if (key("cluster")) launch.cluster = Dim3{key("cluster").value_or(1U), 1, 1};
      launch.cooperative = key("cooperative").value_or(false);
      launch.arguments = texts_of(*manifest["args"].as_array());
      if (key("finding")) {
        kernels.push_back({launch, texts_of(*key("finding").as_array())});
        kernels.back().launch.kernel += "_bug";
        if (key("missed")) kernels.back().missed_in = texts_of(*key("missed").as_array());
        launch.kernel += "_fixed";
      }
      kernels.push_back({launch, {}});
    }
  }
  return kernels;
}

void expect_only_bugs_reported(const ops::Options& way) {
  const std::string schedule = way.async == ops::AsyncSchedule::kLate ? "late" : std::to_string(way.schedule);
  std::map<std::string, std::shared_ptr<const ir::Program>> programs;
  const std::vector<Kernel> kernels = kernels_of_manifest();
  for (const auto& [described, findings, missed_in] : kernels) {
    const Launch launch = prepare(described);
    auto& program = programs[described.ptx.front()];
    if (!program) program = compile(launch.files);
    const Findings found = sanitized(launch, program, way);
    if (findings.empty()) {
      EXPECT_EQ(found.text, "") << launch.kernel;
    } else if (std::ranges::count(missed_in, schedule) != 0) {
      EXPECT_EQ(found.text, "") << launch.kernel
                                << " is now found: update the manifest and docs/reference/comparison.md";
    } else {
      EXPECT_THAT(found.kinds, Contains(AnyOfArray(findings))) << launch.kernel << '\n' << found.text;
    }
  }
  EXPECT_GT(kernels.size(), 300);
}

TEST(Planted, OnlyBugsAreReported) { expect_only_bugs_reported({}); }
TEST(Planted, WithThreadsRunningAlone) { expect_only_bugs_reported({.schedule = 1}); }
TEST(Planted, WithThreadsRunningAloneInReverse) { expect_only_bugs_reported({.schedule = 2}); }
TEST(Planted, WithThreadsTakingTurns) { expect_only_bugs_reported({.schedule = 3}); }
TEST(Planted, WithLateAsynchronousWork) { expect_only_bugs_reported({.async = ops::AsyncSchedule::kLate}); }

TEST(Planted, TheCorpusIsCleanButForItsOwnMistakes) {
  const std::map<std::string, std::set<std::string>> wrong = {
      {"breakpoint", {"trap"}},
      {"failing_assert", {"assertion failed"}},
      {"misaligned", {"misaligned address"}},
      {"plain_address_shared", {"out of bounds"}},
      {"surface_trap", {"out of bounds"}},
      {"trap", {"trap"}},
      {"partial_warp", {"wrong member mask"}},  // It stores what it shuffles from absent lanes.
  };
  for (const fs::path& file : cases_in(PTXRUN_SOURCE_DIR "/corpus")) {
    const auto expected = wrong.find(file.stem().string());
    const Launch launch = prepare(read_case(file));
    const Findings found = sanitized(launch, compile(launch.files));
    EXPECT_EQ(found.kinds, expected != wrong.end() ? expected->second : std::set<std::string>()) << file << '\n'
                                                                                                 << found.text;
  }
}

}  // namespace
}  // namespace ptxrun::testing
