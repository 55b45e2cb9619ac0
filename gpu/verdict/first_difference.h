#pragma once

#include <string>

#include "interp/isa/type.h"
#include "support/dim3.h"

namespace ptxrun {

/// What watching a kernel's registers showed of a mismatch.
struct FirstDifference {
  enum class Kind : uint8_t {
    kValue,       ///< The instruction wrote another value.
    kPath,        ///< The thread went another way at the instruction.
    kHidden,      ///< The results are right once the instructions that matter are watched.
    kNoRegister,  ///< The results are wrong though every register is right.
    kUnknown,
  };

  Kind kind = Kind::kUnknown;
  /// Why it is unknown; or that the instruction is only the first that can be watched.
  std::string note = {};

  std::string file = {};
  uint32_t line = 0;
  std::string instruction = {};
  Dim3 block = {};
  Dim3 thread = {};
  uint32_t execution = 0;  ///< Of the instruction in that thread, from 1.

  std::string reg = {};
  isa::Type type = isa::Type::kB32;
  uint64_t expected = 0;
  uint64_t actual = 0;

  bool names_an_instruction() const { return kind == Kind::kValue || kind == Kind::kPath; }
};

std::string_view name_of(FirstDifference::Kind kind);
/// As indented lines.
std::string to_string(const FirstDifference& difference);

}  // namespace ptxrun
