#pragma once

#include "tests/dropin/programs/expect.cuh"

/// Makes the later stream's next work wait for all that the earlier one has now.
inline void follow(cudaStream_t later, cudaStream_t earlier) {
  cudaEvent_t edge = nullptr;
  EXPECT_OK(cudaEventCreate(&edge));
  EXPECT_OK(cudaEventRecord(edge, earlier));
  EXPECT_OK(cudaStreamWaitEvent(later, edge));
  EXPECT_OK(cudaEventDestroy(edge));
}
