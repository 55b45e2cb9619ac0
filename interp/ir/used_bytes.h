#pragma once

#include <vector>

#include "interp/ir/program.h"

namespace ptxrun::ir {

/// Which of the bytes that a function's loads fetch can have an effect. Compilers load more than the source asks for,
/// as when nvcc turns three loads into one of four elements.
class UsedBytes {
 public:
  explicit UsedBytes(const Function& function);

  /// The used bytes of an `ld` or `ldu`, as a bit for each from the lowest address on.
  uint32_t of(const Instruction& load) const;
  /// Whether `atom.cas` takes the loaded value as the one to compare with.
  bool is_compared_by_swap(const Instruction& load) const;

 private:
  uint64_t used_bits(const Register& reg, uint32_t depth) const;
  uint64_t bits_used_by(const Instruction& reader, const Register& reg, uint32_t depth) const;

  std::vector<std::vector<const Instruction*>> readers_;  ///< By register.
  std::vector<bool> is_result_;
};

}  // namespace ptxrun::ir
