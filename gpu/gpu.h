#pragma once

#include <chrono>

#include "gpu/driver.h"

namespace ptxrun {

/// Runs each launch through Driver in a worker process, so that a crash or a hang is only an outcome.
class Gpu final : public Device {
 public:
  Gpu(DriverOptions options, std::chrono::duration<double> deadline)
      : options_(std::move(options)), deadline_(deadline) {}

  Outcome run(const Launch& launch) override;

 private:
  DriverOptions options_;
  std::chrono::duration<double> deadline_;
};

}  // namespace ptxrun
