#include "debug/write_finder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "debug/places.h"
#include "interp/launch/values.h"

namespace ptxrun::debug {
namespace {

using machine::SetBits;
using machine::Step;

bool is_plain_register(const ir::Value& value) {
  return value.kind == ir::Value::Kind::kRegister && !value.negated && value.bits == 0;
}

/// Whether each thread accesses only its own operand's bytes, as in `ld`, `st` and `atom`.
bool is_plain_access(const ir::Instruction& instruction) {
  return !instruction.has(Effect::kWarp, Effect::kWarpgroup, Effect::kMbarrier, Effect::kCall, Effect::kUnknown);
}

bool calls_the_system(const ir::Instruction& call) {
  const ir::Function* const callee = call.callee();
  return callee != nullptr && !callee->is_defined && ir::system_call_named(callee->name);
}

}  // namespace

void WriteFinder::on_block_start(machine::Block& block) {
  if (cell_.is_in_block() && cell_.owner.block == inferior_.index_of(block))
    found = Hit{inferior_.tick, cell_.owner, {}};
}

void WriteFinder::before(const machine::Site& site, const Step& step) {
  updated_.clear();
  if (!cell_.is_in_block() || !inferior_.holds(step.block, step.threads, cell_.owner)) return;
  const Executor executor{step.block, cell_.owner.thread, step.block.here()};
  const ir::Instruction& instruction = *site.instruction;
  if (instruction.is_call()) {
    if (!calls_the_system(instruction) || instruction.callee_index() == 0) return;
    for (const Piece& piece : pieces_of(executor, &instruction.operands.front())) {
      if (piece.cell && piece.cell->overlap(cell_)) wrote(executor, "got it from this call");
    }
  } else if (writes_register(executor) && !instruction.is(Opcode::kShfl)) {
    wrote(executor, "computed it" + describe_inputs(executor));
    if (const ir::Operand* const source = moved_operand(executor))
      moved(executor, "copied", pieces_of(executor, instruction.operand("d")), pieces_of(executor, source));
  }
}

void WriteFinder::on_access(const machine::Site& /*site*/, const Step& step, const machine::WarpAccess& access) {
  const std::span memory =
      access.direction == machine::Direction::kRead ? std::span<std::byte>() : inferior_.memory_of(cell_);
  const Executor owner{step.block, cell_.owner.thread, step.block.here()};
  const bool loads = access.direction != machine::Direction::kWrite && cell_.is_register() &&
                     inferior_.index_of(step.block) == cell_.owner.block && writes_register(owner);
  if (loads && owner.instruction().is(Opcode::kLdmatrix)) {
    if (access.warp == owner.thread / kWarpSize) on_load(owner, access);
    return;
  }
  for (const uint32_t lane : SetBits(loads || !memory.empty() ? access.lanes : 0)) {
    const Executor executor{step.block, access.warp * kWarpSize + lane, step.block.here()};
    if (loads && executor.thread == owner.thread) on_load(executor, access);
    if (loads && access.direction == machine::Direction::kAtomic)
      updated_.emplace_back(access.at[lane], executor.thread);
    if (std::less()(access.at[lane], memory.data() + memory.size()) &&
        std::less()(memory.data(), access.at[lane] + access.size))
      on_store(executor, access);
  }
}

void WriteFinder::on_load(const Executor& executor, const machine::WarpAccess& access) {
  const ir::Instruction& instruction = executor.instruction();
  const Pieces to = pieces_of(executor, instruction.operand("d"));
  const uint32_t lane = executor.thread % kWarpSize;
  Pieces from;
  if (instruction.is(Opcode::kLdmatrix)) {
    const bool is_transposed = instruction.has(Modifier::kTrans);
    for (size_t half = 0; half < 2 * to.size(); ++half) {
      const size_t along = lane % 4 * size_t{2} + half % 2;
      const auto [row, column] =
          is_transposed ? std::pair<size_t, size_t>(along, lane / 4) : std::pair<size_t, size_t>(lane / 4, along);
      from.push_back(piece_at(executor, access.at[half / 2 * 8 + row] + 2 * column, 2));
    }
  } else if (is_plain_access(instruction)) {
    const auto earlier = std::find_if(updated_.rbegin(), updated_.rend(),
                                      [&](const auto& each) { return each.first == access.at[lane]; });
    if (earlier != updated_.rend()) {
      return wrote(executor,
                   fmt::format("got what thread {} had just left in {}",
                               coordinates(inferior_.grid->config.threads.position_of(earlier->second)),
                               name_of(*piece_at(executor, access.at[lane], access.size).cell).value_or("it")));
    }
    from = {piece_at(executor, access.at[lane], access.size)};
  }
  moved(executor, "loaded", to, from);
}

void WriteFinder::on_store(const Executor& executor, const machine::WarpAccess& access) {
  const ir::Instruction& instruction = executor.instruction();
  const uint32_t lane = executor.thread % kWarpSize;
  const Pieces to = {piece_at(executor, access.at[lane], access.size)};
  wrote(executor,
        (access.direction == machine::Direction::kAtomic ? "updated it" : "stored it") + describe_inputs(executor));
  if (is_plain_access(instruction) && (!instruction.has(Effect::kAtomic) || instruction.has(Effect::kExchange))) {
    moved(executor, "stored", to, pieces_of(executor, instruction.operand("b")));
  } else if (instruction.is(Opcode::kStmatrix)) {
    const bool is_transposed = instruction.has(Modifier::kTrans);
    const uint32_t row = lane % 8;
    Pieces from;
    for (uint32_t column = 0; column < 8; ++column) {
      const uint32_t half = is_transposed ? 8 * column + row : 8 * row + column;
      const Executor holder{executor.block, access.warp * kWarpSize + half / 2, executor.position};
      const std::optional<Cell> whole = pieces_of(holder, instruction.operand("b"))[lane / 8].cell;
      from.push_back({whole ? std::optional(whole->part(half % 2 * uint64_t{2}, 2)) : std::nullopt, 2});
    }
    moved(executor, "stored", to, from);
  }
}

void WriteFinder::on_copy(const machine::Site& /*site*/, const Step& step, const machine::AsyncCopy& copy) {
  if (cell_.is_register()) return;
  const Executor executor{step.block, copy.thread, step.block.here()};
  const Pieces to = {piece_at(executor, copy.to, copy.size)};
  if (!to.front().cell->overlap(cell_)) return;
  const std::optional<Hit> earlier = found;
  wrote(executor, copy.reduces ? "updated it" : "filled it in");
  if (copy.reduces) return;
  const bool sends_registers = !executor.instruction().has(Effect::kLoad);
  if (sends_registers) moved(executor, "sent", to, pieces_of(executor, executor.instruction().operand("b")));
  if (copy.from != nullptr) moved(executor, "copied", to, {piece_at(executor, copy.from, copy.size)});
  discard_unless_landed(earlier);
}

void WriteFinder::discard_unless_landed(const std::optional<Hit>& earlier) {
  if (inferior_.grid->config.completes_late && found->source_value.size() == value_.size() &&
      found->source_value != value_)
    found = earlier;
}

void WriteFinder::on_call(const Step& step, const machine::Activation& callee, const machine::CallSite& call_site) {
  if (!cell_.is_in_block() || !inferior_.holds(step.block, step.threads, cell_.owner)) return;
  if (cell_.is_register() && cell_.depth == callee.depth) found = Hit{inferior_.tick, cell_.owner, {}};
  const Executor caller{step.block, cell_.owner.thread, step.block.here()};
  const size_t first = caller.instruction().callee_index() + 1;
  for (size_t i = 0; i < call_site.inputs.size(); ++i) {
    moved(
        caller, "passed",
        pieces_of(callee, callee.code->inputs[i], callee.code->function->signature.inputs[i], call_site.inputs[i].size),
        pieces_of(caller, &caller.instruction().operands[first + i]));
  }
}

void WriteFinder::on_return(const Step& step, const machine::CallSite& call_site) {
  if (!cell_.is_in_block() || !inferior_.holds(step.block, step.threads, cell_.owner)) return;
  const machine::Activation& callee = *step.block.here().activation;
  const Executor caller{step.block, cell_.owner.thread, {callee.caller, callee.call_pc}};
  const Executor returning{step.block, cell_.owner.thread, step.block.here()};
  for (size_t i = 0; i < call_site.results.size(); ++i) {
    moved(returning, "returned", pieces_of(caller, &caller.instruction().operands[i]),
          pieces_of(callee, callee.code->results[i], callee.code->function->signature.results[i],
                    call_site.results[i].size));
  }
}

void WriteFinder::on_collective(machine::Block& block, std::span<const machine::Participants> participants) {
  const uint32_t warp = cell_.owner.thread / kWarpSize;
  if (!cell_.is_register() || participants.front().warp != warp || inferior_.index_of(block) != cell_.owner.block)
    return;
  const auto executor_in = [&](uint32_t lane) {
    const auto lanes_at =
        std::ranges::find_if(participants, [&](const auto& each) { return (each.lanes >> lane & 1) != 0; });
    return lanes_at != participants.end() ? std::optional(Executor{block, warp * kWarpSize + lane, lanes_at->position})
                                          : std::nullopt;
  };
  const std::optional<Executor> taker = executor_in(cell_.owner.thread % kWarpSize);
  if (!taker || !taker->instruction().is(Opcode::kShfl) || !writes_register(*taker)) return;
  const uint32_t lane = machine::shuffle_sources(participants)[taker->thread % kWarpSize];
  wrote(*taker, "computed it" + describe_inputs(*taker));
  const std::optional<Executor> giver = executor_in(lane);
  if (giver) {
    moved(*taker, "shuffled", pieces_of(*taker, taker->instruction().operand("d")),
          pieces_of(*giver, giver->instruction().operand("a")));
  } else if (cell_.reg->type != Type::kPred) {
    wrote(*taker, "shuffled it from a lane that took no part");
  }
}

bool WriteFinder::writes_register(const Executor& executor) const {
  if (!cell_.is_register() || !(cell_.reg->module_scope || executor.position.activation->depth == cell_.depth))
    return false;
  bool writes = false;
  ir::for_each_value(executor.instruction(),
                     [&](const ir::Value& value, bool is_written) { writes |= is_written && value.reg == cell_.reg; });
  return writes;
}

const ir::Operand* WriteFinder::moved_operand(const Executor& executor) const {
  const ir::Instruction& instruction = executor.instruction();
  if (instruction.is(Opcode::kMov)) return instruction.operand("a");
  if (!instruction.is(Opcode::kSelp)) return nullptr;
  const ir::Value& choice = instruction.operands.back().values.front();
  const bool is_true = choice.reg == nullptr ? choice.bits != 0 : value_of(executor, *choice.reg) != 0;
  return &instruction.operands[is_true != choice.negated ? 1 : 2];
}

Uint128 WriteFinder::value_of(const Executor& executor, const ir::Register& reg) const {
  const machine::Activation& call = *executor.position.activation;
  return load_bits(read_register(inferior_.grid->config.kernel, call, register_cell(reg, id_of(executor), call.depth)));
}

std::optional<std::string> WriteFinder::name_of(const Cell& cell) const {
  return is_in_source_ ? inferior_.source_name_of(cell) : inferior_.name_of(cell);
}

std::string WriteFinder::describe_inputs(const Executor& executor) const {
  constexpr size_t kMaxShown = 8;
  std::vector<std::string> inputs;
  for (const ir::Operand& operand : executor.instruction().operands) {
    if (operand.is_destination() && !operand.form->has(isa::OperandForm::kRead)) continue;
    for (const ir::Value& value : operand.values) {
      const bool is_address = operand.form->kind == isa::OperandForm::Kind::kAddress;
      if (is_in_source_ && is_address) continue;
      // The instruction is not shown then, so its constants are.
      if (is_in_source_ && value.kind == ir::Value::Kind::kConstant)
        inputs.push_back(format_value(operand.type, value.bits));
      if (value.reg == nullptr) continue;
      const bool is_typed = !is_address && isa::bits_of(operand.type) == isa::bits_of(value.reg->type);
      const Type type = is_typed && !isa::is_bits(operand.type) ? operand.type : value.reg->type;
      const std::optional<std::string> name = name_of(register_cell(*value.reg, id_of(executor), 0));
      const std::string input = (name ? *name + " = " : "") + format_value(type, value_of(executor, *value.reg));
      if (!name || std::ranges::count(inputs, input) == 0) inputs.push_back(input);
    }
  }
  if (inputs.size() > kMaxShown) {
    inputs.resize(kMaxShown);
    inputs.emplace_back("...");
  }
  return inputs.empty() ? "" : fmt::format("{} {}", is_in_source_ ? " from" : ", with", fmt::join(inputs, ", "));
}

WriteFinder::Pieces WriteFinder::pieces_of(const Executor& executor, const ir::Operand* operand) const {
  Pieces pieces;
  if (operand == nullptr) return pieces;
  const machine::Activation& call = *executor.position.activation;
  for (const ir::Value& value : operand->values) {
    Piece& piece = pieces.emplace_back(Piece{{}, isa::bytes_of(operand->type)});
    if (is_plain_register(value))
      piece.cell = register_cell(*value.reg, id_of(executor), call.depth).part(0, piece.size);
    if (!executor.instruction().is_call() || !call.code->frame_offsets.contains(value.variable)) continue;
    piece = piece_in_frame(call, call.code->frame_offsets.at(value.variable), value.variable->size);
  }
  return pieces;
}

WriteFinder::Pieces WriteFinder::pieces_of(const machine::Activation& callee,
                                           const machine::ParameterLocation& location, const ir::Parameter& parameter,
                                           uint32_t size) const {
  if (location.slots.empty()) return {piece_in_frame(callee, location.frame_offset, size)};
  Pieces pieces;
  pieces.reserve(parameter.registers.size());
  for (const ir::Register* reg : parameter.registers)
    pieces.push_back({register_cell(*reg, cell_.owner, callee.depth), isa::bytes_of(reg->type)});
  return pieces;
}

WriteFinder::Piece WriteFinder::piece_in_frame(const machine::Activation& call, uint32_t offset, uint64_t size) const {
  const uint32_t address = call.registers.read32(call.code->frame_pointer, cell_.owner.thread) + offset;
  return {Cell{Space::kLocal, address, size, cell_.owner}, size};
}

WriteFinder::Piece WriteFinder::piece_at(const Executor& executor, const std::byte* at, uint64_t size) const {
  return {inferior_.cell_at(executor.block, executor.thread, at, size), size};
}

void WriteFinder::wrote(const Executor& executor, std::string action) {
  const Frame frame = is_in_source_ ? own_frame(executor.position) : frame_of(executor.position);
  found = Hit{inferior_.tick, id_of(executor), {StopReason::kStep, std::move(action)}, {frame}};
}

void WriteFinder::moved(const Executor& executor, std::string_view verb, const Pieces& to, const Pieces& from) {
  uint64_t offset = 0;
  auto target = to.begin();
  for (; target != to.end() && !(target->cell && target->cell->overlap(cell_)); ++target) offset += target->size;
  if (target == to.end()) return;
  const Cell written = target->cell->overlap(cell_).value();
  offset += written.address - target->cell->address;
  auto piece = from.begin();
  for (; piece != from.end() && offset >= piece->size; ++piece) offset -= piece->size;
  if (piece == from.end()) return;
  if (!piece->cell) return wrote(executor, "set it");
  Cell source = piece->cell->part(offset, piece->size - offset);
  for (++piece; piece != from.end() && piece->cell && source.part(source.size, 1).overlap(*piece->cell); ++piece)
    source.size += piece->size;
  source.size = std::min(source.size, written.size);

  const uint64_t first = written.address - cell_.address;
  const std::string what = source.size == cell_.size ? "it"
                           : source.size == 1        ? fmt::format("byte {} of it", first)
                                                     : fmt::format("bytes {}-{} of it", first, first + source.size - 1);
  const bool is_anothers = source.is_register() && source.owner != id_of(executor);
  const std::string lane = is_anothers ? fmt::format("lane {}", source.owner.thread % kWarpSize) : "";
  const std::optional<std::string> name = name_of(source);
  // Loads, stores and moves of registers are all assignments in the source.
  if (is_in_source_ && is_one_of(verb, {"loaded", "stored", "copied"})) verb = name ? "copied" : "got";
  const std::string origin = name ? *name + (is_anothers ? " of " + lane : "") : lane;
  wrote(executor, fmt::format("{} {}{}", verb, what, origin.empty() ? "" : " from " + origin));
  found->source = source;
  found->source_value = inferior_.read(source);
}

}  // namespace ptxrun::debug
