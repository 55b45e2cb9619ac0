#pragma once

#include "fuzz/generate/instruction.h"
#include "fuzz/generate/scratch.h"

namespace ptxrun::fuzz {

/// An mbarrier in each block, for one phase.
class Mbarrier {
 public:
  /// The threads must meet before any but the first uses it.
  Mbarrier(Builder& b, Scratch& scratch, uint32_t arrivals);

  const Tile& tile() const { return tile_; }
  /// Emits an instruction whose address is this block's mbarrier, or in .shared::cluster any peer's.
  void apply(const isa::Mnemonic& mnemonic, GivenOperands given, const std::string& guard = "");
  /// The first thread arrives, and says that these bytes will too.
  void expect(const std::string& bytes);
  /// Every thread waits, but not for ever. Whether the phase completed is a result.
  void await(const std::string& state = "");
  /// Ends the statement.
  void finish();

 private:
  Builder& b_;
  Scratch& scratch_;
  Tile tile_;
};

}  // namespace ptxrun::fuzz
