// Launches a kernel that goes wrong, in the way that its argument names. A comment marks each line that a test expects.
#include <cstring>
#include <thread>

template <class T>
__global__ void store(T* to, int index) {
  to[index] = threadIdx.x;
}

__global__ void wait_for(volatile int* flag) {
  while (*flag == 0) {
  }
}

__global__ void copy(int* to, const int* from) { *to = *from + 1; }

int* buffer;

__attribute__((noinline)) void launch_in(cudaStream_t stream) {
  store<<<1, 1, 0, stream>>>(buffer, 100);  // called
}

int main(int /*count*/, char** words) {
  const auto is = [&](const char* name) { return std::strcmp(words[1], name) == 0; };
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  cudaMalloc(&buffer, 16);
  store<<<1, 1>>>(buffer, 0);
  if (is("plain")) store<<<1, 1>>>(buffer, 100);  // plain
  if (is("thread")) std::thread(launch_in, first).join();
  if (is("late")) {
    int* flag = nullptr;
    cudaMallocHost(&flag, sizeof *flag);
    *flag = 0;
    wait_for<<<1, 1, 0, first>>>(flag);
    store<<<1, 1, 0, first>>>(buffer, 100);  // late
    store<<<1, 1, 0, first>>>(buffer, 0);
    *static_cast<volatile int*>(flag) = 1;
  }
  if (is("graph")) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    store<<<1, 1, 0, first>>>(buffer, 0);
    store<<<1, 1, 0, first>>>(buffer, 100);  // graph
    cudaStreamEndCapture(first, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, second);
  }
  if (is("race")) store<<<1, 64>>>(buffer, 1);  // race
  if (is("streams")) {
    store<<<1, 1, 0, first>>>(buffer, 0);           // earlier
    copy<<<1, 1, 0, second>>>(buffer + 1, buffer);  // streams
  }
  if (is("unwritten")) {
    copy<<<1, 1>>>(buffer, buffer + 3);  // unwritten
    int result = 0;
    cudaMemcpy(&result, buffer, sizeof result, cudaMemcpyDeviceToHost);
  }
  cudaDeviceSynchronize();
}
