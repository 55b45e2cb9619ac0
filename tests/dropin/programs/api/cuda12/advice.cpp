// CUDA 12's hints about managed memory, which the survey leaves out. The expected values are the manual's.
#include "declarations.h"
// It needs the runtime's declarations.
#include "../../expect.cuh"

int main() {
  constexpr size_t kSize = 4096;
  constexpr cudaMemLocation kHost = {cudaMemLocationTypeHost, 0};
  constexpr cudaMemLocation kDevice = {cudaMemLocationTypeDevice, 0};
  void* memory = nullptr;
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaMallocManaged(&memory, kSize));
  EXPECT_OK(cudaStreamCreate(&stream));
  const auto location = [&](cudaMemRangeAttribute attribute) {
    int device = cudaInvalidDeviceId;
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_OK(cudaMemRangeGetAttribute(&device, sizeof device, attribute, memory, kSize));
    return device;
  };

  EXPECT_OK(cudaMemAdvise(memory, kSize, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
  EXPECT(location(cudaMemRangeAttributePreferredLocation) == cudaCpuDeviceId);
  EXPECT_OK(cudaMemAdvise_v2(memory, kSize, cudaMemAdviseSetPreferredLocation, kDevice));
  EXPECT(location(cudaMemRangeAttributePreferredLocation) == 0);

  EXPECT_OK(cudaMemPrefetchAsync(memory, kSize, 0, stream));
  EXPECT(location(cudaMemRangeAttributeLastPrefetchLocation) == 0);
  EXPECT_OK(cudaMemPrefetchAsync_ptsz(memory, kSize, cudaCpuDeviceId, stream));
  EXPECT(location(cudaMemRangeAttributeLastPrefetchLocation) == cudaCpuDeviceId);
  EXPECT_OK(cudaMemPrefetchAsync_v2(memory, kSize, kDevice, 0, stream));
  EXPECT(location(cudaMemRangeAttributeLastPrefetchLocation) == 0);
  EXPECT_OK(cudaMemPrefetchAsync_v2_ptsz(memory, kSize, kHost, 0, nullptr));
  EXPECT(location(cudaMemRangeAttributeLastPrefetchLocation) == cudaCpuDeviceId);
}
