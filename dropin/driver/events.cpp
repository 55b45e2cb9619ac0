#include "dropin/driver/events.h"

#include "dropin/driver/graphs/capture.h"
#include "dropin/driver/settings.h"

namespace ptxrun::dropin {
namespace {

using SharedRecords = CUevent_st::SharedRecords;

std::shared_ptr<SharedRecords> records_in(const SharedFile& file) {
  return std::reinterpret_pointer_cast<SharedRecords>(file.map());
}

CUevent_st& event_of(CUevent handle) {
  require_no_fault(*object_of(handle).context);
  return *handle;
}

/// Another process may pass order from the host or one interprocess event to any other, so they all have this clock.
struct InterprocessClock : VectorClock {};

VectorClock clock_of_task() { return Timeline::current() != nullptr ? Timeline::current()->clock : VectorClock(); }

/// The task orders its caller after what has been recorded by now, which must then be complete.
Task following(const CUevent_st& event) {
  if (event.shared != nullptr) return [] { follow(the<InterprocessClock>()), follow(host_clock()); };
  return [record = event.latest] {
    if (record != nullptr) follow((*record)->clock);
  };
}

std::function<bool()> completion_of(const CUevent_st& event) {
  if (!event.is_recorded()) return [] { return true; };
  if (event.shared == nullptr) return [record = event.latest] { return record->has_value(); };
  return [records = event.shared, number = event.shared->latest.load()] { return records->slot_of(number) != number; };
}

bool is_complete(const CUevent_st& event) { return completion_of(event)(); }

Task shared_recording_of(const CUevent_st& event) {
  const std::shared_ptr<SharedRecords> records = event.shared;
  uint64_t number = 0;
  // With thousands of records pending, the call waits for room, as it does when a GPU's queue is full.
  wait_until([&] {
    uint64_t vacant = 0;
    number = ++records->count;
    return records->slot_of(number).compare_exchange_strong(vacant, number);
  });
  records->latest = number;
  return [records, number] {
    the<InterprocessClock>().join(clock_of_task());
    records->slot_of(number) = 0;
  };
}

}  // namespace

Task recording_of(CUevent_st& event) {
  event.captured = nullptr;
  if (event.shared != nullptr) return shared_recording_of(event);
  event.latest = std::make_shared<CUevent_st::Record>();
  return [record = event.latest] { *record = {std::chrono::steady_clock::now(), clock_of_task()}; };
}

Task wait_on(const CUevent_st& event) {
  return [is_reached = completion_of(event), follow_record = following(event)] {
    wait_until(is_reached);
    follow_record();
  };
}

void record(CUevent event, CUstream_st& stream) {
  require(event_of(event).context == stream.context, CUDA_ERROR_INVALID_HANDLE);
  if (is_capturing(stream)) return capture_record(stream, *event, false);
  submit_nonblocking(stream, recording_of(*event));
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuEventCreate(CUevent* handle, unsigned flags) {
  return in_context([&] {
    require(handle != nullptr &&
            (flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS)) == 0);
    CUevent_st event{&current_context(), flags};
    if ((flags & CU_EVENT_INTERPROCESS) != 0) {
      require((flags & CU_EVENT_DISABLE_TIMING) != 0);
      event.file = SharedFile::create(sizeof(SharedRecords));
      event.shared = records_in(*event.file);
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
    if (!is_complete(*event)) return submit(stream, wait_on(*event));
    // Though it has nothing to wait for, it stands between the earlier and the later work of the blocking streams.
    if (stream.is_legacy() && event->is_recorded()) take_turn(stream);
    if (is_sanitizing() && event->is_recorded()) submit_note(stream, following(*event));
  });
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  return after_init([&] {
    CUctx_st& owner = context_of(context);
    require(event_of(event).context == &owner, CUDA_ERROR_INVALID_HANDLE);
    forbid_in_capture(owner);
    // It gets a stream of its own, since in one of the program's it would hold up later work.
    CUstream_st& own = *new_stream(owner, CU_STREAM_NON_BLOCKING);
    submit(own, [&owner, awaited = pending_work_of(owner), complete = recording_of(*event)] {
      wait_for(awaited);
      follow(owner.clocks.finished);
      complete();
    });
    Handles<CUstream_st>::remove(&own);
  });
}

CUresult cuCtxWaitEvent(CUcontext context, CUevent event) {
  return after_init([&] {
    CUctx_st& owner = context_of(context);
    forbid_in_capture(owner);
    const auto gate = [&owner, is_reached = completion_of(event_of(event)), follow_record = following(*event)] {
      if (!is_reached()) return false;
      Timeline later_work;
      const Timeline::Scope scope(&later_work);
      follow_record();
      owner.clocks.awaited.join(later_work.clock);
      return true;
    };
    if (!gate()) owner.gates.emplace_back(gate);
  });
}

CUresult cuEventQuery(CUevent event) {
  return after_init([&] {
    forbid_in_capture(event_of(event));
    forbid_unsafe_call();
    if (!is_complete(*event)) return CUDA_ERROR_NOT_READY;
    following (*event)();
    return CUDA_SUCCESS;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return after_init([&] {
    CUctx_st& context = *event_of(event).context;
    forbid_in_capture(*event);
    forbid_unsafe_call();
    wait_on (*event)();
    flush_printed(context);
    require_no_failed_work(context);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return after_init([&] {
    require(milliseconds != nullptr, CUDA_ERROR_INVALID_HANDLE);
    for (CUevent event : {start, end}) {
      forbid_in_capture(event_of(event));
      require((event_of(event).flags & CU_EVENT_DISABLE_TIMING) == 0 && event->is_recorded(),
              CUDA_ERROR_INVALID_HANDLE);
    }
    require(start->context->device == end->context->device, CUDA_ERROR_INVALID_HANDLE);
    require(is_complete(*start) && is_complete(*end), CUDA_ERROR_NOT_READY);
    for (CUevent event : {start, end}) following (*event)();
    give(milliseconds,
         std::chrono::duration<double, std::milli>((*end->latest)->time - (*start->latest)->time).count());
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
    *event = Handles<CUevent_st>::add({.context = &current_context(),
                                       .flags = CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING,
                                       .shared = records_in(*SharedFile::named_in(handle))});
  });
}
