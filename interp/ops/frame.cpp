#include "interp/ops/frame.h"

#include <algorithm>

#include "interp/ops/partial_access.h"
#include "interp/ops/scalar_parameters.h"

namespace ptxrun::ops {
namespace {

using machine::Slot;
using Role = ir::Variable::Role;

bool is_in_frame(const ir::Variable& variable) {
  return variable.space == ir::Space::kLocal ||
         (variable.space == ir::Space::kParam && variable.role != Role::kKernelInput);
}

/// The instructions from a call's .param variable's first mention to its last.
struct Span {
  const ir::Variable* variable;
  uint32_t block;
  uint32_t first;
  uint32_t last;
  bool crosses_blocks;
};

/// In order of first mention.
std::vector<Span> spans_of_call_parameters(const ir::Function& function, const ir::ControlFlow& flow) {
  std::vector<Span> spans;
  std::unordered_map<const ir::Variable*, size_t> span_of;
  for (uint32_t block = 0; block < flow.blocks.size(); ++block) {
    for (uint32_t i = flow.blocks[block].begin; i < flow.blocks[block].end; ++i) {
      ir::for_each_value(function.body[i], [&](const ir::Value& value, bool /*is_written*/) {
        if (value.variable == nullptr || value.variable->space != ir::Space::kParam ||
            value.variable->role != Role::kOrdinary)
          return;
        const auto [entry, is_new] = span_of.emplace(value.variable, spans.size());
        if (is_new) spans.push_back({value.variable, block, i, i, false});
        Span& span = spans[entry->second];
        span.last = i;
        span.crosses_blocks |= span.block != block;
      });
    }
  }
  return spans;
}

}  // namespace

Frame::Frame(const ir::Function& function, const ir::ControlFlow& flow, machine::Code& code, const Options& options,
             bool stacks_differ)
    : function_(function),
      code_(code),
      liveness_(ir::analyze_liveness(function, flow)),
      uniformity_(options.takes_shortcuts() ? Uniformity(function, flow, liveness_) : Uniformity(function)),
      slots_(function.registers.size()),
      is_pinned_(function.registers.size()),
      accumulates_(function.registers.size()),
      last_mention_(function.registers.size()),
      first_op_(function.registers.size()),
      uses_carry_flag_(!options.takes_shortcuts()) {
  code.frame_pointer = allocator(options.takes_warps_whole() && !stacks_differ).take(sizeof(uint32_t));
  code.stack_pointer = allocator(code.frame_pointer.is_uniform()).take(sizeof(uint32_t));
  carry_flag_ = allocator_.take(0);
  place_variables(flow, machine::Variation(options.variation));
  if (options.takes_shortcuts()) place_scalar_parameters(flow);
  // A uniform register has one copy for the block, which threads at other positions may still need.
  for (size_t reg = 0; reg < is_pinned_.size(); ++reg)
    is_pinned_[reg] = uniformity_.registers[reg] || uniformity_.invariant_registers[reg];

  // These take their slots first, so that no short-lived register shares one.
  for (const auto& live : liveness_.live_in) {
    for (const uint32_t reg : live) is_pinned_[reg] = true;
  }
  // An asynchronous mma may write its accumulators after their last mention.
  for (const ir::Instruction& instruction : function.body) {
    if (!instruction.has(Effect::kAsync) || !instruction.has(Effect::kMma)) continue;
    for (const ir::Value& sum : instruction.operands.front().values) {
      if (sum.reg != nullptr && !sum.reg->module_scope)
        is_pinned_[sum.reg->index] = accumulates_[sum.reg->index] = true;
    }
  }
  for (const ir::Instruction& instruction : function.body) {
    const ir::Register* const address = rounded_address_in(instruction);
    if (address == nullptr) continue;
    is_pinned_[address->index] = true;
    code.rounded_addresses.push_back(slot_of(*address));
  }
  for (const ir::Parameter& result : function.signature.results) code.results.push_back(location_of(result));
  for (const ir::Parameter& input : function.signature.inputs) code.inputs.push_back(location_of(input));
  for (const ir::Register& reg : function.registers) {
    if (is_pinned_[reg.index]) slot_of(reg);
  }
  for (const uint32_t reg : liveness_.live_in.front())
    code.maybe_uninitialized.push_back(slot_of(function.registers[reg]));
}

void Frame::expose(const ir::Function& source) {
  for (const ir::Register& reg : source.registers) {
    is_pinned_[reg.index] = true;
    code_.register_slots.push_back(slot_of(reg));
  }
  for (size_t i = 0; i < source.variables.size(); ++i) {
    if (const auto offset = offset_of(function_.variables[i])) code_.frame_offsets[&source.variables[i]] = *offset;
  }
}

void Frame::place_variables(const ir::ControlFlow& flow, machine::Variation variation) {
  constexpr uint64_t kBeyondAnyStack = uint64_t{1} << 30;
  uint64_t end = 0;
  const auto place = [&](const ir::Variable& variable, uint64_t at) {
    const uint64_t offset = std::min(variable.space == ir::Space::kLocal ? variation.place(at, variable.alignment)
                                                                         : align_up(at, variable.alignment),
                                     kBeyondAnyStack);
    offsets_[&variable] = static_cast<uint32_t>(offset);
    code_.frame_alignment =
        static_cast<uint32_t>(std::clamp<uint64_t>(variable.alignment, code_.frame_alignment, kBeyondAnyStack));
    end = std::max(end, std::min(offset + variable.size, kBeyondAnyStack));
    return offset + variable.size;
  };

  // Compilers declare new variables for every call; those of different calls share their space, unless a
  // variation is to show an argument that was never stored.
  uint64_t next = 0;
  uint32_t busy_until = 0;
  for (const Span& span : spans_of_call_parameters(function_, flow)) {
    if (span.crosses_blocks || variation) continue;
    next = place(*span.variable, span.first > busy_until ? 0 : next);
    busy_until = std::max(busy_until, span.last);
  }
  // An input of unknown size goes last, where the frame can grow to hold it.
  for (const bool unsized : {false, true}) {
    for (const ir::Variable& variable : function_.variables) {
      if (is_in_frame(variable) && !offsets_.contains(&variable) && (variable.size == 0) == unsized) {
        place(variable, unsized ? align_up(end, 16) : end);
      }
    }
  }
  code_.frame_size = static_cast<uint32_t>(end);

  code_.least_gpu_frame = sizeof(uint64_t);
  for (const ir::Variable& variable : function_.variables) {
    if (variable.space == ir::Space::kLocal) code_.least_gpu_frame += std::min(variable.size, kBeyondAnyStack);
  }
}

void Frame::place_scalar_parameters(const ir::ControlFlow& flow) {
  const auto scalars = scalar_parameters(function_, flow);
  // Those that would share memory share a slot.
  std::map<std::pair<uint32_t, uint64_t>, Slot> by_offset;
  for (const ir::Variable& variable : function_.variables) {
    if (!scalars.contains(&variable)) continue;
    const auto [entry, is_new] = by_offset.try_emplace({offsets_.at(&variable), variable.size});
    if (is_new) entry->second = allocator_.take(static_cast<uint8_t>(variable.size));
    parameter_registers_[&variable] = entry->second;
  }
}

machine::ParameterLocation Frame::location_of(const ir::Parameter& parameter) {
  machine::ParameterLocation location;
  location.size = static_cast<uint32_t>(parameter.size);
  if (parameter.variable != nullptr) {
    location.frame_offset = offset_of(*parameter.variable).value_or(0);
    if (const auto slot = register_for(*parameter.variable)) location.slots = {*slot};
  }
  for (const ir::Register* reg : parameter.registers) {
    is_pinned_[reg->index] = true;
    location.slots.push_back(slot_of(*reg));
  }
  return location;
}

Slot Frame::slot_of(const ir::Register& reg) {
  std::optional<Slot>& slot = slots_[reg.index];
  if (slot) return *slot;
  first_op_[reg.index] = static_cast<uint32_t>(code_.ops.size());
  return slot.emplace(allocator(uniformity_.registers[reg.index]).take(cell_size_of(reg.type)));
}

Slot Frame::temporary(uint8_t cell_size) {
  return temporaries_.emplace_back(allocator(is_uniform_now_).take(cell_size));
}

Slot Frame::carry_flag() {
  uses_carry_flag_ = true;
  return carry_flag_;
}

Slot Frame::constant(uint64_t bits, uint8_t cell_size) {
  const auto [entry, is_new] = constants_.try_emplace({bits, cell_size});
  if (!is_new) return entry->second;
  constexpr size_t kLine = sizeof(machine::CacheLine);
  entry->second = {static_cast<uint32_t>(code_.constants.size() * kLine), 0, cell_size, machine::Bank::kConstant};
  code_.constants.resize(code_.constants.size() + align_up(Slot::warp_bytes(cell_size), kLine) / kLine);
  machine::Registers(nullptr, nullptr, code_.constants.data(), nullptr, 1)
      .fill(entry->second, ThreadSet::first(kWarpSize), bits);
  return entry->second;
}

std::optional<uint32_t> Frame::offset_of(const ir::Variable& variable) const {
  const auto found = offsets_.find(&variable);
  return found != offsets_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Slot> Frame::register_for(const ir::Variable& variable) const {
  const auto found = parameter_registers_.find(&variable);
  return found != parameter_registers_.end() ? std::optional(found->second) : std::nullopt;
}

void Frame::begin_block(const ir::BasicBlock& block) {
  for (uint32_t i = block.begin; i < block.end; ++i) {
    ir::for_each_value(function_.body[i], [&](const ir::Value& value, bool /*is_written*/) {
      if (value.reg != nullptr && !value.reg->module_scope) last_mention_[value.reg->index] = i;
    });
  }
}

void Frame::end_instruction(uint32_t index) {
  for (const Slot& slot : temporaries_) allocator(slot.is_uniform()).give_back(slot);
  temporaries_.clear();
  ir::for_each_value(function_.body[index], [&](const ir::Value& value, bool /*is_written*/) {
    if (value.reg == nullptr || value.reg->module_scope) return;
    const uint32_t reg = value.reg->index;
    std::optional<Slot>& slot = slots_[reg];
    if (is_pinned_[reg] || last_mention_[reg] != index || !slot) return;
    code_.live_ranges.push_back({*slot, reg, first_op_[reg], static_cast<uint32_t>(code_.ops.size())});
    allocator_.give_back(*slot);
    slot.reset();
  });
}

void Frame::finish() {
  if (uses_carry_flag_) code_.maybe_uninitialized.push_back(carry_flag_);
  if (uses_carry_flag_) code_.live_ranges.push_back({carry_flag_});
  code_.live_ranges.push_back({code_.stack_pointer});
  for (const auto& [variable, slot] : parameter_registers_) code_.live_ranges.push_back({slot});
  for (uint32_t reg = 0; reg < slots_.size(); ++reg) {
    if (slots_[reg]) code_.live_ranges.push_back({*slots_[reg], reg});
  }
  code_.register_bytes = allocator_.bytes();
  code_.uniform_bytes = uniform_allocator_.bytes();
}

}  // namespace ptxrun::ops
