// Finds where a thread's log on the GPU first differs from its log on the interpreter. A value or an execution count
// that also differs among correct runs is never blamed.
#pragma once

#include "gpu/verdict/probes.h"

namespace ptxrun {

struct LogDifference {
  /// In order of how likely each is to be the origin. A value that is received from memory or from another lane may
  /// be another thread's mistake.
  enum class Kind : uint8_t { kComputed, kPath, kReceived };

  Kind kind = Kind::kComputed;
  size_t position = 0;  ///< An index in the interpreter's log.
  uint32_t thread = 0;
  const Probe* probe = nullptr;
  uint32_t execution = 0;
  uint64_t expected = 0;
  uint64_t actual = 0;

  auto rank() const { return std::tuple(kind, position, thread); }
};

/// `others` are the thread's logs in the other correct runs.
std::optional<LogDifference> compare_logs(std::span<const Probe> probes, const ThreadLog& expected,
                                          std::span<const ThreadLog> others, const ThreadLog& actual);

}  // namespace ptxrun
