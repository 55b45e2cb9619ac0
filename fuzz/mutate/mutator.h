// Makes variants of real kernels that give the same results on the same inputs. docs/guides/mutation.md describes how.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "interp/interpreter.h"

namespace ptxrun::mutate {

/// A launch to mutate. It must have passed `verify`.
struct Original {
  std::string name;
  Launch launch;
};

/// An original that cannot be used.
struct Skipped {
  std::string name;
  std::string reason;  ///< One line, such as "out[3] changes with --schedule 2".
};

struct Mutant {
  std::string original;  ///< Its name.
  /// It has whole files of its own, so it cannot share a module with others. The rest is the original's, though
  /// a long launch may have fewer blocks.
  Launch launch;
  std::vector<std::string> mutations = {};  ///< The kind of each, such as "identity", in the order of making.
};

class Mutator {
 public:
  /// Runs each original several times, to check that it is defined and to profile it. So make it once, before forking.
  explicit Mutator(std::vector<Original> originals, const InterpreterOptions& options = {});
  ~Mutator();
  Mutator(const Mutator&) = delete;
  Mutator& operator=(const Mutator&) = delete;

  const std::vector<Skipped>& skipped() const { return skipped_; }
  /// How many originals it uses.
  size_t size() const;
  /// Runs nothing. The same originals, seed and number give the same mutant. Throws BadInput if it has no originals.
  Mutant mutant(uint64_t seed, uint64_t number) const;

 private:
  struct Studied;

  std::vector<Studied> originals_;
  std::vector<Skipped> skipped_;
};

}  // namespace ptxrun::mutate
