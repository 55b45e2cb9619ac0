// Makes docs/reference/coverage.md from the form table and from what the recorded cases contain.
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "gpu/recording.h"
#include "interp/compile.h"
#include "interp/launch/case.h"
#include "support/files.h"
#include "tests/forms/named_forms.h"
#include "tests/forms/recorded_case.h"

namespace ptxrun::testing {
namespace {

using isa::Special;

/// Why some executed forms of these instructions have no recorded case.
const std::map<std::string_view, std::string_view> kUnconfirmable = {
    {"txq", "the driver loads only the queries of sizes, so the others stop the kernel"},
};

/// Why forms that Hopper has do not run.
const std::map<std::string_view, std::string_view> kNotImplemented = {
    {"multimem", "needs memory that spans several GPUs"},
};

const std::map<Special, std::string_view> kUnconfirmableRegisters = {
    {Special::kWarpid,
     "`%warpid` | the hardware's place for the warp varies; here it is the warp's number in its block"},
    {Special::kSmid, "`%smid` | the hardware's choice varies; here blocks take them in turn"},
    {Special::kGridid, "`%gridid` | the driver counts launches of its own; here the first is 1"},
    {Special::kClock, "`%clock` | time; here it counts warp instructions"},
    {Special::kClockHi, "`%clock_hi` | time"},
    {Special::kClock64, "`%clock64` | time"},
    {Special::kGlobaltimer, "`%globaltimer` | time"},
    {Special::kGlobaltimerLo, "`%globaltimer_lo` | time"},
    {Special::kGlobaltimerHi, "`%globaltimer_hi` | time"},
    {Special::kPerformanceCounter, "`%pm0` and its kin | a profiler's counters; here zero"},
};

FormsSeen recorded() {
  FormsSeen all;
  for (const auto& file : cases_in(PTXRUN_SOURCE_DIR "/corpus")) {
    if (std::filesystem::exists(recording_of(file))) all.add(*compile(prepare(read_case(file)).files));
  }
  for (const std::string_view family : recorded_families()) {
    const auto digests = stored_digests(family);
    for (const RecordedCase& each : recorded_cases(family)) {
      if (digests.contains(each.name) && digests.at(each.name) != "fault") all.add(*compile(each.launch(0).files));
    }
  }
  return all;
}

struct Tally {
  size_t forms = 0;
  size_t on_hopper = 0;
  size_t executed = 0;
  size_t confirmed = 0;
  std::vector<std::string> unconfirmed;

  void add(const NamedForm& form, bool is_recorded) {
    ++forms;
    on_hopper += form.exists_on_gpu();
    if (!form.is_executed()) return;
    ++executed;
    confirmed += is_recorded;
    if (!is_recorded) unconfirmed.push_back(form.example());
  }
};

std::string remark_on(const std::string& name, const Tally& row) {
  std::vector<std::string_view> remarks;
  const std::string opcode = name.substr(0, name.find('.'));
  if (row.on_hopper < row.forms)
    remarks.emplace_back(row.on_hopper == 0 ? "for later GPUs" : "some forms are for later GPUs");
  EXPECT_TRUE(row.executed == row.on_hopper || kNotImplemented.contains(opcode)) << name << " does not run";
  if (kNotImplemented.contains(opcode)) remarks.push_back(kNotImplemented.at(opcode));
  EXPECT_EQ(row.unconfirmed.empty(), !kUnconfirmable.contains(name))
      << fmt::format("{} lacks a recorded case for: {}", name, fmt::join(row.unconfirmed, "; "));
  if (kUnconfirmable.contains(name)) remarks.push_back(kUnconfirmable.at(name));
  return fmt::format("{}", fmt::join(remarks, "; "));
}

constexpr std::string_view kIntroduction = R"(# Coverage

A *form* is a row of the [form table](../internals/instructions.md). It is *parsed* if `check` knows it, *executed* if the interpreter
runs it, and *confirmed* if a case that contains it has been [recorded on a GPU](exactness.md#evidence). The tests fail
if an executed form is neither confirmed nor explained here. They make this page when `PTXRUN_WRITE_COVERAGE` is set.
Within the forms for textures, [a few uses](textures.md#limits) do not run.
)";

TEST(Coverage, EveryExecutedFormIsRecordedAndThePageSaysSo) {
  const FormsSeen seen = recorded();
  std::map<std::string, Tally> tallies;
  for (const NamedForm& form : named_forms()) tallies[form.name].add(form, seen.contains(form));
  std::string rows;
  Tally total;
  for (const auto& [name, row] : tallies) {
    rows += fmt::format("| `{}` | {} | {} | {} | {} |\n", name, row.forms, row.executed, row.confirmed,
                        remark_on(name, row));
    total = {total.forms + row.forms,
             total.on_hopper + row.on_hopper,
             total.executed + row.executed,
             total.confirmed + row.confirmed,
             {}};
  }
  std::string page = fmt::format(
      "{}\nOf {} forms, Hopper has {}; {} are executed, and {} confirmed.\n\n## Instructions\n\n"
      "| instruction | parsed | executed | confirmed | remarks |\n|---|---|---|---|---|\n{}\n"
      "## Special registers\n\nAll are executed, and all but these are confirmed.\n\n| register | why not "
      "|\n|---|---|\n",
      kIntroduction, total.forms, total.on_hopper, total.executed, total.confirmed, rows);
  for (int id = 0; id <= static_cast<int>(Special::kCurrentGraphExec); ++id) {
    const auto excuse = kUnconfirmableRegisters.find(static_cast<Special>(id));
    if (excuse != kUnconfirmableRegisters.end()) {
      page += fmt::format("| {} |\n", excuse->second);
    } else {
      EXPECT_TRUE(seen.registers.contains(static_cast<Special>(id))) << "special register " << id << " has no case";
    }
  }
  const char* const path = PTXRUN_SOURCE_DIR "/docs/reference/coverage.md";
  if (std::getenv("PTXRUN_WRITE_COVERAGE") != nullptr) return write_file(path, page);
  EXPECT_EQ(read_file(path), page) << "run the tests with PTXRUN_WRITE_COVERAGE=1";
}

}  // namespace
}  // namespace ptxrun::testing
