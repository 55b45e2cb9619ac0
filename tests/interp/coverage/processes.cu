// Its argument says how it ends. Each launch has 32 threads.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

__global__ void store(int* out, int end) {
  if (threadIdx.x < end)
    atomicAdd(out + threadIdx.x, 1);
}

__global__ void spin(volatile int* flag) {
  while (*flag == 0) flag[1] = flag[1] + 1;
}

__global__ void stray(int* out) {
  out[threadIdx.x] = 1;
  out[threadIdx.x + (1 << 28)] = 2;
  atomicAdd(out, 3);
}

int main(int, char** argv) {
  const std::string ending = argv[1];
  if (ending == "idle") return 0;
  for (int i = 0; i < 3 && ending == "forks"; ++i) {
    if (fork() == 0) break;
  }
  int* out = nullptr;
  cudaMalloc(&out, 32 * sizeof(int));
  cudaMemset(out, 0, 32 * sizeof(int));
  store<<<1, 32>>>(out, 8);
  if (ending == "fault") stray<<<1, 32>>>(out);
  if (ending == "timeout") spin<<<1, 32>>>(out + 8);
  const cudaError_t error = cudaDeviceSynchronize();
  if (ending == "kill") raise(SIGKILL);
  while (wait(nullptr) > 0) {
  }
  _exit(error == cudaSuccess ? 0 : 9);
}
