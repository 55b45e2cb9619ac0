#pragma once

#include <cstdint>
#include <string_view>

namespace ptxrun {

/// What happened to a launch. Where levels differ, the one that comes last here is given.
enum class Diagnosis : uint8_t {
  kAgreement,
  kNanPayload,   ///< An allowed difference.
  kContraction,  ///< An allowed difference.
  kDependsOnSchedule,
  kUndefined,
  kStepLimit,  ///< The interpreter gave up on a kernel that the GPU finished.
  kKernelHang,
  kGpuFault,
  kMiscompile,
  kAllLevelsDiffer,
  kRejection,
  kDriverCrash,  ///< Outside its compiler.
  kCompilerHang,
  kCompilerCrash,
  kNotImplemented,
};

std::string_view name_of(Diagnosis diagnosis);

inline bool is_fine(Diagnosis diagnosis) { return diagnosis <= Diagnosis::kContraction; }
/// Whether the driver or the GPU is to blame, if the interpreter is right.
inline bool blames_the_driver(Diagnosis diagnosis) {
  return diagnosis >= Diagnosis::kKernelHang && diagnosis != Diagnosis::kNotImplemented;
}

}  // namespace ptxrun
