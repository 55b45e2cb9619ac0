// What speculating blocks do that must happen in their order: atomic updates whose results are unused, and printing.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "interp/machine/access_log.h"

namespace ptxrun::machine {

/// How an atomic instruction changes one element of global memory. It lives as long as its op.
struct Update {
  void (*apply)(const Update& self, std::byte* at, uint64_t operand) = nullptr;
};

/// One worker's effects in one epoch. Updates are sorted into shares by address, which can be applied side by side.
class DeferredEffects {
 public:
  explicit DeferredEffects(uint32_t shares) : shares_(shares), share_count_(shares) {}

  /// What follows is of the batch that starts with this cluster.
  void begin_batch(uint64_t first_cluster);
  /// Throws Misspeculation if there is no room for so many calls of add().
  void expect_updates(uint32_t count) { grow_by(count * sizeof(Entry)); }
  void add(const Update& update, std::byte* at, uint64_t operand) {
    constexpr uint64_t kGolden = 0x9E37'79B9'7F4A'7C15;
    // Elements of one cache line have one share.
    const uint64_t hash = (std::bit_cast<uintptr_t>(at) >> 6) * kGolden >> 32;
    Share& share = shares_[hash * share_count_ >> 32];
    if (share.size == share.capacity) [[unlikely]]
      share.grow();
    share.entries[share.size++] = {&update, at, operand};
  }
  void print(std::string_view text) {
    text_ += text;
    grow_by(text.size());
  }

  /// Whether the epoch should end, while the updates are still in the cache.
  bool is_full() const { return bytes_ >= kMostInCache; }
  size_t printed_bytes() const { return text_.size(); }
  void clear();

  /// The effects of all workers, in the order of their clusters.
  class InOrder {
   public:
    explicit InOrder(std::span<const DeferredEffects* const> workers);
    void apply_share(uint32_t share) const;
    void print(const std::function<void(std::string_view)>& to) const;

   private:
    std::vector<std::pair<const DeferredEffects*, size_t>> batches_;
  };

 private:
  static constexpr uint64_t kMostInCache = 4 << 20;
  static constexpr uint64_t kMostInMemory = 256 << 20;

  struct Entry {
    const Update* update;
    std::byte* at;
    uint64_t operand;
  };
  /// Its size changes with each update, so it must be in no other worker's cache line.
  struct alignas(64) Share {
    std::vector<Entry> entries;
    size_t size = 0;
    size_t capacity = 0;

    [[gnu::noinline]] void grow() { entries.resize(capacity = 2 * capacity + 64); }
  };
  struct Batch {
    uint64_t first_cluster;
    size_t text_start;
  };

  void grow_by(size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > kMostInMemory) throw Misspeculation{Misspeculation::Remedy::kStopForLaunch};
  }

  std::vector<Share> shares_;
  uint32_t share_count_;
  std::string text_;
  std::vector<Batch> batches_;
  std::vector<size_t> starts_;  ///< In each share, for each batch.
  uint64_t bytes_ = 0;
};

}  // namespace ptxrun::machine
