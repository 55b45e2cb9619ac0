#include "gpu/verdict/diagnosis.h"

namespace ptxrun {

std::string_view name_of(Diagnosis diagnosis) {
  switch (diagnosis) {
    case Diagnosis::kAgreement: return "agreement";
    case Diagnosis::kNanPayload:
    case Diagnosis::kContraction: return "allowed difference";
    case Diagnosis::kDependsOnSchedule: return "depends on the schedule";
    case Diagnosis::kUndefined: return "undefined";
    case Diagnosis::kStepLimit: return "step limit";
    case Diagnosis::kKernelHang: return "kernel hang";
    case Diagnosis::kGpuFault: return "GPU fault";
    case Diagnosis::kMiscompile: return "miscompile";
    case Diagnosis::kAllLevelsDiffer: return "all levels differ";
    case Diagnosis::kRejection: return "rejection";
    case Diagnosis::kDriverCrash: return "driver crash";
    case Diagnosis::kCompilerHang: return "compiler hang";
    case Diagnosis::kCompilerCrash: return "compiler crash";
    case Diagnosis::kNotImplemented: break;
  }
  return "not implemented";
}

}  // namespace ptxrun
