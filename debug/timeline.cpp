#include "debug/timeline.h"

#include <fcntl.h>

#include <algorithm>

namespace ptxrun::debug {
namespace {

/// How long a process runs before it answers, and so how long an interrupt may have to wait.
constexpr Seconds kSlice{0.04};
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
      checkpoints_(
          std::make_unique<Process>(Channel(fcntl(first_process_.channel().descriptor(), F_DUPFD_CLOEXEC, 0)))),
      current_(checkpoints_->fork(kFirstTick)) {}

Timeline::~Timeline() {
  current_.reset();
  checkpoints_.reset();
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
    const Tick checkpoint = checkpoints_->at_or_before(end - 1).tick();
    const Tick start = end - checkpoint > 2 * window ? end - window : checkpoint;
    const std::unique_ptr<Process> searcher = replay_to(start);
    if (start != checkpoints_->at_or_before(start).tick()) checkpoints_->add(*searcher);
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
  checkpoints_->drop_from(kFirstTick, *current_);
  edits_.clear();
  printed_ = 0;
  current_ = replay_to(kFirstTick);
}

void Timeline::catch_up_with(const Timeline& other) {
  checkpoints_->budget = other.checkpoints_->budget;
  edits_ = other.edits_;
  printed_ = other.printed_;
  hand_over(*other.current_, *current_, edits_);
  run_to(*current_, other.now());
}

void Timeline::record(const std::vector<Edit>& edits) {
  // The first checkpoint is from before any edit, and the others are from after those of their tick.
  checkpoints_->drop_from(now(), *current_);
  std::erase_if(edits_, [&](const Edit& edit) { return edit.tick > now(); });
  edits_.insert(edits_.end(), edits.begin(), edits.end());
  current_->call([](Stub& stub) { stub.set_monitor(std::make_unique<Monitor>()); });
  current_->call([](Stub& stub, const std::vector<Edit>& all) { stub.set_edits(all); }, edits_);
  printed_ = current_->progress().printed_before + current_->progress().printed.size();
}

void Timeline::set_budget(uint64_t bytes) {
  checkpoints_->budget = bytes;
  keep_to_budget();
}

std::unique_ptr<Process> Timeline::replay_to(Tick tick) {
  std::unique_ptr<Process> process = checkpoints_->fork(tick);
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
  process.run({until, kSlice});
  const Progress& progress = process.progress();
  if (const uint64_t total = progress.printed_before + progress.printed.size(); total > printed_) {
    print_(std::string_view(progress.printed).substr(printed_ - progress.printed_before));
    printed_ = total;
  }
  if (checkpoints_->is_due(process)) checkpoints_->add(process);
  checkpoints_->thin_out(process, *current_);
}

}  // namespace ptxrun::debug
