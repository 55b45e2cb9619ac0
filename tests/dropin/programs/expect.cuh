// Checks that end the program, and that work before and after main.
#pragma once

#include <cstdio>
#include <cstdlib>

inline void expect(bool holds, const char* what, int line, const char* outcome = "false") {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s is %s\n", line, what, outcome);
  std::_Exit(EXIT_FAILURE);
}

inline void expect_error(cudaError_t expected, cudaError_t actual, const char* what, int line) {
  expect(actual == expected, what, line, cudaGetErrorName(actual));
  if (actual != cudaSuccess) expect(cudaGetLastError() == actual, "its being the last error", line);
}

#define EXPECT(...) expect((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define EXPECT_ERROR(error, ...) expect_error(error, (__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define EXPECT_OK(...) EXPECT_ERROR(cudaSuccess, __VA_ARGS__)
#define EXPECT_DRIVER(...) EXPECT((__VA_ARGS__) == CUDA_SUCCESS)
