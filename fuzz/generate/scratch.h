// Memory that the threads of a block use together, for the length of one statement.
#pragma once

#include "fuzz/generate/builder.h"

namespace ptxrun::fuzz {

struct Tile {
  isa::Space space;
  std::string base;  ///< A u64, in that space.
  uint32_t bytes;
};

class Scratch {
 public:
  /// Who meets at the statement's barriers.
  enum class Reach : uint8_t { kBlock, kCluster };

  explicit Scratch(Builder& b, Reach reach = Reach::kBlock) : b_(b), reach_(reach) {}

  /// In shared or global memory. Each block has its own, and a shared one lies at the same place in each.
  Tile take(isa::Space space, uint32_t bytes, uint32_t alignment = 16);
  /// The same, holding the program's values. With `is_finite`, floats are below 2.
  Tile take_filled(isa::Space space, uint32_t bytes, isa::Type type, bool is_finite, uint32_t alignment = 16);
  /// The address that an instruction on `space` needs.
  std::string pointer(const Tile& tile, isa::Space space);
  /// The other block's shared tile, or this block's if the statement has no cluster.
  Tile in_peer(const Tile& tile);

  /// Makes results of some of the tile, which has a power of two of bytes, all defined.
  void sample(const Tile& tile, isa::Type type);
  /// Overwrites a tile that every thread has done with, if the bits of its NaNs would outlast the kernel.
  void hide_nans(const Tile& tile, isa::Type type);

  void meet();
  /// The same, and what the threads wrote is then visible to asynchronous work.
  void meet_async_proxy();
  bool has_cluster() const { return reach_ == Reach::kCluster; }

 private:
  void fill(const Tile& tile, const Operands& words, bool varies);

  Builder& b_;
  Reach reach_;
  uint32_t shared_bytes_ = 0;
  uint32_t global_bytes_ = 0;
};

/// A b32 register, or an f64 one, that holds elements of `type`. Long sums of arbitrary floats are nearly all NaN.
std::string matrix_register(Builder& b, isa::Type type, bool is_finite);

/// "@p ", for the first thread of each block, or of the first block.
std::string first_thread_guard(Builder& b);
std::string first_of_all_guard(Builder& b);
std::string block_index(Builder& b);

}  // namespace ptxrun::fuzz
