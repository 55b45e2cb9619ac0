// Taints within one thread's registers, and the reports.
#include "interp/sanitize/taint/tracker.h"

#include <fmt/format.h>

#include "interp/machine/address_names.h"
#include "interp/sanitize/checks.h"

namespace ptxrun::sanitize {
namespace {

std::string name_of_read(const Origin& origin, const machine::GlobalMemory& memory) {
  if (const auto* const reg = std::get_if<const ir::Register*>(&origin.read))
    return *reg == &kCarryFlag ? "the carry flag" : fmt::format("register '{}'", (*reg)->name);
  if (const auto* const name = std::get_if<const std::string*>(&origin.read)) return **name;
  if (const auto* const absent = std::get_if<Origin::AbsentLane>(&origin.read))
    return fmt::format("lane {}", absent->lane);
  const uint64_t address = std::get<Origin::GlobalAddress>(origin.read).address;
  return memory.region_near(address).contains(address, 1) ? machine::describe_address(memory, address)
                                                          : "a block from malloc";
}

std::string why_undefined(const Origin& origin) {
  const auto* const absent = std::get_if<Origin::AbsentLane>(&origin.read);
  if (absent == nullptr) return "was read while uninitialized";
  return (absent->members >> absent->lane & 1) != 0
             ? "took no part in the shuffle"
             : fmt::format("is not in the shuffle's member mask {:#010x}", absent->members);
}

/// Tells later launches which bytes have been written. Another stream may have freed the memory meanwhile.
void keep_what_was_written(machine::GlobalMemory& memory, const MemoryTaints::Location& location, size_t size) {
  if (!memory.region_near(location.address).contains(location.address, size)) return;
  const uint64_t end = location.address + size;
  for (uint64_t at = location.address; at < end; ++at) {
    const uint64_t start = at;
    while (at < end && location.shadow->bits_at(at) != 0xFF) ++at;
    if (at != start) memory.shadow_at(start).mark_written(start, at - start);
  }
}

}  // namespace

void TaintTracker::report(const Actor& user, std::string_view what, const Origin& origin) {
  const Grid& grid = launch_->grid;
  const Kind kind = std::holds_alternative<Origin::AbsentLane>(origin.read) ? Kind::kMemberMask : Kind::kUninitialized;
  reports_.add(kind, *user.site, origin.reader.site, [&] {
    const std::string name = name_of_read(origin, grid.config.memory);
    return Report{kind,
                  fmt::format("{} depends on {}, which {}", what, name, why_undefined(origin)),
                  {user.side(grid.config.threads, "use"), origin.reader.side(grid.config.threads, "read of " + name)}};
  });
}

void TaintTracker::on_launch(Grid& grid) { launch_.emplace(grid); }

void TaintTracker::on_block_start(Block& block) {
  MemoryTaints& memory = launch_->memory;
  const Grid& grid = block.grid;
  const auto forget = [&](const std::byte* at, size_t size) {
    if (size == 0) return;
    const MemoryTaints::Location location = memory.find(block, 0, at);
    memory.forget(location, size);
    if (location.shadow->space == isa::Space::kGlobal) launch_->unwritten.emplace_back(location, size);
  };
  if (launch_->blocks.empty()) {
    // Nothing is known of what the host or other launches have written to older blocks from malloc.
    for (const auto* allocation : grid.config.memory.list()) {
      const machine::Region& region = allocation->region;
      allocation->shadow.for_each_unwritten(
          region.base, region.size, [&](uint64_t offset, uint64_t size) { forget(region.host + offset, size); });
    }
  }
  launch_->blocks[&block] = {};
  const machine::Kernel& kernel = grid.config.kernel;
  const bool has_reserved =
      kernel.shared_begin == 0 && !kernel.has_bare_shared_addresses &&
      kernel.dynamic_shared_offset >= kernel.static_shared_bytes + block.config.limits().reserved_shared_bytes;
  const size_t reserved = has_reserved ? block.config.limits().reserved_shared_bytes : 0;
  forget(block.shared.data() + reserved, block.shared.size() - reserved);

  const Activation& call = *block.here().activation;
  begin_call(block, call, block.alive());
  const uint32_t frame = call.registers.read32(call.code->frame_pointer, 0);
  if (frame == machine::LocalMemory::kTop) return;
  block.alive().for_each([&](uint32_t thread) { forget_stack(block, thread, frame, machine::LocalMemory::kTop); });
}

void TaintTracker::begin_call(const Block& block, const Activation& call, const ThreadSet& threads) {
  // What the other registers held in an earlier call is overwritten before it is read.
  RegisterTaints& registers = registers_of(block, &call);
  for (const ir::Register* reg : launch_->plans.unset_in(*call.code)) registers.forget(*reg, threads);
  registers.forget(kCarryFlag, threads);
}

void TaintTracker::on_finish(Grid& grid) {
  launch_->memory.for_each_tainted_output([&](const Actor& writer, uint64_t address, Hole hole, const Origin& origin) {
    const bool is_from_memory = std::holds_alternative<const std::string*>(origin.read) ||
                                std::holds_alternative<Origin::GlobalAddress>(origin.read);
    if (is_from_memory && origin.is_only_copied &&
        looks_like_padding(hole, address, *writer.site->code->function, *writer.site->instruction))
      return;
    report(writer, "the output at " + machine::describe_address(grid.config.memory, address), origin);
  });
  for (const auto& [location, size] : launch_->unwritten) keep_what_was_written(grid.config.memory, location, size);
  launch_.reset();
}

void TaintTracker::on_yield(Grid& grid) {
  for (const auto& [location, size] : launch_->unwritten) {
    if (location.shadow->has_changed) keep_what_was_written(grid.config.memory, location, size);
  }
  for (const auto& [location, size] : launch_->unwritten) location.shadow->has_changed = false;
}

/// A kernel may have been waiting for the host, or for a kernel on another device, to write its input.
void TaintTracker::on_resume(Grid& grid) {
  machine::GlobalMemory& memory = grid.config.memory;
  for (const auto& range : std::exchange(launch_->unwritten, {})) {
    const Location& start = range.first;
    if (!memory.region_near(start.address).contains(start.address, range.second)) continue;
    uint64_t next = 0;
    const auto define_up_to = [&](uint64_t end) {
      for (; next < end; ++next) {
        if (start.shadow->bits_at(start.address + next) == 0xFF) MemoryTaints::define(start + next, 1);
      }
    };
    memory.shadow_at(start.address)
        .for_each_unwritten(start.address, range.second, [&](uint64_t offset, uint64_t size) {
          define_up_to(offset);
          launch_->unwritten.emplace_back(start + offset, size);
          next = offset + size;
        });
    define_up_to(range.second);
  }
}

RegisterTaints& TaintTracker::switch_to(const Block& block, const Activation* call) {
  auto found = launch_->calls.find(call);
  if (found == launch_->calls.end())
    found = launch_->calls.try_emplace(call, block, *call->code, launch_->blocks[&block].module_registers).first;
  launch_->latest_call = call;
  launch_->latest_registers = &found->second;
  return found->second;
}

Taint TaintTracker::read(const TaintPlan::Input& input, const Block& block, uint32_t thread) {
  Taint taint = registers_of(block).read(input.value->reg, thread, *block.here().op().site);
  taint.bits &= input.bits;
  return taint;
}

void TaintTracker::before(const Site& site, const Step& step) {
  const TaintPlan& plan = launch_->plans[site];
  const RegisterTaints& registers = registers_of(step.block);
  has_tainted_register_ =
      std::ranges::any_of(plan.registers, [&](const auto* reg) { return registers.may_be_tainted(*reg); });
  accesses_ = 0;
  if (has_tainted_register_) check_uses(plan, site, step);
  if (has_tainted_register_ || plan.runs_without_taint) propagate(plan, site, step);
}

void TaintTracker::propagate(const TaintPlan& plan, const Site& site, const Step& step) {
  forget_parameters(plan, step);
  switch (plan.action) {
    case Action::kCompute: return compute(plan, step);
    case Action::kMma: return gather_for_mma(plan, site, step);
    case Action::kCall: return check_system_call(site, step);
    case Action::kDiscard: return discard(site, step);
    case Action::kAllocate: allocate(site, step); break;
    // A result may be an input too, which a later event will read.
    case Action::kAtomic:
    case Action::kCollective:
    case Action::kReduceAtBarrier: return;
    default: break;
  }
  define_results(plan, step);
}

void TaintTracker::check_uses(const TaintPlan& plan, const Site& site, const Step& step) {
  RegisterTaints& registers = registers_of(step.block);
  for (const TaintPlan::Use& use : plan.uses) {
    const bool is_guard = site.guard && use.value == &*site.instruction->guard;
    const ThreadSet& users = is_guard ? step.block.scheduler.running().threads : step.threads;
    for (const uint32_t warp : users.warps()) {
      for (const uint32_t lane : SetBits(users[warp] & use.lanes & registers.tainted_lanes(use.value->reg, warp))) {
        const uint32_t thread = warp * kWarpSize + lane;
        if (const Taint taint = read(use, step.block, thread))
          report(Actor::in(step.block, thread), use.as, taint.origin);
      }
    }
  }
}

void TaintTracker::define_results(const TaintPlan& plan, const Step& step) {
  RegisterTaints& registers = registers_of(step.block);
  for (const ir::Register* result : plan.results) {
    for (const uint32_t warp : step.threads.warps()) registers.define(result, warp, step.threads[warp]);
  }
}

void TaintTracker::compute(const TaintPlan& plan, const Step& step) {
  RegisterTaints& registers = registers_of(step.block);
  const ThreadSet& present = step.block.scheduler.running().threads;
  for (const uint32_t warp : present.warps()) {
    const Lanes tainted_guard = plan.guard ? present[warp] & registers.tainted_lanes(plan.guard->value->reg, warp) : 0;
    for (const uint32_t lane : SetBits(tainted_guard)) {
      const Taint taint = read(*plan.guard, step.block, warp * kWarpSize + lane).smeared();
      for (const ir::Register* result : plan.results) registers.write(result, warp * kWarpSize + lane, taint);
    }
    const Lanes defined_guard = step.threads[warp] & ~tainted_guard;
    Lanes tainted = 0;
    for (const TaintPlan::Input& input : plan.inputs) tainted |= registers.tainted_lanes(input.value->reg, warp);
    for (const uint32_t lane : SetBits(defined_guard & tainted)) compute_in(plan, step.block, warp * kWarpSize + lane);
    for (const ir::Register* result : plan.results) registers.define(result, warp, defined_guard & ~tainted);
  }
}

void TaintTracker::compute_in(const TaintPlan& plan, const Block& block, uint32_t thread) {
  taints_.clear();
  bits_.clear();
  for (const TaintPlan::Input& input : plan.inputs) {
    taints_.push_back(read(input, block, thread));
    bits_.push_back({value_of(*input.value, block, thread) & input.bits, taints_.back().bits});
  }
  // The origin is that of an input whose taint changes the result's, or else of the first tainted input.
  const auto origin_of = [&](size_t result, Uint128 undefined) {
    const auto is_tainted = [](const Taint& taint) { return taint.bits != 0; };
    const bool has_choice = std::ranges::count_if(taints_, is_tainted) > 1;
    for (size_t i = 0; has_choice && i < bits_.size(); ++i) {
      bits_[i].undefined = 0;
      const bool matters = plan.rule(bits_, result) != undefined;
      bits_[i].undefined = taints_[i].bits;
      if (matters) return taints_[i].origin;
    }
    return std::ranges::find_if(taints_, is_tainted)->origin;
  };
  const bool has_taint = std::ranges::any_of(bits_, &Bits::undefined);
  for (size_t i = 0; i < plan.results.size(); ++i) {
    const Uint128 undefined = has_taint ? plan.rule(bits_, i) : 0;
    Taint taint = undefined != 0 ? Taint{undefined, origin_of(i, undefined)} : Taint();
    taint.origin.is_only_copied &= plan.only_moves_bits;
    registers_of(block).write(plan.results[i], thread, taint);
  }
}

Check taint_tracker(Reports& reports, bool /*ends_program*/) { return std::make_unique<TaintTracker>(reports); }

}  // namespace ptxrun::sanitize
