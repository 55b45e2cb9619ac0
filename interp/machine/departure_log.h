#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "interp/ir/program.h"
#include "interp/isa/profile.h"

namespace ptxrun::machine {

class Block;

/// The instructions of one launch in which a departure of the compiler has changed a value. Any core may add to it.
class DepartureLog {
 public:
  struct Change {
    isa::Departure departure;
    isa::Type type;
    uint64_t manual_bits;
    uint64_t compiler_bits;
  };
  struct Entry {
    const ir::Function* function;
    const ir::Instruction* instruction;
    uint64_t block;  ///< Its number in the grid.
    Change change;
  };

  /// For the op that the block is running. The lowest block's first change is kept, so the cores' timing is not seen.
  void add(const Block& block, const Change& change);
  /// In no particular order, once the launch has ended.
  std::vector<Entry> entries() const;

 private:
  std::mutex mutex_;
  std::map<std::pair<const ir::Instruction*, isa::Departure>, Entry> entries_;
};

}  // namespace ptxrun::machine
