#include "equiv/search.h"

#include <fmt/format.h>

#include <atomic>
#include <future>
#include <mutex>

#include "equiv/enumeration.h"
#include "equiv/sampler.h"
#include "equiv/shrinker.h"
#include "interp/machine/worker_pool.h"
#include "support/errors.h"

namespace ptxrun::equiv {
namespace {

using Clock = std::chrono::steady_clock;
using Stop = SearchResult::Stop;

/// The limits that apply where the user has set none.
constexpr Seconds kSamplingTime{60};
constexpr Seconds kTimeForFailures{10};
constexpr Seconds kShrinkingTime{10};

/// A run with other choices is many times slower than a plain one, so only one batch in so many gets them.
constexpr uint64_t kVariedBatchPeriod = 509;
/// A long enumeration begins with this many samples, which find most differences at once.
constexpr uint64_t kFirstSamples = 1 << 18;

using BatchMaker = std::function<void(uint64_t first, size_t count, Columns&)>;

/// Runs numbered trials, a batch at a time on each core, until the lowest that is a counterexample is known.
class Sweep {
 public:
  Sweep(const Pair& pair, const SearchOptions& options, uint64_t trials, BatchMaker make_batch,
        std::optional<Seconds> time)
      : pair_(pair),
        options_(options),
        trials_(trials),
        make_batch_(std::move(make_batch)),
        time_(time),
        end_(trials) {}

  SearchResult run() {
    constexpr std::chrono::milliseconds kProgressPeriod{250};
    std::vector<std::future<void>> workers(count_workers());
    for (std::future<void>& worker : workers) worker = std::async(std::launch::async, [this] { work(); });
    for (const std::future<void>& worker : workers) {
      while (worker.wait_for(kProgressPeriod) != std::future_status::ready) {
        if (options_.on_progress) options_.on_progress(done_, trials_);
      }
    }
    for (std::future<void>& worker : workers) worker.get();
    if (result_.tally.tried < trials_ && !result_.counterexample) result_.stop = stop_;
    return std::move(result_);
  }

 private:
  uint64_t count_workers() const {
    // A worker holds a dozen copies of a trial's data.
    constexpr uint64_t kMostBytes = (uint64_t{8} << 30) / 12;
    uint64_t bytes = 1;
    for (const Output& output : pair_.outputs) bytes += output.size();
    const uint64_t cores = options_.cores != 0 ? options_.cores : machine::available_cores();
    return std::max<uint64_t>(std::min({cores, (trials_ - 1) / pair_.batch_size + 1, kMostBytes / bytes}), 1);
  }

  void work() try {
    Judge judge(pair_, options_.tolerance, options_.varies);
    uint64_t first = 0;
    judge.must_stop = [&] {
      // The first trial always runs.
      if (judge.tally.tried == 0 && first == 0) return false;
      if (time_ && Clock::now() - start_ > *time_) stop_ = Stop::kOutOfTime;
      if (!options_.time && !options_.is_exhaustive && judge.time_in_failures > kTimeForFailures)
        stop_ = Stop::kTooManyFailures;
      return stop_ != Stop::kNone || first >= end_;
    };
    Columns batch;
    std::optional<Counterexample> found;
    while (!found) {
      const uint64_t number = next_batch_++;
      first = number * pair_.batch_size;
      if (first >= end_ || judge.must_stop()) break;
      const size_t count = std::min<uint64_t>(pair_.batch_size, trials_ - first);
      make_batch_(first, count, batch);
      found = judge.test({batch, 0, count}, first, number < pair_.varied_batches || number % kVariedBatchPeriod == 0);
      done_ += count;
    }
    const std::lock_guard lock(mutex_);
    result_.tally.add(judge.tally);
    if (!found || found->number >= end_) return;
    end_ = found->number;
    result_.counterexample = std::move(found);
  } catch (...) {
    end_ = 0;
    throw;
  }

  const Pair& pair_;
  const SearchOptions& options_;
  uint64_t trials_;
  BatchMaker make_batch_;
  std::optional<Seconds> time_;
  Clock::time_point start_ = Clock::now();
  std::atomic<uint64_t> next_batch_ = 0;
  std::atomic<uint64_t> done_ = 0;
  std::atomic<uint64_t> end_;  ///< No trial from this one on matters.
  std::atomic<Stop> stop_ = Stop::kNone;
  std::mutex mutex_;
  SearchResult result_;
};

SearchResult sample(const Pair& pair, const SearchOptions& options, uint64_t samples, std::optional<Seconds> time) {
  const Sampler sampler(pair, options.seed, samples);
  SearchResult result = Sweep(pair, options, samples, std::bind_front(&Sampler::fill, &sampler), time).run();
  result.differs_on_given = result.counterexample && result.counterexample->number == 0;
  return result;
}

SearchResult enumerate_all(const Pair& pair, const SearchOptions& options, uint64_t total) {
  const auto start = Clock::now();
  const uint64_t samples = std::min(kFirstSamples, pair.usual_samples / 8 + 1);
  SearchResult first;
  if (total > 16 * samples) first = sample(pair, options, samples, options.time);
  if (first.counterexample || first.stop != Stop::kNone) return first;
  const auto make_batch = [&](uint64_t number, size_t count, Columns& batch) {
    enumerate(pair.inputs, number, count, batch);
  };
  const auto time = options.time ? std::optional(*options.time - (Clock::now() - start)) : std::nullopt;
  SearchResult result = Sweep(pair, options, total, make_batch, time).run();
  result.was_enumerating = true;
  result.differs_on_given = result.counterexample && total == 1;
  if (result.counterexample) result.counterexample->number += first.tally.tried;
  // The samples come up again, so only what they showed is kept, and not their number.
  first.tally.tried = first.tally.failed = 0;
  result.tally.add(first.tally);
  return result;
}

/// Runs with other choices are slow, so it first shrinks without them, and checks only the end.
Counterexample shrunk(const Pair& pair, const SearchOptions& options, Counterexample found) {
  // Every try would take as long as the limit, and lead only to a trial that barely exceeds it.
  if (std::ranges::any_of(found.runs, &Run::ran_out_of_steps)) return found;
  const bool depends = found.dependence != BySide<Dependence>{};
  Judge full(pair, options.tolerance, options.varies);
  const auto test = [&](Judge& judge, const Columns& values) {
    std::optional<Counterexample> again = judge.test({values}, found.number, depends);
    return again && again->is_like(found) ? again : std::nullopt;
  };
  // A real difference should not shrink to one in the sign of a zero.
  Tolerance lenient = options.tolerance;
  lenient.ignores_sign_of_zero = true;
  Judge plain(pair, lenient, false);
  const bool can_be_quick = !depends && test(plain, found.inputs);
  for (Judge* judge : {&plain, &full}) {
    if (!can_be_quick && judge == &plain) continue;
    const auto still_fails = [&](const Columns& values) { return test(*judge, values).has_value(); };
    if (auto simpler = test(full, shrink(pair.inputs, found.inputs, still_fails, kShrinkingTime))) return *simpler;
  }
  return found;
}

}  // namespace

SearchResult search(const Pair& pair, const SearchOptions& options) {
  constexpr uint64_t kMostEver = uint64_t{1} << 48;
  const std::optional<uint64_t> total = count_combinations(pair.inputs);
  if (options.is_exhaustive && total.value_or(UINT64_MAX) > kMostEver) {
    throw BadInput(fmt::format("--exhaustive cannot try 2^{:.4g} inputs; --input can fix some, or narrow their ranges",
                               bits_of_combinations(pair.inputs)));
  }
  const bool enumerates =
      options.is_exhaustive || (total && *total <= options.samples.value_or(pair.most_to_enumerate));
  // A time with no number of samples asks for as many as fit.
  const uint64_t samples = options.samples.value_or(options.time ? kMostEver : pair.usual_samples);
  const auto time = options.time || options.samples ? options.time : kSamplingTime;
  SearchResult result = enumerates ? enumerate_all(pair, options, *total) : sample(pair, options, samples, time);
  if (result.counterexample) {
    result.tally.tried = result.counterexample->number + 1;
    result.counterexample = shrunk(pair, options, std::move(*result.counterexample));
  }
  return result;
}

}  // namespace ptxrun::equiv
