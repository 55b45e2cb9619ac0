#pragma once

namespace ptxrun::curand {

/// Throws a Failure unless cuRAND has a Poisson distribution with this mean.
void check_lambda(double lambda);

}  // namespace ptxrun::curand
