// Uses of cuRAND to which ptxrun has answers of its own. The argument chooses one.
#include <cuda_runtime.h>
#include <curand.h>

#include "kernels.h"

#include <cstdio>
#include <string_view>

int main(int count, char** arguments) {
  const std::string_view use = count > 1 ? arguments[1] : "";
  curandGenerator_t generator = nullptr;
  if (const curandStatus_t status = curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT)) {
    std::fprintf(stderr, "status %d\n", status);
    return 0;
  }
  void* memory = nullptr;
  cudaMalloc(&memory, 8 * sizeof(float));
  auto* const floats = static_cast<float*>(memory);

  if (use == "overflow") curandGenerateUniform(generator, floats, 9);
  if (use == "binomial") curandGenerateBinomial(generator, static_cast<unsigned*>(memory), 8, 1, 0.5);
  if (use == "half") {
    curandGenerateUniform(generator, floats, 4);
    branch_on(floats, 3);
    std::fputs("read what was written\n", stderr);
    branch_on(floats, 4);
  }
  if (use == "destroyed") {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    curandSetStream(generator, cudaStreamPerThread);
    curandGenerateSeeds(generator);
    cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
    curandGenerateUniform(generator, floats, 8);
    cudaStreamEndCapture(cudaStreamPerThread, &graph);
    cudaGraphInstantiate(&executable, graph);
    curandDestroyGenerator(generator);
    cudaGraphLaunch(executable, cudaStreamPerThread);
  }
  std::fprintf(stderr, "%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
