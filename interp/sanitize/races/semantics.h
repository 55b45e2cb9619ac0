// What each instruction is to PTX's memory model.
#pragma once

#include "interp/machine/code.h"

namespace ptxrun::sanitize {

/// With one device and no host, .sys is .gpu.
enum class Scope : uint8_t { kBlock, kCluster, kDevice };
constexpr size_t kScopes = 3;

struct Semantics {
  enum class Role : uint8_t {
    kOther,
    kFence,
    kProxyFence,
    kWarpBarrier,
    kClusterArrival,
    kClusterWait,
    kMbarrierInit,
    kMbarrierChange,
    kMbarrierTest,
    kMbarrierAfterCopies,
    kCommit,
    kWait,
    kCommitAndWait,
  };
  /// Of asynchronous work, and of the instructions that commit it or wait for it.
  enum class Queue : uint8_t { kNone, kCopies, kBulkCopies, kProducts };

  Role role = Role::kOther;
  Queue queue = Queue::kNone;
  Scope scope = Scope::kDevice;
  bool is_strong = false;
  bool stores = false;       ///< By the thread itself, so that others need a release to see it.
  uint8_t element_size = 0;  ///< Of a strong `ld` or `st`.
  bool acquires = false;
  bool releases = false;
  bool observes = false;         ///< A strong read whose value the thread sees, unlike that of `red`.
  bool reaches_cluster = false;  ///< The release of an arrival at an mbarrier does.
  bool is_ticket = false;        ///< It counts with no stated order, and is taken to acquire.
  bool by_whole_warp = false;    ///< A matrix instruction, whose lanes all wait for each other.
  bool is_async_proxy = false;   ///< It sees what threads stored only after fence.proxy.async.
  bool is_non_coherent = false;  ///< It sees nothing that the kernel stored.
  bool reads_constants = false;  ///< Parameters or .const, where nothing can race.
  bool waits_for_reads = false;  ///< Only.
  uint32_t used_bytes = ~0U;     ///< Of a weak load, a bit for each byte that can have an effect.
  uint32_t pending = 0;          ///< The groups that a wait leaves.

  bool is_mbarrier() const { return role >= Role::kMbarrierInit && role <= Role::kMbarrierAfterCopies; }
};

/// By Site::number.
std::vector<Semantics> semantics_of(const machine::Kernel& kernel);

}  // namespace ptxrun::sanitize
