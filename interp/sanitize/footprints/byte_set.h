#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "support/bytes.h"

namespace ptxrun::sanitize {

/// Offsets in one allocation. A range, or a pattern that repeats every 64 bytes, takes the same room at any length.
class ByteSet {
 public:
  class Builder;
  static constexpr uint64_t kLineBytes = 64;

  /// Consecutive lines of 64 bytes, in each of which it has the same bytes.
  struct Run {
    uint64_t first_line;
    uint64_t end_line;
    uint64_t bytes;

    bool operator==(const Run&) const = default;
    uint64_t begin() const { return first_line * kLineBytes + static_cast<uint64_t>(std::countr_zero(bytes)); }
    uint64_t end() const { return end_line * kLineBytes - static_cast<uint64_t>(std::countl_zero(bytes)); }
  };

  static ByteSet of_range(uint64_t begin, uint64_t end);

  /// In ascending order.
  const std::vector<Run>& runs() const { return runs_; }
  std::optional<uint64_t> first_shared_with(const ByteSet& other) const;
  bool includes(const ByteSet& other) const;

 private:
  void append(const Run& run);
  std::vector<Run>::const_iterator first_run_from(uint64_t line) const;

  std::vector<Run> runs_;
};

/// Takes offsets in any order. It needs no bitmap for as long as they make one range.
class ByteSet::Builder {
 public:
  void add(uint64_t begin, uint64_t end) {
    if (begin <= end_ && end >= begin_) {
      begin_ = std::min(begin_, begin);
      end_ = std::max(end_, end);
      return;
    }
    mark(begin_, end_);
    begin_ = begin;
    end_ = end;
  }
  /// Like add, and faster for a few bytes that are unlikely to adjoin the last.
  void add_scattered(uint64_t begin, uint32_t size) {
    if (begin % kLineBytes + size > kLineBytes) return mark(begin, begin + size);
    uint64_t& line = bytes_of(begin / kLineBytes);
    // Most accesses repeat earlier ones, and a store would hold up the next lane's loads.
    if (const uint64_t bytes = low_bits(size) << begin % kLineBytes; (bytes & ~line) != 0) line |= bytes;
  }
  /// Adds `size` bytes at each of the offsets from `base`.
  template <size_t Count>
  void add_scattered(uint64_t base, std::span<const uint32_t, Count> offsets, uint32_t size) {
    // The lines are seldom in the cache, and would otherwise be fetched one after another.
    for (const uint32_t offset : offsets) __builtin_prefetch(&bytes_of((base + offset) / kLineBytes), 1);
    for (const uint32_t offset : offsets) add_scattered(base + offset, size);
  }
  ByteSet finish() &&;

 private:
  static constexpr uint64_t kPageLines = 64;
  static constexpr uint64_t kBookPages = 256;
  using Page = std::array<uint64_t, kPageLines>;
  using Book = std::array<std::unique_ptr<Page>, kBookPages>;

  uint64_t& bytes_of(uint64_t line) {
    const uint64_t page = line / kPageLines;
    const Book* const book = page / kBookPages < books_.size() ? books_[page / kBookPages].get() : nullptr;
    Page* const found = book != nullptr ? (*book)[page % kBookPages].get() : nullptr;
    return (found != nullptr ? *found : add_page(page))[line % kPageLines];
  }
  Page& add_page(uint64_t page);
  void mark(uint64_t begin, uint64_t end);

  // The latest range, which is not yet in the bitmap.
  uint64_t begin_ = 0;
  uint64_t end_ = 0;
  std::vector<std::unique_ptr<Book>> books_;
  std::vector<uint64_t> pages_;  ///< Those that the bitmap has.
};

}  // namespace ptxrun::sanitize
