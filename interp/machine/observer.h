// The events of a launch, for the debugger, the sanitizers, traces and statistics. Only a kernel that was lowered as
// observed has them, so a plain run pays nothing.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "interp/machine/code.h"
#include "interp/machine/scheduler.h"
#include "support/fault.h"

namespace ptxrun::machine {

class Cluster;
struct Grid;
struct Participants;
struct TensorAccess;
struct ThreadFault;

enum class Direction : uint8_t { kRead, kWrite, kAtomic };

/// What is known of all the addresses of a warp's access, so that an observer need not look at each.
struct AccessShape {
  enum class Pattern : uint8_t {
    kUnknown,    ///< The lanes may be anywhere, each in another allocation or state space.
    kStacks,     ///< Each lane is in its own local memory.
    kRun,        ///< All 32 lanes, each right after the last.
    kSame,       ///< All the lanes at one address.
    kScattered,  ///< Lane i is at `begin + offsets[i]`. An idle lane has the offset of one that is not.
  };

  Pattern pattern = Pattern::kUnknown;
  /// With the last three patterns, the lowest byte and the end of the highest. They lie in one allocation, or in one
  /// block's shared memory.
  std::byte* begin = nullptr;
  std::byte* end = nullptr;
  const uint32_t* offsets = nullptr;

  bool is_in_one_area() const { return begin != nullptr; }
};

/// Lanes of one warp are about to touch memory. Their addresses have been checked.
struct WarpAccess {
  Direction direction;
  uint32_t size;  ///< For each lane.
  uint32_t warp;
  Lanes lanes;
  const WarpCells<std::byte*>& at;
  /// What a write will store: `size` bytes for each lane from lane 0 on. Null for an mbarrier.
  const std::byte* stored = nullptr;
  AccessShape shape = {};
};

/// One contiguous piece of an asynchronous copy or reduction, as it is issued.
struct AsyncCopy {
  uint32_t thread;
  std::byte* to;
  const std::byte* from;  ///< Null where the bytes are a fill value, or come from registers.
  uint32_t size;
  bool reduces = false;
  const std::byte* mbarrier = nullptr;  ///< The one that it signals on completion; if null, it belongs to a group.
};

/// Which of an instruction's frequent events an observer wants.
struct Interest {
  bool before = false;
  bool after = false;
  bool accesses = false;
};

/// A plugin that is told of events as a kernel runs. Where an event has a block, its `here()` is the op being run.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_launch(Grid& /*grid*/) {}
  /// Asked once in a launch, when the instruction is first reached.
  virtual Interest interest_in(const Site& /*site*/) { return {true, true, true}; }
  /// Blocks are reused. All those of a cluster start before any of them runs, and end after all have finished.
  virtual void on_block_start(Block& /*block*/) {}
  virtual void on_block_end(Block& /*block*/) {}
  virtual void on_finish(Grid& /*grid*/) {}
  /// Between these two, the host and other launches may use global memory.
  virtual void on_yield(Grid& /*grid*/) {}
  virtual void on_resume(Grid& /*grid*/) {}
  /// The machine is still as the fault left it.
  virtual void on_fault(Grid& /*grid*/, const Fault& /*fault*/) {}

  /// The scheduler's running group is about to run an instruction. The step has those that pass its guard, if any do.
  virtual void before(const Site& /*site*/, const Step& /*step*/) {}
  /// These threads have their results, which for a barrier, a shuffle or a call may be long after. Branches, `ret` and
  /// `exit` have no such event. Asynchronous work may not have completed.
  virtual void after(const Site& /*site*/, const Step& /*step*/) {}

  /// Every access but those of textures, surfaces, tensor memory and asynchronous copies, and the passing of
  /// parameters.
  virtual void on_access(const Site& /*site*/, const Step& /*step*/, const WarpAccess& /*access*/) {}
  /// An access is out of bounds or misaligned. True lets the thread run on: it reads zeros, and its write is lost.
  virtual bool forgives(const Step& /*step*/, const ThreadFault& /*fault*/) { return false; }
  virtual void on_copy(const Site& /*site*/, const Step& /*step*/, const AsyncCopy& /*copy*/) {}
  /// Follows the on_access events for what the instruction reads from shared memory.
  virtual void on_tensor_access(const Site& /*site*/, const Step& /*step*/, const TensorAccess& /*access*/) {}

  /// The step's threads have their frames and inputs. Not for printf, malloc and the like.
  virtual void on_call(const Step& /*step*/, const Activation& /*callee*/, const CallSite& /*call*/) {}
  /// The results have been passed back. The step is still the callee's.
  virtual void on_return(const Step& /*step*/, const CallSite& /*call*/) {}
  virtual void on_exit(Block& /*block*/, const ThreadSet& /*threads*/) {}
  virtual void on_malloc(const Step& /*step*/, uint32_t /*thread*/, uint64_t /*address*/) {}
  /// Comes first, even where the address is bad.
  virtual void on_free(const Step& /*step*/, uint32_t /*thread*/, uint64_t /*address*/) {}

  /// Lanes of one warp are about to run a shuffle, a vote or the like together.
  virtual void on_collective(Block& /*block*/, std::span<const Participants> /*arrivals*/) {}
  /// Whole warps have come to `bar.arrive`, and go on.
  virtual void on_barrier_arrival(Block& /*block*/, uint32_t /*barrier*/, const Group& /*group*/) {}
  /// The barrier is complete, and these go on.
  virtual void on_barrier_release(Block& /*block*/, uint32_t /*barrier*/, std::span<const Group> /*waiting*/) {}
  virtual void on_cluster_barrier(Cluster& /*cluster*/) {}
  virtual void on_mbarrier_phase(Block& /*owner*/, const std::byte* /*mbarrier*/) {}
};

/// The observers of one launch, of which there are at most 32.
class Observers {
 public:
  /// For each frequent event of an instruction, a bit for each observer that wants it.
  struct Audience {
    uint32_t before = 0;
    uint32_t after = 0;
    uint32_t accesses = 0;
    bool is_known = false;
  };

  Observers() = default;
  explicit Observers(std::vector<Observer*> all);

  explicit operator bool() const { return !all_.empty(); }

  /// It may be called during an event. The two must have the same interests.
  void replace(Observer* old, Observer* replacement) { std::ranges::replace(all_, old, replacement); }

  template <auto Event, class... Arguments>
  void tell(Arguments&&... arguments) const {
    for (Observer* observer : all_) (observer->*Event)(arguments...);
  }
  template <auto Event, class... Arguments>
  void tell_only(uint32_t audience, Arguments&&... arguments) const {
    for (const uint32_t index : SetBits(audience)) (all_[index]->*Event)(arguments...);
  }
  Audience audience_of(const Site& site) const {
    return site.number < audiences_.size() && audiences_[site.number].is_known ? audiences_[site.number] : ask(site);
  }
  bool any_forgives(const Step& step, const ThreadFault& fault) const;

 private:
  Audience ask(const Site& site) const;

  std::vector<Observer*> all_;
  mutable std::vector<Audience> audiences_;  ///< By Site::number.
};

}  // namespace ptxrun::machine
