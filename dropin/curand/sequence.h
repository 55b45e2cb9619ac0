// A device generator's state, which its kernels advance in stream order. It is a host generator, which gives the same
// numbers for the same calls.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "dropin/curand/nvidias.h"

namespace ptxrun::curand {

constexpr bool is_quasi(curandRngType_t type) { return type >= CURAND_RNG_QUASI_DEFAULT; }

/// What a kernel knows of its generator, as of the call that launched it.
struct Position {
  uint64_t sequence = 0;  ///< For Sequence::find.
  uint64_t changes = 0;   ///< How many had been made.
  /// A quasirandom sequence has no state but these, so each launch of a graph gives the same points.
  unsigned dimensions = 1;
  uint64_t offset = 0;
};

class Sequence {
 public:
  /// A call that sets the seed, the offset or the ordering, or that seeds.
  struct Change {
    std::function<curandStatus_t(curandGenerator_t)> make;
    curandOrdering_t ordering{};  ///< If that is what it sets.
  };
  /// Has a host generator fill elements `first` to `first + count` of the output.
  using Fill = std::function<curandStatus_t(curandGenerator_t, size_t first, size_t count)>;

  /// Kernels know a sequence by its number, since a graph can outlive it.
  static uint64_t create(curandRngType_t type);
  static std::shared_ptr<Sequence> find(uint64_t number);
  static void destroy(uint64_t number);

  explicit Sequence(curandRngType_t type) : type_(type), host_(type) {}

  /// Kernels that were launched before this do not see the change.
  void add(Change change);
  void draw(const Position& position, size_t count, const Fill& fill);

 private:
  void make_changes(uint64_t count);

  const curandRngType_t type_;
  const HostGenerator host_;
  std::mutex mutex_;
  std::deque<Change> waiting_;
  uint64_t changes_made_ = 0;
  bool is_legacy_ = false;
  size_t left_in_batch_ = 0;
};

}  // namespace ptxrun::curand
