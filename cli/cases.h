// From the command line to launches.
#pragma once

#include "cli/commands.h"
#include "gpu/gpu.h"
#include "interp/interpreter.h"
#include "launch/case.h"
#include "verdict/judge.h"

namespace ptxrun::cli {

struct NamedCase {
  std::filesystem::path file;  ///< Empty for a launch that flags describe.
  Case launch;

  std::string name() const { return file.empty() ? launch.ptx.front() : file.string(); }
};

/// One launch of the PTX files given, or each of the case files given and those in the folders given.
std::vector<NamedCase> cases_of(const Flags& flags);

InterpreterOptions interpreter_options_for(const Flags& flags);
inline Interpreter interpreter_for(const Flags& flags) { return Interpreter(interpreter_options_for(flags)); }
JudgeOptions judge_options_for(const Flags& flags);
Gpu gpu_for(const Flags& flags);

}  // namespace ptxrun::cli
