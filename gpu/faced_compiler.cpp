#include "gpu/faced_compiler.h"

#include <map>
#include <mutex>

#include "gpu/ptxas.h"
#include "interp/isa/compilers.h"
#include "support/errors.h"

namespace ptxrun {

std::optional<isa::CompilerRelease> compiler_of(const DeviceInfo& device) {
  return isa::parse_release(device.cuda_version);
}

std::optional<isa::CompilerRelease> compiler_of_ptxas(const std::string& program) {
  static std::mutex mutex;
  static std::map<std::string, std::optional<isa::CompilerRelease>> known;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = known.try_emplace(program);
  if (is_new) {
    // The text is like "release 13.0, V13.0.88".
    const std::string version = version_of_ptxas(program);
    entry->second = isa::parse_release(split_once(split_once(version, ',').first, ' ').second);
  }
  return entry->second;
}

std::optional<isa::CompilerRelease> faced_compiler(Gpu& gpu, const std::string& ptxas) {
  if (!ptxas.empty()) return compiler_of_ptxas(ptxas);
  try {
    return compiler_of(gpu.info());
  } catch (const CannotRunHere&) {
    return std::nullopt;  // Running a launch tells a missing GPU from a driver that crashes as it starts.
  }
}

}  // namespace ptxrun
