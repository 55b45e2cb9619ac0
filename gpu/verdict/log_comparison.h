#pragma once

#include "gpu/verdict/probes.h"

namespace ptxrun {

/// Where one thread's log first departs from the interpreter's.
struct Departure {
  /// The likeliest origin first. A value that comes from memory or another lane may be another thread's mistake.
  enum class Kind : uint8_t { kComputed, kPath, kReceived };

  Kind kind = Kind::kComputed;
  size_t position = 0;  ///< In the log.
  uint32_t thread = 0;
  const Probe* probe = nullptr;
  uint32_t execution = 0;
  uint64_t expected = 0;
  uint64_t actual = 0;

  auto rank() const { return std::tuple(kind, position, thread); }
};

/// `others` are logs of runs that are right too: whatever differs among those is passed over.
std::optional<Departure> first_departure(std::span<const Probe> probes, const ThreadLog& expected,
                                         std::span<const ThreadLog> others, const ThreadLog& actual);

}  // namespace ptxrun
