// Taints in tensor memory, whose columns are undefined when they are allocated.
#include <utility>

#include "interp/machine/tensor_access.h"
#include "interp/ops/tcgen05/register_layout.h"
#include "interp/sanitize/taint/tracker.h"

namespace ptxrun::sanitize {
namespace {

using machine::TensorAccess;
using machine::TensorTile;

constexpr size_t kCellBytes = sizeof(uint32_t);

/// Calls `visit(location, size)` for each lane of each tile.
void for_each_lane_of(std::span<const TensorTile> tiles, MemoryTaints& memory, Block& block, uint32_t thread,
                      const auto& visit) {
  for (const TensorTile& tile : tiles) {
    for (uint32_t lane = 0; lane < tile.lanes; ++lane)
      visit(memory.find(block, thread, tile.bytes(lane)), tile.columns * kCellBytes);
  }
}

bool reads_taint(const TensorAccess& access, MemoryTaints& memory, Block& block) {
  bool is_defined = true;
  for_each_lane_of(access.reads, memory, block, access.thread, [&](const MemoryTaints::Location& lane, size_t size) {
    is_defined = is_defined && MemoryTaints::is_defined(lane, size);
  });
  return !is_defined;
}

}  // namespace

void TaintTracker::on_tensor_access(const Site& site, const Step& step, const TensorAccess& access) {
  const TaintPlan& plan = launch_->plans[site];
  if (plan.action == Action::kMoveCells) return move_cells(plan, site, step.block, access);
  if (plan.action == Action::kTensorCore) return run_tensor_core(site, step.block, access);
  if (!site.instruction->is(Opcode::kTcgen05Alloc)) return;
  for_each_lane_of(access.writes, launch_->memory, step.block, access.thread, MemoryTaints::forget);
}

void TaintTracker::move_cells(const TaintPlan& plan, const Site& site, Block& block, const TensorAccess& access) {
  MemoryTaints& memory = launch_->memory;
  const bool stores = !access.writes.empty();
  for_each_lane_of(access.writes, memory, block, access.thread, MemoryTaints::define);
  if (stores ? !has_tainted_register_ : !reads_taint(access, memory, block)) return;

  const auto layout = ops::tcgen05::RegisterLayout::of(*site.instruction);
  const size_t size = kCellBytes / layout.cells_in_register;
  RegisterTaints& registers = registers_of(block);
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    const uint32_t thread = access.thread + lane;
    const TensorTile& tile = (stores ? access.writes : access.reads)[layout.tile_of(lane)];
    for (uint32_t i = 0; i < layout.registers * layout.cells_in_register; ++i) {
      const uint32_t index = i / layout.cells_in_register;
      const uint32_t half = i % layout.cells_in_register;
      const auto [down, across] = layout.of_thread(lane);
      const auto [further_down, further_across] = layout.of_register(index);
      const Location cell = memory.find(block, thread, tile.bytes(down + further_down, across + further_across + half));
      if (stores) {
        const Taint taint = read(plan.inputs[index], block, thread);
        memory.write(cell, size, taint.with(taint.bits >> (16 * half)), site);
      } else if (const Taint taint = memory.read(cell, size, site)) {
        registers.add(plan.results[index], thread, taint.with(taint.bits << (16 * half)));
        if (site.instruction->is(Opcode::kTcgen05LdRed)) registers.add(plan.results.back(), thread, taint.smeared());
      }
    }
  }
}

void TaintTracker::run_tensor_core(const Site& site, Block& block, const TensorAccess& access) {
  MemoryTaints& memory = launch_->memory;
  // All inputs are read before any result is written, since a result may be an input.
  std::vector<std::pair<TensorAccess::Input, Taint>> tainted;
  if (std::exchange(has_tainted_matrix_, false) || reads_taint(access, memory, block)) {
    access.for_each_input([&](const TensorAccess::Input& input) {
      // The elements of a row come one after another, and one taint is enough.
      if (!tainted.empty() && tainted.back().first.to == input.to && tainted.back().first.bits == input.bits) return;
      if (const Taint taint =
              memory.read(memory.find(block, access.thread, input.from.data()), input.from.size(), site))
        tainted.emplace_back(input, taint.smeared());
    });
  }
  for_each_lane_of(access.writes, memory, block, access.thread, MemoryTaints::define);
  for (const auto& [input, taint] : tainted) {
    for_each_lane_of({&input.to, 1}, memory, block, access.thread,
                     [&, bits = input.bits, added = taint](const Location& lane, size_t size) {
                       for (size_t at = 0; at < size; at += kCellBytes) {
                         Taint cell = memory.read(lane + at, kCellBytes, site);
                         if ((bits & ~cell.bits) != 0)
                           memory.write(lane + at, kCellBytes, cell |= added.with(bits), site);
                       }
                     });
  }
}

}  // namespace ptxrun::sanitize
