// Poisson distributions for the device API, whose curand_discrete reads the structures of curand_discrete.h.
#include "dropin/curand/poisson.h"

#include <curand.h>
#include <curand_discrete.h>
#include <curand_globals.h>

#include <bit>
#include <cmath>
#include <vector>

#include "dropin/curand/status.h"
#include "dropin/host_kernel.h"

namespace ptxrun::curand {
namespace {

/// Walker's alias table. A uniform u in column i gives i if u < bounds[i], and otherwise aliases[i]; then `first` is
/// added.
struct AliasTable {
  unsigned first = 0;
  std::vector<double> bounds;
  std::vector<unsigned> aliases;
};

/// The order in which columns are filled decides which number each u gives, and this is the order of a GPU's tables.
AliasTable alias_table(unsigned first, std::vector<double> heights) {
  const auto size = static_cast<unsigned>(heights.size());
  const double level = 1.0 / size;
  AliasTable table{first, std::vector<double>(size), std::vector<unsigned>(size)};
  std::vector<unsigned> tall;
  for (unsigned i = 0; i < size; ++i) {
    table.bounds[i] = (i + 1) * level;
    table.aliases[i] = i;
    if (heights[i] >= level) tall.push_back(i);
  }
  // Each pass fills the short columns from the last tall one, which may become short in turn.
  for (bool has_filled = true; has_filled;) {
    has_filled = false;
    for (unsigned i = 0; i < size && !tall.empty(); ++i) {
      if (heights[i] >= level) continue;
      table.bounds[i] = (i * level) + heights[i];
      table.aliases[i] = tall.back();
      heights[tall.back()] -= level - heights[i];
      if (heights[tall.back()] < level) tall.pop_back();
      heights[i] = level;
      has_filled = true;
    }
  }
  return table;
}

/// It has a column for each number whose probability is not zero as a double.
AliasTable poisson_table(double lambda) {
  const auto probability = [&](unsigned k) {
    int sign = 0;
    return std::exp((k * std::log(lambda)) - lambda - lgamma_r(k + 1, &sign));
  };
  unsigned first = 0;
  while (probability(first) == 0) ++first;
  std::vector<double> heights;
  for (unsigned k = first; probability(k) != 0; ++k) heights.push_back(probability(k));
  return alias_table(first, std::move(heights));
}

/// The start of a distribution's one allocation. The bounds follow it, and then the aliases.
struct Header {
  curandDiscreteDistribution_st distribution;
  curandDistributionM2Shift_st range;
  curandHistogramM2_st histogram;
};

template <class Pointer>
void point(Pointer& pointer, CUdeviceptr address) {
  pointer = std::bit_cast<Pointer>(address);
}

curandDiscreteDistribution_t create_distribution(double lambda) {
  const bool is_normal = lambda >= MIN_GAUSS_LAMBDA;
  const AliasTable table = is_normal ? AliasTable() : poisson_table(lambda);
  const size_t bounds_size = table.bounds.size() * sizeof(double);
  const size_t aliases_size = table.aliases.size() * sizeof(unsigned);
  CUdeviceptr base = 0;
  require(cuMemAlloc(&base, sizeof(Header) + bounds_size + aliases_size) == CUDA_SUCCESS,
          CURAND_STATUS_ALLOCATION_FAILED);
  const CUdeviceptr bounds = base + sizeof(Header);
  const CUdeviceptr aliases = bounds + bounds_size;

  Header header{};
  header.distribution.method = is_normal ? CURAND_DISCRETE_GAUSS : CURAND_M2;
  header.distribution.mean = lambda;
  header.distribution.stddev = std::sqrt(lambda);
  point(header.distribution.M2, base + offsetof(Header, range));
  header.range.shift = table.first;
  header.range.length = static_cast<unsigned>(table.bounds.size());
  point(header.range.histogram, base + offsetof(Header, histogram));
  point(header.histogram.V, bounds);
  point(header.histogram.K, aliases);
  require(cuMemcpyHtoD(base, &header, sizeof header) == CUDA_SUCCESS &&
              cuMemcpyHtoD(bounds, table.bounds.data(), bounds_size) == CUDA_SUCCESS &&
              cuMemcpyHtoD(aliases, table.aliases.data(), aliases_size) == CUDA_SUCCESS,
          CURAND_STATUS_PREEXISTING_FAILURE);
  return std::bit_cast<curandDiscreteDistribution_t>(base);
}

}  // namespace

void check_lambda(double lambda) { require(lambda > 0 && lambda <= MAX_LAMBDA, CURAND_STATUS_OUT_OF_RANGE); }

}  // namespace ptxrun::curand

using namespace ptxrun::curand;

curandStatus_t curandCreatePoissonDistribution(double lambda, curandDiscreteDistribution_t* distribution) {
  return status_of([&] {
    require(distribution != nullptr, CURAND_STATUS_NOT_INITIALIZED);
    check_lambda(lambda);
    require(ptxrun::dropin::enter_a_context() == CUDA_SUCCESS, CURAND_STATUS_INITIALIZATION_FAILED);
    *distribution = create_distribution(lambda);
  });
}

curandStatus_t curandDestroyDistribution(curandDiscreteDistribution_t distribution) {
  return status_of([&] {
    require(distribution != nullptr && ptxrun::dropin::enter_a_context() == CUDA_SUCCESS &&
                cuMemFree(reinterpret_cast<CUdeviceptr>(distribution)) == CUDA_SUCCESS,
            CURAND_STATUS_NOT_INITIALIZED);
  });
}
