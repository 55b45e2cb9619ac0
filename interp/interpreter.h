#pragma once

#include <memory>

#include "interp/compile.h"
#include "interp/launch/launch.h"
#include "interp/ops/options.h"

namespace ptxrun {
namespace machine {
class Observer;
class Supervisor;
struct Kernel;
}  // namespace machine

struct InterpreterOptions {
  ops::Options lowering = {};
  std::optional<uint64_t> max_steps = {};
  std::vector<machine::Observer*> observers = {};  ///< Each event goes to them in this order.
  machine::Supervisor* supervisor = nullptr;       ///< It serves one launch, whose only step limit is `max_steps`.
  /// Takes the kernel's text as it is printed, in place of the outcome.
  std::function<void(std::string_view)> print = {};
  std::vector<uint64_t> sample = {};  ///< Unless it is empty, only the clusters with these linear indexes run.
  /// Where a GPU had each buffer, so that the kernel sees the same addresses. Variables are placed as usual.
  std::vector<uint64_t> buffer_addresses = {};
  /// If it is set, the kernel is counted in the counters that this returns. See machine/counters.h.
  std::function<std::span<uint64_t>(const machine::Kernel&)> counters_for = {};
};

/// The options, with this release as their compiler if there is one.
inline InterpreterOptions modeling(std::optional<isa::CompilerRelease> release, InterpreterOptions options = {}) {
  if (release) options.lowering.profile.compiler.release = *release;
  return options;
}

/// Runs each launch on a fresh device, which is the launch's GPU if it names one.
class Interpreter final : public Device {
 public:
  explicit Interpreter(InterpreterOptions options = {}) : options_(std::move(options)) {}
  Outcome run(const Launch& launch) override;
  /// Runs with no copy of the buffers: the kernel works in the launch's own, which then move to the outcome.
  Outcome run_in_place(Launch& launch) const;
  /// Lets several runs share `program`, which is `compile(launch.files)`. Only run_in_place() passes `own`.
  Outcome run(const Launch& launch, std::shared_ptr<const ir::Program> program, std::span<Buffer> own = {}) const;

 private:
  InterpreterOptions options_;
};

/// The launch's code, checked against its arguments. Throws InvalidPtx or BadInput.
std::shared_ptr<const ir::Program> program_for(const Launch& launch);

/// Checks the launch's PTX and arguments without running it, names its kernel if it has only one, and lists its
/// globals. Throws InvalidPtx or BadInput.
void verify(Launch& launch);

}  // namespace ptxrun
