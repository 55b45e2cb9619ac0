// What the statements with mbarriers, bulk copies and tensor copies share.
#pragma once

#include "fuzz/generate/instruction.h"
#include "fuzz/generate/scratch.h"

namespace ptxrun::fuzz {

/// An mbarrier in each block, for one phase.
class Mbarrier {
 public:
  /// The threads must synchronize before any but the first uses it.
  Mbarrier(Builder& b, Scratch& scratch, uint32_t arrivals);

  const Tile& tile() const { return tile_; }
  /// Emits an instruction whose address is this block's mbarrier, or in .shared::cluster any peer's.
  void apply(const Mnemonic& mnemonic, GivenOperands given, const std::string& guard = "");
  /// The first thread arrives, and adds these bytes to the expected transaction count.
  void expect(const std::string& bytes);
  /// Every thread waits, for a bounded number of tests. Whether the phase completed is a result.
  void await(const std::string& state = "");
  /// Invalidates the mbarrier once every thread is done with it.
  void finish();

 private:
  Builder& b_;
  Scratch& scratch_;
  Tile tile_;
};

/// Issues a copy into `to`, or into the same tile of other blocks, waits until `bytes` have come, and makes results of
/// the tile. Ends the statement.
void copy_to_shared(Builder& b, Scratch& scratch, const Mnemonic& copy, GivenOperands given, const Tile& to,
                    uint32_t bytes);

/// Commits the bulk copies that each thread has issued, and waits until they have landed.
void await_bulk_copies(Builder& b);

/// Returns the cluster scope if the program has one and the instruction can reach it.
Scratch::Scope scope_of(const Builder& b, const Mnemonic& copy);

}  // namespace ptxrun::fuzz
