// A register is live at a point if some path from there reads it before an unguarded write. Returning reads the
// results of the function.
#include "interp/ir/liveness.h"

#include <limits>

namespace ptxrun::ir {
namespace {

constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

/// For each register, the blocks that read it before writing it, and the blocks that surely write it.
struct Mentions {
  std::vector<std::vector<uint32_t>> exposed_in;
  std::vector<std::vector<uint32_t>> written_in;
  std::vector<bool> is_read;

  explicit Mentions(size_t registers) : exposed_in(registers), written_in(registers), is_read(registers) {}

  void note(const Register* reg, bool is_written, uint32_t block) {
    if (reg == nullptr || reg->module_scope) return;
    const auto ends_with_block = [&](const std::vector<uint32_t>& blocks) {
      return !blocks.empty() && blocks.back() == block;
    };
    if (!is_written) is_read[reg->index] = true;
    auto& blocks = (is_written ? written_in : exposed_in)[reg->index];
    if (!ends_with_block(written_in[reg->index]) && !ends_with_block(blocks)) blocks.push_back(block);
  }
};

Mentions find_mentions(const Function& function, const ControlFlow& flow) {
  Mentions mentions(function.registers.size());
  for (uint32_t index = 0; index < flow.blocks.size(); ++index) {
    const BasicBlock& block = flow.blocks[index];
    for (uint32_t i = block.begin; i < block.end; ++i) {
      const Instruction& instruction = function.body[i];
      for_each_value(instruction, [&](const Value& value, bool is_written) {
        if (!is_written) mentions.note(value.reg, false, index);
      });
      for_each_value(instruction, [&](const Value& value, bool is_written) {
        if (is_written && !instruction.guard) mentions.note(value.reg, true, index);
      });
    }
    if (block.begin != block.end && !function.body[block.end - 1].has(Effect::kReturn)) continue;
    for (const Parameter& result : function.signature.results) {
      for (const Register* reg : result.registers) mentions.note(reg, false, index);
    }
  }
  return mentions;
}

}  // namespace

// Walks backward from each read, one register at a time: compilers' registers are many and short-lived, so this costs
// far less than a bit set for every block.
Liveness analyze_liveness(const Function& function, const ControlFlow& flow) {
  const size_t count = flow.blocks.size();
  std::vector<std::vector<uint32_t>> predecessors(count);
  for (uint32_t block = 0; block < count; ++block) {
    for (const uint32_t successor : flow.blocks[block].successors) predecessors[successor].push_back(block);
  }
  Mentions mentions = find_mentions(function, flow);
  Liveness liveness{std::vector<std::vector<uint32_t>>(count), std::vector<std::vector<uint32_t>>(count),
                    std::move(mentions.is_read)};
  std::vector<uint32_t> writes(count, kNone);
  for (uint32_t reg = 0; reg < function.registers.size(); ++reg) {
    const auto add_to = [&](std::vector<uint32_t>& live) {
      if (!live.empty() && live.back() == reg) return false;
      live.push_back(reg);
      return true;
    };
    for (const uint32_t block : mentions.written_in[reg]) writes[block] = reg;
    std::vector<uint32_t>& work = mentions.exposed_in[reg];
    while (!work.empty()) {
      const uint32_t block = work.back();
      work.pop_back();
      if (!add_to(liveness.live_in[block])) continue;
      for (const uint32_t predecessor : predecessors[block]) {
        if (add_to(liveness.live_out[predecessor]) && writes[predecessor] != reg) work.push_back(predecessor);
      }
    }
  }
  return liveness;
}

}  // namespace ptxrun::ir
