#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/dim3.h"
#include "support/source_frame.h"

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
    /// That line, and the calls by which it was inlined, innermost first.
    std::vector<SourceFrame> source_frames = {};
  };

  FaultKind kind = FaultKind::kTrap;
  std::string message;
  std::string kernel;
  Dim3 block;
  Dim3 thread;
  std::vector<Frame> stack;                     ///< Innermost first.
  std::optional<uint64_t> global_address = {};  ///< Of a bad access to global memory.
  SourceFrame launch_site = {};  ///< Where the host launched the kernel. It has no file if that is unknown.
};

std::string_view name_of(FaultKind kind);
std::string to_string(const Fault& fault);
/// The lines of to_string() that give the kernel, block, thread and calls.
std::string backtrace_of(const Fault& fault);
/// The source frames of the whole stack, innermost first.
std::vector<SourceFrame> source_frames_of(const Fault& fault);
/// The line to show a user, as in "k.cu:12": the innermost of their own source, or else that of the PTX.
std::string own_place_of(const Fault::Frame& frame);
std::string own_place_of(const Fault& fault);
/// The same within a sentence, where the PTX's name is left out: "k.cu:12" or "line 40".
std::string line_named(const Fault& fault);
/// An instruction for a person: "k.cu:12: x[i] = 0;", "k.ptx:40 (k.cu:12): st.u32 [a], 0;" or, with no source lines,
/// "k.ptx:40: st.u32 [a], 0;".
std::string describe_line(const Fault::Frame& frame);
/// The line of a report that says where the host launched a kernel; empty if that is unknown.
std::string describe_launch_site(const SourceFrame& site, std::string_view indent);

}  // namespace ptxrun
