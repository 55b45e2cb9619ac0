// The host's handles for what nvcc compiles.
#pragma once

namespace survey {

struct Compiled {
  const void* append;   // (unsigned* at, unsigned digit)
  const void* bounded;  // (), for at most 128 threads
  const void* paired;   // (), in clusters of two
  const void* combine;  // (), adds `table` to `counter`
  const void* speak;    // (), prints and allocates
  const void* counter;
  const void* table;
};
extern const Compiled compiled;

// Launches `append` with chevrons.
void launch_append(unsigned blocks, unsigned threads, unsigned shared, unsigned* at, unsigned digit);

// Kernels that launch kernels. Each takes the address of some words.
extern const void* const nested_order;
extern const void* const nested_errors;

}  // namespace survey
