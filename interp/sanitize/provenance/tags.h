// The origins that only a run can tell, for the threads of one block.
#pragma once

#include "interp/sanitize/actor.h"
#include "interp/sanitize/provenance/plan.h"

namespace ptxrun::sanitize::provenance {

using WarpOrigins = WarpCells<Origin>;

class Tags {
 public:
  Tags(const Plan& plan, Block& block) : plan_(plan), block_(block), warps_(block.config.warps_per_block()) {}

  /// In the function that is running.
  WarpOrigins origins(const Holder& holder, uint32_t warp) {
    return read(holder, columns_of(*block_.here().activation), warp);
  }

  /// Follows a flow within the function that is running.
  void follow(const TagFlow& flow, const ThreadSet& threads);
  /// Follows an argument or a result.
  void pass(const TagFlow& flow, const Activation& from, const Activation& to, const ThreadSet& threads);
  /// Follows a load or a store that is about to happen.
  void follow(const TagFlow& flow, const WarpAccess& access);

 private:
  /// What was last seen to be stored in eight bytes of memory. Its origin holds only while the value is still there,
  /// so narrower stores need not be watched.
  struct Stored {
    uint64_t value : 48 = 0;
    uint64_t origin : 16 = kNoObject;
  };

  WarpOrigins* columns_of(const Activation& call);
  WarpOrigins read(const Holder& holder, const WarpOrigins* columns, uint32_t warp) const;
  void write(const Holder& holder, WarpOrigins* columns, uint32_t warp, Lanes lanes, const WarpOrigins& origins) const;
  WarpOrigins selected(const TagFlow& flow, uint32_t warp, WarpOrigins a, const WarpOrigins& b) const;
  WarpOrigins shuffled(const TagFlow& flow, uint32_t warp, const WarpOrigins& a) const;
  /// Null if it is neither on the thread's stack nor in the block's shared memory.
  Stored* stored_at(uint32_t thread, const std::byte* at);

  const Plan& plan_;
  Block& block_;
  uint32_t warps_;
  /// Each column has an element for each warp. A block reuses an activation only for the same function.
  std::unordered_map<const Activation*, std::vector<WarpOrigins>> columns_;
  std::pair<const Activation*, WarpOrigins*> recent_;
  std::vector<Stored> shared_;
  std::vector<Stored> stacks_;  ///< By depth, then by thread.
};

}  // namespace ptxrun::sanitize::provenance
