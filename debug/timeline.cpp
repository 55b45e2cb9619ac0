#include "debug/timeline.h"

#include <fcntl.h>

#include <algorithm>

namespace ptxrun::debug {
namespace {

constexpr size_t kMostCheckpoints = 24;
/// The running time between new checkpoints, which is also how long an interrupt may have to wait.
constexpr Seconds kLeastSpacing{0.04};
constexpr Seconds kMostSpacing{0.25};
/// A search backward begins with this many ticks, since what it looks for is usually near.
constexpr Tick kFirstWindow = 256;
constexpr Tick kWindowGrowth = 32;

/// Gives `to` the edits that it is to repeat, and the session's values as `from` has them.
void hand_over(Replica& from, Replica& to, const std::vector<Edit>& edits) {
  const auto restore = [](Worker& worker, const std::string& values, const std::vector<Edit>& all) {
    worker.scene.take_notes(values);
    worker.set_edits(all);
  };
  to.call(restore, from.call([](Worker& worker) { return worker.scene.notes(); }), edits);
}

}  // namespace

Timeline::Timeline(const Target& target, bool sanitize, Print print)
    : first_process_({}, [&](Channel channel) { Worker::serve(target, sanitize, channel); }),
      print_(std::move(print)),
      spacing_(kLeastSpacing) {
  checkpoints_[kFirstTick] =
      std::make_unique<Replica>(Channel(fcntl(first_process_.channel().descriptor(), F_DUPFD_CLOEXEC, 0)));
  present_ = checkpoints_[kFirstTick]->fork();
}

Timeline::~Timeline() {
  present_.reset();
  checkpoints_.clear();
  first_process_.wait();
}

std::optional<Hit> Timeline::advance(const MonitorFactory& monitor, bool counting_now) {
  monitor(*present_);
  if (counting_now) present_->look();
  std::optional<Hit> hit = counting_now ? present_->progress().hit : std::nullopt;
  while (!hit && !present_->progress().has_ended && !interrupt_requested.exchange(false)) {
    run_leg(*present_, kNever);
    hit = present_->progress().hit;
  }
  return hit;
}

std::optional<Hit> Timeline::search_back(const MonitorFactory& monitor, Tick limit) {
  Tick window = kFirstWindow;
  for (Tick end = limit; end > kFirstTick; window = std::min(window * kWindowGrowth, limit)) {
    const Tick checkpoint = checkpoint_at_or_before(end - 1).tick();
    const Tick start = end - checkpoint > 2 * window ? end - window : checkpoint;
    const std::unique_ptr<Replica> scout = replay_to(start);
    if (start != checkpoint) keep(*scout);
    monitor(*scout);
    scout->call([](Worker& worker, Tick tick) { worker.goal().limit = tick; }, limit);
    if (start == kFirstTick) scout->look();
    run_to(*scout, end);
    if (scout->progress().hit) return scout->progress().hit;
    end = start;
  }
  return std::nullopt;
}

void Timeline::go_to(Tick tick) {
  if (tick != now()) present_ = replay_to(tick);
}

void Timeline::restart() {
  checkpoints_.erase(std::next(checkpoints_.begin()), checkpoints_.end());
  edits_.clear();
  printed_ = 0;
  present_ = replay_to(kFirstTick);
}

void Timeline::catch_up_with(const Timeline& other) {
  edits_ = other.edits_;
  printed_ = other.printed_;
  hand_over(*other.present_, *present_, edits_);
  run_to(*present_, other.now());
}

void Timeline::record(const std::vector<Edit>& edits) {
  // The first checkpoint is from before any edit, and the others are from after those of their tick.
  checkpoints_.erase(checkpoints_.lower_bound(std::max(now(), kFirstTick + 1)), checkpoints_.end());
  std::erase_if(edits_, [&](const Edit& edit) { return edit.tick > now(); });
  edits_.insert(edits_.end(), edits.begin(), edits.end());
  present_->call([](Worker& worker) { worker.aim(std::make_unique<Goal>()); });
  present_->call([](Worker& worker, const std::vector<Edit>& all) { worker.set_edits(all); }, edits_);
  printed_ = present_->progress().printed_before + present_->progress().printed.size();
}

std::unique_ptr<Replica> Timeline::replay_to(Tick tick) {
  std::unique_ptr<Replica> replica = checkpoint_at_or_before(tick).fork();
  hand_over(*present_, *replica, edits_);
  run_to(*replica, tick);
  return replica;
}

void Timeline::run_to(Replica& replica, Tick tick) {
  while (replica.tick() < tick && !replica.progress().has_ended) {
    if (interrupt_requested.exchange(false)) throw Interrupted();
    run_leg(replica, tick);
  }
}

void Timeline::run_leg(Replica& replica, Tick until) {
  replica.run({until, spacing_});
  const Progress& progress = replica.progress();
  if (const uint64_t total = progress.printed_before + progress.printed.size(); total > printed_) {
    print_(std::string_view(progress.printed).substr(printed_ - progress.printed_before));
    printed_ = total;
  }
  const Replica& last = checkpoint_at_or_before(progress.tick);
  if (!progress.has_ended && last.tick() != progress.tick && progress.age - last.progress().age >= spacing_)
    keep(replica);
}

void Timeline::keep(Replica& replica) {
  // A fork takes longer as memory grows, and so do the page faults after it.
  constexpr double kRunningPerFork = 16;
  const auto start = std::chrono::steady_clock::now();
  checkpoints_[replica.tick()] = replica.fork();
  spacing_ =
      std::clamp<Seconds>(kRunningPerFork * (std::chrono::steady_clock::now() - start), kLeastSpacing, kMostSpacing);
  if (checkpoints_.size() > kMostCheckpoints) thin_out(replica.progress().age);
}

/// Drops the one that leaves the smallest gap for its distance from where the work is, so gaps grow geometrically.
void Timeline::thin_out(Seconds newest) {
  const auto age_of = [](auto entry) { return entry->second->progress().age; };
  auto victim = checkpoints_.end();
  double least = 0;
  for (auto each = std::next(checkpoints_.begin()); std::next(each) != checkpoints_.end(); ++each) {
    const Seconds distance = std::min(abs(age_of(each) - newest), abs(age_of(each) - present_->progress().age));
    const double loss = abs(age_of(std::next(each)) - age_of(std::prev(each))) / (distance + kLeastSpacing);
    if (victim == checkpoints_.end() || loss < least) std::tie(victim, least) = std::pair(each, loss);
  }
  checkpoints_.erase(victim);
}

Replica& Timeline::checkpoint_at_or_before(Tick tick) const {
  return *std::prev(checkpoints_.upper_bound(tick))->second;
}

}  // namespace ptxrun::debug
