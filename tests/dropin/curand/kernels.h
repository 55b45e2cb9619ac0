#pragma once

#include <curand.h>

/// `count` is a multiple of 256.
void draw_discrete(unsigned* out, unsigned count, curandDiscreteDistribution_t distribution);

/// Has a kernel branch on values[index], and waits for it.
void branch_on(float* values, unsigned index);
