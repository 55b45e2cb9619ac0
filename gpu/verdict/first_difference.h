#pragma once

#include <string>

#include "interp/isa/type.h"
#include "support/dim3.h"
#include "support/source_frame.h"

namespace ptxrun {

/// The earliest instruction at which the probes saw the GPU differ from the interpreter, or why there is none.
struct FirstDifference {
  enum class Kind : uint8_t {
    kValue,       ///< The instruction wrote another value.
    kPath,        ///< The thread went another way at the instruction.
    kHidden,      ///< The results are right once the instructions that matter are watched.
    kNoRegister,  ///< The results are wrong though every register is right.
    kUnknown,
  };

  Kind kind = Kind::kUnknown;
  /// Why the difference is unknown, or a caveat about the instruction that is named.
  std::string note = {};

  std::string file = {};
  uint32_t line = 0;
  std::string instruction = {};
  Dim3 block = {};
  Dim3 thread = {};
  uint32_t execution = 0;  ///< Counts the thread's executions of the instruction, from 1.

  std::string reg = {};
  isa::Type type = isa::Type::kB32;
  uint64_t expected = 0;
  uint64_t actual = 0;
  /// The instruction's source line and the calls that lead to it, innermost first.
  std::vector<SourceFrame> source_frames = {};
};

std::string_view name_of(FirstDifference::Kind kind);
/// Returns indented lines, for a report.
std::string to_string(const FirstDifference& difference);

}  // namespace ptxrun
