#pragma once

#include "interp/machine/code.h"

namespace ptxrun::sanitize {

/// With one device and no host, .sys is .gpu.
enum class Scope : uint8_t { kBlock, kCluster, kDevice };
constexpr size_t kScopes = 3;

/// The kinds of asynchronous work. A copy that signals an mbarrier joins no group, but has a kind too.
enum class Queue : uint8_t { kNone, kCopies, kBulkCopies, kWgmma, kTensorCore };

constexpr uint32_t kAllBytes = ~0U;

/// What an instruction is to PTX's memory model: its effects, and what the race detector derives from them.
struct Semantics : isa::Effects {
  Queue queue = Queue::kNone;  ///< Of the work that it issues, commits or waits for.
  Scope scope = Scope::kDevice;
  bool is_mbarrier = false;  ///< It accesses an mbarrier itself, unlike a copy that signals one.
  bool stores = false;       ///< The thread itself stores data, so other threads need a release to see it.
  bool observes = false;     ///< It is a strong read whose value the thread uses, unlike that of `red`.
  bool is_ticket = false;  ///< It takes a number from an atomic counter with no stated order, and is taken to acquire.
  bool cannot_race = false;  ///< It accesses parameters or constants.
  uint8_t element_size = 0;  ///< Of a load or store; zero for an atomic.
  /// Of a weak load that the compiler has widened: a bit for each byte that the program can use.
  uint32_t used_bytes = kAllBytes;

  bool is_volatile = false;
  /// It is volatile, or an atomic that states no memory order. Such code counts on a poll to order what follows it.
  bool has_default_order = false;
  /// It is meant to meet other threads' accesses: it states a memory order, or it only checks what it reads.
  bool expects_others = false;
  bool is_poll = false;        ///< It waits for a value, or tests for one, so its location is a flag.
  bool may_only_read = false;  ///< It is an atomic that reads a flag, if its operand is 0.
  bool may_lock = false;       ///< It is a compare-and-swap or an exchange that decides a branch.
  bool guards_swap = false;    ///< It is a load that decides whether to try a compare-and-swap.
  /// It is part of an atomic on some bytes of a word: the update, or the guess of a compare-and-swap.
  bool is_partial = false;

  /// The guess of a compare-and-swap counts as strong, even if it is a plain load.
  bool is_strong() const { return has(Effect::kStrong); }
};

/// Whether two strong accesses need an order all the same, unless their location is a flag.
inline bool rely_on_volatile(const Semantics& a, const Semantics& b) {
  return (a.is_volatile || b.is_volatile) && !a.expects_others && !b.expects_others;
}

/// The semantics of all of a kernel's sites. Get it from Kernel::analysis().
class KernelSemantics {
 public:
  explicit KernelSemantics(const machine::Kernel& kernel);

  /// By Site::number.
  const Semantics& operator[](uint32_t site) const { return sites_[site]; }

  uint32_t scopes = 0;       ///< A bit for each that the kernel names.
  bool in_lockstep = false;  ///< Before sm_70, every instruction synchronizes its warp.
  bool has_cluster_barrier = false;
  bool has_tensor_memory = false;
  bool has_volatile = false;
  bool has_polls = false;
  bool has_locks = false;
  bool has_observers = false;  ///< If no strong read observes, nothing can acquire what a strong write releases.

 private:
  std::vector<Semantics> sites_;
};

}  // namespace ptxrun::sanitize
