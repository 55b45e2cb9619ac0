// Prints what cuRAND's host API answers. gpu.txt is what it printed on a GPU.
// Integers and uniform numbers are printed as digests of all their bits, and the rest to four digits.
#include <cuda_runtime.h>
#include <curand.h>

#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "kernels.h"

#define SHOW(call) std::printf("  %s: %d\n", #call, static_cast<int>(call))
#define MUST(call) must(#call, static_cast<int>(call))

namespace {

void must(const char* call, int status) {
  if (status != 0) std::printf("! %s: %d\n", call, status);
}

struct Type {
  const char* name;
  curandRngType_t value;
  bool is_quasi() const { return value >= CURAND_RNG_QUASI_DEFAULT; }
};
constexpr std::array<Type, 9> kTypes = {{{"XORWOW", CURAND_RNG_PSEUDO_XORWOW},
                                         {"MRG32k3a", CURAND_RNG_PSEUDO_MRG32K3A},
                                         {"MTGP32", CURAND_RNG_PSEUDO_MTGP32},
                                         {"MT19937", CURAND_RNG_PSEUDO_MT19937},
                                         {"Philox", CURAND_RNG_PSEUDO_PHILOX4_32_10},
                                         {"Sobol32", CURAND_RNG_QUASI_SOBOL32},
                                         {"scrambled Sobol32", CURAND_RNG_QUASI_SCRAMBLED_SOBOL32},
                                         {"Sobol64", CURAND_RNG_QUASI_SOBOL64},
                                         {"scrambled Sobol64", CURAND_RNG_QUASI_SCRAMBLED_SOBOL64}}};

constexpr size_t kMost = 300000;
void* buffer = nullptr;
template <class T>
T* out() {
  return static_cast<T*>(buffer);
}

template <class T>
std::vector<T> fetch(size_t count) {
  std::vector<T> values(count);
  MUST(cudaDeviceSynchronize());
  MUST(cudaMemcpy(values.data(), buffer, count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

unsigned long long digest(const void* bytes, size_t size) {
  unsigned long long sum = 0;
  for (size_t i = 0; i < size; ++i) sum = (sum * 1000003) + static_cast<const unsigned char*>(bytes)[i];
  return sum;
}

template <class T>
void exactly(const char* what, size_t count, int status = 0) {
  std::printf("  %s, %zu: %d", what, count, status);
  if (status == 0) std::printf(" %016llx", digest(fetch<T>(count).data(), count * sizeof(T)));
  std::puts("");
}

template <class T>
void roughly(const char* what, size_t count, int status) {
  MUST(status);
  const std::vector<T> values = fetch<T>(count);
  // The weights make the sum depend on the order.
  double sum = 0;
  for (size_t i = 0; i < count; ++i) sum += values[i] * (static_cast<double>(i % 101) - 50);
  std::printf("  %s, %zu: %.4g %.4g .. %.4g, sum %.4g\n", what, count, static_cast<double>(values[0]),
              static_cast<double>(values[1]), static_cast<double>(values.back()), sum);
}

struct Generator {
  explicit Generator(curandRngType_t type) { MUST(curandCreateGenerator(&handle, type)); }
  Generator(const Generator&) = delete;
  ~Generator() { MUST(curandDestroyGenerator(handle)); }
  operator curandGenerator_t() const { return handle; }
  curandGenerator_t handle = nullptr;
};

void uniform(curandGenerator_t g, size_t n) { exactly<float>("uniform", n, curandGenerateUniform(g, out<float>(), n)); }

void each_distribution(curandGenerator_t g, size_t n) {
  exactly<unsigned>("bits", n, curandGenerate(g, out<unsigned>(), n));
  exactly<uint64_t>("long bits", n, curandGenerateLongLong(g, out<unsigned long long>(), n));
  uniform(g, n);
  exactly<double>("uniform double", n, curandGenerateUniformDouble(g, out<double>(), n));
  roughly<float>("normal", n, curandGenerateNormal(g, out<float>(), n, 1, 2));
  roughly<double>("normal double", n, curandGenerateNormalDouble(g, out<double>(), n, -1, 3));
  roughly<float>("log-normal", n, curandGenerateLogNormal(g, out<float>(), n, 0.5F, 0.75F));
  roughly<double>("log-normal double", n, curandGenerateLogNormalDouble(g, out<double>(), n, 0.25, 0.5));
  for (const double lambda : {0.5, 1999.0})
    exactly<unsigned>("Poisson", n, curandGeneratePoisson(g, out<unsigned>(), n, lambda));
  roughly<unsigned>("Poisson as rounded normal", n, curandGeneratePoisson(g, out<unsigned>(), n, 2000));
  uniform(g, n);
}

void sequences(const Type& type) {
  std::printf("sequences of %s\n", type.name);
  const Generator g(type.value);
  MUST(type.is_quasi() ? curandSetQuasiRandomGeneratorDimensions(g, 3) : curandSetPseudoRandomGeneratorSeed(g, 1234));
  for (const size_t n : {3, 999, 30003}) uniform(g, n);
  for (const size_t n : {6, 150006}) each_distribution(g, n);
  // Seeding these takes seconds.
  if (type.value == CURAND_RNG_PSEUDO_MT19937) return;
  if (type.value == CURAND_RNG_PSEUDO_MRG32K3A) MUST(curandSetGeneratorOrdering(g, CURAND_ORDERING_PSEUDO_LEGACY));
  SHOW(curandSetGeneratorOffset(g, 1000003));
  each_distribution(g, 9000);
  SHOW(curandSetPseudoRandomGeneratorSeed(g, 0xfedcba9876543210));
  SHOW(curandSetQuasiRandomGeneratorDimensions(g, 1000));
  uniform(g, 9000);
  uniform(g, 90000);
  SHOW(curandGenerateSeeds(g));
  uniform(g, 90000);
  for (const auto order : {CURAND_ORDERING_PSEUDO_SEEDED, CURAND_ORDERING_PSEUDO_LEGACY}) {
    if (curandSetGeneratorOrdering(g, order) != CURAND_STATUS_SUCCESS) continue;
    std::printf("  ordering %d\n", order);
    each_distribution(g, 20000);
  }
  if (type.value != CURAND_RNG_PSEUDO_MTGP32) return;
  MUST(curandSetGeneratorOrdering(g, CURAND_ORDERING_PSEUDO_DEFAULT));
  for (const size_t n : {100, 90000}) uniform(g, n);
}

void errors(const Type& type) {
  std::printf("errors of %s\n", type.name);
  const Generator g(type.value);
  std::printf("  orderings:");
  for (const int order : {0, 100, 101, 102, 103, 104, 105, 201})
    std::printf(" %d", curandSetGeneratorOrdering(g, static_cast<curandOrdering_t>(order)));
  std::puts("");
  SHOW(curandSetPseudoRandomGeneratorSeed(g, 1));
  SHOW(curandSetGeneratorOffset(g, 1));
  SHOW(curandSetQuasiRandomGeneratorDimensions(g, 0));
  SHOW(curandSetQuasiRandomGeneratorDimensions(g, 20001));
  SHOW(curandSetQuasiRandomGeneratorDimensions(g, 20000));
  SHOW(curandSetQuasiRandomGeneratorDimensions(g, 3));
  SHOW(curandGenerateNormal(g, out<float>(), 5, 0, 1));
  SHOW(curandGenerateNormalDouble(g, out<double>(), 5, 0, 1));
  SHOW(curandGenerateLogNormal(g, out<float>(), 5, 0, 1));
  SHOW(curandGenerateLogNormalDouble(g, out<double>(), 5, 0, 1));
  SHOW(curandGeneratePoisson(g, out<unsigned>(), 6, 0));
  SHOW(curandGeneratePoisson(g, out<unsigned>(), 6, -1));
  SHOW(curandGeneratePoisson(g, out<unsigned>(), 6, 400001));
  SHOW(curandGenerateLongLong(g, out<unsigned long long>(), 5));
  if (type.value == CURAND_RNG_PSEUDO_MT19937 || type.value == CURAND_RNG_PSEUDO_MRG32K3A) return;
  SHOW(curandGenerate(g, out<unsigned>(), 5));
  SHOW(curandGenerateUniform(g, out<float>(), 5));
  SHOW(curandGenerateUniformDouble(g, out<double>(), 5));
  SHOW(curandGeneratePoisson(g, out<unsigned>(), 5, -1));
  SHOW(curandGeneratePoisson(g, out<unsigned>(), 5, 1));
  SHOW(curandGeneratePoisson(g, out<unsigned>(), 6, 400000));
  SHOW(curandGenerateNormal(g, out<float>(), 3, 0, 1));
  SHOW(curandGenerateNormal(g, out<float>(), 6, 0, -1));
  SHOW(curandGenerateUniform(g, nullptr, 0));
  SHOW(curandGenerateNormal(g, nullptr, 0, 0, 1));
  SHOW(curandGeneratePoisson(g, nullptr, 0, 1));
  SHOW(cudaDeviceSynchronize());
}

void handles() {
  std::puts("handles");
  curandGenerator_t g = nullptr;
  SHOW(curandCreateGenerator(&g, static_cast<curandRngType_t>(7)));
  SHOW(curandCreateGeneratorHost(&g, static_cast<curandRngType_t>(7)));
  SHOW(curandDestroyGenerator(nullptr));
  SHOW(curandSetStream(nullptr, nullptr));
  SHOW(curandSetPseudoRandomGeneratorSeed(nullptr, 1));
  SHOW(curandSetGeneratorOffset(nullptr, 1));
  SHOW(curandSetGeneratorOrdering(nullptr, CURAND_ORDERING_PSEUDO_BEST));
  SHOW(curandSetQuasiRandomGeneratorDimensions(nullptr, 1));
  SHOW(curandGenerateSeeds(nullptr));
  SHOW(curandGenerate(nullptr, out<unsigned>(), 2));
  SHOW(curandGenerateNormal(nullptr, out<float>(), 2, 0, 1));
  SHOW(curandGeneratePoisson(nullptr, out<unsigned>(), 2, 1));
  for (const auto type : {CURAND_RNG_PSEUDO_DEFAULT, CURAND_RNG_QUASI_DEFAULT}) {
    uniform(Generator(type), 100);
    std::array<float, 100> values{};
    SHOW(curandCreateGeneratorHost(&g, type));
    SHOW(curandSetStream(g, nullptr));
    SHOW(curandSetGeneratorOffset(g, 5));
    SHOW(curandSetGeneratorOrdering(g, CURAND_ORDERING_PSEUDO_DYNAMIC));
    SHOW(curandGenerateUniform(g, values.data(), values.size()));
    std::printf("  on the host: %016llx\n", digest(values.data(), sizeof values));
    SHOW(curandDestroyGenerator(g));
  }
}

void versions() {
  std::puts("versions");
  int version = 0;
  std::array<int, 3> parts{};
  SHOW(curandGetVersion(&version));
  SHOW(curandGetProperty(MAJOR_VERSION, &parts[0]));
  SHOW(curandGetProperty(MINOR_VERSION, &parts[1]));
  SHOW(curandGetProperty(PATCH_LEVEL, &parts[2]));
  SHOW(parts[0]);
  SHOW(version == (parts[0] * 1000) + (parts[1] * 100) + parts[2]);
  SHOW(curandGetProperty(static_cast<libraryPropertyType>(3), &version));
}

void tables() {
  std::puts("tables");
  constexpr size_t kDimensions = 20000;
  for (int set = 100; set <= 105; ++set) {
    curandDirectionVectors32_t* narrow = nullptr;
    curandDirectionVectors64_t* wide = nullptr;
    const int narrow_status = curandGetDirectionVectors32(&narrow, static_cast<curandDirectionVectorSet_t>(set));
    const int wide_status = curandGetDirectionVectors64(&wide, static_cast<curandDirectionVectorSet_t>(set));
    std::printf("  set %d: %d %llx, %d %llx\n", set, narrow_status,
                narrow_status == 0 ? digest(narrow + kDimensions - 1, sizeof *narrow) : 0, wide_status,
                wide_status == 0 ? digest(wide + kDimensions - 1, sizeof *wide) : 0);
  }
  unsigned* narrow = nullptr;
  unsigned long long* wide = nullptr;
  MUST(curandGetScrambleConstants32(&narrow));
  MUST(curandGetScrambleConstants64(&wide));
  std::printf("  scramble constants: %llx %llx\n", digest(narrow, kDimensions * sizeof *narrow),
              digest(wide, kDimensions * sizeof *wide));
}

void distributions() {
  std::puts("distributions");
  curandDiscreteDistribution_t distribution = nullptr;
  SHOW(curandCreatePoissonDistribution(0, &distribution));
  SHOW(curandCreatePoissonDistribution(400001, &distribution));
  SHOW(curandCreatePoissonDistribution(1, nullptr));
  SHOW(curandDestroyDistribution(nullptr));
  for (const double lambda : {1e-3, 0.7, 1.0, 4.0, 33.3, 250.0, 1999.0, 2000.0, 2001.0, 400000.0}) {
    MUST(curandCreatePoissonDistribution(lambda, &distribution));
    draw_discrete(out<unsigned>(), 16384, distribution);
    exactly<unsigned>(std::to_string(lambda).c_str(), 16384);
    MUST(curandDestroyDistribution(distribution));
  }
}

/// The settings change, and the generator ends, while its work waits in a stream.
void stream_order() {
  std::puts("stream order");
  cudaStream_t stream = nullptr;
  MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  {
    const Generator g(CURAND_RNG_PSEUDO_PHILOX4_32_10);
    MUST(curandSetStream(g, stream));
    uniform(g, 4);
    MUST(cudaLaunchHostFunc(
        stream, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(300)); }, nullptr));
    MUST(cudaMemsetAsync(buffer, 0, 400 * sizeof(float), stream));
    for (size_t part = 0; part < 3; ++part) {
      MUST(curandGenerateUniform(g, out<float>() + (100 * part), 100));
      MUST(curandSetPseudoRandomGeneratorSeed(g, part + 1));
    }
  }
  exactly<float>("three seeds", 400);
  MUST(cudaStreamDestroy(stream));
}

/// Captures `record`, which fills the buffer, and launches the graph twice.
void replay(const char* what, cudaStream_t stream, size_t count, const std::function<int()>& record) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  const int recorded = record();
  const cudaError_t ended = cudaStreamEndCapture(stream, &graph);
  cudaGetLastError();
  std::printf("  %s: %d %d\n", what, recorded, ended);
  if (recorded != 0 || ended != cudaSuccess) {
    // NVIDIA's library keeps the failure, and returns it from a later call.
    for (int time = 0; time < 2; ++time)
      curandGenerateUniform(Generator(CURAND_RNG_PSEUDO_PHILOX4_32_10), out<float>(), 4);
    return;
  }
  MUST(cudaGraphInstantiate(&executable, graph));
  for (int time = 0; time < 2; ++time) exactly<float>("replay", count, cudaGraphLaunch(executable, stream));
  MUST(cudaGraphExecDestroy(executable));
  MUST(cudaGraphDestroy(graph));
}

void graphs(const Type& type) {
  std::printf("graphs of %s\n", type.name);
  cudaStream_t stream = nullptr;
  MUST(cudaStreamCreate(&stream));
  const auto new_generator = [&] {
    auto g = std::make_unique<Generator>(type.value);
    MUST(curandSetStream(*g, stream));
    if (type.value == CURAND_RNG_PSEUDO_MRG32K3A) MUST(curandSetGeneratorOrdering(*g, CURAND_ORDERING_PSEUDO_LEGACY));
    return g;
  };
  // This uses every subsequence equally, except in Philox.
  constexpr size_t kCount = 3 << 16;
  auto g = new_generator();
  const auto draw = [&] { return curandGenerateUniform(*g, out<float>(), kCount); };
  replay("unseeded", stream, kCount, draw);
  if (type.value != CURAND_RNG_PSEUDO_MT19937) {
    g = new_generator();
    MUST(curandGenerateSeeds(*g));
    replay("seeded", stream, kCount, draw);
    uniform(*g, kCount);
    MUST(type.is_quasi() ? curandSetGeneratorOffset(*g, 9) : curandSetPseudoRandomGeneratorSeed(*g, 9));
    replay("changed", stream, kCount, draw);
    g = new_generator();
    uniform(*g, kCount);
    const auto poisson = [&] { return curandGeneratePoisson(*g, out<unsigned>(), kCount, 3); };
    MUST(poisson());
    replay("Poisson", stream, kCount, poisson);
  }
  MUST(cudaStreamDestroy(stream));
}

/// This comes last, since the error stays.
void faults() {
  std::puts("faults");
  curandGenerator_t g = nullptr;
  curandDiscreteDistribution_t distribution = nullptr;
  MUST(curandCreateGenerator(&g, CURAND_RNG_PSEUDO_XORWOW));
  SHOW(curandGenerateNormalDouble(g, out<double>() + 1, 16, 0, 1));
  SHOW(cudaDeviceSynchronize());
  SHOW(curandGenerateUniform(g, out<float>(), 16));
  SHOW(curandSetPseudoRandomGeneratorSeed(g, 1));
  SHOW(curandGenerateSeeds(g));
  SHOW(curandCreatePoissonDistribution(1, &distribution));
  SHOW(curandDestroyGenerator(g));
}

}  // namespace

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  versions();
  tables();
  MUST(cudaMalloc(&buffer, kMost * sizeof(double)));
  handles();
  for (const auto section : {errors, sequences, graphs})
    for (const Type& type : kTypes) section(type);
  distributions();
  stream_order();
  faults();
}
