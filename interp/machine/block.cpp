#include "interp/machine/block.h"

#include <fmt/format.h>

#include "interp/ir/source_frames.h"
#include "interp/machine/cluster.h"
#include "support/text.h"

namespace ptxrun::machine {
namespace {

constexpr ThreadSet kOneWarp = ThreadSet::first(kWarpSize);
constexpr uint64_t kMostStackGap = 512;
/// The SpinDetector runs between rounds, so a round that grows longer than this is ended where no thread can tell.
constexpr uint64_t kStepsInLongRound = 1 << 21;

std::optional<SeededOrder> seeded_order_for(const LaunchConfig& config) {
  if (!config.schedule) return std::nullopt;
  return SeededOrder(config.schedule, config.kernel.entry().function->module->target.architecture.sm < 70);
}

Region bounds_of(Bytes& shared, const Kernel& kernel) {
  const uint32_t skipped = kernel.has_bare_shared_addresses ? kernel.dynamic_shared_offset : 0;
  return {kernel.shared_begin + skipped, shared.size() - skipped, shared.data() + skipped};
}

/// ThreadSet::size() for the threads that have a bit in `mask_of(warp)`. Most warps are whole or empty.
template <class Mask>
uint32_t count_where(const ThreadSet& threads, const Mask& mask_of) {
  uint32_t total = 0;
  for (const uint32_t warp : threads.warps()) {
    const Lanes lanes = threads[warp] & mask_of(warp);
    total += lanes == kAllLanes ? kWarpSize : lanes == 0 ? 0 : count(lanes);
  }
  return total;
}

uint32_t count_holding(const Registers& registers, const Slot& predicate, const ThreadSet& threads) {
  const Column<Lanes> masks = registers.column<Lanes>(predicate);
  const Lanes inversion = predicate.inverted ? kAllLanes : 0;
  return count_where(threads, [&](uint32_t warp) { return *masks[warp] ^ inversion; });
}

}  // namespace

Fault::Frame frame_at(const ir::Function& function, const ir::Instruction* instruction) {
  const ir::Module& module = *function.module;
  const std::string_view text = instruction != nullptr ? instruction->text : function.name;
  Fault::Frame frame{std::string(function.name),
                     module.source->name(),
                     module.source->position_of(text).line,
                     single_spaced(text),
                     {}};
  if (instruction == nullptr) return frame;
  frame.source_frames = ir::nearest_source_frames(function, *instruction);
  if (!frame.source_frames.empty() && instruction->source_line.line != 0)
    frame.source = frame.source_frames.front().place();
  return frame;
}

Block::Block(Grid& own_grid, Cluster& own_cluster, uint32_t own_rank)
    : grid(own_grid),
      config(own_grid.config),
      cluster(own_cluster),
      rank(own_rank),
      shared(config.kernel.dynamic_shared_offset + config.dynamic_shared_bytes - config.kernel.shared_begin),
      shared_bounds(bounds_of(shared, config.kernel)),
      local(config.warps_per_block() * kWarpSize),
      calls(config.kernel, config.warps_per_block()),
      scheduler(seeded_order_for(config)),
      barriers(*this),
      collectives(*this),
      mbarriers(*this),
      tensor_memory(*this),
      async(config.completes_late),
      all_threads_(ThreadSet::first(static_cast<uint32_t>(config.threads.volume()))) {}

void Block::start(Dim3 block_index) {
  index = block_index;
  alive_ = all_threads_;
  config.variation.fill(shared, grid.steps);
  local.clear();
  calls.clear(config.variation);
  barriers.clear();
  tensor_memory.clear();
  scheduler.clear();

  const Code& entry = config.kernel.entry();
  here_ = {calls.enter({}, entry, alive_.size()), 0};
  const Registers& registers = here_.activation->registers;
  const auto push_frame = [&](uint32_t thread) {
    const uint64_t gap = config.variation.bits() % kMostStackGap;
    return push(thread, LocalMemory::kTop, gap + config.kernel.module_local_bytes + entry.frame_size,
                entry.frame_alignment);
  };
  const uint32_t frame = locating_faults([&] { return push_frame(0); });
  if (config.variation) alive_.for_each(push_frame);
  registers.fill(entry.frame_pointer, alive_, frame);
  registers.fill(entry.stack_pointer, alive_, frame);
  preset_registers(*here_.activation, alive_);
  if (!std::exchange(has_started_, true)) {
    for (const Op& op : entry.ops) {
      if (op.is_hoisted) op.run({*this, registers, op.is_uniform ? kOneWarp : alive_});
    }
  }
  scheduler.resume(here_, alive_);
}

void Block::begin_round() {
  round_start_ = grid.steps;
  scheduler.begin_round(grid.time());
}

bool Block::run_ready_threads() {
  return locating_faults([&] {
    bool ran = false;
    const bool observed = !config.kernel.sites.empty();
    if (config.kernel.counter_count != 0) [[unlikely]] {
      for (; scheduler.choose(); ran = true) observed ? run_group<true, true>() : run_group<false, true>();
      return ran;
    }
    for (; scheduler.choose(); ran = true) observed ? run_group<true, false>() : run_group<false, false>();
    return ran;
  });
}

void Block::tell_before(const Site& site) {
  const uint32_t audience = config.observers.audience_of(site).before;
  if (audience == 0) return;
  const ThreadSet& present = scheduler.running().threads;
  const Registers& registers = here_.activation->registers;
  if (!site.guard)
    return config.observers.tell_only<&Observer::before>(audience, site, Step{*this, registers, present});
  const ThreadSet passing = registers.holding(*site.guard, present);
  config.observers.tell_only<&Observer::before>(audience, site, Step{*this, registers, passing});
}

template <bool Observed, bool Counted>
void Block::run_group() {
  Group& group = scheduler.running();
  const Registers& registers = group.position.activation->registers;
  const Op* const ops = group.position.activation->code->ops.data();
  const uint32_t warps = group.threads.warp_count();
  uint64_t* const counters = grid.counters;
  const uint32_t size = Counted ? count_where(group.threads, [](uint32_t /*warp*/) { return kAllLanes; }) : 0;
  do {
    here_ = group.position;
    const Op& op = ops[group.position.pc];
    if (Observed && op.begins_site) tell_before(*op.site);
    ++group.position.pc;
    if (!(Observed || Counted) || !op.ends_site) grid.steps += warps;
    if (grid.steps > grid.next_check) [[unlikely]]
      check_progress();
    if (Counted) counters[op.arrivals] += size;
    if (!op.guard) {
      if (Counted && op.passes != 0) counters[op.passes] += count_holding(registers, op.slots.back(), group.threads);
      if (!op.is_hoisted) op.run({*this, registers, op.is_uniform ? kOneWarp : group.threads});
      continue;
    }
    const Column<Lanes> masks = registers.column<Lanes>(*op.guard);
    const Lanes inversion = op.guard->inverted ? kAllLanes : 0;
    Lanes passing = 0;
    Lanes failing = 0;
    for (const uint32_t warp : group.threads.warps()) {
      passing |= group.threads[warp] & (*masks[warp] ^ inversion);
      failing |= group.threads[warp] & ~(*masks[warp] ^ inversion);
    }
    if (Counted && passing != 0)
      counters[op.passes] += failing == 0 ? size : count_holding(registers, *op.guard, group.threads);
    if (failing == 0) {
      op.run({*this, registers, group.threads});
    } else if (passing != 0) {
      op.run({*this, registers, registers.holding(*op.guard, group.threads)});
    }
  } while (scheduler.may_continue());
}

void Block::exit(ThreadSet threads) {
  if (tensor_memory.is_in_use() && threads.size() == alive_.size()) throw tensor_memory.leak(threads.first_thread());
  config.observers.tell<&Observer::on_exit>(*this, threads);
  scheduler.suspend(threads);
  alive_.remove(threads);
  const uint32_t size = threads.size();
  for (Activation* activation = here_.activation; activation != nullptr; activation = activation->caller) {
    calls.leave(activation, size);
  }
  collectives.on_exit();
  barriers.on_exit();
  cluster.on_exit();
}

uint32_t Block::push(uint32_t thread, uint32_t top, uint64_t size, uint32_t alignment) {
  const uint32_t most = config.limits().max_stack_bytes;
  const uint32_t address = size <= most ? (top - static_cast<uint32_t>(size)) & ~(alignment - 1) : 0;
  if (LocalMemory::kTop - address > most) {
    throw ThreadFault{FaultKind::kStackOverflow, thread, fmt::format("a thread's stack holds {} KiB", most / 1024)};
  }
  local.grow_to(address);
  if (config.variation && size != 0)
    config.variation.fill({local.at(thread, address), top - address}, grid.steps + thread);
  return address;
}

void Block::preset_registers(const Activation& activation, const ThreadSet& threads) const {
  for (const Slot& slot : activation.code->maybe_uninitialized) {
    activation.registers.fill(slot, threads, 0);
    if (!config.variation) continue;
    threads.for_each([&](uint32_t thread) {
      const uint64_t bits = config.variation.bits(grid.steps, slot.offset, thread);
      activation.registers.write(slot, thread, slot.is_predicate() ? bits & 1 : Uint128{bits} << 64 | bits);
    });
  }
}

void Block::check_progress() {
  const uint32_t thread = scheduler.running().threads.first_thread();
  if (grid.steps > grid.step_deadline) {
    throw ThreadFault{FaultKind::kStepLimit, thread,
                      config.max_steps
                          ? fmt::format("the kernel ran more than {} warp instructions", *config.max_steps)
                          : fmt::format("no block finished in {} warp instructions; if the kernel is not stuck, "
                                        "set a limit with --max-steps or PTXRUN_MAX_STEPS",
                                        kWatchdogSteps)};
  }
  if (grid.steps - round_start_ > kStepsInLongRound && !cluster.has_mbarrier_waiters()) scheduler.end_round_early();
  // All groups share an instruction's temporaries, so a group is preempted only between instructions.
  const Position next = scheduler.running().position;
  const bool ends_instruction =
      next.pc == next.activation->code->ops.size() || next.op().instruction != here_.op().instruction;
  if (grid.preempts && ends_instruction && scheduler.has_polled()) scheduler.preempt();
  grid.may_await_host |= scheduler.has_polled();
  check_in(grid,
           [&](FaultKind kind, std::string message) { return locate({kind, thread, std::move(message)}, here_); });
}

Fault Block::locate(const ThreadFault& fault, Position position) const {
  Fault located{fault.kind,
                fault.message,
                std::string(config.kernel.entry().function->name),
                index,
                config.threads.position_of(fault.thread),
                {},
                fault.global_address};
  for (Position at = position; at.activation != nullptr; at = at.caller()) {
    located.stack.push_back(frame_at(at));
  }
  return located;
}

}  // namespace ptxrun::machine
