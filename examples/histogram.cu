// Counts scores from 0 to 100 in ten bins. It has a bug, which the tutorial finds.
#include <cstdio>

struct Student {
  int id;
  int score;
};

__global__ void histogram(const Student* students, int* bins) {
  const Student student = students[threadIdx.x];
  const int bin = student.score / 10;
  atomicAdd(&bins[bin], 1);
}

int main() {
  const Student students[4] = {{11, 72}, {12, 95}, {13, 100}, {14, 78}};
  int bins[10] = {};
  Student* device_students = nullptr;
  int* device_bins = nullptr;
  cudaMalloc(&device_students, sizeof students);
  cudaMalloc(&device_bins, sizeof bins);
  cudaMemcpy(device_students, students, sizeof students, cudaMemcpyHostToDevice);
  cudaMemset(device_bins, 0, sizeof bins);
  histogram<<<1, 4>>>(device_students, device_bins);
  if (cudaMemcpy(bins, device_bins, sizeof bins, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  std::printf("%d in the seventies, %d in the top bin\n", bins[7], bins[9]);
}
