#pragma once

#include <chrono>

#include "bench/workloads.h"
#include "interp/loaded_program.h"

namespace ptxrun::bench {

/// Each benchmark defines this, and main() calls it. `only` names one kernel, or is empty for all.
void run(std::string_view only);

template <class Work>
double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// These two take the name of a file in bench/.
std::string text_of(std::string_view name);
std::shared_ptr<const ir::Program> program_in(std::string_view name);

struct Timed {
  double seconds;  ///< Of the launch alone.
  std::vector<Word> output;
};

Timed interpret(const std::shared_ptr<const ir::Program>& program, const Workload& workload,
                const std::vector<Word>& input, const ops::Options& options,
                std::vector<machine::Observer*> observers = {});

}  // namespace ptxrun::bench
