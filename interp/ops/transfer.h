// An asynchronous copy or reduction whose addresses have all been checked.
#pragma once

#include <optional>
#include <vector>

#include "interp/numerics/atomic.h"
#include "interp/ops/address_operands.h"

namespace ptxrun::ops {

class Transfer {
 public:
  /// A null `from` stands for the filling.
  void add(std::byte* to, const std::byte* from, uint32_t size);
  /// Takes a copy of the source now.
  void stage();

  /// Lands it as part of the thread's current bulk group.
  void send_in_group(const Step& step, uint32_t thread) &&;
  /// Lands it in shared memory, and tells the mbarrier how many bytes came.
  void send_to(const MbarrierAddress& barrier, const Step& step, uint32_t thread) &&;
  /// The same at its places in each block of `ranks`, a mask.
  void multicast(const MbarrierAddress& barrier, uint32_t ranks, const Step& step, uint32_t thread) const;

  std::optional<numerics::AtomicMode> reduction;
  bool flush = false;                            ///< Unlike red, a reduction keeps f32 subnormals unless it is told.
  uint64_t filling = 0;                          ///< Repeated as often as it takes.
  uint32_t (*convert_word)(uint32_t) = nullptr;  ///< Applied to what is copied.

 private:
  struct Piece {
    std::byte* to;
    const std::byte* from;
    uint32_t size;
  };

  void announce(const Step& step, uint32_t thread, const std::byte* barrier) const;
  void land() const;
  void land(const Piece& piece, const std::byte* from) const;

  std::vector<Piece> pieces_;
  std::optional<Bytes> staged_;
};

}  // namespace ptxrun::ops
