#include "fuzz/campaign.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <list>

#include "fuzz/tester.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/wire.h"

namespace ptxrun::fuzz {
namespace {

/// Enough to spread the cost of a module, and few enough to run one by one when it fails.
constexpr uint64_t kLargestBatch = 48;
/// Real kernels share no module, and are slow. A batch that is unfinished when time is up is lost.
constexpr uint64_t kLargestBatchOfMutants = 4;

enum class Answer : uint8_t { kBatch, kBadInput, kCannotRunHere };

/// Answers each request with a batch, or with why it cannot.
void serve(const Campaign& campaign, const std::filesystem::path& folder, Channel parent) try {
  Tester tester(*campaign.source, campaign.make_subjects(), {campaign.model, folder, campaign.time_to_reduce});
  while (const std::optional<std::string> request = parent.receive()) {
    Batch batch = Batch::decode(*request).value();
    batch.findings = tester.test(batch);
    parent.send(wire::pack(Answer::kBatch) + batch.encode());
  }
} catch (const BadInput& error) {
  parent.send(wire::pack(Answer::kBadInput) + error.what());
} catch (const std::filesystem::filesystem_error& error) {
  parent.send(wire::pack(Answer::kBadInput) + describe_failure(error));
} catch (const std::exception& error) {
  parent.send(wire::pack(Answer::kCannotRunHere) + error.what());
}

/// Hands out batches to processes, each with its own interpreter and GPU worker, so that they share no locks.
class Dispatcher {
 public:
  Dispatcher(const Campaign& campaign, Journal& journal)
      : campaign_(campaign),
        journal_(journal),
        batch_size_(std::min(campaign.programs.size() / campaign.jobs + 1,
                             campaign.source->originals() > 0 ? kLargestBatchOfMutants : kLargestBatch)) {}

  void run() {
    for (unsigned i = 0; i < campaign_.jobs; ++i) {
      if (!give_work(jobs_.emplace_back(campaign_, journal_.folder()))) jobs_.pop_back();
    }
    while (!jobs_.empty() && wait()) {
      jobs_.remove_if([&](Job& job) {
        if (!job.process.channel().is_readable_within({})) return false;
        collect(job);
        return !give_work(job);
      });
    }
  }

 private:
  struct Job {
    Job(const Campaign& campaign, const std::filesystem::path& folder)
        : process({}, [&](Channel parent) { serve(campaign, folder, parent); }) {}

    ChildProcess process;
    Batch batch;
  };

  bool give_work(Job& job) {
    const Programs& all = campaign_.programs;
    Batch& batch = job.batch = {all.seed, {}};
    for (; next_original_ < campaign_.source->originals() && batch.empty(); ++next_original_) {
      if (!journal_.has_original(next_original_)) batch.originals.push_back(next_original_);
    }
    for (; batch.originals.empty() && next_ < all.size() && batch.programs.size() < batch_size_; ++next_) {
      if (!journal_.has(all.seed, all[next_])) batch.programs.push_back(all[next_]);
    }
    if (!batch.empty()) job.process.channel().send(batch.encode());
    return !batch.empty();
  }

  /// Waits for some job to answer. Returns false when the campaign's time is up.
  bool wait() const {
    std::vector<pollfd> channels;
    for (const Job& job : jobs_) channels.push_back({job.process.channel().descriptor(), POLLIN, 0});
    const Seconds left = campaign_.time_budget.value_or(Seconds::max()) - (std::chrono::steady_clock::now() - start_);
    if (left <= Seconds()) return false;
    poll(channels.data(), channels.size(), static_cast<int>(std::min(left.count(), 60.0) * 1000) + 1);
    return true;
  }

  void collect(Job& job) {
    const std::optional<std::string> answer = job.process.channel().receive();
    if (!answer) {
      const std::vector<uint64_t>& programs = job.batch.programs;
      const std::string work =
          programs.empty() ? campaign_.source->name_of_original(campaign_.source->original(job.batch.originals.front()))
                           : fmt::format("programs {} to {}", programs.front(), programs.back());
      throw CannotRunHere(fmt::format("the job on {} ended with {}", work, describe_exit(job.process.wait())));
    }
    std::string_view rest = *answer;
    const auto kind = wire::take<Answer>(rest);
    if (kind == Answer::kBadInput) throw BadInput(std::string(rest));
    if (kind == Answer::kCannotRunHere) throw CannotRunHere(std::string(rest));
    journal_.add(Batch::decode(rest).value());
    campaign_.on_batch(journal_.batches().back());
  }

  const Campaign& campaign_;
  Journal& journal_;
  const uint64_t batch_size_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  uint64_t next_ = 0;  ///< A position among the campaign's programs.
  uint64_t next_original_ = 0;
  std::list<Job> jobs_;
};

}  // namespace

void Campaign::run(Journal& journal) const { Dispatcher(*this, journal).run(); }

}  // namespace ptxrun::fuzz
