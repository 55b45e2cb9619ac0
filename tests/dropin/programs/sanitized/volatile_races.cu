// Kernels that lean on `volatile`, locks and compare-and-swap. `volatile_races NAME` runs one with its bug, and with no
// name all of them run as they should be.
// Also built with -G.
#include <cstdio>
#include <cstring>
#include <cuda/atomic>

#define tid static_cast<int>(threadIdx.x)
#define bid static_cast<int>(blockIdx.x)
#define gid (bid * static_cast<int>(blockDim.x) + tid)
#define KERNEL(name) \
  template <bool Bug> \
  __global__ void name(int* state, int* out)

KERNEL(warp_sum) {
  __shared__ int sums[64];
  sums[tid] = tid;
  __syncthreads();
  if (tid >= 32) return;
  volatile int* own = sums + tid;
  for (int step = 32; step > 0; step /= 2) {
    const int sum = *own + own[step];
    if (!Bug) __syncwarp();
    *own = sum;
    if (!Bug) __syncwarp();
  }
  if (tid == 0) out[bid] = *own;
}

KERNEL(block_maximum) {
  __shared__ volatile int best[64];
  best[tid] = tid * 7 % 64;
  __syncthreads();
  for (int step = 32; step > 0; step /= 2) {
    if (tid < step && best[tid] < best[tid + step]) best[tid] = best[tid + step];
    Bug ? __threadfence_block() : __syncthreads();
  }
  if (tid == 0) out[bid] = best[0];
}

KERNEL(grid_maximum) {
  volatile int* best = state;
  if (tid != 0 || *best >= bid + 1) return;
  if constexpr (Bug) *best = bid + 1;
  else atomicMax(state, bid + 1);
}

KERNEL(counter_cleared) {
  __shared__ int count;
  if (tid == 0) *static_cast<volatile int*>(&count) = 0;
  if (!Bug) __syncthreads();
  out[bid * 64 + atomicAdd(&count, 1)] = tid;
}

KERNEL(total_read) {
  __shared__ int total;
  if (tid == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, tid);
  if (!Bug) __syncthreads();
  if (tid == 63) out[bid] = *static_cast<volatile int*>(&total);
}

// Volatile data needs no fence after the poll, and plain data does.
KERNEL(message) {
  volatile int* data = state + 1;
  if (gid == 0) {
    *data = 42;
    if (!Bug) __threadfence();
    atomicExch(state, 1);
  } else if (tid == 0) {
    while (atomicAdd(state, 0) == 0) {}
    out[bid] = *data;
  }
}

KERNEL(plain_message) {
  if (gid == 0) {
    state[1] = 42;
    __threadfence();
    atomicExch(state, 1);
  } else if (tid == 0) {
    while (atomicAdd(state, 0) == 0) {}
    if (!Bug) __threadfence();
    out[bid] = state[1];
  }
}

// Only the first to take the lock is at fault, and in the next kernel only the last, so no hand-over fails in this run.
KERNEL(first_locker) {
  if (tid != 0) return;
  while (atomicCAS(state, 0, 1) != 0) {}
  Bug && bid == 0 ? __threadfence_block() : __threadfence();
  *out += 1;
  __threadfence();
  *static_cast<volatile int*>(state) = 0;
}

KERNEL(last_locker) {
  if (tid != 0) return;
  while (atomicExch(state, 1) != 0) {}
  __threadfence();
  *static_cast<volatile int*>(out) = bid;
  if (!Bug || bid != gridDim.x - 1) __threadfence();
  atomicExch(state, 0);
}

// The status and the sum share a word, so there is no fence. The wait may end at its first read.
KERNEL(look_back) {
  volatile int* tiles = state;
  if (tid != 0) return;
  int before = 1;
  if (bid > 0) {
    before = tiles[bid - 1];
    for (int tries = 0; !Bug && (before & 1) == 0 && tries < 1000000; ++tries) before = tiles[bid - 1];
  }
  tiles[bid] = before + 2 * bid;
  out[bid] = before >> 1;
}

KERNEL(search) {
  __shared__ int is_found;
  volatile int* found = state;
  if (tid == 0) is_found = *found;
  __syncthreads();
  if constexpr (Bug) out[gid] = is_found;
  else if (is_found) return;
  if (gid % 50 == 49) *found = gid;
}

KERNEL(anything_changed) {
  if (gid % 3 == 0) *static_cast<volatile int*>(state) = Bug ? gid : 1;
}

KERNEL(versioned_pair) {
  volatile int *version = state, *pair = state + 1;
  if (gid == 64) {
    *version = 1;
    __threadfence();
    pair[0] = pair[1] = 5;
    __threadfence();
    *version = 2;
  } else if (tid == 0) {
    int seen, sum;
    do {
      seen = *version;
      __threadfence();
      sum = pair[0] + pair[1];
      __threadfence();
    } while (!Bug && (seen % 2 != 0 || seen != *version));
    out[bid] = sum;
  }
}

__device__ void multiply(double* product, double factor) {
  auto* bits = reinterpret_cast<unsigned long long*>(product);
  unsigned long long seen = *bits, guess;
  do {
    guess = seen;
    seen = atomicCAS(bits, guess, __double_as_longlong((__longlong_as_double(guess) + 1) * factor));
  } while (seen != guess);
}

KERNEL(swap_loop) {
  auto* product = reinterpret_cast<double*>(state);
  multiply(product, 0.5);
  if (Bug && tid == 0) out[bid] = static_cast<int>(*product);
}

KERNEL(insertion) {
  const int key = gid % 40 + 1;
  for (int slot = key * 7 % 50;; slot = (slot + 1) % 50) {
    int held = state[slot];
    if (held == 0) held = Bug ? atomicMax(&state[slot], key) : atomicCAS(&state[slot], 0, key);
    if (held == 0 || held == key) return;
  }
}

KERNEL(own_byte) {
  auto* bytes = reinterpret_cast<unsigned char*>(state);
  bytes[gid] = 3;
  cuda::atomic_ref<unsigned char, cuda::thread_scope_device>(bytes[Bug ? gid ^ 1 : gid]).fetch_add(1);
  out[gid] = bytes[gid];
}

KERNEL(own_half) {
  auto* halves = reinterpret_cast<unsigned short*>(state);
  halves[gid] = 3;
  const auto address = reinterpret_cast<size_t>(&halves[Bug ? gid ^ 1 : gid]);
  atomicOr(reinterpret_cast<unsigned*>(address & ~size_t{3}), 0x110U << address % 4 * 8);
  out[gid] = halves[gid];
}

int main(int count, char** words) {
  using Kernel = void (*)(int*, int*);
  const struct {
    const char* name;
    Kernel wrong, right;
  } kernels[] = {
#define BOTH(name) {#name, name<true>, name<false>}
      BOTH(warp_sum),      BOTH(block_maximum),    BOTH(counter_cleared), BOTH(total_read), BOTH(message),
      BOTH(plain_message), BOTH(first_locker),     BOTH(last_locker),     BOTH(look_back),  BOTH(search),
      BOTH(swap_loop),     BOTH(anything_changed), BOTH(versioned_pair),  BOTH(insertion),  BOTH(own_byte),
      BOTH(own_half), BOTH(grid_maximum)};
  int* memory;
  cudaMalloc(&memory, 2048);
  for (const auto& [name, wrong, right] : kernels) {
    if (count > 1 && strcmp(words[1], name) != 0) continue;
    cudaMemset(memory, 0, 2048);
    (count > 1 ? wrong : right)<<<3, 64>>>(memory, memory + 256);
  }
  puts(cudaGetErrorName(cudaFree(memory)));
}
