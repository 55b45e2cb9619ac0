// The driver's part in `exec --coverage`, `--stats` and `--report`. With none of those, all this does nothing.
#pragma once

#include "dropin/driver/jit.h"
#include "interp/kernel_call.h"
#include "interp/ops/options.h"

struct CUfunc_st;

namespace ptxrun::dropin {

class KernelMeter;

/// Adds what the counting needs.
ops::Options metered(ops::Options options);

/// Notes code that coverage should show even if it never runs.
void note_for_coverage(const Sources& sources);

/// Counts one launch, and adds it to the run's counts when it is destroyed.
class MeteredLaunch {
 public:
  MeteredLaunch(const CUfunc_st& function, KernelCall& call);
  ~MeteredLaunch();
  MeteredLaunch(const MeteredLaunch&) = delete;
  MeteredLaunch& operator=(const MeteredLaunch&) = delete;

 private:
  KernelMeter* meter_ = nullptr;
  const KernelCall& call_;
};

}  // namespace ptxrun::dropin
