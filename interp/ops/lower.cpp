#include "interp/ops/lower.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/ir/contraction.h"
#include "interp/machine/profile.h"
#include "interp/machine/thread_fault.h"
#include "interp/ops/calls.h"
#include "interp/ops/control.h"
#include "interp/ops/families.h"
#include "interp/ops/open_results.h"
#include "interp/ops/promises.h"

namespace ptxrun::ops {
namespace {

void report_unimplemented(const Op& op, const Step& step) {
  const isa::Mnemonic& mnemonic = *op.instruction->mnemonic;
  throw machine::ThreadFault{
      FaultKind::kUnimplemented, step.threads.first_thread(),
      fmt::format("'{}' is valid PTX{} that ptxrun cannot run yet", mnemonic.text(),
                  mnemonic.exists_on(machine::kHopper.architecture) ? "" : " for a GPU later than Hopper,")};
}

class FunctionLowering {
 public:
  FunctionLowering(machine::Code& code, const ir::Function& function, const KernelLayout& layout,
                   const Options& options)
      : code_(code),
        function_(function),
        layout_(layout),
        options_(options),
        flow_(ir::build_control_flow(function_)),
        frame_(function_, flow_, code, machine::Variation(options.variation)) {}

  void lower() {
    const std::vector<uint32_t> order = ir::reconvergent_order(flow_);
    std::vector<uint32_t> starts(flow_.blocks.size());
    std::vector<std::pair<size_t, uint32_t>> jumps;
    for (size_t i = 0; i < order.size(); ++i) {
      const ir::BasicBlock& block = flow_.blocks[order[i]];
      starts[order[i]] = static_cast<uint32_t>(code_.ops.size());
      frame_.begin_block(block);
      for (uint32_t index = block.begin; index < block.end; ++index) lower_instruction(index);
      if (block.begin == block.end) {
        add_op(function_.is_kernel ? exit_threads : return_from_call, nullptr);
      } else if (block.fallthrough && (i + 1 == order.size() || order[i + 1] != *block.fallthrough)) {
        jumps.emplace_back(code_.ops.size(), *block.fallthrough);
        add_op(branch, &function_.body[block.end - 1]);
      }
    }
    for (std::vector<uint32_t>& table : code_.branch_tables) {
      for (uint32_t& target : table) target = starts[flow_.block_of_label[target]];
    }
    for (const auto& [op, block] : jumps)
      code_.ops[op].set_parameters(BranchTargets{&code_.branch_tables.emplace_back(1, starts[block])});
    frame_.finish();
  }

 private:
  void add_op(Handler handler, const ir::Instruction* instruction) {
    Op& op = code_.ops.emplace_back();
    op.run = handler;
    op.instruction = instruction;
  }

  void lower_instruction(uint32_t index) {
    const ir::Instruction& instruction = function_.body[index];
    Emitter emitter(instruction, frame_, layout_, code_, options_);
    try {
      const Lowering lowering = lowering_of(instruction);
      if (options_.variation != 0) check_promises(emitter);
      lower_with_open_results(emitter, lowering);
    } catch (const Unimplemented&) {
      emitter.emit(report_unimplemented, {});
    }
    frame_.end_instruction(index);
  }

  Lowering lowering_of(const ir::Instruction& instruction) const {
    if (instruction.is_call()) return lower_call;
    const isa::Mnemonic& mnemonic = *instruction.mnemonic;
    const bool is_demoted = function_.module->maps_f64_to_f32 && std::ranges::count(mnemonic.types(), Type::kF64) > 0;
    if (is_demoted || !is_implemented(mnemonic)) throw Unimplemented{};
    return find_lowering(mnemonic);
  }

  machine::Code& code_;
  const ir::Function& function_;
  const KernelLayout& layout_;
  const Options& options_;
  ir::ControlFlow flow_;
  Frame frame_;
};

void lower_function(machine::Code& code, const KernelLayout& layout, const Options& options) {
  const auto contracted = options.contract ? ir::contract(*code.function) : nullptr;
  FunctionLowering(code, contracted ? contracted->function : *code.function, layout, options).lower();
  if (!contracted) return;
  // The rewritten function ends here, so ops may keep no other pointer into it.
  for (Op& op : code.ops) {
    if (op.instruction != nullptr)
      op.instruction = contracted->origins[static_cast<size_t>(op.instruction - contracted->function.body.data())];
  }
}

}  // namespace

bool is_implemented(const isa::Mnemonic& mnemonic) {
  return find_lowering(mnemonic) != nullptr && mnemonic.exists_on(machine::kHopper.architecture);
}

std::unique_ptr<machine::Kernel> lower_kernel(const machine::Image& image, const ir::Function& entry,
                                              const Options& options) {
  auto kernel = std::make_unique<machine::Kernel>();
  const KernelLayout layout(image, entry, *kernel);
  for (machine::Code& code : kernel->functions) {
    if (!code.system_call) lower_function(code, layout, options);
  }
  return kernel;
}

}  // namespace ptxrun::ops
