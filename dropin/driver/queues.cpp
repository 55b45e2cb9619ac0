#include "dropin/driver/queues.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <thread>
#include <utility>

#include "dropin/driver/idleness.h"
#include "dropin/driver/order/host_accesses.h"
#include "dropin/driver/settings.h"

namespace ptxrun::dropin {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPollingPeriod = std::chrono::microseconds(200);

struct Scheduler {
  std::mutex mutex;
  std::condition_variable_any progress;
  std::condition_variable_any new_work;
  std::vector<std::shared_ptr<CUstream_st>> busy;
  std::deque<std::shared_ptr<CUstream_st>> unserved;
  size_t idle_threads = 0;
};

Scheduler& scheduler() {
  // The child of a fork has none of the streams' threads, nor the thread that holds the lock.
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { std::construct_at(&the<Scheduler>()); });
  return the<Scheduler>();
}

/// Gives up the lock while it lives.
struct Unlock {
  Unlock() { driver_mutex().unlock(); }
  ~Unlock() { driver_mutex().lock(); }
};

/// On a stream's thread, the stream whose task it is running.
thread_local CUstream_st* served = nullptr;

/// In a host function, the stream that waits for it.
thread_local const CUstream_st* held_up = nullptr;

/// The call that submitted a task. A walk of its stack takes microseconds, so it is put off until the task asks for it,
/// or outlives the call.
struct Submitter {
  std::optional<CallSite> site;
  bool is_asked = false;
};

/// On a stream's thread, that of the task that it is running.
thread_local const std::shared_ptr<Submitter>* submitter_of_task = nullptr;

void stall() {
  update_guards();
  if (served != nullptr && !std::exchange(served->is_stalled, true)) scheduler().progress.notify_all();
}

void run(CUctx_st& context, const Task& task) {
  try {
    task();
  } catch (...) {
    fail_work(context, result_of_exception());
  }
}

[[noreturn]] void serve_streams() {
  // The program's signals are for its own threads.
  sigset_t signals;
  sigfillset(&signals);
  for (const int own : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&signals, own);
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);

  const std::scoped_lock lock(driver_mutex());
  for (Scheduler& all = scheduler();; ++all.idle_threads) {
    all.new_work.wait(all.mutex, [&] { return !all.unserved.empty(); });
    const std::shared_ptr<CUstream_st> stream = std::move(all.unserved.front());
    all.unserved.pop_front();
    for (served = stream.get(); !stream->tasks.empty(); ++stream->finished) {
      run(*stream->context, stream->tasks.front());
      submitter_of_task = nullptr;
      stream->tasks.pop_front();
      stream->is_stalled = false;
      all.progress.notify_all();
    }
    std::erase(all.busy, stream);
  }
}

void start_serving(CUstream_st& stream) {
  Scheduler& all = scheduler();
  if (all.idle_threads == 0) {
    std::thread(serve_streams).detach();
  } else {
    --all.idle_threads;
  }
  all.busy.push_back(stream.shared_from_this());
  all.unserved.push_back(all.busy.back());
  all.new_work.notify_one();
}

std::vector<StreamMarker> awaited_by(const CUstream_st& stream) {
  std::vector<StreamMarker> markers;
  for (const auto& other : scheduler().busy) {
    if (stream.follows(*other)) markers.emplace_back(*other);
  }
  return markers;
}

}  // namespace

std::mutex& driver_mutex() { return scheduler().mutex; }

void run_locked_unless_busy(void (*work)()) {
  constexpr int kTries = 1000;
  for (int tried = 0; tried < kTries; ++tried) {
    if (const std::unique_lock lock(scheduler().mutex, std::try_to_lock); lock) return work();
    std::this_thread::sleep_for(kPollingPeriod);
  }
}

bool is_ready(const CUstream_st& stream) {
  std::erase_if(stream.context->gates, [](const auto& is_open) { return is_open(); });
  return stream.tasks.empty() && awaited_by(stream).empty() && stream.context->gates.empty();
}

bool is_on_stream_thread() { return served != nullptr; }

void submit_nonblocking(CUstream_st& stream, Task task) {
  const CallSite::Scope scope(CallSite::current());
  if (is_ready(stream)) return run(*stream.context, on_timeline(stream, std::move(task)));
  submit(stream, std::move(task));
}

void submit(CUstream_st& stream, Task task) {
  task = on_timeline(stream, std::move(task));
  submit_unordered(stream, [task = std::move(task), awaited = awaited_by(stream), gates = stream.context->gates] {
    wait_for(awaited);
    std::ranges::for_each(gates, wait_until);
    task();
  });
}

void submit_unordered(CUstream_st& stream, Task task) {
  const auto kept = stream.shared_from_this();
  if (stream.tasks.empty()) start_serving(stream);
  const bool is_part_of_task = submitter_of_task != nullptr;
  const auto submitter = is_part_of_task ? *submitter_of_task : std::make_shared<Submitter>();
  stream.tasks.emplace_back([task = std::move(task), site = CallSite::current(), submitter] {
    const CallSite::Scope scope(site);
    submitter_of_task = &submitter;
    task();
  });
  const auto tell_site = [&] {
    if (is_part_of_task || submitter->site || is_sanitizing()) return;
    submitter->site = CallSite::of_this_thread();
    scheduler().progress.notify_all();
  };
  scheduler().progress.wait(scheduler().mutex, [&] {
    if (submitter->is_asked) tell_site();
    return stream.tasks.empty() || stream.is_stalled;
  });
  if (!stream.tasks.empty()) tell_site();
  update_guards();
}

void submit_note(CUstream_st& stream, Task task) {
  task = on_timeline(stream, std::move(task));
  if (stream.tasks.empty()) return task();
  stream.tasks.push_back(std::move(task));
}

CallSite site_of_submitter() {
  if (is_sanitizing()) return CallSite::current();
  if (submitter_of_task == nullptr) return CallSite::of_this_thread();
  Submitter& submitter = **submitter_of_task;
  submitter.is_asked = true;
  scheduler().progress.notify_all();
  scheduler().progress.wait(scheduler().mutex, [&] { return submitter.site.has_value(); });
  return *submitter.site;
}

void wait_until(const std::function<bool()>& condition) {
  std::optional<DeviceWait> wait;
  while (!condition()) {
    if (!wait) wait.emplace();
    stall();
    scheduler().progress.wait_for(scheduler().mutex, kPollingPeriod);
  }
}

void let_others_run(std::chrono::milliseconds turn) {
  thread_local Clock::time_point resumed;
  if (served != nullptr && served->is_stalled && Clock::now() - resumed < turn) return;
  run_program_code([] { std::this_thread::sleep_for(kPollingPeriod); });
  resumed = Clock::now();
}

void run_program_code(const std::function<void()>& code) {
  stall();
  const Unlock unlock;
  code();
}

void run_host_function(const std::function<void()>& code) {
  // Python ends a late callback with pthread_exit, which cannot unwind through a static C++ runtime. This thread has
  // nothing to unwind.
  std::pair call(&code, served);
  const auto start = [](void* argument) -> void* {
    const auto [function, stream] = *static_cast<decltype(call)*>(argument);
    held_up = stream;
    (*function)();
    return nullptr;
  };
  // It is one of the host's threads, and may signal the others or wait for them.
  if (const Timeline* const timeline = Timeline::current()) host_follows(timeline->clock);
  update_guards();
  pthread_t thread{};
  require(pthread_create(&thread, nullptr, start, &call) == 0, CUDA_ERROR_OPERATING_SYSTEM);
  run_program_code([&] { pthread_join(thread, nullptr); });
  follow(host_clock());
}

std::vector<StreamMarker> pending_work_of(const CUctx_st& context) {
  std::vector<StreamMarker> markers;
  for (const auto& stream : scheduler().busy) {
    if (stream->context == &context) markers.emplace_back(*stream);
  }
  return markers;
}

void keep_for_pending_work(const CUctx_st& context, const std::shared_ptr<void>& object) {
  for (const auto& stream : scheduler().busy) {
    if (stream->context == &context) stream->tasks.emplace_back([object] {});
  }
}

void wait_for(const std::vector<StreamMarker>& markers) {
  for (const StreamMarker& marker : markers) {
    if (marker.is_in(held_up) && !marker.has_passed())
      refuse(CUDA_ERROR_NOT_PERMITTED, "a host function cannot wait for its own stream");
    wait_until([&] { return marker.has_passed(); });
  }
}

void wait_for(CUctx_st& context) {
  wait_for(pending_work_of(context));
  follow(context.clocks.finished);
  flush_printed(context);
}

void synchronize(CUctx_st& context) {
  wait_for(context);
  require_no_fault(context);
}

void synchronize(CUstream_st& stream) {
  CUctx_st& context = *stream.context;
  std::vector<StreamMarker> markers = stream.is_legacy() ? awaited_by(stream) : std::vector<StreamMarker>();
  markers.emplace_back(stream);
  wait_for(markers);
  follow(stream);
  flush_printed(context);
  require_no_failed_work(context);
}

}  // namespace ptxrun::dropin
