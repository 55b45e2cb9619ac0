#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/dim3.h"

namespace ptxrun {

enum class FaultKind : uint8_t {
  kOutOfBounds,
  kMisaligned,
  kStackOverflow,
  kDeadlock,
  kStepLimit,
  kTrap,
  kAssertion,
  kIllegalInstruction,
  kUnimplemented,
  kBadFunctionAddress,
  kTimeout,
  kInterrupted,
  kTensorMemoryLeak,
};

/// Why the interpreter stopped a kernel, and where.
struct Fault {
  struct Frame {
    std::string function;
    std::string file;
    uint32_t line = 0;
    std::string instruction;
    std::string source;  ///< "file.cu:12", from .loc; may be empty.
  };

  FaultKind kind = FaultKind::kTrap;
  std::string message;
  std::string kernel;
  Dim3 block;
  Dim3 thread;
  std::vector<Frame> stack;                     ///< Innermost first.
  std::optional<uint64_t> global_address = {};  ///< Of a bad access to global memory.
};

std::string_view name_of(FaultKind kind);
std::string to_string(const Fault& fault);
/// The lines of to_string() that give the kernel, block, thread and calls.
std::string backtrace_of(const Fault& fault);

}  // namespace ptxrun
