#pragma once

#include <memory>
#include <optional>
#include <string>

#include "interp/launch/launch.h"

namespace ptxrun {

struct DriverOptions {
  static constexpr const char* kSystemLibrary = "libcuda.so.1";

  std::string library = kSystemLibrary;
  std::optional<unsigned> jit_level = {};  ///< 0 to 4; the driver's default is 4.
};

struct DeviceInfo {
  std::string name = "GPU";
  std::string cuda_version = {};  ///< As in "13.0". A driver that only launches has none.
  unsigned sm = 0;                ///< As in 90; zero if the driver does not say.

  /// As outcomes and recordings name it.
  std::string description() const { return cuda_version.empty() ? name : name + ", CUDA " + cuda_version; }
};

/// What the driver makes a module of.
struct ModuleImage {
  std::vector<PtxFile> files;
  std::vector<Bytes> cubins;  ///< One for each file, if they are already compiled.
  unsigned level = 4;
  unsigned max_registers = 0;  ///< For each thread; zero for no limit.
};

/// The first device of a Driver API library, in this process. The driver can crash or hang the process, and a fault
/// spoils its context for good, so the commands use Gpu instead. The kernel's printf goes to standard output.
class Driver final : public Device {
 public:
  /// Throws CannotRunHere if the library or the GPU is missing, if the GPU is not a Hopper, or if the system's library
  /// turns out to be ptxrun's own.
  explicit Driver(DriverOptions options);
  ~Driver() override;

  /// The launch must name its kernel, and its arguments must suit it.
  Outcome run(const Launch& launch) override;
  /// Runs the launches from one module. If anything fails, all have that failure.
  std::vector<Outcome> run(const ModuleImage& image, std::span<const Launch> launches,
                           const std::function<void()>& when_compiled);

  const DeviceInfo& info() const { return info_; }

 private:
  struct Api;
  std::unique_ptr<Api> api_;
  DriverOptions options_;
  DeviceInfo info_;
};

}  // namespace ptxrun
