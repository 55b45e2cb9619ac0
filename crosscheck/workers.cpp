#include "crosscheck/workers.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "gpu/messages.h"
#include "support/wire.h"

namespace ptxrun::crosscheck {

auto members_of(wire::Is<Result> auto& result) {
  auto& [kernel, title, why_skipped, verdict, reason, details, stored, problem, is_sampled, needs_gpu, evidence,
         files] = result;
  return std::tie(kernel, title, why_skipped, verdict, reason, details, stored, problem, is_sampled, needs_gpu,
                  evidence, files);
}

namespace {

constexpr std::string_view kCutShort = "the check was cut short";

/// A difference that has been seen stands, even if its examination fails.
void note_failure(Result& result, std::string_view why) {
  const std::string line(split_once(why, '\n').first);
  if (result.why_skipped.empty() && !is_fine(result.verdict)) {
    result.details += fmt::format("  it could not be examined further: {}\n", line);
  } else if (is_fine(result.verdict)) {
    result.why_skipped = line;
  }
}

/// The limit is on the processor's time, so that a busy machine checks as much as an idle one.
void end_process_after(Seconds limit) {
  const int64_t microseconds =
      std::chrono::ceil<std::chrono::microseconds>(std::min(limit, Seconds(INT32_MAX))).count();
  const itimerval timer{{}, {microseconds / std::micro::den, microseconds % std::micro::den}};
  std::signal(SIGPROF, SIG_DFL);
  setitimer(ITIMER_PROF, &timer, nullptr);
}

std::string why_ended(int status) {
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF
             ? "the interpreter ran out of time; see --time"
             : fmt::format("the interpreter's process ended with {}", describe_exit(status));
}

}  // namespace

void Workers::start(std::filesystem::path file, Result result) {
  const bool uses_gpu = result.needs_gpu;
  Job& job = jobs_.emplace_back();
  job.file = std::move(file);
  job.result = std::move(result);
  job.uses_gpu = uses_gpu;
  job.process.emplace(std::vector<const MemoryFile*>(), [&](Channel parent) {
    constexpr int kBelowTheProgram = 10;
    setpriority(PRIO_PROCESS, 0, kBelowTheProgram);
    if (options_.time_limit) end_process_after(*options_.time_limit);
    const Progress progress = [&](const Result& so_far) { parent.send(wire::pack(job.result = so_far)); };
    try {
      if (!uses_gpu) return check(Spool::read(job.file), options_.check, progress);
      Gpu gpu(options_.driver, options_.deadline);
      check_on_gpu(Spool::read(job.file), options_.check, gpu, job.result, progress);
    } catch (const std::exception& error) {
      note_failure(job.result, error.what());
      progress(job.result);
    }
  });
}

bool Workers::collect(Job& job) {
  while (job.process->channel().is_readable_within(Seconds(0))) {
    const std::optional<std::string> message = job.process->channel().receive();
    if (!message) {
      if (const int status = job.process->wait(); status != 0) note_failure(job.result, why_ended(status));
      return true;
    }
    std::string_view rest = *message;
    job.result = wire::take<Result>(rest);
  }
  return false;
}

void Workers::conclude(Job& job) {
  job.process.reset();
  time_spent_ += std::chrono::steady_clock::now() - job.start;
  job.result.needs_gpu &= !job.uses_gpu;
  on_result_(job.result);
  if (!job.result.needs_gpu) return static_cast<void>(std::filesystem::remove(job.file));
  // Under this name it no longer holds the program back.
  const std::filesystem::path kept = job.file.string() + ".kept";
  std::filesystem::rename(job.file, kept);
  awaiting_gpu_.emplace_back(kept, job.result);
}

bool Workers::advance(bool may_use_gpu) {
  std::erase_if(jobs_, [&](Job& job) { return collect(job) && (conclude(job), true); });
  if (jobs_.size() >= options_.jobs) return true;
  for (const std::filesystem::path& file : spool_.launches()) {
    if (jobs_.size() < options_.jobs && std::ranges::count(jobs_, file, &Job::file) == 0)
      start(file, {.kernel = Spool::kernel_of(file), .why_skipped = std::string(kCutShort)});
  }
  // Each has a context on the GPU, with the launch's buffers.
  constexpr ptrdiff_t kMostOnGpu = 4;
  while (may_use_gpu && !awaiting_gpu_.empty() && jobs_.size() < options_.jobs &&
         std::ranges::count(jobs_, true, &Job::uses_gpu) < kMostOnGpu) {
    start(awaiting_gpu_.front().first, awaiting_gpu_.front().second);
    awaiting_gpu_.pop_front();
  }
  return !jobs_.empty() || !awaiting_gpu_.empty();
}

void Workers::give_up() {
  for (Job& job : jobs_) {
    if (!collect(job)) note_failure(job.result, kCutShort);
    conclude(job);
  }
  jobs_.clear();
  for (auto& [file, result] : std::exchange(awaiting_gpu_, {})) {
    result.needs_gpu = false;
    note_failure(result, kCutShort);
    on_result_(result);
  }
  for (const std::filesystem::path& file : spool_.launches())
    on_result_({.kernel = Spool::kernel_of(file), .why_skipped = std::string(kCutShort)});
}

}  // namespace ptxrun::crosscheck
