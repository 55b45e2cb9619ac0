#include "equiv/enumeration.h"

#include <cmath>

namespace ptxrun::equiv {
namespace {

/// Fills in an element that takes its next value after every `period` trials. `domain` is a copy, so that the compiler
/// knows that the stores leave it alone.
template <class T>
void count_through(Domain domain, uint64_t period, uint64_t first, size_t count, std::byte* to, size_t stride) {
  uint64_t index = first / period % (domain.last() + 1);
  for (size_t done = 0; done < count;) {
    const uint64_t left = period == 1 ? domain.last() - index + 1 : period - (first + done) % period;
    const size_t run = std::min<uint64_t>(left, count - done);
    std::byte* const start = to + done * stride;
    if (period == 1) {
      for (size_t i = 0; i < run; ++i) store_as(start + i * stride, static_cast<T>(domain.at(index + i)));
    } else {
      const auto value = static_cast<T>(domain.at(index));
      for (size_t i = 0; i < run; ++i) store_as(start + i * stride, value);
    }
    index = period == 1 || index == domain.last() ? 0 : index + 1;
    done += run;
  }
}

}  // namespace

std::optional<uint64_t> count_combinations(std::span<const Input> inputs) {
  Uint128 count = 1;
  for (const Input& input : inputs) {
    for (size_t i = input.free_elements(); i > 0; --i) {
      count *= Uint128{input.domain.last()} + 1;
      if (count > UINT64_MAX) return std::nullopt;
    }
  }
  return static_cast<uint64_t>(count);
}

double bits_of_combinations(std::span<const Input> inputs) {
  double bits = 0;
  for (const Input& input : inputs)
    bits += static_cast<double>(input.free_elements()) * std::log2(static_cast<double>(input.domain.last()) + 1);
  return bits;
}

void enumerate(std::span<const Input> inputs, uint64_t first, size_t count, Columns& batch) {
  batch.resize(inputs.size());
  uint64_t period = 1;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = inputs[i];
    const size_t size = input.element_size();
    const size_t stride = input.size();
    batch[i].resize(count * stride);
    for (size_t element = 0; element < input.count; ++element) {
      with_unsigned(size, [&]<class T>(T /*zero*/) {
        std::byte* const to = &batch[i][element * size];
        if (input.is_free[element]) return count_through<T>(input.domain, period, first, count, to, stride);
        const T value = load_as<T>(&input.given[element * size]);
        for (size_t trial = 0; trial < count; ++trial) store_as(to + trial * stride, value);
      });
      if (input.is_free[element]) period *= input.domain.last() + 1;
    }
  }
}

}  // namespace ptxrun::equiv
