// diff and replay: the interpreter against a GPU, live or recorded.
#include <fmt/format.h>

#include "cli/cases.h"
#include "cli/diff_page.h"
#include "cli/releases.h"
#include "cli/report.h"
#include "gpu/recording.h"
#include "interp/globals.h"
#include "interp/launch/case_migration.h"
#include "support/errors.h"

namespace ptxrun::cli {
namespace {

/// Before format 3, input files were always read as raw bytes. The recording's digest shows which reading it is of.
Launch recorded_launch(const Recording& recording, const Case& described) {
  const Case earlier = as_read_before_format_3(described);
  if (to_toml(earlier) == to_toml(described)) return prepare(described);
  try {
    Launch launch = prepare(earlier);
    return recording.is_of(launch) ? std::move(launch) : prepare(described);
  } catch (const BadInput&) {
    return prepare(described);
  }
}

ExitStatus diff_cases(const Flags& flags, DiffPage& page) {
  Gpu gpu = gpu_for(flags);
  const Judge judge(gpu, judge_options_for(flags));
  Report report(flags, "diff");
  for (const NamedCase& named : cases_of(for_device(flags, gpu))) {
    Launch launch;
    try {
      launch = prepare(named.launch);
    } catch (const WrongGpu&) {
      const std::string why = fmt::format("its code is not for {}", gpu.info().name);
      report.add(named.name(), {Verdict::kNotImplemented, why});
      page.add_unchecked(named.name(), why);
      continue;
    }
    verify(launch);
    const Judgement judgement = judge.judge(launch);
    report.add(named.name(), judgement);
    page.add(named.name(), launch, judgement);
  }
  return report.finish();
}

}  // namespace

ExitStatus diff(const Flags& flags) {
  DiffPage page(flags);
  return page.write_after(
      [&] { return flags.all_ptxas.size() > 1 ? diff_releases(flags, page) : diff_cases(flags, page); });
}

ExitStatus replay(const Flags& flags) {
  Report report(flags, "replay");
  for (NamedCase& named : cases_of(flags, nullptr)) {
    if (named.file.empty()) throw BadInput(fmt::format("{} is not a case file or a folder", named.name()));
    Recording recording(recording_of(named.file));
    if (const isa::Profile* recorded_on = recording.gpu(); recorded_on != nullptr && flags.gpu.empty())
      named.launch.input_options.gpu = recorded_on;
    Launch launch = recorded_launch(recording, named.launch);
    const std::shared_ptr<const ir::Program> program = compile(launch.files);
    launch.globals = globals_of(*program);
    InterpreterOptions options = interpreter_options_for(flags);
    if (flags.compiler.empty()) options = modeling(recording.compiler(), options);
    report.add(named.name(), judge_recording(launch, program, options, recording.run(launch)));
  }
  return report.finish();
}

}  // namespace ptxrun::cli
