#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <ranges>
#include <vector>

namespace ptxrun::machine {

/// Hands out objects that are not initialized, and uses them again after clear(). Its memory passes to later pools,
/// since the page faults of fresh memory would cost a short launch more than its other cores gain.
template <class T>
class RecyclingPool {
 public:
  RecyclingPool() = default;
  RecyclingPool(const RecyclingPool&) = delete;
  RecyclingPool& operator=(const RecyclingPool&) = delete;
  ~RecyclingPool() {
    Spares& all = spares();
    const std::scoped_lock lock(all.mutex);
    for (size_t i = 0; i < chunks_.size() && all.count < all.chunks.size(); ++i)
      all.chunks[all.count++] = std::move(chunks_[i]);
  }

  T& take() {
    if (size_ == chunks_.size() * kChunkSize) chunks_.push_back(new_chunk());
    return at(size_++);
  }
  auto taken() const {
    return std::views::iota(size_t{0}, size_) | std::views::transform([this](size_t i) -> T& { return at(i); });
  }
  size_t size() const { return size_; }
  void clear() { size_ = 0; }

 private:
  static constexpr size_t kChunkSize = 64;
  static constexpr size_t kMostSpareChunks = 512;
  using Chunk = std::array<T, kChunkSize>;

  struct Spares {
    std::mutex mutex;
    std::array<std::unique_ptr<Chunk>, kMostSpareChunks> chunks;
    size_t count = 0;
  };

  /// It is never destroyed, since a launch may still be running when the process exits.
  static Spares& spares() {
    static auto* const all = new Spares;
    return *all;
  }
  static std::unique_ptr<Chunk> new_chunk() {
    Spares& all = spares();
    std::unique_lock lock(all.mutex);
    if (all.count != 0) return std::move(all.chunks[--all.count]);
    lock.unlock();
    return std::make_unique_for_overwrite<Chunk>();
  }
  T& at(size_t index) const { return (*chunks_[index / kChunkSize])[index % kChunkSize]; }

  std::vector<std::unique_ptr<Chunk>> chunks_;
  size_t size_ = 0;
};

}  // namespace ptxrun::machine
