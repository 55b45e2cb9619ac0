// What an optimizer has done to a function, as far as its PTX shows.
#pragma once

#include <map>

#include "interp/coverage/scopes.h"

namespace ptxrun::coverage {

/// Copies of one operation of the source have the same line and mnemonic.
using Operation = std::pair<uint32_t, const isa::Mnemonic*>;

class Optimizations {
 public:
  Optimizations(const CountedFlow& flow, const Scopes& scopes);

  /// Under -G the code follows the source, and this class finds nothing.
  bool any() const { return !flow_.function().module->is_for_debugging; }
  /// Triton repeats each operation for each of a thread's elements, which is no sign of a loop.
  bool works_on_tiles() const { return works_on_tiles_; }

  Operation operation_of(uint32_t instruction) const {
    return {scopes_.line_of(instruction), flow_.at(instruction).mnemonic};
  }
  /// How many iterations of the source one iteration of this loop does.
  uint32_t unrolling_of(uint32_t loop) const { return unrollings_[loop]; }
  /// Whether the instruction's line does some operation again, after another line has come in between.
  bool is_on_recurring_line(uint32_t instruction) const { return recurs_[scopes_.line_of(instruction)]; }
  /// For an instruction of an `if` that became a `selp`, which all threads now run, how many used its result.
  std::optional<uint64_t> users_of(uint32_t instruction) const;

 private:
  /// The most that its body can be copies of one sequence.
  uint32_t copies_in(const CountedFlow::Loop& loop) const;
  /// What it adds to the counter that its test reads, or else 1.
  uint64_t step_of(const CountedFlow::Loop& loop) const;
  void find_unrollings();
  void find_recurring_lines();
  void find_speculation();

  const CountedFlow& flow_;
  const Scopes& scopes_;
  bool works_on_tiles_;
  std::vector<uint32_t> unrollings_;
  std::vector<bool> recurs_;
  std::map<uint32_t, uint64_t> users_;
};

}  // namespace ptxrun::coverage
