#pragma once

#include <cstdint>
#include <string_view>

namespace ptxrun {

/// The conclusion about a launch. If optimization levels have different verdicts, the last in this list is given.
enum class Verdict : uint8_t {
  kAgreement,
  kNanPayload,   ///< An allowed difference.
  kContraction,  ///< An allowed difference.
  kOrder,        ///< An allowed difference, in a whole program: its kernel is sound, but its results may vary.
  kDeparture,    ///< The compiler contradicts the manual, in a way that its release is known to.
  kDependsOnSchedule,
  kUndefined,
  kStepLimit,  ///< The interpreter gave up on a kernel that the GPU finished.
  kKernelHang,
  kGpuFault,
  kMiscompile,
  kAllLevelsDiffer,
  kRejection,
  kDriverCrash,  ///< The driver died outside its compiler, or did not start.
  kCompilerHang,
  kCompilerCrash,
  kNotImplemented,
};

std::string_view name_of(Verdict verdict);

inline bool is_fine(Verdict verdict) { return verdict <= Verdict::kDeparture; }
/// Whether the driver or the GPU is to blame, if the interpreter is right.
inline bool blames_the_driver(Verdict verdict) {
  return verdict >= Verdict::kKernelHang && verdict != Verdict::kNotImplemented;
}

}  // namespace ptxrun
