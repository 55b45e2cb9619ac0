// Creating, querying and destroying streams.
#include <algorithm>

#include "dropin/driver/graphs/capture.h"
#include "dropin/driver/queues.h"
#include "dropin/per_thread.h"

namespace ptxrun::dropin {
namespace {

constexpr int kNoPolicy = -1;
constexpr int kLeastPriority = 0;
constexpr int kGreatestPriority = -5;

CUstream_st& stream_of_thread(CUctx_st& context) {
  // The key is the context's id, which a reset changes.
  CUstream& stream = of_this_thread<std::map<uint64_t, CUstream>>()[context.id];
  if (stream == nullptr) stream = new_stream(context, CU_STREAM_DEFAULT);
  stream->timeline.venue.stream = Venue::Stream::kPerThread;
  return *stream;
}

void check_attribute(CUstreamAttrID attribute) {
  require(attribute == CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW ||
          attribute == CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY || attribute == CU_STREAM_ATTRIBUTE_PRIORITY ||
          attribute == CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP || attribute == CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN);
}

/// For a question that a GPU does not answer about a stream that is being captured.
CUstream_st& uncaptured(CUstream handle) {
  CUstream_st& stream = stream_of(handle);
  if (!stream.is_legacy()) forbid_in_capture(stream);
  return stream;
}

void check_value(CUstreamAttrID attribute, const CUstreamAttrValue& value) {
  if (attribute == CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY)
    require(value.syncPolicy >= CU_SYNC_POLICY_AUTO && value.syncPolicy <= CU_SYNC_POLICY_BLOCKING_SYNC);
  if (attribute == CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN)
    require(std::bit_cast<unsigned>(value.memSyncDomain) <= CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE);
  if (attribute == CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW)
    require(value.accessPolicyWindow.hitRatio >= 0 && value.accessPolicyWindow.hitRatio <= 1);
}

void set_priority(CUstream_st& stream, int priority) {
  stream.attributes[CU_STREAM_ATTRIBUTE_PRIORITY].priority = std::clamp(priority, kGreatestPriority, kLeastPriority);
}

}  // namespace

CUstream new_stream(CUctx_st& context, unsigned flags) {
  const auto stream = std::make_shared<CUstream_st>();
  stream->context = &context;
  stream->flags = flags;
  stream->timeline.venue = {
      .stream = flags == CU_STREAM_DEFAULT ? Venue::Stream::kCreated : Venue::Stream::kNonBlocking,
      .device = context.device};
  stream->attributes[CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY].priority = kNoPolicy;
  stream->attributes[CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP].memSyncDomainMap = {0, 1};
  return Handles<CUstream_st>::add(stream);
}

CUstream_st& stream_of(CUstream handle) {
  if (handle == nullptr) handle = null_stream_is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle == CU_STREAM_LEGACY) return *current_context().legacy_stream;
  if (handle == CU_STREAM_PER_THREAD) return stream_of_thread(current_context());
  require_no_fault(*object_of(handle).context);
  return *handle;
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return in_context([&] {
    offer(least, kLeastPriority);
    offer(greatest, kGreatestPriority);
  });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return in_context([&] {
    require(stream != nullptr && flags <= CU_STREAM_NON_BLOCKING);
    *stream = new_stream(current_context(), flags);
    set_priority(**stream, priority);
    static uint32_t created = 0;
    (*stream)->timeline.venue.number = ++created;
  });
}
CUresult cuStreamCreate(CUstream* stream, unsigned flags) { return cuStreamCreateWithPriority(stream, flags, 0); }

CUresult cuStreamDestroy(CUstream stream) {
  return after_init([&] {
    require_no_fault(*object_of(stream).context);
    Handles<CUstream_st>::remove(stream);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return after_init([&] {
    forbid_in_capture(stream_of(stream));
    forbid_unsafe_call();
    synchronize(stream_of(stream));
  });
}

CUresult cuStreamQuery(CUstream handle) {
  return after_init([&] {
    const CUstream_st& stream = stream_of(handle);
    forbid_in_capture(stream);
    forbid_unsafe_call();
    if (!(stream.is_legacy() ? is_ready(stream) : stream.tasks.empty())) return CUDA_ERROR_NOT_READY;
    follow(stream);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  return after_init([&] { give(priority, stream_of(stream).attributes[CU_STREAM_ATTRIBUTE_PRIORITY].priority); });
}

CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
  return after_init([&] { give(flags, uncaptured(stream).flags); });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return after_init([&] { give(id, uncaptured(stream).id); });
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice* device) {
  return after_init([&] { give(device, stream_of(stream).context->device); });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return after_init([&] { give(context, stream_of(stream).context); });
}

CUresult cuStreamGetGreenCtx(CUstream stream, CUgreenCtx* green) {
  return after_init([&] { stream_of(stream), give(green, nullptr); });
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext* context, CUgreenCtx* green) {
  offer(green, nullptr);
  return cuStreamGetCtx(stream, context);
}

CUresult cuStreamGetAttribute(CUstream stream, CUstreamAttrID attribute, CUstreamAttrValue* value) {
  return after_init([&] {
    check_attribute(attribute);
    give(value, stream_of(stream).attributes[attribute]);
  });
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID attribute, const CUstreamAttrValue* value) {
  return after_init([&] {
    check_attribute(attribute);
    check_value(attribute, required(value));
    stream_of(stream).attributes[attribute] = *value;
    if (attribute == CU_STREAM_ATTRIBUTE_PRIORITY) set_priority(stream_of(stream), value->priority);
  });
}

CUresult cuStreamCopyAttributes(CUstream to, CUstream from) {
  return after_init([&] { stream_of(to).attributes = stream_of(from).attributes; });
}
