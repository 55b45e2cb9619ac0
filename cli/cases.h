// From the command line to launches.
#pragma once

#include "cli/commands.h"
#include "gpu/gpu.h"
#include "gpu/verdict/judge.h"
#include "interp/interpreter.h"
#include "interp/launch/case.h"
#include "interp/machine/supervisor.h"

namespace ptxrun::cli {

struct NamedCase {
  std::filesystem::path file;  ///< Empty for a launch that flags describe.
  Case launch;

  std::string name() const { return file.empty() ? launch.ptx.front() : file.string(); }
};

/// One launch of the PTX files given, or each of the case files given and those in the folders given.
std::vector<NamedCase> cases_of(const Flags& flags);

InterpreterOptions interpreter_options_for(const Flags& flags);
/// For one launch that a person waits for. It has no step limit, and its text appears as it is printed.
class Attended {
 public:
  /// It must outlive the showing of the outcome, since a signal that stopped the kernel ends the process with it.
  explicit Attended(const Flags& flags);
  InterpreterOptions options;

 private:
  machine::Supervisor supervisor_;
};
JudgeOptions judge_options_for(const Flags& flags);
Gpu gpu_for(const Flags& flags);

}  // namespace ptxrun::cli
