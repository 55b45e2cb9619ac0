#pragma once

#include "gpu/driver.h"
#include "support/child_process.h"

namespace ptxrun {

/// How a launch's PTX is to be compiled.
struct Compilation {
  unsigned level = kHighestLevel;
  std::string ptxas = {};  ///< A program to compile with, in place of the driver's own compiler.
  /// If the block needs more registers than the GPU has, run() compiles again with fewer.
  bool may_limit_registers = false;
};

/// A Driver in a worker process, so that a crash or a hang is only an outcome. The worker starts on first use, and
/// serves until it crashes, hangs or faults. Use a Gpu from one thread at a time; a fork gets a worker of its own.
class Gpu final : public Device {
 public:
  /// The deadline applies to compiling, and again to running.
  Gpu(DriverOptions options, Seconds deadline);
  ~Gpu() override;

  Outcome run(const Launch& launch) override { return run(launch, {}); }
  Outcome run(const Launch& launch, const Compilation& compilation);
  /// Compiles `module` once, and runs the launches in order, whatever their own files. If anything fails, all have that
  /// failure. Each outcome has the output of all the launches, and the globals as the last one left them.
  std::vector<Outcome> run_together(const PtxFile& module, std::span<const Launch> launches,
                                    const Compilation& compilation);

  /// Starts the worker if none has started yet. Throws CannotRunHere.
  const DeviceInfo& info();

 private:
  class Worker;

  DriverResult run_all(std::span<const PtxFile> files, std::span<const Launch> launches, const Compilation& compilation,
                       unsigned max_registers = 0);
  // These two throw the Outcome of a failure.
  void start_worker();
  ModuleImage image_of(std::span<const PtxFile> files, const Compilation& compilation, unsigned max_registers) const;

  DriverOptions options_;
  Seconds deadline_;
  std::unique_ptr<Worker> worker_;
  std::optional<DeviceInfo> info_;
};

/// The release of NVIDIA's driver on this machine, as in "580.178.04"; empty if there is none.
std::string driver_release();

}  // namespace ptxrun
