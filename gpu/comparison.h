#pragma once

#include <string>
#include <vector>

#include "launch/launch.h"

namespace ptxrun {

struct BufferDifference {
  struct Element {
    size_t index = 0;
    Uint128 interpreter = 0;
    Uint128 gpu = 0;
  };

  const Buffer* buffer = nullptr;
  size_t count = 0;
  std::vector<Element> first;
};

struct Comparison {
  enum class Verdict : uint8_t {
    kAgree,
    kMismatch,
    kBothFault,
    kInterpreterFault,
    kGpuFault,
    kGpuRejected,
    kGpuCrash,
    kGpuHang
  };

  Verdict verdict = Verdict::kAgree;
  std::vector<BufferDifference> buffers;
  /// The first printed line that each side has and the other lacks.
  std::optional<std::pair<std::string, std::string>> printed;
};

std::string_view name_of(Comparison::Verdict verdict);

/// Buffers must match bit for bit, unless they have a tolerance. Printed lines may come in any order, since warps print
/// as they are scheduled.
Comparison compare(const Launch& launch, const Outcome& interpreter, const Outcome& gpu);

/// The differences or failures, as indented lines; empty for an agreement.
std::string details_of(const Comparison& comparison, const Outcome& interpreter, const Outcome& gpu);

}  // namespace ptxrun
