#pragma once

#include <memory>
#include <optional>
#include <string>

#include "launch/launch.h"

namespace ptxrun {

struct DriverOptions {
  std::string library = "libcuda.so.1";
  std::optional<unsigned> jit_level = {};  ///< 0 to 4; the driver's default is 4.
};

/// The first device of a Driver API library, in this process. The driver can crash or hang the process, and a fault
/// spoils its context for good, so the commands use Gpu instead. The kernel's printf goes to standard output.
class Driver final : public Device {
 public:
  /// Throws CannotRunHere if the library or the GPU is missing.
  explicit Driver(DriverOptions options);
  ~Driver() override;

  /// The launch must name its kernel, and its arguments must suit it.
  Outcome run(const Launch& launch) override;

 private:
  struct Api;
  std::unique_ptr<Api> api_;
  DriverOptions options_;
  std::string name_;
};

}  // namespace ptxrun
