// From the standard normal numbers of a host generator to what a GPU would have given.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>

namespace ptxrun::curand {

/// Replaces the host's sine and cosine in each Box-Muller pair with the GPU's approximate ones.
void approximate_pairs(std::span<float> normals);

/// The inverse of the normal distribution function, at the middle of the interval that `bits` stands for.
double normal_from_bits(uint32_t bits);

/// e^x, from the GPU's approximate 2^x.
float exponential(float x);
inline double exponential(double x) { return std::exp(x); }

}  // namespace ptxrun::curand
