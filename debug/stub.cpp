#include "debug/stub.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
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

Stub::Stub(const Target& target, Channel channel)
    : inferior{{target.program.get(), target.buffers}}, channel_(channel) {}

void Stub::serve(const Target& target, bool sanitize, Channel channel) {
  // Forks outlive their parents in any order. This process takes in the orphans, and none is left as a zombie.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  signal(SIGCHLD, SIG_IGN);
  Stub stub(target, channel);
  sanitize::Sanitizer sanitizer;
  stub.inferior.symbols.tensor_log = &stub.inferior.tensor_log;
  stub.inferior.reports = &sanitizer.reports.all();
  std::vector<machine::Observer*> observers;
  if (sanitize) observers = sanitizer.observers();
  observers.insert(observers.end(), {&stub.inferior.tensor_log, &stub, stub.monitor_.get()});
  stub.reply([&]() -> std::string {
    target.run(observers);
    throw BadInput("no kernel was launched");
  });
  stub.leave();
}

void Stub::set_monitor(std::unique_ptr<Monitor> monitor) {
  inferior.grid->config.observers.replace(monitor_.get(), monitor.get());
  monitor_ = std::move(monitor);
}

void Stub::set_edits(std::vector<Edit> edits) {
  edits_ = std::move(edits);
  repeat_edits();
}

void Stub::run(TimeSlice slice) {
  slice_ = slice;
  slice_start_ = Clock::now();
}

void Stub::fork_child() {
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
  // Only the parent goes on with its search.
  set_monitor(std::make_unique<Monitor>());
  run({inferior.tick});
}

Progress Stub::take_progress() {
  progress_.tick = inferior.tick;
  progress_.has_ended = inferior.has_ended;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  progress_.faulted = static_cast<uint64_t>(usage.ru_minflt * getpagesize());
  progress_.resident = static_cast<uint64_t>(usage.ru_maxrss) << 10;
  Progress taken = progress_;
  taken.hit = monitor_->found;
  progress_.printed_before += std::exchange(progress_.printed, {}).size();
  return taken;
}

void Stub::on_launch(machine::Grid& grid) {
  inferior.grid = &grid;
  grid.config.print = [this](std::string_view text) { progress_.printed += text; };
  slice_start_ = Clock::now();
}

void Stub::on_call(const machine::Step& step, const machine::Activation& callee,
                   const machine::CallSite& /*call_site*/) {
  clear_registers(callee, step.threads);
}

void Stub::on_block_start(machine::Block& block) {
  clear_registers(*block.here().activation, block.alive());
  const uint64_t index = inferior.index_of(block);
  if (index >= inferior.started.size()) inferior.started.resize(index + 1);
  inferior.started[index] = true;
}

void Stub::on_exit(machine::Block& block, const machine::ThreadSet& threads) {
  inferior.last_to_exit = {inferior.index_of(block), threads.first_thread()};
}

void Stub::before(const machine::Site& site, const machine::Step& step) {
  inferior.block = &step.block;
  arrive(&site);
}

void Stub::on_block_end(machine::Block& /*block*/) { arrive(nullptr); }

void Stub::on_finish(machine::Grid& /*grid*/) {
  inferior.has_ended = true;
  arrive(nullptr);
}

void Stub::on_fault(machine::Grid& grid, const Fault& fault) {
  inferior.fault = fault;
  on_finish(grid);
}

void Stub::arrive(const machine::Site* site) {
  inferior.site = site;
  ++inferior.tick;
  monitor_->on_tick();
  if (edits_made_ < edits_.size()) repeat_edits();
  const bool has_hit = monitor_->found && !monitor_->is_backward();
  if (has_hit || inferior.tick >= slice_->until || inferior.has_ended || (site != nullptr && is_out_of_time())) pause();
}

bool Stub::is_out_of_time() {
  constexpr uint32_t kTicksBetweenClocks = 64;
  return ++ticks_unclocked_ % kTicksBetweenClocks == 0 && Clock::now() - slice_start_ > slice_->time;
}

void Stub::repeat_edits() {
  for (; edits_made_ < edits_.size() && edits_[edits_made_].tick == inferior.tick; ++edits_made_) {
    inferior.write(edits_[edits_made_].cell, edits_[edits_made_].bytes);
    monitor_->on_edit();
  }
}

void Stub::pause() {
  do {
    progress_.age += Clock::now() - slice_start_;
    slice_.reset();
    reply([&] { return wire::pack(take_progress()); });
    while (!slice_) {
      const std::optional<std::string> request = channel_.receive();
      if (!request) leave();
      std::string_view arguments = *request;
      const auto handler = wire::take<Handler>(arguments);
      reply([&] { return handler(*this, arguments); });
    }
  } while (inferior.has_ended || slice_->until <= inferior.tick);
}

void Stub::reply(const std::function<std::string()>& work) {
  try {
    const std::string result = work();
    if (!slice_) channel_.send(wire::pack(Status::kDone) + result);
  } catch (const BadInput& error) {
    channel_.send(wire::pack(Status::kBadInput) + error.what());
  } catch (const CannotRunHere& error) {
    channel_.send(wire::pack(Status::kCannotRunHere) + error.what());
  } catch (const std::bad_alloc&) {
    channel_.send(wire::pack(Status::kCannotRunHere) + "out of memory");
  }
}

void Stub::leave() const {
  close(channel_.descriptor());
  // With SIGCHLD ignored, this returns once every descendant has gone.
  if (is_first_) TEMP_FAILURE_RETRY(wait(nullptr));
  _exit(0);
}

}  // namespace ptxrun::debug
