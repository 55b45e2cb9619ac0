#include "dropin/driver/events.h"

#include <chrono>

#include "dropin/driver/graphs/capture.h"
#include "support/bytes.h"

namespace ptxrun::dropin {
namespace {

using Progress = CUevent_st::Progress;

std::shared_ptr<Progress> progress_in(const SharedFile& file) {
  return std::reinterpret_pointer_cast<Progress>(file.map());
}

CUevent_st& event_of(CUevent handle) {
  require_no_fault(*object_of(handle).context);
  return *handle;
}

std::function<bool()> completion_of(const CUevent_st& event) {
  return [progress = event.progress, turn = event.progress->recorded.load()] { return progress->reached >= turn; };
}

bool is_complete(const CUevent_st& event) { return event.progress->reached >= event.progress->recorded; }

}  // namespace

Task recording_of(CUevent_st& event) {
  event.captured = nullptr;
  return [progress = event.progress, turn = ++event.progress->recorded] {
    if (turn < progress->reached) return;
    progress->nanoseconds = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    progress->reached = turn;
  };
}

Task wait_on(const CUevent_st& event) {
  return [is_reached = completion_of(event)] { wait_until(is_reached); };
}

void record(CUevent event, CUstream_st& stream) {
  require(event_of(event).context == stream.context, CUDA_ERROR_INVALID_HANDLE);
  if (is_capturing(stream)) return capture_record(stream, *event, false);
  submit_brief(stream, recording_of(*event));
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuEventCreate(CUevent* handle, unsigned flags) {
  return in_context([&] {
    require(handle != nullptr &&
            (flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS)) == 0);
    CUevent_st event{&current_context(), flags, std::make_shared<Progress>()};
    if ((flags & CU_EVENT_INTERPROCESS) != 0) {
      require((flags & CU_EVENT_DISABLE_TIMING) != 0);
      event.file = SharedFile::create(sizeof(Progress));
      event.progress = progress_in(*event.file);
    }
    *handle = Handles<CUevent_st>::add(event);
  });
}

CUresult cuEventDestroy(CUevent event) {
  return after_init([&] { Handles<CUevent_st>::remove(&event_of(event)); });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream handle, unsigned flags) {
  return after_init([&] {
    CUstream_st& stream = stream_of(handle);
    require(flags <= CU_EVENT_RECORD_EXTERNAL);
    if (flags == 0) return record(event, stream);
    require(is_capturing(stream), CUDA_ERROR_ILLEGAL_STATE);
    capture_record(stream, event_of(event), true);
  });
}
CUresult cuEventRecord(CUevent event, CUstream stream) { return cuEventRecordWithFlags(event, stream, 0); }

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
  return after_init([&] {
    CUstream_st& stream = stream_of(handle);
    require(flags <= CU_EVENT_WAIT_EXTERNAL);
    if (capture_wait(stream, event_of(event), flags != 0)) return;
    if (!is_complete(event_of(event))) submit(stream, wait_on(*event));
  });
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  return after_init([&] {
    CUctx_st& owner = context_of(context);
    require(event_of(event).context == &owner, CUDA_ERROR_INVALID_HANDLE);
    // In any stream of the program's, it would hold up later work.
    CUstream_st& own = *new_stream(owner, CU_STREAM_NON_BLOCKING);
    submit(own, [awaited = present_of(owner), complete = recording_of(*event)] {
      wait_for(awaited);
      complete();
    });
    Handles<CUstream_st>::remove(&own);
  });
}

CUresult cuCtxWaitEvent(CUcontext context, CUevent event) {
  return after_init([&] {
    CUctx_st& owner = context_of(context);
    if (!is_complete(event_of(event))) owner.gates.push_back(completion_of(*event));
  });
}

CUresult cuEventQuery(CUevent event) {
  return after_init([&] {
    forbid_in_capture(event_of(event));
    forbid_unsafe_call();
    return is_complete(*event) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return after_init([&] {
    CUctx_st& context = *event_of(event).context;
    forbid_in_capture(*event);
    forbid_unsafe_call();
    wait_on (*event)();
    flush_printed(context);
    require_no_fault(context);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return after_init([&] {
    require(milliseconds != nullptr, CUDA_ERROR_INVALID_HANDLE);
    for (CUevent event : {start, end}) {
      forbid_in_capture(event_of(event));
      require((event_of(event).flags & CU_EVENT_DISABLE_TIMING) == 0 && event->progress->recorded > 0,
              CUDA_ERROR_INVALID_HANDLE);
    }
    require(is_complete(*start) && is_complete(*end), CUDA_ERROR_NOT_READY);
    give(milliseconds, static_cast<double>(end->progress->nanoseconds - start->progress->nanoseconds) / 1e6);
  });
}

CUresult cuIpcGetEventHandle(CUipcEventHandle* handle, CUevent event) {
  return in_context([&] {
    require(event_of(event).file != nullptr, CUDA_ERROR_INVALID_HANDLE);
    event->file->name_in(required(handle));
  });
}

CUresult cuIpcOpenEventHandle(CUevent* event, CUipcEventHandle handle) {
  return in_context([&] {
    require(event != nullptr);
    *event = Handles<CUevent_st>::add({&current_context(), CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING,
                                       progress_in(*SharedFile::named_in(handle))});
  });
}
