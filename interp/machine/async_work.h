#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>

namespace ptxrun::machine {

/// The asynchronous work that one block has issued. It lands at once, or else only when something waits for it.
class AsyncWork {
 public:
  /// Each has groups of its own, for each thread. A warp's products go by its first thread.
  enum class Queue : uint8_t { kCopies, kBulkCopies, kWgmma };
  using Action = std::function<void()>;

  explicit AsyncWork(bool lands_late) : lands_late_(lands_late) {}
  bool lands_late() const { return lands_late_; }

  /// `read`, if there is one, takes the source for a wait that asks for no more than that.
  template <class Land>
  void issue(Queue queue, uint32_t thread, Land land, Action read = {}) {
    if (!lands_late_) return land();
    Line& line = lines_[{queue, thread}];
    line.items.push_back({line.groups, std::move(land), std::move(read)});
    if (line.items.size() > kMostInFlight) line.land_oldest();
  }
  /// For work that ends by telling an mbarrier.
  template <class Land>
  void issue_for(const std::byte* barrier, Land land) {
    if (!lands_late_) return land();
    signalling_.emplace_back(barrier, std::move(land));
  }

  void commit(Queue queue, uint32_t thread);
  /// Lands all but the newest `pending` groups.
  void wait(Queue queue, uint32_t thread, uint64_t pending);
  void wait_for_reads(Queue queue, uint32_t thread, uint64_t pending);
  /// An action that lands whatever the thread has issued to the queue so far.
  Action landing_of(Queue queue, uint32_t thread);

  /// Lands the oldest work that tells `barrier`; false if there is none.
  bool land_for(const std::byte* barrier);
  void land_all();

 private:
  /// In one line. A loop that never waits would otherwise fill the memory.
  static constexpr size_t kMostInFlight = 4096;

  struct Item {
    uint64_t group;
    Action land;
    Action read;
  };
  struct Line {
    std::deque<Item> items;
    uint64_t groups = 0;
    uint64_t landed = 0;
    uint64_t read = 0;  ///< So many have had their sources read.

    void land_oldest();
  };

  bool lands_late_;
  std::map<std::pair<Queue, uint32_t>, Line> lines_;
  std::deque<std::pair<const std::byte*, Action>> signalling_;
};

}  // namespace ptxrun::machine
