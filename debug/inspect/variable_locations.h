// Where a variable of the source is at each instruction.
//
// The DWARF gives a location for each range of the text, and a range runs on into code that is reached another way: in
// the `else` of `if (c) x = 1; else ...`, it names a register that only the other branch writes. So this takes the
// start of each range as an assignment, and follows the control flow from there.
#pragma once

#include <map>
#include <vector>

#include "interp/dwarf/declarations.h"
#include "interp/ir/control_flow.h"

namespace ptxrun::debug {

/// A piece of a location, with its name looked up. If the PTX has no such name, it is lost.
struct BoundPiece : dwarf::Piece {
  const ir::Register* reg = nullptr;
  const ir::Variable* variable = nullptr;

  bool operator==(const BoundPiece&) const = default;
};
using BoundLocation = std::vector<BoundPiece>;

class VariableLocations {
 public:
  /// `function` is the one whose code the variable's scope is in. A global needs none.
  VariableLocations(const dwarf::SourceVariable& variable, const ir::Module& module, const ir::Function* function);

  /// Where the value is just before the instruction runs. Null unless it is there on every path that leads there.
  const BoundLocation* at(const ir::Instruction* instruction) const;
  /// Whether it is ever all in this register.
  bool uses(const ir::Register& reg) const;

 private:
  /// Indexes of the locations that hold the value, the latest last.
  using Holders = std::vector<uint32_t>;
  struct Range {
    uint64_t begin;
    uint64_t end;
    uint32_t location;
  };

  BoundPiece bound(const dwarf::Piece& piece, const ir::Module& module) const;
  uint32_t index_of(const BoundLocation& location);
  uint64_t offset_of(const ir::Instruction& instruction) const;
  void follow_loaded_parameter();
  void add_passed_parameter(const dwarf::SourceVariable& variable);

  void analyze() const;
  void find_assignments(const ir::ControlFlow& flow) const;
  /// The location that the DWARF gives for the instruction.
  std::optional<uint32_t> stated_at(const ir::Instruction& instruction) const;
  void pass(const ir::Instruction& instruction, Holders& holders) const;

  const ir::Function* function_;
  std::vector<BoundLocation> locations_;
  std::vector<Range> ranges_;
  size_t prologue_length_ = 0;
  std::optional<uint32_t> in_prologue_;
  // By instruction, once one has been asked about.
  mutable std::map<size_t, Holders> assigned_before_;
  mutable std::map<size_t, Holders> assigned_after_;
  mutable std::vector<std::optional<uint32_t>> chosen_;
};

}  // namespace ptxrun::debug
