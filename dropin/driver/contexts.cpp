// Creating and destroying contexts, and each thread's stack of them.
#include "dropin/driver/contexts.h"

#include <cstdio>
#include <utility>

#include "dropin/driver/arrays.h"
#include "dropin/driver/checks/findings.h"
#include "dropin/driver/checks/leaks.h"
#include "dropin/driver/events.h"
#include "dropin/driver/graphs/capture.h"
#include "dropin/driver/memory.h"
#include "dropin/driver/modules.h"
#include "dropin/driver/settings.h"
#include "dropin/driver/textures.h"

namespace ptxrun::dropin {
namespace {

constexpr unsigned kApiVersion = 3020;

struct PrimaryContext {
  CUcontext context;
  unsigned users = 0;
};

PrimaryContext& primary_of(CUdevice device) { return the<std::vector<PrimaryContext>>().at(device); }

bool is_primary(const CUctx_st& context) { return &context == primary_of(context.device).context; }

/// The calling thread's contexts, the current one last.
std::vector<CUcontext>& context_stack() { return of_this_thread<std::vector<CUcontext>>(); }

CUcontext top_context() { return context_stack().empty() ? nullptr : context_stack().back(); }
void push(CUcontext context) { context_stack().push_back(context); }
void pop() {
  if (!context_stack().empty()) context_stack().pop_back();
}

CUctx_st& known_context(CUcontext context) {
  return object_of(context != nullptr ? context : top_context(), CUDA_ERROR_INVALID_CONTEXT);
}

void check_flags(unsigned flags) {
  require((flags & ~CU_CTX_FLAGS_MASK) == 0 && std::popcount(flags & CU_CTX_SCHED_MASK) <= 1);
}

void start(CUctx_st& context) {
  context = {.device = context.device, .is_alive = true, .flags = context.flags, .id = new_id()};
  context.legacy_stream = new_stream(context, CU_STREAM_DEFAULT);
  context.legacy_stream->timeline.venue.stream = Venue::Stream::kLegacy;
}

void stop(CUctx_st& context) {
  if (!context.is_alive) return;
  wait_for(context);
  context.is_alive = false;
  report_leaks_of(context);
  for (CUcontext other : live_contexts()) other->peers.erase(&context);
  unload_modules_of(context);
  destroy_views_of(context);
  Handles<CUarray_st>::remove_those_of(context);
  Handles<CUmipmappedArray_st>::remove_those_of(context);
  Handles<CUevent_st>::remove_those_of(context);
  Handles<CUstream_st>::remove_those_of(context);
  free_memory_of(context);
}

}  // namespace

void add_primary_contexts() {
  for (CUdevice device = 0; device < device_count(); ++device)
    the<std::vector<PrimaryContext>>().push_back({Handles<CUctx_st>::add({.device = device})});
}

CUctx_st& primary_context_of(CUdevice device) { return *primary_of(device).context; }

std::vector<CUcontext> live_contexts() { return Handles<CUctx_st>::those(std::mem_fn(&CUctx_st::is_alive)); }

CUcontext live_context_of_thread() {
  return top_context() != nullptr && top_context()->is_alive ? top_context() : nullptr;
}

CUctx_st& context_of(CUcontext context) {
  CUctx_st& found = known_context(context);
  require(found.is_alive, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return found;
}

void require_no_fault(const CUctx_st& context) { require(context.sticky_error == CUDA_SUCCESS, context.sticky_error); }

void fail_work(CUctx_st& context, CUresult error) {
  if (error == CUDA_ERROR_OUT_OF_MEMORY) report_unchecked("work in a stream was dropped for lack of memory");
  (keeps_going() ? context.unseen_error : context.sticky_error) = error;
  context.passed_faults += keeps_going() ? 1 : 0;
}

void require_no_failed_work(CUctx_st& context) {
  require_no_fault(context);
  const CUresult error = std::exchange(context.unseen_error, CUDA_SUCCESS);
  require(error == CUDA_SUCCESS, error);
}

CUctx_st& current_context() {
  CUctx_st& context = context_of(nullptr);
  require_no_fault(context);
  return context;
}

void flush_printed(CUctx_st& context) {
  if (context.printed.empty()) return;
  const std::string text = std::exchange(context.printed, {});
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return on_device(device, [&] {
    auto& [primary, users] = primary_of(device);
    give(context, primary);
    if (!primary->is_alive) start(*primary);
    ++users;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return on_device(device, [&] {
    auto& [primary, users] = primary_of(device);
    require(users > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--users == 0) stop(*primary);
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return on_device(device, [&] {
    auto& [primary, users] = primary_of(device);
    stop(*primary);
    primary->flags = 0;
    // A GPU stays unusable after a fault. Here a reset makes the context usable again.
    if (users > 0 && primary->sticky_error != CUDA_SUCCESS) start(*primary);
  });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  return on_device(device, [&] {
    check_flags(flags);
    require((flags & CU_CTX_MAP_HOST) == 0);
    primary_context_of(device).flags = flags;
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return on_device(device, [&] {
    give(flags, primary_context_of(device).flags);
    give(active, primary_context_of(device).is_alive);
  });
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* parameters, unsigned flags, CUdevice device) {
  return on_device(device, [&] {
    check_flags(flags);
    require(context != nullptr);
    if (parameters != nullptr) {
      require(parameters->numExecAffinityParams == 0, CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY);
      if (parameters->cigParams != nullptr) refuse(CUDA_ERROR_NOT_SUPPORTED, "cuCtxCreate does not implement CIG");
    }
    for (CUcontext other : live_contexts()) {
      if (other->device == device) require_no_fault(*other);
    }
    *context = Handles<CUctx_st>::add({.device = device, .flags = flags});
    start(**context);
    push(*context);
  });
}

CUresult cuCtxDestroy(CUcontext context) {
  return after_init([&] {
    require(context != nullptr);
    require(!is_primary(known_context(context)), CUDA_ERROR_INVALID_CONTEXT);
    stop(context_of(context));
    if (top_context() == context) pop();
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return after_init([&] {
    require(context != nullptr);
    push(&object_of(context, CUDA_ERROR_INVALID_CONTEXT));
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return after_init([&] {
    require(!context_stack().empty(), CUDA_ERROR_INVALID_CONTEXT);
    offer(context, top_context());
    pop();
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return after_init([&] {
    require(context == nullptr || Handles<CUctx_st>::has(context), CUDA_ERROR_INVALID_CONTEXT);
    pop();
    if (context != nullptr) push(context);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return after_init([&] { give(context, top_context()); });
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  return after_init([&] { give(device, known_context(context).device); });
}
CUresult cuCtxGetDevice(CUdevice* device) { return cuCtxGetDevice_v2(device, nullptr); }

CUresult cuCtxSynchronize_v2(CUcontext context) {
  return after_init([&] {
    CUctx_st& awaited = context_of(context);
    forbid_in_capture(awaited);
    synchronize(awaited);
    require_no_failed_work(awaited);
  });
}
CUresult cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return after_init([&] { give(id, context_of(context).id); });
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned* version) {
  return after_init([&] { context_of(context), give(version, kApiVersion); });
}

CUresult cuCtxGetFlags(unsigned* flags) {
  return after_init([&] {
    const CUctx_st& context = context_of(nullptr);
    give(flags, context.flags | (is_primary(context) ? +CU_CTX_MAP_HOST : 0));
  });
}

CUresult cuCtxSetFlags(unsigned flags) {
  return in_context([&] {
    check_flags(flags);
    current_context().flags = flags;
  });
}
