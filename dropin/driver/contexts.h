#pragma once

#include <functional>
#include <set>
#include <string>

#include "dropin/driver/handles.h"
#include "dropin/driver/order/timeline.h"

/// A context. The object outlives cuCtxDestroy, so that a later call can say that it was destroyed.
struct CUctx_st {
  CUdevice device = 0;
  bool is_alive = false;
  unsigned flags = 0;
  uint64_t id = 0;
  CUresult sticky_error = CUDA_SUCCESS;  ///< After a fault, every call fails until the context is reset.
  CUresult unseen_error = CUDA_SUCCESS;  ///< With --keep-going, it takes that one's place, and only one call fails.
  uint64_t passed_faults = 0;
  uint64_t launches = 0;
  uint64_t largest_static_stack = 0;      ///< Among the kernels that have run. A GPU raises its stack limit to it.
  std::map<CUlimit, size_t> limits = {};  ///< Those that the program has set.
  CUfunc_cache cache_config = CU_FUNC_CACHE_PREFER_NONE;
  CUstream legacy_stream = nullptr;
  std::set<CUcontext> peers = {};                 ///< Those whose memory it has been given access to.
  std::vector<std::function<bool()>> gates = {};  ///< New work waits until they all hold.
  std::string printed = {};  ///< Kernels' output. As on a GPU, it appears when the program waits for the device.
  ptxrun::dropin::ContextClocks clocks = {};
};

namespace ptxrun::dropin {

void add_primary_contexts();
/// It may not be alive.
CUctx_st& primary_context_of(CUdevice device);
std::vector<CUcontext> live_contexts();
/// Null stands for the current one. It must be alive.
CUctx_st& context_of(CUcontext context);
/// Null if the calling thread has no context, or one that has been destroyed.
CUcontext live_context_of_thread();
void require_no_fault(const CUctx_st& context);
/// For a stream's work that has ended with this error.
void fail_work(CUctx_st& context, CUresult error);
/// For a call that has waited for the device. It also refuses, once, with the error of work that --keep-going has
/// passed.
void require_no_failed_work(CUctx_st& context);
void flush_printed(CUctx_st& context);
size_t limit_of(const CUctx_st& context, CUlimit limit);

/// Tells whether work has failed since it was made, even if --keep-going has let the context live on.
class FailureWatch {
 public:
  explicit FailureWatch(const CUctx_st& context) : context_(context), passed_before_(context.passed_faults) {}
  bool has_failed() const { return context_.sticky_error != CUDA_SUCCESS || context_.passed_faults != passed_before_; }

 private:
  const CUctx_st& context_;
  uint64_t passed_before_;
};

}  // namespace ptxrun::dropin
