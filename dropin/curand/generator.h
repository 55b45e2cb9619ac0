// A generator's handle, and the kernels of a device generator.
#pragma once

#include <string>

#include "dropin/curand/sequence.h"
#include "dropin/curand/status.h"
#include "dropin/host_kernel.h"

struct curandGenerator_st {
  explicit curandGenerator_st(curandRngType_t rng_type) : type(rng_type), host(rng_type) {}

  bool is_on_device() const { return position.sequence != 0; }

  const curandRngType_t type;
  /// This does all the work of a host generator. For a device generator, it only judges the settings.
  const ptxrun::curand::HostGenerator host;
  ptxrun::curand::Position position;
  unsigned long long seed = 0;
  curandOrdering_t ordering = CURAND_ORDERING_PSEUDO_DEFAULT;
  bool needs_seeding = !ptxrun::curand::is_quasi(type) && type != CURAND_RNG_PSEUDO_MTGP32;
  CUstream stream = nullptr;
  CUcontext context = nullptr;  ///< That of its last kernel.
};

namespace ptxrun::curand {

inline curandGenerator_st& generator_of(curandGenerator_t handle) {
  require(handle != nullptr, CURAND_STATUS_NOT_INITIALIZED);
  return *handle;
}

/// Fails as a GPU does if the stream is being captured, since seeding allocates and synchronizes there.
void forbid_seeding_in_capture(const char* name, const curandGenerator_st& generator);

/// Launches a kernel that calls `body(device, draw)`. `draw(count, fill)` takes the generator's next numbers.
template <class Body>
void launch(const char* name, curandGenerator_st& generator, const Body& body) {
  require(dropin::enter_a_context() == CUDA_SUCCESS, CURAND_STATUS_INITIALIZATION_FAILED);
  if (generator.needs_seeding) forbid_seeding_in_capture(name, generator);
  const auto kernel = [position = generator.position, body](dropin::DeviceAccess& device) {
    const std::shared_ptr<Sequence> sequence = Sequence::find(position.sequence);
    if (sequence == nullptr) return device.fail("its generator has been destroyed");
    const curandStatus_t status = status_of([&] {
      body(device, [&](size_t count, const Sequence::Fill& fill) { sequence->draw(position, count, fill); });
    });
    if (status != CURAND_STATUS_SUCCESS)
      device.fail(("NVIDIA's host generator failed with status " + std::to_string(status)).c_str());
  };
  require(dropin::launch_host_kernel(name, generator.stream, kernel) == CUDA_SUCCESS, CURAND_STATUS_LAUNCH_FAILURE);
  generator.needs_seeding = false;
  cuCtxGetCurrent(&generator.context);
}

}  // namespace ptxrun::curand
