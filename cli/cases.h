// From the command line to launches.
#pragma once

#include "cli/commands.h"
#include "gpu/verdict/judge.h"
#include "interp/launch/case.h"
#include "interp/launch/gpu_choice.h"
#include "interp/machine/supervisor.h"

namespace ptxrun::cli {

/// A launch to work on, with the file that it came from.
struct NamedCase {
  std::filesystem::path file;  ///< Empty for a launch that flags describe.
  Case launch;

  std::string name() const { return file.empty() ? launch.ptx.front() : file.string(); }
};

/// One launch of the files of code given, or each of the case files given and those in the folders given.
/// `fallback` is the GPU of those for which neither the flag nor the file names one.
std::vector<NamedCase> cases_of(const Flags& flags, const isa::Profile* fallback = gpu_in_environment());

InputOptions input_options_for(const Flags& flags, const isa::Profile* fallback = gpu_in_environment());
InterpreterOptions interpreter_options_for(const Flags& flags);
JudgeOptions judge_options_for(const Flags& flags);
Gpu gpu_for(const Flags& flags);
/// The flags, as if --gpu had named the real GPU, and --compiler the one that compiles for it. If there is no GPU, they
/// stay as they are, so that errors in the input are reported first. Throws BadInput if --gpu names another.
Flags for_device(Flags flags, Gpu& gpu);

/// The options for a launch that a person waits for. It has no step limit, and its text appears as it is printed.
class InteractiveRun {
 public:
  /// Keep this until the outcome is shown: if a signal stopped the kernel, the destructor ends the process.
  explicit InteractiveRun(const Flags& flags);
  InterpreterOptions options;

 private:
  machine::Supervisor supervisor_;
};

}  // namespace ptxrun::cli
