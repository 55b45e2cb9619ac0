// How the work in streams gets done. A stream runs its tasks in order, on a thread that holds the driver's lock, so one
// task runs at a time. The call that submits a task returns only once the stream is empty or stalled, so runs repeat. A
// task stalls its stream when it has to wait: it gives up the lock, and finishes later as it would on a GPU.
#pragma once

#include <chrono>
#include <deque>
#include <functional>

#include "dropin/driver/checks/call_site.h"
#include "dropin/driver/contexts.h"

namespace ptxrun::dropin {
using Task = std::function<void()>;
}

struct CUstream_st : std::enable_shared_from_this<CUstream_st> {
  CUcontext context = nullptr;
  unsigned flags = CU_STREAM_DEFAULT;
  uint64_t id = ptxrun::dropin::new_id();
  std::map<CUstreamAttrID, CUstreamAttrValue> attributes;

  std::deque<ptxrun::dropin::Task> tasks;  ///< The first is running.
  uint64_t finished = 0;
  bool is_stalled = false;  ///< The first task has had to wait.
  ptxrun::dropin::Timeline timeline;

  bool is_legacy() const { return this == context->legacy_stream; }
  /// Whether its work waits for the other's, with no event between them.
  bool follows(const CUstream_st& other) const {
    return context == other.context && is_legacy() != other.is_legacy() &&
           ((flags | other.flags) & CU_STREAM_NON_BLOCKING) == 0;
  }
};

namespace ptxrun::dropin {

CUstream new_stream(CUctx_st& context, unsigned flags);
/// Null and the other special handles stand for streams of the current context. It must have had no fault.
CUstream_st& stream_of(CUstream handle);

/// Marks the current end of a stream. It has passed once all the work before it is done.
class StreamMarker {
 public:
  explicit StreamMarker(CUstream_st& stream)
      : stream_(stream.shared_from_this()), count_(stream.finished + stream.tasks.size()) {}
  bool has_passed() const { return stream_->finished >= count_; }
  bool is_in(const CUstream_st* stream) const { return stream_.get() == stream; }

 private:
  std::shared_ptr<CUstream_st> stream_;
  uint64_t count_;
};

/// For exit(), which a signal handler may call while this very thread has the lock, or a kernel has.
void run_locked_unless_busy(void (*work)());

/// Whether work for this stream could start at once.
bool is_ready(const CUstream_st& stream);

bool is_on_stream_thread();

/// Submits a task that never waits. It runs on the calling thread if the stream is ready. What a task throws becomes
/// the context's sticky error.
void submit_nonblocking(CUstream_st& stream, Task task);
/// Submits a task that may call the four functions below that give up the lock.
void submit(CUstream_st& stream, Task task);
/// Like submit, but it waits for no other stream. It is for a part of a task that is running already.
void submit_unordered(CUstream_st& stream, Task task);
/// Submits a task that only tells the sanitizer of some order. It makes the stream wait for no other.
void submit_note(CUstream_st& stream, Task task);

/// The call that submitted the running task. Without the sanitizer, that call may still be waiting, and then this gives
/// up the lock while that thread walks its stack.
CallSite site_of_submitter();

/// Gives up the lock until the condition holds. The program, or another process, may make it so without a call.
void wait_until(const std::function<bool()>& condition);
/// Gives up the lock for a moment, unless the calling task has done so within the last `turn`.
void let_others_run(std::chrono::milliseconds turn = std::chrono::milliseconds(2));
/// Gives up the lock while the program's own code runs, since that may wait for a thread that is making a call.
void run_program_code(const std::function<void()>& code);
/// Like run_program_code, for a callback in a stream.
void run_host_function(const std::function<void()>& code);

/// A marker for each of the context's streams that has work.
std::vector<StreamMarker> pending_work_of(const CUctx_st& context);
/// Holds on to the object, without waiting, until the work that is now in the context's streams has been done.
void keep_for_pending_work(const CUctx_st& context, const std::shared_ptr<void>& object);
void wait_for(const std::vector<StreamMarker>& markers);
/// The sanitizer takes this wait, and those below, for order between the work and the caller.
void wait_for(CUctx_st& context);
/// These also show what kernels have printed, and refuse with the error of any that faulted.
void synchronize(CUctx_st& context);
void synchronize(CUstream_st& stream);

}  // namespace ptxrun::dropin
