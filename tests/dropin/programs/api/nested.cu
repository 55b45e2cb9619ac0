#include "kernels.h"

namespace survey {

__global__ void child(unsigned* at, unsigned digit) { *at = *at * 10 + digit; }

__global__ void middle(unsigned* at) {
  child<<<1, 1, 0, cudaStreamTailLaunch>>>(at, 3);
  child<<<1, 1>>>(at, 2);
}

__global__ void order(unsigned* at) {
  *at = 1;
  child<<<1, 1, 0, cudaStreamTailLaunch>>>(at, 4);
  child<<<1, 1, 0, cudaStreamTailLaunch>>>(at, 5);
  middle<<<1, 1, 0, cudaStreamFireAndForget>>>(at);
}

__global__ void errors(unsigned* at) {
  unsigned* unread = at + 100;
  child<<<1, 1025>>>(unread, 0);
  *at++ = cudaPeekAtLastError();
  *at++ = cudaGetLastError();
  *at++ = cudaGetLastError();
  child<<<0, 1>>>(unread, 0);
  *at++ = cudaGetLastError();
  cudaStream_t stream{};
  *at++ = cudaStreamCreateWithFlags(&stream, cudaStreamDefault);
  *at++ = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaEvent_t event{};
  *at++ = cudaEventCreateWithFlags(&event, cudaEventDefault);
  *at++ = cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  *at++ = cudaEventRecord(event, stream);
  *at++ = cudaStreamDestroy(stream);
  cudaGetLastError();
  child<<<1, 1, 100000>>>(unread, 0);
  *at++ = cudaGetLastError();
}

const void* const nested_order = (void*)order;
const void* const nested_errors = (void*)errors;

}  // namespace survey
