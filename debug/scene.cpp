#include "debug/scene.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/memory.h"
#include "debug/inspect/named_values.h"
#include "debug/inspect/standings.h"
#include "interp/machine/addressing.h"
#include "interp/machine/cluster.h"
#include "interp/observe/area.h"

namespace ptxrun::debug {

using isa::Space;

PTXRUN_WIRE_MEMBERS(Value, type, bits, place, parts, origin)

Cell register_cell(const ir::Register& reg, ThreadId thread, uint32_t depth) {
  return {Space::kRegister, 0, isa::bytes_of(reg.type), thread, &reg, reg.module_scope ? 0 : depth};
}

Bytes read_register(const machine::Kernel& kernel, const machine::Activation& call, const Cell& cell) {
  const ir::Register& reg = *cell.reg;
  const auto& declared = call.code->function->registers;
  if (!reg.module_scope && (call.depth != cell.depth || reg.index >= declared.size() || &declared[reg.index] != &reg))
    return {};
  Bytes bytes;
  append_bits(bytes, call.registers.read(kernel.slot_of(reg, *call.code), cell.owner.thread) >> 8 * cell.address,
              cell.size);
  return bytes;
}

machine::Block* Scene::find(uint64_t index) const {
  if (site != nullptr && index_of(*block) == index) return block;
  for (machine::Cluster* cluster : grid->resident) {
    for (machine::Block& each : cluster->blocks) {
      if (index_of(each) == index) return &each;
    }
  }
  return nullptr;
}

ThreadId Scene::thread_to_show(ThreadId preferred) const {
  if (is_about_to_run(preferred)) return preferred;
  return site != nullptr ? ThreadId{index_of(*block), running().first_thread()} : last_to_exit;
}

Viewpoint Scene::view(Focus focus) {
  machine::Block* const own = find(focus.thread.block);
  return own != nullptr ? viewpoint_of(symbols, *own, focus.thread.thread, focus.frame) : Viewpoint{&symbols, grid};
}

Viewpoint Scene::view_at_depth(ThreadId thread, uint32_t depth) {
  Viewpoint from = view({thread});
  machine::Position& position = from.position;
  while (position.activation != nullptr && position.activation->depth != depth) position = position.caller();
  return from;
}

Cell Scene::cell_of(const Viewpoint& view, const Place& place) const {
  if (const auto* in = std::get_if<RegisterPlace>(&place))
    return register_cell(*in->reg, {index_of(*view.block), in->thread}, in->activation->depth);
  const MemoryPlace memory = locate(view, std::get<MemoryPlace>(place)).place;
  Cell cell{memory.space, memory.address, memory.size};
  if (cell.space == Space::kLocal) cell.owner = {index_of(*view.block), memory.thread};
  if (cell.space == Space::kShared)
    cell.owner.block = index_of(view.block->cluster.blocks[cell.address >> machine::kRankShift]);
  return cell;
}

std::vector<TypedCell> Scene::cells_of(const Viewpoint& view, const Value& value) const {
  std::vector<TypedCell> cells;
  for (const Value& part : value.parts) {
    const std::vector<TypedCell> more = cells_of(view, part);
    if (more.empty()) return {};
    cells.insert(cells.end(), more.begin(), more.end());
  }
  if (!cells.empty() || !value.place) return cells;
  Cell cell = cell_of(view, *value.place);
  if (const auto* in = std::get_if<RegisterPlace>(&*value.place)) {
    cell.address = in->first_bit / 8;
    cell.size = std::min(value.type.size(), cell.size - cell.address);
  }
  return {{cell, value.type}};
}

Cell Scene::cell_at(machine::Block& in, uint32_t thread, const std::byte* at, uint64_t size) const {
  if (const auto local = in.local.address_of(thread, at)) return {Space::kLocal, *local, size, {index_of(in), thread}};
  const observe::Area area = observe::area_of(in, at).value();
  return {area.space, area.address_of(at), size, {area.owner != nullptr ? index_of(*area.owner) : 0, 0}};
}

std::span<std::byte> Scene::memory_of(const Cell& cell) const {
  if (!cell.is_in_block()) {
    const uint64_t address = cell.address + machine::window_of(*grid, cell.space);
    const machine::Region region = grid->config.memory.region_near(address);
    if (!region.contains(address, cell.size)) return {};
    return {region.at(address), cell.size};
  }
  machine::Block* const owner = cell.is_register() ? nullptr : find(cell.owner.block);
  if (owner == nullptr) return {};
  if (cell.space == Space::kShared)
    return std::span(owner->shared)
        .subspan((cell.address & low_bits(machine::kRankShift)) - grid->config.kernel.shared_begin, cell.size);
  std::byte* const at = owner->local.at(cell.owner.thread, static_cast<uint32_t>(cell.address));
  if (!owner->local.address_of(cell.owner.thread, at)) return {};
  return {at, cell.size};
}

std::string Scene::name_of(const Cell& cell) {
  if (cell.is_register()) return cell.reg->name;
  const Viewpoint from = cell.is_in_block() ? view({cell.owner}) : Viewpoint{&symbols, grid};
  const auto landmark = landmark_at(from, {cell.space, cell.address, cell.size, cell.owner.thread});
  if (!landmark) return fmt::format("{} [{:#x}]", isa::name_of(cell.space), cell.address);
  return fmt::format("{} [{}{}]", isa::name_of(cell.space), landmark->name,
                     landmark->offset != 0 ? fmt::format("+{}", landmark->offset) : "");
}

Bytes Scene::read(const Cell& cell) {
  if (!cell.is_register()) {
    const std::span memory = memory_of(cell);
    return {memory.begin(), memory.end()};
  }
  const machine::Activation* const call = view_at_depth(cell.owner, cell.depth).position.activation;
  return call != nullptr ? read_register(grid->config.kernel, *call, cell) : Bytes();
}

void Scene::write(const Cell& cell, std::span<const std::byte> bytes) {
  if (cell.is_register()) {
    const machine::Activation& call = *view_at_depth(cell.owner, cell.depth).position.activation;
    call.registers.write(grid->config.kernel.slot_of(*cell.reg, *call.code), cell.owner.thread, load_bits(bytes));
  } else {
    std::ranges::copy(bytes, memory_of(cell).begin());
  }
}

std::string Scene::notes() const {
  std::string notes = wire::pack(symbols.history, examiner);
  for (const auto& [name, value] : symbols.variables) notes += wire::pack(name, value);
  return notes;
}

void Scene::take_notes(std::string_view notes) {
  symbols.history = wire::take<std::vector<Value>>(notes);
  examiner = wire::take<Examiner>(notes);
  while (!notes.empty()) {
    Value& variable = symbols.variables[wire::take<std::string>(notes)];
    variable = wire::take<Value>(notes);
  }
}

}  // namespace ptxrun::debug
