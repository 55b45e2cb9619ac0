#include "gpu/verdict/verdict.h"

namespace ptxrun {

std::string_view name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::kAgreement: return "agreement";
    case Verdict::kNanPayload:
    case Verdict::kOrder:
    case Verdict::kContraction: return "allowed difference";
    case Verdict::kDeparture: return "compiler contradicts the manual";
    case Verdict::kDependsOnSchedule: return "depends on the schedule";
    case Verdict::kUndefined: return "undefined";
    case Verdict::kStepLimit: return "step limit";
    case Verdict::kKernelHang: return "kernel hang";
    case Verdict::kGpuFault: return "GPU fault";
    case Verdict::kMiscompile: return "miscompile";
    case Verdict::kAllLevelsDiffer: return "all levels differ";
    case Verdict::kRejection: return "rejection";
    case Verdict::kDriverCrash: return "driver crash";
    case Verdict::kCompilerHang: return "compiler hang";
    case Verdict::kCompilerCrash: return "compiler crash";
    case Verdict::kNotImplemented: break;
  }
  return "not implemented";
}

}  // namespace ptxrun
