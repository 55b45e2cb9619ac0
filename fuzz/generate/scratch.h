// Memory that the threads of a block use together, for the length of one statement.
#pragma once

#include "fuzz/generate/builder.h"

namespace ptxrun::fuzz {

/// A piece of scratch memory.
struct Tile {
  Space space;
  std::string base;  ///< A 64-bit register with its address in that space.
  uint32_t bytes;
};

/// Allocates tiles, and writes the barriers that order their use. Each statement reuses the same memory.
class Scratch {
 public:
  /// The threads that take part in the statement's barriers.
  enum class Scope : uint8_t { kBlock, kCluster };

  explicit Scratch(Builder& b, Scope scope = Scope::kBlock) : b_(b), scope_(scope) {}

  /// Allocates shared or global memory. Each block gets its own, and a shared tile has the same address in each.
  Tile take(Space space, uint32_t bytes, uint32_t alignment = 16);
  /// Also fills it with the program's values. With `is_finite`, floats are below 2.
  Tile take_filled(Space space, uint32_t bytes, Type type, bool is_finite, uint32_t alignment = 16);
  /// Returns the address that an instruction on `space` needs.
  std::string pointer(const Tile& tile, Space space);
  /// Returns the other block's shared tile, or this block's if the statement has no cluster.
  Tile in_peer(const Tile& tile);

  /// Loads some of the tile as results. Its size must be a power of two, and all of it must be defined.
  void sample(const Tile& tile, Type type);
  /// Overwrites a tile that every thread has done with, if the bits of its NaNs would outlast the kernel.
  void hide_nans(const Tile& tile, Type type);

  void synchronize();
  /// Also makes what the threads wrote visible to the async proxy.
  void synchronize_async();
  bool has_cluster() const { return scope_ == Scope::kCluster; }

 private:
  void fill(const Tile& tile, const Operands& words, bool varies);

  Builder& b_;
  Scope scope_;
  uint32_t shared_bytes_ = 0;
  uint32_t global_bytes_ = 0;
};

/// Returns a b32 register, or an f64 one, that holds elements of `type`. Long sums of arbitrary floats are nearly all
/// NaN.
std::string matrix_register(Builder& b, Type type, bool is_finite);

/// These two return "@p ", for the first thread of each block, or of the first block.
std::string first_thread_guard(Builder& b);
std::string first_of_all_guard(Builder& b);
std::string block_index(Builder& b);

}  // namespace ptxrun::fuzz
