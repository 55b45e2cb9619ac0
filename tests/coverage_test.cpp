// Makes docs/coverage.md from the form table and from what the recorded cases contain.
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "gpu/recording.h"
#include "interp/loaded_program.h"
#include "interp/machine/profile.h"
#include "interp/ops/lower.h"
#include "launch/case.h"
#include "support/files.h"
#include "tests/forms/kernel_text.h"

namespace ptxrun::testing {
namespace {

using isa::Special;
/// A row of the table under one of its names.
using NamedForm = std::pair<const isa::Form*, std::string>;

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

struct Recorded {
  std::set<NamedForm> forms;
  std::set<Special> registers;
  bool has_call = false;

  void add(const Launch& launch) {
    const auto program = compile(launch.files);
    for (const auto& module : program->modules()) {
      for (const ir::Function& function : module->functions)
        std::ranges::for_each(function.body, [&](const auto& each) { add(each); });
    }
  }

  void add(const ir::Instruction& instruction) {
    has_call |= instruction.is_call();
    if (!instruction.is_call()) forms.emplace(&instruction.mnemonic->form(), instruction.mnemonic->name());
    ir::for_each_value(instruction, [&](const ir::Value& value, bool /*is_written*/) {
      if (value.special != nullptr) registers.insert(value.special->id);
    });
  }
};

Recorded recorded() {
  Recorded all;
  for (const auto& file : cases_in(PTXRUN_SOURCE_DIR "/corpus")) {
    if (std::filesystem::exists(recording_of(file))) all.add(prepare(read_case(file)));
  }
  for (const std::string_view family : recorded_families()) {
    const auto digests = stored_digests(family);
    for (const RecordedCase& each : recorded_cases(family)) {
      if (digests.contains(each.name) && digests.at(each.name) != "fault") all.add(each.launch(0));
    }
  }
  return all;
}

/// The same for rows that differ only in their requirements, of which a module always matches the first it can.
std::string outline_of(const isa::Form& form) {
  std::string outline;
  for (const isa::WordSlot& slot : form.modifiers) {
    for (const isa::Word& word : slot.choices) outline += word.text + '.';
  }
  for (const isa::OperandForm& operand : form.operands)
    outline += fmt::format(" {}:{}*{}", operand.name, operand.type, operand.count);
  return outline;
}

struct Tally {
  size_t forms = 0;
  size_t on_hopper = 0;
  size_t executed = 0;
  size_t confirmed = 0;
  std::vector<std::string> unconfirmed;
};

void tally(const isa::Form& form, std::string_view opcode, const Recorded& seen,
           std::map<std::string, Tally>& tallies) {
  isa::Form required = form;
  std::erase_if(required.modifiers, [](const isa::WordSlot& slot) { return slot.optional; });
  std::map<std::string, std::vector<isa::Mnemonic>> by_name;
  for (const isa::Mnemonic& mnemonic : isa::spellings_of(required)) {
    if (mnemonic.opcode() == opcode) by_name[mnemonic.name()].push_back(mnemonic);
  }
  for (const auto& [name, spellings] : by_name) {
    Tally& row = tallies[name];
    ++row.forms;
    row.on_hopper +=
        std::ranges::any_of(spellings, [](const auto& each) { return each.exists_on(machine::kHopper.architecture); });
    if (std::ranges::none_of(spellings, ops::is_implemented)) continue;
    ++row.executed;
    const auto is_twin = [&, &name = name](const NamedForm& other) {
      return other.second == name && outline_of(*other.first) == outline_of(form);
    };
    if (std::ranges::any_of(seen.forms, is_twin)) {
      ++row.confirmed;
    } else {
      row.unconfirmed.push_back(fmt::format("{} with {} operands", spellings.front().text(), form.operands.size()));
    }
  }
}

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

A *form* is a row of the [form table](instructions.md). It is *parsed* if `check` knows it, *executed* if the interpreter
runs it, and *confirmed* if a case that contains it has been [recorded on a GPU](exactness.md#evidence). The tests fail
if an executed form is neither confirmed nor explained here. They make this page when `PTXRUN_WRITE_COVERAGE` is set.
Within the forms for textures, [a few uses](textures.md#limits) do not run.
)";

TEST(Coverage, EveryExecutedFormIsRecordedAndThePageSaysSo) {
  const Recorded seen = recorded();
  std::map<std::string, Tally> tallies = {{"call", {1, 1, 1, seen.has_call ? 1U : 0U, {}}}};
  for (const std::string_view opcode : isa::opcodes()) {
    for (const isa::Form& form : isa::forms_of(opcode)) tally(form, opcode, seen, tallies);
  }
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
  const char* const path = PTXRUN_SOURCE_DIR "/docs/coverage.md";
  if (std::getenv("PTXRUN_WRITE_COVERAGE") != nullptr) return write_file(path, page);
  EXPECT_EQ(read_file(path), page) << "run the tests with PTXRUN_WRITE_COVERAGE=1";
}

}  // namespace
}  // namespace ptxrun::testing
