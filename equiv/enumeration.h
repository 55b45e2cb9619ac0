// Every combination of the values of the inputs' free elements, in which the first element changes fastest.
#pragma once

#include "equiv/pair.h"

namespace ptxrun::equiv {

/// The number of combinations, unless it is 2^64 or more.
std::optional<uint64_t> count_combinations(std::span<const Input> inputs);
/// Its logarithm to base 2.
double bits_of_combinations(std::span<const Input> inputs);

/// Makes a batch of `count` combinations, from number `first` on.
void enumerate(std::span<const Input> inputs, uint64_t first, size_t count, Columns& batch);

}  // namespace ptxrun::equiv
