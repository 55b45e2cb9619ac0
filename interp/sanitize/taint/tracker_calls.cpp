// Taints on their way through calls, and on the stack.
#include <utility>

#include "interp/machine/image.h"
#include "interp/sanitize/taint/tracker.h"

namespace ptxrun::sanitize {
namespace {

uint32_t frame_of(const Activation& call, uint32_t thread) {
  return call.registers.read32(call.code->frame_pointer, thread);
}
uint32_t stack_top_of(const Activation& call, uint32_t thread) {
  return call.registers.read32(call.code->stack_pointer, thread);
}

/// Null if an indirect call has no target.
const ir::Function* callee_of(const ir::Value& callee, const Block& block, uint32_t thread) {
  const machine::Kernel& kernel = block.config.kernel;
  if (callee.function != nullptr) return &kernel.image->program().definition(*callee.function);
  const auto found = kernel.by_address.find(static_cast<uint64_t>(value_of(callee, block, thread)));
  return found != kernel.by_address.end() ? found->second->function : nullptr;
}

}  // namespace

/// An argument or a result on one side of a call: a variable in the frame, or else registers.
class TaintTracker::Parameter {
 public:
  Parameter(TaintTracker& check, Block& block, const Activation& call, const ir::Operand& actual)
      : Parameter(check, block, call, actual.values.front().variable, actual.type) {
    if (in_memory() || !elements_.empty()) return;
    for (const ir::Value& value : actual.values) elements_.push_back(value.reg);
  }
  Parameter(TaintTracker& check, Block& block, const Activation& call, const ir::Parameter& formal)
      : Parameter(check, block, call, formal.variable, formal.type) {
    if (elements_.empty()) elements_ = formal.registers;
  }

  Taint read(uint32_t thread, const Site& site) const {
    if (in_memory()) return memory_.read(location(thread), std::min(size_, sizeof(Uint128)), site);
    Taint whole;
    for (size_t i = 0; i < elements_.size(); ++i) {
      const Taint part = registers_.read(elements_[i], thread, site);
      whole |= part.with((part.bits & every_bit_of(element_bits_)) << (i * element_bits_));
    }
    return whole;
  }
  void write(uint32_t thread, const Taint& taint, const Site& site) const {
    if (in_memory()) return memory_.write(location(thread), std::min(size_, sizeof(Uint128)), taint, site);
    for (size_t i = 0; i < elements_.size(); ++i)
      registers_.write(elements_[i], thread,
                       taint.with(taint.bits >> (i * element_bits_) & every_bit_of(element_bits_)));
  }

  void pass_to(const Parameter& to, const ThreadSet& threads, const Site& site) const {
    if (!in_memory() && !to.in_memory() && std::ranges::none_of(elements_, [&](const auto* reg) {
          return reg != nullptr && registers_.may_be_tainted(*reg);
        })) {
      for (const ir::Register* reg : to.elements_) {
        for (const uint32_t warp : threads.warps()) to.registers_.define(reg, warp, threads[warp]);
      }
      return;
    }
    threads.for_each([&](uint32_t thread) {
      if (!in_memory() || !to.in_memory()) return to.write(thread, read(thread, site), site);
      memory_.copy(location(thread), to.location(thread), size_, site);
    });
  }

 private:
  Parameter(TaintTracker& check, Block& block, const Activation& call, const ir::Variable* variable, isa::Type type)
      : memory_(check.launch_->memory),
        registers_(check.registers_of(block, &call)),
        block_(block),
        call_(call),
        element_bits_(8 * isa::bytes_of(type)) {
    if (const ir::Register* const scalar = check.launch_->plans.register_for(variable)) {
      elements_ = {scalar};
      element_bits_ = isa::bits_of(scalar->type);
      return;
    }
    const auto offset = call.code->frame_offsets.find(variable);
    if (offset == call.code->frame_offsets.end()) return;
    offset_ = offset->second;
    size_ = variable->size;
  }

  bool in_memory() const { return offset_.has_value(); }
  Location location(uint32_t thread) const {
    return memory_.find_local(block_, thread, frame_of(call_, thread) + *offset_);
  }

  MemoryTaints& memory_;
  RegisterTaints& registers_;
  Block& block_;
  const Activation& call_;
  uint32_t element_bits_;
  std::vector<const ir::Register*> elements_;
  std::optional<uint32_t> offset_;
  size_t size_ = 0;
};

bool TaintTracker::may_pass_taints(const Site& call, const machine::Code& callee) {
  return launch_->has_register_taints || launch_->plans[call].passes_memory ||
         launch_->plans[callee].has_stack_variables;
}

void TaintTracker::on_call(const Step& step, const Activation& callee, const machine::CallSite& call_site) {
  Block& block = step.block;
  const Activation& caller = *block.here().activation;
  const Site& site = *block.here().op().site;
  begin_call(block, callee, step.threads);
  if (launch_->plans[*callee.code].has_stack_variables) {
    step.threads.for_each(
        [&](uint32_t thread) { forget_stack(block, thread, frame_of(callee, thread), stack_top_of(caller, thread)); });
  }
  if (!may_pass_taints(site, *callee.code)) return;
  for (size_t i = 0; i < call_site.inputs.size(); ++i) {
    Parameter(*this, block, caller, site.instruction->operands[call_site.results.size() + 1 + i])
        .pass_to({*this, block, callee, callee.code->function->signature.inputs[i]}, step.threads, site);
  }
}

void TaintTracker::on_return(const Step& step, const machine::CallSite& call_site) {
  Block& block = step.block;
  const Activation& callee = *block.here().activation;
  const Site& call = *machine::Position{callee.caller, callee.call_pc}.op().site;
  if (!may_pass_taints(call, *callee.code)) return;
  const Site* const ret = block.here().op().site;
  for (size_t i = 0; i < call_site.results.size(); ++i) {
    Parameter(*this, block, callee, callee.code->function->signature.results[i])
        .pass_to({*this, block, *callee.caller, call.instruction->operands[i]}, step.threads,
                 ret != nullptr ? *ret : call);
  }
  if (launch_->plans.uses_carry_flag) registers_of(block).forget(kCarryFlag, step.threads);
}

void TaintTracker::check_system_call(const Site& site, const Step& step) {
  Block& block = step.block;
  const std::vector<ir::Operand>& operands = site.instruction->operands;
  const size_t callee_index = site.instruction->callee_index();
  const ir::Value& target = operands[callee_index].values.front();
  if (target.function != nullptr && callee_of(target, block, 0)->is_defined) return;
  step.threads.for_each([&](uint32_t thread) {
    const ir::Function* const callee = callee_of(target, block, thread);
    if (callee == nullptr || callee->is_defined) return;
    for (const ir::Operand& argument : std::span(operands).subspan(callee_index + 1)) {
      if (const Taint taint = Parameter(*this, block, *block.here().activation, argument).read(thread, site))
        report(Actor::in(block, thread), "an argument of " + std::string(callee->name), taint.origin);
    }
    for (const ir::Operand& result : std::span(operands).first(callee_index))
      Parameter(*this, block, *block.here().activation, result).write(thread, {}, site);
  });
}

void TaintTracker::forget_stack(Block& block, uint32_t thread, uint32_t from, uint64_t to) {
  if (from < to) MemoryTaints::forget(launch_->memory.find_local(block, thread, from), to - from);
}

void TaintTracker::forget_parameters(const TaintPlan& plan, const Step& step) {
  const Activation& call = *step.block.here().activation;
  for (const ir::Variable* variable : plan.new_parameters) {
    const uint32_t offset = call.code->frame_offsets.at(variable);
    step.block.scheduler.running().threads.for_each([&](uint32_t thread) {
      const uint32_t address = frame_of(call, thread) + offset;
      forget_stack(step.block, thread, address, address + variable->size);
    });
  }
}

void TaintTracker::note_stack_tops(const Step& step) {
  stack_tops_.resize(step.block.config.threads.volume());
  step.threads.for_each(
      [&](uint32_t thread) { stack_tops_[thread] = stack_top_of(*step.block.here().activation, thread); });
}

/// Only an alloca has this event. The stack has grown by now.
void TaintTracker::after(const Site& /*site*/, const Step& step) {
  step.threads.for_each([&](uint32_t thread) {
    forget_stack(step.block, thread, stack_top_of(*step.block.here().activation, thread), stack_tops_[thread]);
  });
}

}  // namespace ptxrun::sanitize
