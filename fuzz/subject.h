#pragma once

#include <functional>
#include <span>

#include "gpu/verdict/judge.h"

namespace ptxrun::fuzz {

/// One way to run programs, which is compared with a plain run of the interpreter. One that only compiles returns
/// no buffers.
struct Subject {
  std::string name;
  std::function<Outcome(const Launch&)> run;
  /// The launches' kernels are all in the module.
  std::function<std::vector<Outcome>(const PtxFile& module, std::span<const Launch> launches)> run_together;
  uint32_t one_in = 1;  ///< It runs one program in this many, and all that fail under a later subject.

  // The rest is only for a compiler.
  /// Runs the launch as `diff` does, at one level.
  std::function<Judgement(const Launch&)> judge = {};
  /// Only an offline ptxas has this. It gives nothing if compiling fails.
  std::function<std::optional<Bytes>(const Launch&)> machine_code = {};
  std::optional<isa::CompilerRelease> release = {};
  bool only_compiles = false;
  Seconds deadline = {};
  std::shared_ptr<const Subject> baseline = {};  ///< Another compiler, at the same level.
};

/// A compiler to test, and where its code runs.
struct Compiler {
  std::shared_ptr<Gpu> gpu;  ///< If null, programs are only compiled.
  std::string ptxas;         ///< Empty for the driver's own.
  unsigned sm = 0;
  Seconds deadline;
};

/// A kernel that does nothing, with this `.version`.
Launch empty_launch(const isa::Profile& gpu, std::string_view version);
/// The latest `.version` that a compiler knows, as in "8.7"; empty if it does not say.
std::string newest_version_for(const Subject& subject, const isa::Profile& gpu);

Subject compiler_subject(const Compiler& compiler, unsigned level);
/// The interpreter's other paths and schedules. A real kernel's results may depend on the payloads of NaNs.
std::vector<Subject> interpreter_subjects(const InterpreterOptions& model, bool varies_nans);

}  // namespace ptxrun::fuzz
