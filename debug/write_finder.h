// The search behind `why`. Each write to the cell replaces the hit, so after a run the hit is the last write. A hit has
// a source only if the instruction is known to move those bytes unchanged. Any other instruction computed the value.
#pragma once

#include "debug/stub.h"

namespace ptxrun::debug {

/// Finds the writes to one cell. A hit's message says what the thread did. A hit with no culprit marks the start of the
/// block or call that the cell belongs to.
class WriteFinder final : public Monitor {
 public:
  /// `value` is what the cell is known to hold afterward. With `is_in_source`, messages name no register.
  WriteFinder(Inferior& inferior, const Cell& cell, Bytes value, bool is_in_source)
      : inferior_(inferior), cell_(cell), value_(std::move(value)), is_in_source_(is_in_source) {}

  void on_block_start(machine::Block& block) override;
  void before(const machine::Site& site, const machine::Step& step) override;
  void on_access(const machine::Site& site, const machine::Step& step, const machine::WarpAccess& access) override;
  void on_copy(const machine::Site& site, const machine::Step& step, const machine::AsyncCopy& copy) override;
  void on_tensor_access(const machine::Site& site, const machine::Step& step,
                        const machine::TensorAccess& access) override;
  void on_call(const machine::Step& step, const machine::Activation& callee,
               const machine::CallSite& call_site) override;
  void on_return(const machine::Step& step, const machine::CallSite& call_site) override;
  void on_collective(machine::Block& block, std::span<const machine::Participants> participants) override;

 private:
  /// Bytes that lie side by side in an operand. Those of a constant have no cell.
  struct Piece {
    std::optional<Cell> cell;
    uint64_t size = 0;
  };
  using Pieces = std::vector<Piece>;
  /// A thread at an instruction.
  struct Executor {
    machine::Block& block;
    uint32_t thread;
    machine::Position position;

    const ir::Instruction& instruction() const { return *position.op().instruction; }
  };

  ThreadId id_of(const Executor& executor) const { return {inferior_.index_of(executor.block), executor.thread}; }
  bool writes_register(const Executor& executor) const;
  Pieces pieces_of(const Executor& executor, const ir::Operand* operand) const;
  Pieces pieces_of(const machine::Activation& callee, const machine::ParameterLocation& location,
                   const ir::Parameter& parameter, uint32_t size) const;
  Piece piece_in_frame(const machine::Activation& call, uint32_t offset, uint64_t size) const;
  Piece piece_at(const Executor& executor, const std::byte* at, uint64_t size) const;
  const ir::Operand* moved_operand(const Executor& executor) const;
  Uint128 value_of(const Executor& executor, const ir::Register& reg) const;
  std::optional<std::string> name_of(const Cell& cell) const;
  std::string describe_inputs(const Executor& executor) const;

  void on_load(const Executor& executor, const machine::WarpAccess& access);
  void on_store(const Executor& executor, const machine::WarpAccess& access);

  // write_finder_tensor.cpp
  void on_tensor_load(const Executor& first_lane, const machine::TensorAccess& access);
  void on_tensor_store(const Executor& first_lane, const machine::TensorAccess& access);
  void on_tensor_copy(const Executor& executor, const machine::TensorAccess& access, const machine::TensorTile& target);
  /// False unless the target is an element of D.
  bool on_tensor_mma(const Executor& executor, const machine::TensorTile& target);

  /// Goes back to the `earlier` hit if the cell's value shows that a late write had not landed.
  void discard_unless_landed(const std::optional<Hit>& earlier);
  /// Makes the executor the writer of a new value.
  void wrote(const Executor& executor, std::string action);
  /// Makes it the writer if the cell lies in `to`, with the matching bytes of `from` as the source.
  void moved(const Executor& executor, std::string_view verb, const Pieces& to, const Pieces& from);

  Inferior& inferior_;
  Cell cell_;
  Bytes value_;
  bool is_in_source_;
  /// The addresses that the atomic instruction being run has updated so far, and for which threads.
  std::vector<std::pair<const std::byte*, uint32_t>> updated_;
};

}  // namespace ptxrun::debug
