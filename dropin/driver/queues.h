// How the work in streams gets done. One thing runs at a time, and the call that adds work waits for it, so that runs
// repeat. Only work that waits for something else lets that call return, and finishes later as it would on a GPU.
#pragma once

#include <chrono>
#include <deque>
#include <functional>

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
  bool is_stalled = false;  ///< The first has had to wait.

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

/// When everything that is now in a stream has been done.
class Moment {
 public:
  explicit Moment(CUstream_st& stream)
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

/// For a task that never waits. What a task throws becomes the context's sticky error.
void submit_brief(CUstream_st& stream, Task task);
/// For a task that may call the four that give up the lock, below.
void submit(CUstream_st& stream, Task task);
/// The same for a part of work that has already had its turn, which follows nothing in other streams.
void submit_unordered(CUstream_st& stream, Task task);

/// Gives up the lock until the condition holds. The program, or another process, may make it so without a call.
void wait_until(const std::function<bool()>& condition);
/// Does nothing if the calling task has let them run within the last `turn`.
void let_others_run(std::chrono::milliseconds turn = std::chrono::milliseconds(2));
void run_program_code(const std::function<void()>& code);
/// The same for a callback in a stream.
void run_host_function(const std::function<void()>& code);

std::vector<Moment> present_of(const CUctx_st& context);
/// Holds on to the object, without waiting, until the work that is now in the context's streams has been done.
void keep_for_present_work(const CUctx_st& context, const std::shared_ptr<void>& object);
void wait_for(const std::vector<Moment>& moments);
void wait_for(CUctx_st& context);
/// These also show what kernels have printed, and refuse with the error of any that faulted.
void synchronize(CUctx_st& context);
void synchronize(CUstream_st& stream);

}  // namespace ptxrun::dropin
