#pragma once

#include "gpu/driver.h"
#include "support/child_process.h"

namespace ptxrun {

struct Compilation {
  unsigned level = 4;
  std::string ptxas = {};  ///< A program to compile with, in place of the driver's own compiler.
  /// If a lone launch's block needs more registers than there are, compile again with fewer.
  bool may_limit_registers = false;
};

/// A Driver in a worker process, so that a crash or a hang is only an outcome. The worker starts on first use, and
/// serves until it crashes, hangs or faults. Use a Gpu from one thread at a time; a fork gets a worker of its own.
class Gpu final : public Device {
 public:
  /// Compiling and running have the deadline each.
  Gpu(DriverOptions options, Seconds deadline);
  Gpu(Gpu&&) noexcept;
  ~Gpu() override;

  /// At the options' level.
  Outcome run(const Launch& launch) override;
  Outcome run(const Launch& launch, const Compilation& compilation);
  /// Compiles `module` once, and runs the launches in order, whatever their own files. If anything fails, all have that
  /// failure. Each has all that was printed, and its globals as the last launch left them.
  std::vector<Outcome> run_together(const PtxFile& module, std::span<const Launch> launches,
                                    const Compilation& compilation);

  /// Starts the worker if none has started yet. Throws CannotRunHere.
  const DeviceInfo& info();

 private:
  class Worker;

  std::vector<Outcome> run_all(std::span<const PtxFile> files, std::span<const Launch> launches,
                               const Compilation& compilation, unsigned max_registers = 0);
  /// These throw the Outcome of a failure.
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
