// Basic blocks are laid out so that only loops jump backward, which lets the scheduler reconverge threads by running
// the lowest position first. Ops point to instructions of the source, never to those of a contracted copy, and a kernel
// that is lowered as observed or counted takes the same steps as one that is not.
#include "interp/ops/lower.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "interp/compiler/contraction.h"
#include "interp/machine/block.h"
#include "interp/machine/counters.h"
#include "interp/ops/assumptions.h"
#include "interp/ops/block_order.h"
#include "interp/ops/control.h"
#include "interp/ops/departures.h"
#include "interp/ops/families.h"
#include "interp/ops/undefined_results.h"

namespace ptxrun::ops {
namespace {

void report_unimplemented(const Op& op, const Step& step) {
  const isa::Mnemonic& mnemonic = *op.instruction->mnemonic;
  const isa::Profile& profile = step.block.config.kernel.profile;
  throw ThreadFault{FaultKind::kUnimplemented, step.threads.first_thread(),
                    fmt::format("'{}' is valid PTX {}", mnemonic.text(),
                                mnemonic.exists_on(profile.architecture)
                                    ? "that ptxrun cannot run yet"
                                    : fmt::format("for another GPU than {}; --gpu chooses one", profile.id))};
}

void do_nothing(const Op& /*op*/, const Step& /*step*/) {}

bool uses_stack_pointer(const ir::Instruction& instruction) { return instruction.has(Effect::kStack); }

class FunctionLowering {
 public:
  /// `rewritten` stands in for the Code's function, unless it is null.
  FunctionLowering(machine::Kernel& kernel, machine::Code& code, const compiler::RewrittenFunction* rewritten,
                   const KernelLayout& layout, const Options& options, bool stacks_differ, BlockOrder& block_order)
      : kernel_(kernel),
        block_order_(block_order),
        code_(code),
        rewritten_(rewritten),
        function_(rewritten != nullptr ? rewritten->function : *code.function),
        layout_(layout),
        options_(options),
        flow_(ir::build_control_flow(function_)),
        frame_(function_, flow_, code, options, stacks_differ) {
    if (options.observed) frame_.expose(*code.function);
  }

  void lower() {
    const std::vector<uint32_t> order = ir::reconvergent_order(flow_);
    std::vector<uint32_t> starts(flow_.blocks.size());
    for (size_t i = 0; i < order.size(); ++i) {
      const ir::BasicBlock& block = flow_.blocks[order[i]];
      starts[order[i]] = static_cast<uint32_t>(code_.ops.size());
      frame_.begin_block(block);
      for (uint32_t index = block.begin; index < block.end; ++index) lower_instruction(index);
      if (block.begin == block.end) {
        code_.ops.push_back(function_.is_kernel ? Op(kHandler<exit_threads>, {}, Exit())
                                                : Op(return_handler(options_), {}, NoParameters()));
      } else if (block.fallthrough && (i + 1 == order.size() || order[i + 1] != *block.fallthrough)) {
        // The source has no jump here, and perhaps no label, so both are added.
        const Jump onward{static_cast<uint32_t>(flow_.block_of_label.size())};
        flow_.block_of_label.push_back(*block.fallthrough);
        code_.ops.emplace_back(kHandler<jump>, Slots(), onward).instruction = origin_of(block.end - 1);
      }
    }
    const auto start_of = [&](uint32_t label) { return starts[flow_.block_of_label[label]]; };
    for (std::vector<uint32_t>& table : code_.jump_tables) std::ranges::transform(table, table.begin(), start_of);
    for (Op& op : code_.ops) {
      if (const Jump* to = op.get_if<Jump>()) op.rewrite(kHandler<jump>, Jump{start_of(to->target)});
    }
    frame_.finish();
  }

 private:
  /// The instruction of the source that this one stands for; null outside the body.
  const ir::Instruction* origin_of(uint32_t index) const {
    if (index >= function_.body.size()) return nullptr;
    return rewritten_ != nullptr ? rewritten_->origins[index] : &function_.body[index];
  }

  void lower_instruction(uint32_t index) {
    const ir::Instruction& instruction = function_.body[index];
    const size_t first_op = code_.ops.size();
    const bool is_uniform = frame_.begin_instruction(index);
    Emitter emitter(instruction, frame_, layout_, code_, options_);
    try {
      const Lowering lowering = lowering_of(instruction);
      if (options_.variation != 0) check_assumptions(emitter);
      if (rewritten_ != nullptr && rewritten_->forbidden_fusions.contains(index)) watch_forbidden_fusion(emitter);
      const std::function<void()> compare_with_manual = watch_departures(emitter, lowering);
      lower_with_undefined_results(emitter, lowering);
      compare_with_manual();
      kernel_.sees_block_order |= block_order_.is_seen_by(emitter);
      kernel_.needs_one_core |= needs_one_core(emitter);
      kernel_.may_signal_host |= may_signal_host(emitter);
      kernel_.cancels_clusters |= instruction.is(Opcode::kClusterlaunchcontrolTryCancelAsync);
      for (Op& op : std::span(code_.ops).subspan(first_op)) {
        op.is_uniform = is_uniform;
        op.is_hoisted = frame_.is_invariant(index);
      }
    } catch (const Unimplemented&) {
      emitter.emit<report_unimplemented>();
    }
    if (options_.observed) {
      if (origin_of(index + 1) != origin_of(index) && !instruction.transfers_control()) emitter.end_site();
      assign_site(index, std::span(code_.ops).subspan(first_op));
    }
    if (options_.counted) {
      if (code_.ops.size() == first_op) {
        emitter.emit<do_nothing>();
        code_.ops.back().ends_site = true;
      }
      assign_counters(index, std::span(code_.ops).subspan(first_op));
    }
    // A rewritten function ends with the lowering, so ops may keep no pointer into it.
    for (Op& op : std::span(code_.ops).subspan(first_op)) op.instruction = origin_of(index);
    frame_.end_instruction(index);
  }

  void assign_site(uint32_t index, std::span<Op> ops) {
    const ir::Instruction* const origin = origin_of(index);
    if (origin_of(index - 1) != origin) {
      machine::Site site{origin, &code_, static_cast<uint32_t>(kernel_.sites.size()), {}, kernel_.entry().function};
      if (origin->guard) {
        site.guard = kernel_.slot_of(*origin->guard->reg, code_);
        site.guard->inverted = origin->guard->negated;
      }
      kernel_.sites.push_back(site);
      ops.front().begins_site = true;
    }
    for (Op& op : ops) op.site = &kernel_.sites.back();
  }

  void assign_counters(uint32_t index, std::span<Op> ops) {
    const ir::Instruction& origin = *origin_of(index);
    const auto in_source = static_cast<size_t>(&origin - code_.function->body.data());
    if (origin_of(index - 1) != &origin) {
      ops.front().arrivals = code_.first_counter + machine::arrivals_counter(in_source);
      passes_counter_ = code_.first_counter + machine::passes_counter(in_source);
    }
    const auto decider = std::ranges::find_if(ops, [&](const Op& op) {
      if (origin.guard) return op.guard.has_value();
      return origin.is(Opcode::kSelp) && op.slots.size() == origin.operands.size() && op.slots.back().is_predicate();
    });
    if (decider != ops.end()) decider->passes = std::exchange(passes_counter_, 0);
  }

  Lowering lowering_of(const ir::Instruction& instruction) const {
    const isa::Mnemonic& mnemonic = *instruction.mnemonic;
    if (!can_run(instruction, *function_.module) || !is_implemented(mnemonic, options_.profile)) throw Unimplemented{};
    return find_lowering(mnemonic);
  }

  machine::Kernel& kernel_;
  BlockOrder& block_order_;
  machine::Code& code_;
  const compiler::RewrittenFunction* rewritten_;
  const ir::Function& function_;
  const KernelLayout& layout_;
  const Options& options_;
  ir::ControlFlow flow_;
  Frame frame_;
  uint32_t passes_counter_ = 0;  ///< Of the source's current instruction, until one of its ops has taken it.
};

}  // namespace

bool is_implemented(const isa::Mnemonic& mnemonic, const isa::Profile& profile) {
  return find_lowering(mnemonic) != nullptr && mnemonic.exists_on(profile.architecture);
}

bool can_run(const ir::Instruction& instruction, const ir::Module& module) {
  bool runs = find_lowering(*instruction.mnemonic) != nullptr &&
              !(module.maps_f64_to_f32 && std::ranges::count(instruction.mnemonic->types(), Type::kF64) > 0);
  ir::for_each_value(instruction, [&](const ir::Value& value, bool /*is_written*/) {
    runs &= value.special == nullptr ||
            (value.special->id != isa::Special::kPerCtaMemory && value.special->id != isa::Special::kLocalityDomain);
  });
  return runs;
}

std::unique_ptr<machine::Kernel> lower_kernel(const machine::Image& image, const ir::Function& entry,
                                              const Options& options) {
  auto kernel = std::make_unique<machine::Kernel>();
  kernel->profile = options.profile;
  const KernelLayout layout(image, entry, *kernel);
  const bool stacks_differ = kernel->has_instruction(uses_stack_pointer);
  BlockOrder block_order;
  kernel->counter_count = options.counted ? 1 : 0;
  for (machine::Code& code : kernel->functions) {
    code.first_counter = kernel->counter_count;
    if (options.counted) kernel->counter_count += machine::counter_count(*code.function);
    if (code.system_call && code.system_call != ir::SystemCall::kAssertFail) {
      kernel->sees_block_order = true;
      kernel->needs_one_core |= code.system_call != ir::SystemCall::kPrintf;
    }
    if (code.system_call) continue;
    const auto contracted =
        options.profile.compiler.contracts ? compiler::contract(*code.function, options.profile) : nullptr;
    FunctionLowering(*kernel, code, contracted.get(), layout, options, stacks_differ, block_order).lower();
  }
  return kernel;
}

}  // namespace ptxrun::ops
