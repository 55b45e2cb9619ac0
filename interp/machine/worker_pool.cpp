#include "interp/machine/worker_pool.h"

#include <sched.h>

#include "support/float_environment.h"

namespace ptxrun::machine {
namespace {

/// A thread that sleeps may wake on its waker's core and stay there for milliseconds, which outlasts most waits.
void spin_until(std::unique_lock<std::mutex>& lock, const auto& is_over) {
  constexpr std::chrono::milliseconds kLongest(2);
  if (is_over()) return;
  lock.unlock();
  for (const auto end = std::chrono::steady_clock::now() + kLongest;
       !is_over() && std::chrono::steady_clock::now() < end;)
    std::this_thread::yield();
  while (!lock.try_lock()) std::this_thread::yield();
}

}  // namespace

uint32_t available_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? static_cast<uint32_t>(CPU_COUNT(&allowed)) : 1;
}

WorkerPool::~WorkerPool() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  has_tasks_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void WorkerPool::run(uint32_t count, const std::function<void(uint32_t)>& task) {
  constexpr std::chrono::milliseconds kPeriod(10);
  std::unique_lock lock(mutex_);
  task_ = &task;
  count_ = count;
  taken_ = done_ = 0;
  has_tasks_.notify_all();
  take_tasks(lock);
  const auto is_over = [&] { return done_ == count_; };
  spin_until(lock, is_over);
  while (!is_done_.wait_for(lock, kPeriod, is_over)) {
    lock.unlock();
    meanwhile_();
    lock.lock();
  }
}

void WorkerPool::hire(uint32_t helpers) try {
  while (helpers_.size() < helpers) {
    helpers_.emplace_back([this] {
      const DefaultFloatEnvironment environment;
      std::unique_lock lock(mutex_);
      const auto is_wanted = [&] { return is_closing_ || taken_ < count_; };
      for (take_tasks(lock); !is_closing_; take_tasks(lock)) {
        spin_until(lock, is_wanted);
        has_tasks_.wait(lock, is_wanted);
      }
    });
  }
} catch (const std::system_error&) {
  return;  // The threads that there are will do the work.
}

void WorkerPool::take_tasks(std::unique_lock<std::mutex>& lock) {
  while (taken_ < count_) {
    const uint32_t number = taken_++;
    lock.unlock();
    (*task_)(number);
    while (!lock.try_lock()) std::this_thread::yield();
    if (++done_ == count_) is_done_.notify_one();
  }
}

}  // namespace ptxrun::machine
