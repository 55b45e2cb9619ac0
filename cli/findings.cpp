#include "cli/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/cases.h"
#include "cli/report.h"
#include "cli/saved_report.h"
#include "gpu/recording.h"
#include "gpu/verdict/expectation.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/source_names.h"

namespace ptxrun::cli {
namespace {

namespace fs = std::filesystem;

bool is_report(const fs::path& file) { return is_one_of(extension_of(file), {".md", ".json", ".txt", ".log"}); }

NamedCase only_case(const Flags& flags) {
  constexpr size_t kMostListed = 10;
  const std::vector<NamedCase> cases = cases_of(flags);
  if (cases.size() == 1) return cases.front();
  std::string message = fmt::format("debug takes one launch; choose one of these {}:", cases.size());
  for (size_t i = 0; i < std::min(cases.size(), kMostListed); ++i) message += "\n  " + cases[i].name();
  throw BadInput(message + (cases.size() > kMostListed ? "\n  ..." : ""));
}

std::string differences_from_recording(const fs::path& recording, const DebugLaunch& opened) try {
  Outcome recorded = Recording(recording).run(opened.launch);
  Expectation expectation(opened.launch, compile(opened.launch.files), opened.options);
  const Comparison comparison = expectation.compare_ignoring_varying_globals(recorded);
  const bool has_results = recorded.finished() && expectation.outcome().finished();
  return has_results ? details_of(comparison, expectation.outcome(), recorded) : "";
} catch (const BadInput&) {
  return "";  // Flags or edits have changed the launch since it was recorded.
}

void use_recorded_device(NamedCase& named, const Flags& flags) try {
  if (named.file.empty() || !fs::exists(recording_of(named.file))) return;
  const Recording recording(recording_of(named.file));
  if (flags.compiler.empty()) named.launch.compiler = recording.compiler();
  if (flags.gpu.empty() && recording.gpu() != nullptr) named.launch.input_options.gpu = recording.gpu();
} catch (const BadInput&) {
  return;  // A case can be debugged without its recording.
}

SavedReport report_from_gpu(Gpu& gpu, const Flags& flags, const Launch& launch) {
  const Judgement judgement = Judge(gpu, judge_options_for(flags)).judge(launch);
  const std::string details = details_of(judgement.comparison, judgement.expected, judgement.actual);
  return {"", details + conclusions_of(judgement), judgement.level == 0};
}

/// A capture stores PTX as data/HASH.ptx. The user never saw that file, so it is named as PTX from a binary is, and
/// messages then give its source lines.
void name_captured_modules(Launch& launch) {
  constexpr size_t kHashDigits = 16;
  for (size_t i = 0; i < launch.files.size(); ++i) {
    PtxFile& module = launch.files[i];
    const fs::path path = module.name;
    const std::string hash = path.stem();
    if (path.parent_path().filename() == "data" && hash.size() == kHashDigits && parse_number<uint64_t>(hash, 16) &&
        contains(module.text, ".file"))
      module.name =
          fmt::format("<PTX of {}{}>", base_name(launch.kernel), i == 0 ? "" : fmt::format(", part {}", i + 1));
  }
}

}  // namespace

DebugLaunch open_for_debugging(const Flags& flags) {
  Flags described = flags;
  described.inputs.clear();
  SavedReport report;
  for (const std::string& input : flags.inputs) {
    constexpr std::string_view kRecording = ".gpu.toml";
    if (is_report(input)) {
      report = read_report(input);
    } else {
      described.inputs.push_back(
          input.ends_with(kRecording) ? input.substr(0, input.size() - kRecording.size()) + ".toml" : input);
    }
  }
  if (described.inputs.empty()) described.inputs = {report.case_name};

  Gpu gpu = gpu_for(flags);
  if (flags.cross_check) described = for_device(described, gpu);
  NamedCase named = only_case(described);
  use_recorded_device(named, described);
  named.launch.code = read_code(named.launch);
  DebugLaunch opened{
      prepare(named.launch), modeling(named.launch.compiler, interpreter_options_for(flags)), named.launch.print, {}};
  verify(opened.launch);
  for (const std::string& name : opened.print) buffer_named(opened.launch, name);
  const fs::path readme = named.file.parent_path() / "README.md";
  if (flags.cross_check) report = report_from_gpu(gpu, flags, opened.launch);
  if (report.text.empty() && named.file.filename() == "reduced.toml" && fs::exists(readme))
    report = report_in_readme(read_file(readme));
  // The driver fuses nothing at level 0. A campaign puts the level in the name of a reduced case's folder.
  if (report.is_unoptimized || fs::absolute(named.file / "..").lexically_normal().string().ends_with("-level0/"))
    opened.options.lowering.profile.compiler.contracts = false;
  if (report.text.empty() && !named.file.empty() && fs::exists(recording_of(named.file)))
    report.text = differences_from_recording(recording_of(named.file), opened);
  if (!report.text.empty()) opened.finding = finding_in(fmt::format("{} on the GPU:\n{}", named.name(), report.text));
  if (!opened.finding && !named.file.empty()) name_captured_modules(opened.launch);
  return opened;
}

}  // namespace ptxrun::cli
