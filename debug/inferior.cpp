#include "debug/inferior.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/memory.h"
#include "debug/inspect/named_values.h"
#include "debug/inspect/source_places.h"
#include "debug/inspect/thread_groups.h"
#include "interp/dwarf/declarations.h"
#include "interp/machine/addressing.h"
#include "interp/machine/cluster.h"
#include "interp/observe/area.h"

namespace ptxrun::debug {

PTXRUN_WIRE_MEMBERS(Value, type, bits, lvalue, parts, origin, held, is_lost)

namespace {

bool declares(const ir::Function& function, const ir::Register& reg) {
  return reg.index < function.registers.size() && &function.registers[reg.index] == &reg;
}

}  // namespace

Cell register_cell(const ir::Register& reg, ThreadId thread, uint32_t depth) {
  return {Space::kRegister, 0, isa::bytes_of(reg.type), thread, &reg, reg.module_scope ? 0 : depth};
}

Bytes read_register(const machine::Kernel& kernel, const machine::Activation& call, const Cell& cell) {
  const ir::Register& reg = *cell.reg;
  if (!reg.module_scope && (call.depth != cell.depth || !declares(*call.code->function, reg))) return {};
  Bytes bytes;
  append_bits(bytes, call.registers.read(kernel.slot_of(reg, *call.code), cell.owner.thread) >> 8 * cell.address,
              cell.size);
  return bytes;
}

machine::Block* Inferior::find(uint64_t index) const {
  if (site != nullptr && index_of(*block) == index) return block;
  for (machine::Cluster* cluster : grid->resident) {
    for (machine::Block& each : cluster->blocks) {
      if (index_of(each) == index) return &each;
    }
  }
  return nullptr;
}

ThreadId Inferior::thread_to_show(ThreadId preferred) const {
  if (is_about_to_run(preferred)) return preferred;
  return site != nullptr ? ThreadId{index_of(*block), running().first_thread()} : last_to_exit;
}

ThreadView Inferior::view(Focus focus) {
  machine::Block* const own = find(focus.thread.block);
  return own != nullptr ? view_of(symbols, *own, focus.thread.thread, focus.frame, focus.inlined)
                        : ThreadView{&symbols, grid};
}

ThreadView Inferior::view_at_depth(ThreadId thread, uint32_t depth) {
  ThreadView from = view({thread});
  machine::Position& position = from.position;
  while (position.activation != nullptr && position.activation->depth != depth) position = position.caller();
  return from;
}

Cell Inferior::cell_of(const ThreadView& view, const Lvalue& lvalue) const {
  if (const auto* in = std::get_if<RegisterRef>(&lvalue))
    return register_cell(*in->reg, {index_of(*view.block), in->thread}, in->activation->depth);
  const MemoryRange memory = locate(view, std::get<MemoryRange>(lvalue)).range;
  Cell cell{memory.space, memory.address, memory.size};
  if (cell.space == Space::kLocal) cell.owner = {index_of(*view.block), memory.thread};
  if (cell.space == Space::kTensor) cell.owner.block = index_of(*view.block);
  if (cell.space == Space::kShared)
    cell.owner.block = index_of(view.block->cluster.blocks[cell.address >> machine::kRankShift]);
  return cell;
}

std::vector<TypedCell> Inferior::cells_of(const ThreadView& view, const Value& value) const {
  std::vector<TypedCell> cells;
  for (const Value& part : value.parts) {
    const std::vector<TypedCell> more = cells_of(view, part);
    if (more.empty()) return {};
    cells.insert(cells.end(), more.begin(), more.end());
  }
  if (!cells.empty() || !value.lvalue) return cells;
  Cell cell = cell_of(view, *value.lvalue);
  if (const auto* in = std::get_if<RegisterRef>(&*value.lvalue)) {
    cell.address = in->first_bit / 8;
    cell.size = std::min(value.type.size(), cell.size - cell.address);
  }
  return {{cell, value.type}};
}

Cell Inferior::cell_at(machine::Block& in, uint32_t thread, const std::byte* at, uint64_t size) const {
  if (const auto local = in.local.address_of(thread, at)) return {Space::kLocal, *local, size, {index_of(in), thread}};
  const observe::Area area = observe::area_of(in, at).value();
  const size_t index = area.offset_of(at) / kCellBytes;
  const TensorPlace place{index / machine::TensorMemory::kColumns, index % machine::TensorMemory::kColumns,
                          area.offset_of(at) % kCellBytes};
  return {area.space,
          area.space == Space::kTensor ? place.address() : area.address_of(at),
          size,
          {area.owner != nullptr ? index_of(*area.owner) : 0, 0}};
}

std::span<std::byte> Inferior::memory_of(const Cell& cell) const {
  if (!cell.is_in_block()) {
    const uint64_t address = cell.address + machine::window_of(*grid, cell.space);
    const machine::Region region = grid->config.memory.region_near(address);
    if (!region.contains(address, cell.size)) return {};
    return {region.at(address), cell.size};
  }
  machine::Block* const owner = cell.is_register() ? nullptr : find(cell.owner.block);
  if (owner == nullptr) return {};
  if (cell.space == Space::kTensor) {
    const machine::Region region = tensor_region_at(*owner, cell.address);
    return region.contains(cell.address, cell.size) ? std::span(region.at(cell.address), cell.size)
                                                    : std::span<std::byte>();
  }
  if (cell.space == Space::kShared)
    return std::span(owner->shared)
        .subspan((cell.address & low_bits(machine::kRankShift)) - grid->config.kernel.shared_begin, cell.size);
  std::byte* const at = owner->local.at(cell.owner.thread, static_cast<uint32_t>(cell.address));
  if (!owner->local.address_of(cell.owner.thread, at)) return {};
  return {at, cell.size};
}

std::string Inferior::name_of(const Cell& cell) {
  if (cell.is_register()) return cell.reg->name;
  if (cell.space == Space::kTensor) return TensorPlace::at(cell.address).name();
  const ThreadView from = cell.is_in_block() ? view({cell.owner}) : ThreadView{&symbols, grid};
  const auto symbol = symbolize(from, {cell.space, cell.address, cell.size, cell.owner.thread});
  if (!symbol) return fmt::format("{} [{:#x}]", isa::name_of(cell.space), cell.address);
  return fmt::format("{} [{}{}]", isa::name_of(cell.space), symbol->name,
                     symbol->offset != 0 ? fmt::format("+{}", symbol->offset) : "");
}

std::optional<std::string> Inferior::source_name_of(const Cell& cell) {
  if (cell.is_register()) {
    // A register belongs to one function, whose call may be yet to begin.
    for (const machine::Code& code : grid->config.kernel.functions) {
      if (!declares(*code.function, *cell.reg)) continue;
      if (const auto* variable = variable_in(*cell.reg, *code.function, symbols)) return variable->name;
    }
    return std::nullopt;
  }
  if (cell.space == Space::kTensor) return name_of(cell);
  const ThreadView from = cell.is_in_block() ? view({cell.owner}) : ThreadView{&symbols, grid};
  const MemoryRange range{cell.space, cell.address, cell.size, cell.owner.thread};
  if (auto expression = source_expression_for(from, range)) return expression;
  if (cell.space == Space::kLocal || cell.space == Space::kParam) return std::nullopt;
  std::string name = name_of(cell);
  if (const auto symbol = symbolize(from, range)) replace_all(name, symbol->name, variable_name(symbol->name));
  return name;
}

Bytes Inferior::read(const Cell& cell) {
  if (!cell.is_register()) {
    const std::span memory = memory_of(cell);
    return {memory.begin(), memory.end()};
  }
  const machine::Activation* const call = view_at_depth(cell.owner, cell.depth).position.activation;
  return call != nullptr ? read_register(grid->config.kernel, *call, cell) : Bytes();
}

void Inferior::write(const Cell& cell, std::span<const std::byte> bytes) {
  if (cell.is_register()) {
    const machine::Activation& call = *view_at_depth(cell.owner, cell.depth).position.activation;
    call.registers.write(grid->config.kernel.slot_of(*cell.reg, *call.code), cell.owner.thread, load_bits(bytes));
  } else {
    std::ranges::copy(bytes, memory_of(cell).begin());
  }
}

std::string Inferior::save_values() const {
  std::string values = wire::pack(symbols.history, examiner);
  for (const auto& [name, value] : symbols.variables) values += wire::pack(name, value);
  return values;
}

void Inferior::restore_values(std::string_view values) {
  symbols.history = wire::take<std::vector<Value>>(values);
  examiner = wire::take<Examiner>(values);
  while (!values.empty()) {
    Value& variable = symbols.variables[wire::take<std::string>(values)];
    variable = wire::take<Value>(values);
  }
}

}  // namespace ptxrun::debug
