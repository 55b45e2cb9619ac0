#include "debug/timeline.h"

#include <fcntl.h>

#include <algorithm>

namespace ptxrun::debug {
namespace {

constexpr size_t kMaxCheckpoints = 24;
/// The running time between new checkpoints, which is also how long an interrupt may have to wait.
constexpr Seconds kMinSpacing{0.04};
constexpr Seconds kMaxSpacing{0.25};
/// A search backward begins with this many ticks, since what it looks for is usually near.
constexpr Tick kFirstWindow = 256;
constexpr Tick kWindowGrowth = 32;

/// Gives `to` the edits that it is to repeat, and the session's values as `from` has them.
void hand_over(Process& from, Process& to, const std::vector<Edit>& edits) {
  const auto restore = [](Stub& stub, const std::string& values, const std::vector<Edit>& all) {
    stub.inferior.restore_values(values);
    stub.set_edits(all);
  };
  to.call(restore, from.call([](Stub& stub) { return stub.inferior.save_values(); }), edits);
}

}  // namespace

Timeline::Timeline(const Target& target, bool sanitize, Print print)
    : first_process_({}, [&](Channel channel) { Stub::serve(target, sanitize, channel); }),
      print_(std::move(print)),
      spacing_(kMinSpacing) {
  checkpoints_[kFirstTick] =
      std::make_unique<Process>(Channel(fcntl(first_process_.channel().descriptor(), F_DUPFD_CLOEXEC, 0)));
  current_ = checkpoints_[kFirstTick]->fork();
}

Timeline::~Timeline() {
  current_.reset();
  checkpoints_.clear();
  first_process_.wait();
}

std::optional<Hit> Timeline::advance(const MonitorFactory& monitor, bool counting_now) {
  monitor(*current_);
  if (counting_now) current_->check_now();
  std::optional<Hit> hit = counting_now ? current_->progress().hit : std::nullopt;
  while (!hit && !current_->progress().has_ended && !interrupt_requested.exchange(false)) {
    run_slice(*current_, kNever);
    hit = current_->progress().hit;
  }
  return hit;
}

std::optional<Hit> Timeline::search_back(const MonitorFactory& monitor, Tick limit) {
  Tick window = kFirstWindow;
  for (Tick end = limit; end > kFirstTick; window = std::min(window * kWindowGrowth, limit)) {
    const Tick checkpoint = checkpoint_at_or_before(end - 1).tick();
    const Tick start = end - checkpoint > 2 * window ? end - window : checkpoint;
    const std::unique_ptr<Process> searcher = replay_to(start);
    if (start != checkpoint) add_checkpoint(*searcher);
    monitor(*searcher);
    searcher->call([](Stub& stub, Tick tick) { stub.monitor().horizon = tick; }, limit);
    if (start == kFirstTick) searcher->check_now();
    run_to(*searcher, end);
    if (searcher->progress().hit) return searcher->progress().hit;
    end = start;
  }
  return std::nullopt;
}

void Timeline::go_to(Tick tick) {
  if (tick != now()) current_ = replay_to(tick);
}

void Timeline::restart() {
  checkpoints_.erase(std::next(checkpoints_.begin()), checkpoints_.end());
  edits_.clear();
  printed_ = 0;
  current_ = replay_to(kFirstTick);
}

void Timeline::catch_up_with(const Timeline& other) {
  edits_ = other.edits_;
  printed_ = other.printed_;
  hand_over(*other.current_, *current_, edits_);
  run_to(*current_, other.now());
}

void Timeline::record(const std::vector<Edit>& edits) {
  // The first checkpoint is from before any edit, and the others are from after those of their tick.
  checkpoints_.erase(checkpoints_.lower_bound(std::max(now(), kFirstTick + 1)), checkpoints_.end());
  std::erase_if(edits_, [&](const Edit& edit) { return edit.tick > now(); });
  edits_.insert(edits_.end(), edits.begin(), edits.end());
  current_->call([](Stub& stub) { stub.set_monitor(std::make_unique<Monitor>()); });
  current_->call([](Stub& stub, const std::vector<Edit>& all) { stub.set_edits(all); }, edits_);
  printed_ = current_->progress().printed_before + current_->progress().printed.size();
}

std::unique_ptr<Process> Timeline::replay_to(Tick tick) {
  std::unique_ptr<Process> process = checkpoint_at_or_before(tick).fork();
  hand_over(*current_, *process, edits_);
  run_to(*process, tick);
  return process;
}

void Timeline::run_to(Process& process, Tick tick) {
  while (process.tick() < tick && !process.progress().has_ended) {
    if (interrupt_requested.exchange(false)) throw Interrupted();
    run_slice(process, tick);
  }
}

void Timeline::run_slice(Process& process, Tick until) {
  process.run({until, spacing_});
  const Progress& progress = process.progress();
  if (const uint64_t total = progress.printed_before + progress.printed.size(); total > printed_) {
    print_(std::string_view(progress.printed).substr(printed_ - progress.printed_before));
    printed_ = total;
  }
  const Process& last = checkpoint_at_or_before(progress.tick);
  if (!progress.has_ended && last.tick() != progress.tick && progress.age - last.progress().age >= spacing_)
    add_checkpoint(process);
}

void Timeline::add_checkpoint(Process& process) {
  // A fork takes longer as memory grows, and so do the page faults after it.
  constexpr double kRunningPerFork = 16;
  const auto start = std::chrono::steady_clock::now();
  checkpoints_[process.tick()] = process.fork();
  spacing_ =
      std::clamp<Seconds>(kRunningPerFork * (std::chrono::steady_clock::now() - start), kMinSpacing, kMaxSpacing);
  if (checkpoints_.size() > kMaxCheckpoints) thin_out(process.progress().age);
}

/// Drops the checkpoint that leaves the smallest gap relative to its distance from the newest checkpoint or the current
/// process, so that gaps grow geometrically with that distance.
void Timeline::thin_out(Seconds newest) {
  const auto age_of = [](auto entry) { return entry->second->progress().age; };
  auto victim = checkpoints_.end();
  double least = 0;
  for (auto each = std::next(checkpoints_.begin()); std::next(each) != checkpoints_.end(); ++each) {
    const Seconds distance = std::min(abs(age_of(each) - newest), abs(age_of(each) - current_->progress().age));
    const double loss = abs(age_of(std::next(each)) - age_of(std::prev(each))) / (distance + kMinSpacing);
    if (victim == checkpoints_.end() || loss < least) std::tie(victim, least) = std::pair(each, loss);
  }
  checkpoints_.erase(victim);
}

Process& Timeline::checkpoint_at_or_before(Tick tick) const {
  return *std::prev(checkpoints_.upper_bound(tick))->second;
}

}  // namespace ptxrun::debug
