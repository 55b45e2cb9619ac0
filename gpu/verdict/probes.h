// Instrumenting PTX so that each thread logs the values that it computes.
#pragma once

#include "interp/ir/link.h"
#include "interp/launch/launch.h"

namespace ptxrun {

/// One value to log each time an instruction runs.
struct Probe {
  const ir::Function* function = nullptr;
  const ir::Instruction* instruction = nullptr;
  const ir::Register* reg = nullptr;  ///< Null for a branch, which logs only that it was reached.
  /// The value is ready after this one, which is later than `instruction` if that is asynchronous.
  const ir::Instruction* after = nullptr;
  bool is_high_half = false;  ///< A .b128 register takes two probes.
};

/// Gives a probe to every register written and every conditional branch, in the order of the text.
std::vector<Probe> probes_of(const ir::Program& program);

/// Which threads log, numbered across the grid, and how many entries each has room for.
struct LogLayout {
  uint32_t first_thread = 0;
  uint32_t threads = 0;
  uint32_t capacity = 0;
};

/// The launch with the probes in its PTX, on the lines that they watch, and their logs as its last global.
Launch with_probes(const Launch& launch, const ir::Program& program, std::span<const Probe> probes,
                   const LogLayout& layout);

/// What one thread logged, in order.
struct ThreadLog {
  struct Entry {
    uint32_t probe = 0;  ///< An index into the probes.
    uint64_t value = 0;
  };

  std::vector<Entry> entries;
  uint32_t length = 0;  ///< More than the entries if they did not all fit.
};

bool has_logs(const Outcome& outcome);
/// `thread` counts from the layout's first.
ThreadLog log_of(uint32_t thread, const Outcome& outcome, std::span<const Probe> probes, const LogLayout& layout);

}  // namespace ptxrun
