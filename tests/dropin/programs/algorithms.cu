// The device-wide algorithms of Thrust or of CUB, against the standard library's.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <algorithm>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <numeric>
#include <random>
#include <string_view>
#include <vector>

#include "tests/dropin/programs/expect.cuh"

namespace {

using Numbers = std::vector<unsigned>;
using DeviceNumbers = thrust::device_vector<unsigned>;

/// An order with many ties, which only a merge sort can follow.
struct ByLastDigits {
  __host__ __device__ bool operator()(unsigned a, unsigned b) const { return a % 100 < b % 100; }
};

struct IsOdd {
  __host__ __device__ bool operator()(unsigned number) const { return number % 2 == 1; }
};

/// Each number comes about twice, so a sort's stability shows.
Numbers random_numbers(size_t count) {
  std::mt19937 random(count);
  Numbers numbers(count);
  for (unsigned& number : numbers) number = random() % (count / 2 + 1) * 2654435761U;
  return numbers;
}

Numbers positions(size_t count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0U);
  return numbers;
}

template <class Less = std::less<>>
Numbers sorted(Numbers numbers, Less less = {}) {
  std::stable_sort(numbers.begin(), numbers.end(), less);
  return numbers;
}

template <class Less = std::less<>>
Numbers sorted_positions(const Numbers& keys, Less less = {}) {
  return sorted(positions(keys.size()), [&](unsigned a, unsigned b) { return less(keys[a], keys[b]); });
}

Numbers on_host(const DeviceNumbers& numbers) {
  Numbers copy(numbers.size());
  thrust::copy(numbers.begin(), numbers.end(), copy.begin());
  return copy;
}

unsigned* raw(DeviceNumbers& numbers) { return numbers.data().get(); }

void check_thrust(const Numbers& numbers) {
  DeviceNumbers keys = numbers, values(numbers.size());
  EXPECT(thrust::reduce(keys.begin(), keys.end()) == std::reduce(numbers.begin(), numbers.end()));

  Numbers expected(numbers.size());
  std::inclusive_scan(numbers.begin(), numbers.end(), expected.begin());
  thrust::inclusive_scan(keys.begin(), keys.end(), values.begin());
  EXPECT(on_host(values) == expected);

  thrust::sort(keys.begin(), keys.end());
  expected = sorted(numbers);
  EXPECT(on_host(keys) == expected);

  keys.resize(thrust::unique(keys.begin(), keys.end()) - keys.begin());
  expected.erase(std::unique(expected.begin(), expected.end()), expected.end());
  EXPECT(on_host(keys) == expected);

  keys = numbers;
  values = positions(numbers.size());
  thrust::stable_sort_by_key(keys.begin(), keys.end(), values.begin(), ByLastDigits{});
  EXPECT(on_host(keys) == sorted(numbers, ByLastDigits{}));
  EXPECT(on_host(values) == sorted_positions(numbers, ByLastDigits{}));
}

// An algorithm of CUB is called twice: for the size of its scratch memory, and to do the work.
#define RUN(algorithm, ...)                            \
  do {                                                 \
    size_t bytes = 0;                                  \
    void* scratch = nullptr;                           \
    EXPECT_OK(algorithm(scratch, bytes, __VA_ARGS__)); \
    EXPECT_OK(cudaMalloc(&scratch, bytes));            \
    EXPECT_OK(algorithm(scratch, bytes, __VA_ARGS__)); \
    EXPECT_OK(cudaFree(scratch));                      \
  } while (false)

void check_cub(const Numbers& numbers) {
  const int count = static_cast<int>(numbers.size());
  DeviceNumbers keys = numbers, values = positions(count), result(count), result_values(count), answer(1);
  RUN(cub::DeviceReduce::Max, raw(keys), raw(answer), count);
  EXPECT(on_host(answer)[0] == *std::max_element(numbers.begin(), numbers.end()));

  Numbers expected(count);
  std::exclusive_scan(numbers.begin(), numbers.end(), expected.begin(), 0U);
  RUN(cub::DeviceScan::ExclusiveSum, raw(keys), raw(result), count);
  EXPECT(on_host(result) == expected);

  RUN(cub::DeviceRadixSort::SortPairs, raw(keys), raw(result), raw(values), raw(result_values), count);
  EXPECT(on_host(result) == sorted(numbers));
  EXPECT(on_host(result_values) == sorted_positions(numbers));

  expected.erase(std::copy_if(numbers.begin(), numbers.end(), expected.begin(), IsOdd{}), expected.end());
  RUN(cub::DeviceSelect::If, raw(keys), raw(result), raw(answer), count, IsOdd{});
  result.resize(on_host(answer)[0]);
  EXPECT(on_host(result) == expected);

  RUN(cub::DeviceMergeSort::StableSortKeys, raw(keys), count, ByLastDigits{});
  EXPECT(on_host(keys) == sorted(numbers, ByLastDigits{}));
}

}  // namespace

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  const auto check = std::string_view(argv[1]) == "thrust" ? check_thrust : check_cub;
  // Small inputs have kernels of their own. The largest spans several tiles of each algorithm, and ends within one.
  for (const size_t count : {1, 1000, 50021}) check(random_numbers(count));
}
