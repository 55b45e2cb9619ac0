#include "debug/worker.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "interp/sanitize/sanitizer.h"
#include "support/errors.h"

namespace ptxrun::debug {
namespace {

/// A register that is yet to be written would otherwise show what an earlier block or call left there.
void clear_registers(const machine::Activation& call, const machine::ThreadSet& threads) {
  std::vector<machine::Slot> slots = call.code->register_slots;
  for (const machine::ParameterLocation& input : call.code->inputs) {
    for (const machine::Slot& passed : input.slots)
      std::erase_if(slots, [&](const machine::Slot& slot) { return slot.offset == passed.offset; });
  }
  for (const machine::Slot& slot : slots) call.registers.fill(slot, threads, 0);
}

}  // namespace

Worker::Worker(const Target& target, Channel channel)
    : scene{{target.program.get(), target.buffers}}, channel_(channel) {}

void Worker::serve(const Target& target, bool sanitize, Channel channel) {
  // Forks outlive their parents in any order. This process takes in the orphans, and none is left as a zombie.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  signal(SIGCHLD, SIG_IGN);
  Worker worker(target, channel);
  sanitize::Sanitizer sanitizer;
  worker.scene.reports = &sanitizer.reports.all();
  std::vector<machine::Observer*> observers;
  if (sanitize) observers = sanitizer.observers();
  observers.insert(observers.end(), {&worker, worker.goal_.get()});
  worker.reply([&]() -> std::string {
    target.run(observers);
    throw BadInput("no kernel was launched");
  });
  worker.leave();
}

void Worker::aim(std::unique_ptr<Goal> goal) {
  *std::ranges::find(scene.grid->config.observers.all, goal_.get()) = goal.get();
  goal_ = std::move(goal);
}

void Worker::set_edits(std::vector<Edit> edits) {
  edits_ = std::move(edits);
  repeat_edits();
}

void Worker::run(Leg leg) {
  leg_ = leg;
  leg_start_ = Clock::now();
}

void Worker::split() {
  const Channel other = channel_.receive_channel();
  const pid_t child = fork();
  if (child < 0) {
    const std::string error = fmt::format("cannot make a checkpoint: {}", std::strerror(errno));
    close(other.descriptor());
    throw CannotRunHere(error);
  }
  close((child == 0 ? channel_ : other).descriptor());
  if (child != 0) return;
  channel_ = other;
  is_first_ = false;
  // It is the parent that goes on with what it was looking for.
  aim(std::make_unique<Goal>());
  run({scene.tick});
}

Progress Worker::take_progress() {
  progress_.tick = scene.tick;
  progress_.has_ended = scene.has_ended;
  Progress taken = progress_;
  taken.hit = goal_->found;
  progress_.printed_before += std::exchange(progress_.printed, {}).size();
  return taken;
}

void Worker::on_launch(machine::Grid& grid) {
  scene.grid = &grid;
  grid.config.print = [this](std::string_view text) { progress_.printed += text; };
  leg_start_ = Clock::now();
}

void Worker::on_call(const machine::Step& step, const machine::Activation& callee,
                     const machine::CallSite& /*places*/) {
  clear_registers(callee, step.threads);
}

void Worker::on_block_start(machine::Block& block) {
  clear_registers(*block.here().activation, block.alive());
  const uint64_t index = scene.index_of(block);
  if (index >= scene.started.size()) scene.started.resize(index + 1);
  scene.started[index] = true;
}

void Worker::on_exit(machine::Block& block, const machine::ThreadSet& threads) {
  scene.last_to_exit = {scene.index_of(block), threads.first_thread()};
}

void Worker::before(const machine::Site& site, const machine::Step& step) {
  scene.block = &step.block;
  arrive(&site);
}

void Worker::on_block_end(machine::Block& /*block*/) { arrive(nullptr); }

void Worker::on_finish(machine::Grid& /*grid*/) {
  scene.has_ended = true;
  arrive(nullptr);
}

void Worker::on_fault(machine::Grid& grid, const Fault& fault) {
  scene.fault = fault;
  on_finish(grid);
}

void Worker::arrive(const machine::Site* site) {
  scene.site = site;
  ++scene.tick;
  goal_->look();
  if (edits_made_ < edits_.size()) repeat_edits();
  const bool has_hit = goal_->found && !goal_->is_backward();
  if (has_hit || scene.tick >= leg_->until || scene.has_ended || (site != nullptr && is_out_of_time())) pause();
}

bool Worker::is_out_of_time() {
  constexpr uint32_t kTicksBetweenClocks = 64;
  return ++ticks_unclocked_ % kTicksBetweenClocks == 0 && Clock::now() - leg_start_ > leg_->time;
}

void Worker::repeat_edits() {
  for (; edits_made_ < edits_.size() && edits_[edits_made_].tick == scene.tick; ++edits_made_) {
    scene.write(edits_[edits_made_].cell, edits_[edits_made_].bytes);
    goal_->on_edit();
  }
}

void Worker::pause() {
  do {
    progress_.age += Clock::now() - leg_start_;
    leg_.reset();
    reply([&] { return wire::pack(take_progress()); });
    while (!leg_) {
      const std::optional<std::string> request = channel_.receive();
      if (!request) leave();
      std::string_view arguments = *request;
      const auto handler = wire::take<Handler>(arguments);
      reply([&] { return handler(*this, arguments); });
    }
  } while (scene.has_ended || leg_->until <= scene.tick);
}

void Worker::reply(const std::function<std::string()>& work) {
  try {
    const std::string result = work();
    if (!leg_) channel_.send(wire::pack(Status::kDone) + result);
  } catch (const BadInput& error) {
    channel_.send(wire::pack(Status::kBadInput) + error.what());
  } catch (const CannotRunHere& error) {
    channel_.send(wire::pack(Status::kCannotRunHere) + error.what());
  } catch (const std::bad_alloc&) {
    channel_.send(wire::pack(Status::kCannotRunHere) + "out of memory");
  }
}

void Worker::leave() const {
  close(channel_.descriptor());
  // With SIGCHLD ignored, this returns once every descendant has gone.
  if (is_first_) TEMP_FAILURE_RETRY(wait(nullptr));
  _exit(0);
}

}  // namespace ptxrun::debug
