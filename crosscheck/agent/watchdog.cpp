#include "crosscheck/agent/watchdog.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <csignal>
#include <set>
#include <thread>

#include "dropin/capture/kernel_names.h"
#include "support/source_names.h"

namespace ptxrun::agent {
namespace {

/// The program's signals are for its own threads.
void start_thread(std::function<void()> body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([body = std::move(body)] {
    is_in_agent = true;
    body();
  }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

/// Their memory is never freed, since the driver may hold on to it until the context is gone.
std::vector<Watchdog::Ticket> tickets_for(CUcontext context) {
  struct alignas(1 << 16) Words : std::array<uint32_t, 1 << 14> {};
  const InContext current(context);
  Words& words = *new Words();
  // Relaxed, so that a capture in another stream survives.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  cuThreadExchangeStreamCaptureMode(&mode);
  CUdeviceptr address = 0;
  if (cuMemHostRegister(words.data(), sizeof words, CU_MEMHOSTREGISTER_DEVICEMAP) == CUDA_SUCCESS)
    cuMemHostGetDevicePointer(&address, words.data(), 0);
  cuThreadExchangeStreamCaptureMode(&mode);
  std::vector<Watchdog::Ticket> tickets;
  for (size_t i = 0; address != 0 && i < words.size(); ++i)
    tickets.push_back({&words[i], address + i * sizeof(uint32_t)});
  return tickets;  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
}

}  // namespace

Watchdog::Watchdog() {
  start_thread([this] { run(); });
}

std::optional<Watchdog::Ticket> Watchdog::begin(Work work) {
  const std::scoped_lock lock(mutex_);
  if (!unused_tickets_.contains(work.context)) unused_tickets_[work.context] = tickets_for(work.context);
  std::vector<Ticket>& unused = unused_tickets_[work.context];
  if (unused.empty()) drop_finished();
  if (unused.empty()) return std::nullopt;
  const Ticket ticket = unused.back();
  unused.pop_back();
  std::atomic_ref(*ticket.host).store(0);
  if (pending_.empty()) oldest_since_ = std::chrono::steady_clock::now();
  pending_.push_back({ticket, std::move(work)});
  return ticket;
}

void Watchdog::end(Ticket ticket, CUstream stream, bool was_launched) {
  if (!was_launched || cuStreamWriteValue32(stream, ticket.device, 1, CU_STREAM_WRITE_VALUE_DEFAULT) != CUDA_SUCCESS)
    std::atomic_ref(*ticket.host).store(1);
}

void Watchdog::forget(const crosscheck::ObservedLaunch* observed) {
  const std::scoped_lock lock(mutex_);
  for (Pending& each : pending_) {
    if (each.work.observed.get() == observed) each.work.observed = nullptr;
  }
}

void Watchdog::forget(CUcontext context) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(pending_, [&](const Pending& each) { return each.work.context == context; });
  oldest_since_ = std::chrono::steady_clock::now();
  waits_.erase(context);
  unused_tickets_.erase(context);
}

uint64_t Watchdog::drop_finished() {
  const auto has_finished = [](const Pending& each) { return std::atomic_ref(*each.ticket.host).load() != 0; };
  if (!pending_.empty() && has_finished(pending_.front())) oldest_since_ = std::chrono::steady_clock::now();
  return finished_ += std::erase_if(pending_, [&](const Pending& each) {
           return has_finished(each) && (unused_tickets_[each.work.context].push_back(each.ticket), true);
         });
}

std::optional<CUresult> Watchdog::synchronize(CUcontext context, Seconds patience) {
  std::unique_lock lock(mutex_);
  std::shared_future<CUresult>& kept = waits_[context];
  if (kept.valid() && kept.wait_for(Seconds(0)) == std::future_status::timeout) return std::nullopt;
  const auto answer = std::make_shared<std::promise<CUresult>>();
  const std::shared_future<CUresult> wait = kept = answer->get_future();
  start_thread([answer, context] {
    cuCtxSetCurrent(context);
    answer->set_value(cuCtxSynchronize());
  });
  for (uint64_t finished = drop_finished();;) {
    lock.unlock();
    if (wait.wait_for(patience) == std::future_status::ready) return wait.get();
    lock.lock();
    if (std::exchange(finished, drop_finished()) == finished_) return std::nullopt;
  }
}

/// Streams wait only for earlier work, so the oldest launch is the one that holds the others up.
void Watchdog::run() {
  const Seconds deadline = the<Ledger>().settings().deadline;
  while (true) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    the<Ledger>().flush();
    std::unique_lock lock(mutex_);
    drop_finished();
    if (pending_.empty() || std::chrono::steady_clock::now() - oldest_since_ < deadline) continue;
    const Pending late = pending_.front();
    lock.unlock();
    const std::optional<CUresult> result = synchronize(late.work.context, Seconds(1));
    // After a fault, nothing finishes any more.
    if (result && *result != CUDA_SUCCESS) forget(late.work.context);
    lock.lock();
    drop_finished();
    if (!result && !pending_.empty() && pending_.front().ticket.host == late.ticket.host)
      report_hang(pending_.front().work);
    oldest_since_ = std::chrono::steady_clock::now();
  }
}

void Watchdog::report_hang(const Work& work) {
  crosscheck::ObservedLaunch observed;
  if (work.observed != nullptr) {
    observed = *work.observed;
  } else if (work.graph == nullptr) {
    observed.title = "a launch of " + demangled(work.kernel->name);
    observed.launch.kernel = work.kernel->name;
  } else {
    std::set<std::string> names;
    for (const Kernel* kernel : *work.graph) names.insert(capture::short_name_of(kernel->name));
    observed.title = fmt::format("a launch of a graph with {}", fmt::join(names, ", "));
  }
  observed.outcome = {.status = Outcome::Status::kTimedOut,
                      .message = fmt::format("no answer in {} s, so the program was stopped; see --timeout",
                                             the<Ledger>().settings().deadline.count())};
  if (work.kernel != nullptr) the<Ledger>().take_back_last_skip(*work.kernel);
  try {
    the<Ledger>().hand_over(std::move(observed));
  } catch (const std::exception& error) {
    fmt::print(stderr, "ptxrun: a kernel hangs, and {}\n", error.what());
  }
  the<Ledger>().flush();
  kill(getpid(), SIGKILL);
  std::abort();
}

}  // namespace ptxrun::agent
