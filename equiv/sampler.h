#pragma once

#include "equiv/edges.h"

namespace ptxrun::equiv {

/// Makes trials where there are too many to try them all. The first has the given values. After that, every other one
/// is a combination of edges, and every fourth fills each array with one edge, as long as those last. The rest are
/// random in several styles.
class Sampler {
 public:
  /// The pair must outlive this.
  Sampler(const Pair& pair, uint64_t seed, uint64_t samples);

  /// Makes a batch of `count` trials, from number `first` on. Several host threads may call it at once.
  void fill(uint64_t first, size_t count, Columns& batch) const;

  /// What is needed to draw the elements of one input.
  struct Source {
    const Input* input;
    size_t size;
    std::optional<Format> format;
    Edges edges;
    Edges halves;  ///< For the two halves of an element.
  };

 private:
  void fill_with_one_edge(uint64_t edge, size_t trial, Columns& batch) const;
  void fill_with_edges(uint64_t combination, size_t trial, Columns& batch) const;

  uint64_t seed_;
  std::vector<Source> sources_;
  std::vector<uint64_t> Edges::* combined_ = nullptr;  ///< The longest list whose combinations all fit.
  uint64_t combinations_ = 0;
  size_t longest_core_ = 0;  ///< Among the arrays.
};

}  // namespace ptxrun::equiv
