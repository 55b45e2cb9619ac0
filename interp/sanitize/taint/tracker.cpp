// Taints within one thread's registers, and the reports.
#include "interp/sanitize/taint/tracker.h"

#include "interp/machine/address_names.h"
#include "interp/sanitize/checks.h"

namespace ptxrun::sanitize {
namespace {

Kind kind_of(const Origin& origin) {
  if (const auto* const history = std::get_if<const History*>(&origin.read)) return (*history)->kind;
  return std::holds_alternative<Origin::AbsentLane>(origin.read) ? Kind::kMemberMask : Kind::kUninitialized;
}

}  // namespace

void TaintTracker::report(const Actor& user, std::string_view what, const Origin& origin) {
  reports_.add(kind_of(origin), *user.site, origin.reader.site, [&] {
    return launch_->memory.history_of(origin).report(what, user.side(launch_->grid.config.threads, "use"));
  });
}

void TaintTracker::on_launch(Grid& grid) {
  launch_.emplace(grid, carried_);
  if (carried_ != nullptr && launch_->plans.stores_to_surfaces) carried_->on_surface_stores();
}

machine::Interest TaintTracker::interest_in(const Site& site) {
  const TaintPlan& plan = launch_->plans[site];
  const bool accesses = plan.action != Action::kCompute && plan.space != isa::Space::kConst;
  return {accesses || !plan.registers.empty() || plan.runs_without_taint, plan.action == Action::kAllocate, accesses};
}

void TaintTracker::on_block_start(Block& block) {
  MemoryTaints& memory = launch_->memory;
  launch_->blocks[&block] = {};
  const machine::Kernel& kernel = block.config.kernel;
  const bool has_reserved =
      kernel.shared_begin == 0 && !kernel.has_bare_shared_addresses &&
      kernel.dynamic_shared_offset >= kernel.static_shared_bytes + block.config.limits().reserved_shared_bytes;
  const size_t reserved = has_reserved ? block.config.limits().reserved_shared_bytes : 0;
  if (block.shared.size() > reserved)
    MemoryTaints::forget(memory.find(block, 0, block.shared.data() + reserved), block.shared.size() - reserved);

  begin_call(block, *block.here().activation, block.alive());
  if (!launch_->plans[kernel.entry()].has_stack_variables && kernel.module_local_bytes == 0) return;
  const std::span<const std::byte> stacks = block.local.bytes();
  MemoryTaints::forget(memory.on_stacks(block, 0, stacks.data()), stacks.size());
}

void TaintTracker::begin_call(const Block& block, const Activation& call, const ThreadSet& threads) {
  // What the other registers held in an earlier call is overwritten before it is read.
  for (const ir::Register* reg : launch_->plans[*call.code].unset) registers_of(block, &call).forget(*reg, threads);
  if (launch_->plans.uses_carry_flag) registers_of(block, &call).forget(kCarryFlag, threads);
}

void TaintTracker::check_outputs() {
  launch_->memory.for_each_tainted_output([&](const TaintShadow::Stored& stored, uint64_t address, Hole hole) {
    const Origin& origin = stored.origin;
    const Actor& writer = stored.writer;
    // The host may never look at what is only a copy.
    if (origin.is_only_copied && carried_ != nullptr) return;
    const bool is_from_memory = std::holds_alternative<const std::string*>(origin.read) ||
                                std::holds_alternative<Origin::GlobalAddress>(origin.read);
    if (is_from_memory && origin.is_only_copied &&
        looks_like_padding(hole, address, *writer.site->code->function, *writer.site->instruction))
      return;
    const machine::LaunchConfig& config = launch_->grid.config;
    reports_.add(kind_of(origin), *writer.site, origin.reader.site, [&] {
      History own = launch_->memory.history_of(origin);
      own.last_move = {};
      return own.report("the output at " + machine::describe_address(config.memory, address),
                        writer.side(config.threads, "use"));
    });
  });
}

void TaintTracker::on_finish(Grid& /*grid*/) {
  check_outputs();
  launch_.reset();
}

void TaintTracker::on_yield(Grid& /*grid*/) {
  if (carried_ != nullptr) check_outputs();
  launch_->memory.let_go_of_global_memory();
}

void TaintTracker::on_fault(Grid& /*grid*/, const Fault& /*fault*/) { launch_->memory.let_go_of_global_memory(); }

RegisterTaints& TaintTracker::switch_to(const Block& block, const Activation* call) {
  auto found = launch_->calls.find(call);
  if (found == launch_->calls.end()) {
    RegisterTaints made(block, launch_->plans[*call->code].register_count, launch_->blocks[&block].module_registers,
                        launch_->has_register_taints);
    found = launch_->calls.emplace(call, std::move(made)).first;
  }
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
  has_tainted_register_ = false;
  if (launch_->has_register_taints) {
    const RegisterTaints& registers = registers_of(step.block);
    for (const ir::Register* reg : plan.registers) has_tainted_register_ |= registers.may_be_tainted(*reg);
  }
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
    case Action::kAllocate: note_stack_tops(step); break;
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
  // A loop asks whether its compare-and-swap succeeded, and does the same work whatever the undefined bits were.
  const auto is_swapped = [](const Taint& taint) { return taint && taint.origin.is_swapped; };
  const bool tests_swap = plan.tests_equality && taints_[0] && taints_[1] && std::ranges::any_of(taints_, is_swapped);
  const bool has_taint = !tests_swap && std::ranges::any_of(bits_, &Bits::undefined);
  for (size_t i = 0; i < plan.results.size(); ++i) {
    const Uint128 undefined = has_taint ? plan.rule(bits_, i) : 0;
    Taint taint = undefined != 0 ? Taint{undefined, origin_of(i, undefined)} : Taint();
    taint.origin.is_only_copied &= plan.only_moves_bits;
    taint.origin.is_swapped &= plan.only_moves_bits;
    if (plan.results[i] != nullptr) taint.bits &= every_bit_of(isa::bits_of(plan.results[i]->type));
    registers_of(block).write(plan.results[i], thread, taint.if_certain());
  }
}

Check taint_tracker(Reports& reports, GlobalTaints* carried) {
  return std::make_unique<TaintTracker>(reports, carried);
}

}  // namespace ptxrun::sanitize
