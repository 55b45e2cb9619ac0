// diff and replay: the interpreter against a GPU, live or recorded.
#include <fmt/format.h>

#include "cli/cases.h"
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

}  // namespace

ExitStatus diff(const Flags& flags) {
  if (flags.all_ptxas.size() > 1) return diff_releases(flags);
  Gpu gpu = gpu_for(flags);
  const Judge judge(gpu, judge_options_for(flags));
  Report report(flags, "diff");
  for (const NamedCase& named : cases_of(for_device(flags, gpu))) {
    Launch launch;
    try {
      launch = prepare(named.launch);
    } catch (const WrongGpu&) {
      report.add(named.name(), {Verdict::kNotImplemented, fmt::format("its code is not for {}", gpu.info().name)});
      continue;
    }
    verify(launch);
    report.add(named.name(), judge.judge(launch));
  }
  return report.finish();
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
