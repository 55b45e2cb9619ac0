#pragma once

#include <string>
#include <vector>

#include "interp/launch/launch.h"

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
  bool is_global = false;
};

struct Comparison {
  enum class Kind : uint8_t {
    kAgree,
    kMismatch,
    kBothFault,
    kInterpreterFault,
    kGpuFault,
    kGpuRejected,
    kGpuCrash,
    kGpuHang
  };

  Kind kind = Kind::kAgree;
  std::vector<BufferDifference> buffers;
  /// A printed line that each side has and the other lacks.
  std::optional<std::pair<std::string, std::string>> printed;
};

std::string_view name_of(Comparison::Kind kind);

/// The launch's buffers, then its globals.
std::vector<const Buffer*> compared_in(const Launch& launch);
/// What became of one of those in a finished outcome. Null for a global that the device did not keep.
const Bytes* result_for(const Buffer& buffer, const Launch& launch, const Outcome& outcome);

/// Buffers, and the globals that both sides kept, must match bit for bit unless they have a tolerance. Printed lines
/// may come in any order, since warps print as they are scheduled.
Comparison compare(const Launch& launch, const Outcome& interpreter, const Outcome& gpu);

/// The differences or failures, as indented lines; empty for an agreement.
std::string details_of(const Comparison& comparison, const Outcome& interpreter, const Outcome& gpu);

}  // namespace ptxrun
