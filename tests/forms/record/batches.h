// Runs many generated cases from one module, since starting a compiler takes longer than compiling one of them.
#pragma once

#include "gpu/gpu.h"
#include "tests/forms/recorded_case.h"

namespace ptxrun::testing {

constexpr size_t kBatchSize = 64;

/// The outcome of each case's launch with seed 0. A failure is only that of the cases that cause it.
std::vector<Outcome> run_batch(Gpu& gpu, std::span<const RecordedCase> cases, const std::string& ptxas);

}  // namespace ptxrun::testing
