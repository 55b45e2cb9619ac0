// Three ways to transpose a square matrix. Each mends the memory accesses of the one before.
#include <cstdio>
#include <initializer_list>

constexpr int kTile = 32;

__global__ void transpose_directly(const float* in, float* out, int n) {
  const int x = blockIdx.x * kTile + threadIdx.x;
  const int y = blockIdx.y * kTile + threadIdx.y;
  if (x < n && y < n) out[x * n + y] = in[y * n + x];
}

template <int kPadding>
__global__ void transpose_tiles(const float* in, float* out, int n) {
  __shared__ float tile[kTile][kTile + kPadding];
  int x = blockIdx.x * kTile + threadIdx.x;
  int y = blockIdx.y * kTile + threadIdx.y;
  if (x < n && y < n)
    tile[threadIdx.y][threadIdx.x] = in[y * n + x];
  __syncthreads();
  x = blockIdx.y * kTile + threadIdx.x;
  y = blockIdx.x * kTile + threadIdx.y;
  if (x < n && y < n)
    out[y * n + x] = tile[threadIdx.x][threadIdx.y];
}

int main() {
  constexpr int n = 120;
  float* in = nullptr;
  float* out = nullptr;
  cudaMallocManaged(&in, n * n * sizeof(float));
  cudaMallocManaged(&out, n * n * sizeof(float));
  for (int i = 0; i < n * n; ++i) in[i] = i;
  const dim3 grid((n + kTile - 1) / kTile, (n + kTile - 1) / kTile);
  for (auto* kernel : {transpose_directly, transpose_tiles<0>, transpose_tiles<1>}) {
    cudaMemset(out, 0, n * n * sizeof(float));
    kernel<<<grid, dim3(kTile, kTile)>>>(in, out, n);
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    for (int i = 0; i < n * n; ++i) {
      if (out[i] != in[i % n * n + i / n]) return 1;
    }
  }
  std::puts("all three are right");
}
