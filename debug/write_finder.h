#pragma once

#include "debug/worker.h"

namespace ptxrun::debug {

/// Finds the writes to one cell. A hit's message says what the thread did, and its source is where the value came from,
/// if it was only moved. A hit that blames nothing is the birth of the cell.
class WriteFinder final : public Goal {
 public:
  /// `value` is what the cell is known to hold afterward.
  WriteFinder(Scene& scene, const Cell& cell, Bytes value) : scene_(scene), cell_(cell), value_(std::move(value)) {}

  void on_block_start(machine::Block& block) override;
  void before(const machine::Site& site, const machine::Step& step) override;
  void on_access(const machine::Site& site, const machine::Step& step, const machine::WarpAccess& access) override;
  void on_copy(const machine::Site& site, const machine::Step& step, const machine::AsyncCopy& copy) override;
  void on_call(const machine::Step& step, const machine::Activation& callee, const machine::CallSite& places) override;
  void on_return(const machine::Step& step, const machine::CallSite& places) override;
  void on_collective(machine::Block& block, std::span<const machine::Participants> parties) override;

 private:
  /// Bytes that lie side by side in an operand. Those of a constant have no cell.
  struct Piece {
    std::optional<Cell> cell;
    uint64_t size = 0;
  };
  using Pieces = std::vector<Piece>;
  /// A thread at an instruction.
  struct Actor {
    machine::Block& block;
    uint32_t thread;
    machine::Position position;

    const ir::Instruction& instruction() const { return *position.op().instruction; }
  };

  ThreadId id_of(const Actor& actor) const { return {scene_.index_of(actor.block), actor.thread}; }
  bool writes_register(const Actor& actor) const;
  Pieces pieces_of(const Actor& actor, const ir::Operand* operand) const;
  Pieces pieces_of(const machine::Activation& callee, const machine::ParameterLocation& place,
                   const ir::Parameter& parameter, uint32_t size) const;
  Piece piece_in_frame(const machine::Activation& call, uint32_t offset, uint64_t size) const;
  Piece piece_at(const Actor& actor, const std::byte* at, uint64_t size) const;
  const ir::Operand* moved_operand(const Actor& actor) const;
  Uint128 value_of(const Actor& actor, const ir::Register& reg) const;
  std::string describe_inputs(const Actor& actor) const;

  void on_load(const Actor& actor, const machine::WarpAccess& access);
  void on_store(const Actor& actor, const machine::WarpAccess& access);

  /// These offer the actor as the writer: of something new, or of `from` in `to`, if the cell is there.
  void made(const Actor& actor, std::string deed);
  void moved(const Actor& actor, std::string_view verb, const Pieces& to, const Pieces& from);

  Scene& scene_;
  Cell cell_;
  Bytes value_;
  /// The addresses that the atomic instruction being run has updated so far, and for which threads.
  std::vector<std::pair<const std::byte*, uint32_t>> updated_;
};

}  // namespace ptxrun::debug
