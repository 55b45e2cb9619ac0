#include "interp/observe/tracer.h"

#include "interp/ir/source_frames.h"
#include "interp/machine/tensor_access.h"

namespace ptxrun::observe {
namespace {

using machine::Site;
using machine::Step;
using State = TraceLine::State;

/// Compilers declare registers as bits, and move floats as bits, so either the operand or the register may have the
/// better type.
isa::Type type_to_show(isa::Type of_operand, const ir::Register& reg) {
  const bool is_number = isa::is_fundamental(of_operand) ? !isa::is_bits(of_operand) : of_operand == isa::Type::kBf16;
  return is_number && isa::bits_of(of_operand) <= isa::bits_of(reg.type) ? of_operand : reg.type;
}

void add_register(TraceLine& line, const Site& site, const Step& step, const ir::Value& value, isa::Type type) {
  if (value.kind != ir::Value::Kind::kRegister || line.lanes == 0) return;
  TraceLine::Register shown{value.reg->name, type_to_show(type, *value.reg), {}};
  const machine::Slot slot = step.block.config.kernel.slot_of(*value.reg, *site.code);
  const Uint128 mask = ~Uint128{0} >> (128 - isa::bits_of(shown.type));
  for (const uint32_t lane : machine::SetBits(line.lanes))
    shown.values.push_back(step.registers.read(slot, line.warp * machine::kWarpSize + lane) & mask);
  line.registers.push_back(std::move(shown));
}

void add_results(TraceLine& line, const Site& site, const Step& step) {
  for (const ir::Operand& operand : site.instruction->operands) {
    if (operand.is_destination()) {
      for (const ir::Value& value : operand.values) add_register(line, site, step, value, operand.type);
    }
    if (operand.predicate) add_register(line, site, step, *operand.predicate, isa::Type::kPred);
  }
}

void add_stored(TraceLine& line, const Site& site, const Step& step) {
  if (!is_data_store(*site.instruction) && !site.instruction->is(Opcode::kTcgen05St)) return;
  const ir::Operand& stored = *site.instruction->operand("b");
  for (const ir::Value& value : stored.values) add_register(line, site, step, value, stored.type);
}

}  // namespace

void Tracer::on_launch(machine::Grid& grid) {
  threads_ = filter_.threads_taken(grid.config.threads);
  instructions_.clear();
  is_own_.clear();
  for (const Site& site : grid.config.kernel.sites) {
    const std::vector<SourceFrame> frames = ir::nearest_source_frames(*site.code->function, *site.instruction);
    is_own_.push_back(!std::ranges::all_of(frames, is_in_toolkit, &SourceFrame::file));
  }
}

void Tracer::on_finish(machine::Grid& /*grid*/) { flush(); }

void Tracer::on_fault(machine::Grid& grid, const Fault& fault) {
  const uint64_t warp = grid.config.threads.index_of(fault.thread) / machine::kWarpSize;
  const auto has_faulted = [&](const TraceLine& line) {
    const Fault::Frame& frame = fault.stack.at(0);
    return line.instruction->frame.line == frame.line && line.instruction->frame.instruction == frame.instruction &&
           line.block == fault.block && line.warp == warp;
  };
  if (const auto faulted = std::ranges::find_if(lines_, has_faulted); faulted != lines_.end()) {
    faulted->state = State::kFaulted;
    // The warps after it never ran.
    if (fault.kind != FaultKind::kDeadlock) lines_.erase(faulted + 1, lines_.end());
  }
  flush();
}

void Tracer::before(const Site& site, const Step& step) {
  flush();
  if (!takes(site, step.block)) return;
  const bool ends_at_once = site.instruction->transfers_control();
  open(site, step, step.block.scheduler.running().threads, ends_at_once ? State::kDone : State::kPending);
  for (TraceLine& line : lines_) {
    if (line.lanes == 0) line.state = State::kDone;
    add_stored(line, site, step);
  }
}

void Tracer::after(const Site& site, const Step& step) {
  if (!takes(site, step.block)) return;
  // Lanes with different member masks may end at different times.
  const auto ends_in_part = [&](const TraceLine& line) {
    return step.threads[line.warp] != 0 && (line.lanes & ~step.threads[line.warp]) != 0;
  };
  if (std::ranges::any_of(lines_, ends_in_part)) flush();
  for (TraceLine& line : lines_for(site, step)) {
    if (step.threads[line.warp] == 0) continue;
    if (line.state == State::kPending) line.state = State::kDone;
    add_results(line, site, step);
  }
  flush();
}

void Tracer::on_access(const Site& site, const Step& step, const machine::WarpAccess& access) {
  touch(site, step, access.warp, access);
}

void Tracer::on_copy(const Site& site, const Step& step, const machine::AsyncCopy& copy) {
  touch(site, step, copy.thread / machine::kWarpSize, copy);
}

void Tracer::on_tensor_access(const Site& site, const Step& step, const machine::TensorAccess& access) {
  // All the lanes of a warp take part in what is not for the tensor core.
  const bool is_on_core = site.instruction->has(Effect::kTensorQueue);
  if (!takes(site, step.block) || (is_on_core && !threads_.has(access.thread))) return;
  std::vector<TraceLine>& lines = lines_for(site, step);
  const auto line = std::ranges::find(lines, access.thread / machine::kWarpSize, &TraceLine::warp);
  if (line == lines.end()) return;
  add_touches(line->tensor_touches, step.block, *site.instruction, access);
  // The tensor core reads thousands of chunks.
  if (is_on_core) coalesce(line->touches);
}

void Tracer::touch(const Site& site, const Step& step, uint32_t warp, const auto& event) {
  // What printf reads is not the kernel's doing.
  if (!takes(site, step.block) || site.instruction->is_call()) return;
  std::vector<TraceLine>& lines = lines_for(site, step);
  const auto line = std::ranges::find(lines, warp, &TraceLine::warp);
  if (line != lines.end()) add_touches(line->touches, step.block, event);
}

const TracedInstruction* Tracer::traced(const Site& site, const machine::Block& block) {
  // Recursion may be deep, and the toolkit's calls are not.
  constexpr uint32_t kMostCalls = 64;
  const Site* own = &site;
  machine::Position at = block.here();
  for (uint32_t i = 0; i < kMostCalls && !is_own_[own->number] && at.activation->caller != nullptr; ++i) {
    at = at.caller();
    own = at.op().site;
  }
  const auto [entry, is_new] = instructions_.try_emplace({&site, own});
  std::optional<TracedInstruction>& instruction = entry->second;
  if (is_new) {
    Fault::Frame frame = machine::frame_at(*site.code->function, site.instruction);
    if (own != &site) std::ranges::move(machine::frame_at(at).source_frames, std::back_inserter(frame.source_frames));
    if (!filter_.takes_instruction(frame, site.instruction->mnemonic->text())) return nullptr;
    instruction = TracedInstruction{frame};
    if (const SourceFrame* const line = own_frame_among(frame.source_frames); line != nullptr && !line->is_approximate)
      instruction = TracedInstruction{frame, line->short_place(), source_text(line->file, line->line)};
  }
  return instruction ? &*instruction : nullptr;
}

bool Tracer::takes(const Site& site, const machine::Block& block) {
  return filter_.takes_block(block.index) && traced(site, block) != nullptr;
}

void Tracer::open(const Site& site, const Step& step, const machine::ThreadSet& present, State state) {
  site_ = &site;
  block_ = &step.block;
  const machine::ThreadSet shown = present.common_with(threads_);
  const TracedInstruction* const instruction = traced(site, step.block);
  for (const uint32_t warp : shown.warps()) {
    lines_.push_back({instruction, step.block.index, warp, shown[warp] & step.threads[warp],
                      shown[warp] & ~step.threads[warp], state});
  }
}

std::vector<TraceLine>& Tracer::lines_for(const Site& site, const Step& step) {
  machine::ThreadSet unlisted = step.threads.common_with(threads_);
  if (site_ == &site && block_ == &step.block) {
    for (const TraceLine& line : lines_) unlisted.assign(line.warp, unlisted[line.warp] & ~line.lanes);
    if (unlisted.empty()) return lines_;
  }
  flush();
  open(site, step, step.threads, State::kResumed);
  return lines_;
}

void Tracer::flush() {
  for (TraceLine& line : lines_) {
    std::erase_if(line.touches, [&](const Touch& touch) { return (threads_[line.warp] >> touch.lane & 1) == 0; });
    const bool has_results = !line.registers.empty() || !line.touches.empty() || !line.tensor_touches.empty();
    if (line.state != State::kResumed || has_results) write_(line);
  }
  lines_.clear();
  site_ = nullptr;
}

}  // namespace ptxrun::observe
