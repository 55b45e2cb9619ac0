#pragma once

#include "debug/inspect/examiner.h"
#include "debug/inspect/printing.h"
#include "debug/inspect/tensor_log.h"
#include "debug/protocol.h"
#include "interp/sanitize/report.h"

namespace ptxrun::debug {

/// The launch that is being debugged (gdb's word), at one tick. It exists only in a process that runs the kernel.
struct Inferior {
  Symbols symbols;
  Examiner examiner = {};
  TensorLog tensor_log = {};
  const std::vector<sanitize::Report>* reports = nullptr;

  machine::Grid* grid = nullptr;
  Tick tick = 0;
  const machine::Site* site = nullptr;  ///< About to run. It is null after a block, and at the end.
  machine::Block* block = nullptr;      ///< The block that is about to run it.
  bool has_ended = false;
  std::optional<Fault> fault = {};
  ThreadId last_to_exit = {};
  std::vector<bool> started = {};  ///< Whether each block has started, up to the last that has.

  Shape shape() const { return {grid->config.kernel.entry().function, grid->config.blocks, grid->config.threads}; }
  uint64_t index_of(const machine::Block& of) const { return grid->config.blocks.index_of(of.index); }
  /// Null unless the block is resident.
  machine::Block* find(uint64_t index) const;

  // These need a site. The threads that are about to run it include those that will fail its guard.
  const machine::ThreadSet& running() const { return block->scheduler.running().threads; }
  Frame frame() const { return {site->code->function, site->instruction}; }
  uint32_t depth() const { return block->here().activation->depth; }

  bool holds(const machine::Block& in, const machine::ThreadSet& threads, ThreadId thread) const {
    return threads.has(thread.thread) && index_of(in) == thread.block;
  }
  bool is_about_to_run(ThreadId thread) const { return site != nullptr && holds(*block, running(), thread); }
  /// `preferred` if it is about to run. Otherwise another thread that is, or else the last to exit.
  ThreadId thread_to_show(ThreadId preferred) const;

  ThreadView view(Focus focus);
  /// The view from the thread's call at this depth. It has no activation if there is no such call.
  ThreadView view_at_depth(ThreadId thread, uint32_t depth);
  /// A much cheaper view(), for a thread that is at the op being run.
  ThreadView view_here(machine::Block& in, uint32_t thread) { return {&symbols, grid, &in, thread, in.here()}; }

  Cell cell_of(const ThreadView& view, const Lvalue& lvalue) const;
  /// Where the parts of a value lie. Empty if one of them was computed.
  std::vector<TypedCell> cells_of(const ThreadView& view, const Value& value) const;
  /// The cell behind a host pointer that a thread accesses.
  Cell cell_at(machine::Block& in, uint32_t thread, const std::byte* at, uint64_t size) const;
  /// Empty while that memory does not exist.
  std::span<std::byte> memory_of(const Cell& cell) const;
  /// "%r1", "shared [tile+8]", "tmem(5, 3)"
  std::string name_of(const Cell& cell);
  /// "sum", "tile[2][3]". Nothing for a temporary of the compiler's.
  std::optional<std::string> source_name_of(const Cell& cell);

  /// Empty while the cell does not exist.
  Bytes read(const Cell& cell);
  /// The cell must exist, and a register must be whole.
  void write(const Cell& cell, std::span<const std::byte> bytes);

  /// The value history, the user's variables and where `x` left off, for another process to carry on with.
  std::string save_values() const;
  void restore_values(std::string_view values);
};

inline Frame frame_of(machine::Position position) {
  return {position.activation->code->function, position.op().instruction};
}
/// The cell of a whole register.
Cell register_cell(const ir::Register& reg, ThreadId thread, uint32_t depth);
/// Empty unless `call` has that register.
Bytes read_register(const machine::Kernel& kernel, const machine::Activation& call, const Cell& cell);

}  // namespace ptxrun::debug
