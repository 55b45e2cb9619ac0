// Line, branch and function coverage of the user's source. docs/guides/coverage.md defines the counts.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "interp/ir/program.h"

namespace ptxrun::coverage {

struct FileCoverage {
  struct Line {
    uint64_t count = 0;
    /// The threads that went each way, by the decision's column and ordinal.
    std::map<std::pair<uint32_t, uint32_t>, std::vector<uint64_t>> decisions;
  };
  /// All the instances and inlined copies of one function of the source.
  struct Function {
    std::string name;
    std::set<std::string> symbols;
    uint32_t first_line = 0;
    uint32_t last_line = 0;
    uint64_t calls = 0;
  };

  void add(Function function);

  std::map<uint32_t, Line> lines;
  std::vector<Function> functions;
};

struct Coverage {
  std::map<std::string, FileCoverage> files;  ///< By absolute path.
  // What is left out.
  std::set<std::string> kernels_without_lines;  ///< The symbols of those that ran.
  std::set<std::string> unreadable_files;
  std::set<std::string> changed_files;  ///< Their code has lines beyond their ends.
};

/// The counters of machine/counters.h for each function of a kernel that was launched.
using CountersByFunction = std::map<const ir::Function*, std::vector<uint64_t>>;

/// Covers every function of the modules, whether or not it has counters.
Coverage coverage_of(std::span<const ir::Module* const> modules, const CountersByFunction& counters);

/// A function that has no code, since it is compiled only when it is first called.
struct UncompiledFunction {
  std::string file;
  std::string name;
  std::vector<uint32_t> lines;  ///< That of its first decorator, and then those of its name and its statements.
};
/// Adds those that have no line there yet, as never run.
void add_missing(Coverage& coverage, std::span<const UncompiledFunction> functions);

}  // namespace ptxrun::coverage
