// Which bytes of its parameters a function reads, and which bytes it reads and writes through the pointers among them.
// Padding and unread bytes then need no trials, and a pointer stands for the few values that are read through it.
#pragma once

#include <map>
#include <vector>

#include "equiv/elements.h"
#include "interp/ir/link.h"

namespace ptxrun::equiv {

/// Names a region of memory. The first number is an input's position, or for a result, -1 less its position. Each
/// further one is the offset of a pointer to follow, so {2, 0} is what the third parameter points to.
using Path = std::vector<int64_t>;
inline Path path_of_result(size_t position) { return {-1 - static_cast<int64_t>(position)}; }

/// What C++ source says about a parameter.
enum class Passing : uint8_t { kUnknown, kNumber, kPointer };

struct Access {
  uint64_t offset = 0;
  Type type = Type::kB8;  ///< The type that the value has where it is used or computed, if the code shows that.
};

struct Accesses {
  std::vector<Access> placed;
  /// The type of an access whose offset is not constant, if there is one.
  std::optional<Type> anywhere = {};

  bool empty() const { return placed.empty() && !anywhere; }
  void add(const Accesses& others);
};

struct Footprint {
  struct Use {
    Accesses reads;
    Accesses writes;
  };

  std::map<Path, Use> regions;
  /// Some address came from memory, as all do in a debug build, so it may lie in any region.
  bool reads_unknown = false;
  bool writes_unknown = false;
  bool writes_globals = false;
};

/// It may include bytes that no run touches, but leaves none out. `passing` has an entry for each input.
Footprint footprint_of(const ir::Program& program, const ir::Function& function, std::span<const Passing> passing);

}  // namespace ptxrun::equiv
