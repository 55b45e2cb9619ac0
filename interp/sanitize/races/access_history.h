// Shadow memory: for each word, the earlier accesses that a later one could still race with.
#pragma once

#include <cstdlib>
#include <utility>

#include "interp/sanitize/races/vector_clock.h"

namespace ptxrun::sanitize {

constexpr size_t kWordBytes = 4;
constexpr uint32_t kLineWords = 32;
constexpr size_t kLineBytes = kLineWords * kWordBytes;
constexpr uint32_t kSiteBits = 21;

/// One access to one word, by some lanes of a warp, at one instruction and epoch.
struct ShadowCell {
  Lanes lanes;  ///< Zero if the cell is empty.
  Time time;
  Agent agent;
  uint32_t site : kSiteBits;
  uint32_t warp : 5;
  uint32_t bytes : kWordBytes;  ///< A mask.
  uint32_t is_repeated : 1;     ///< A write whose value another thread wrote as well.
  uint32_t is_stale : 1;        ///< A read that a write has followed.

  bool differs_only_in_lanes(const ShadowCell& other) const {
    const auto a = std::bit_cast<std::array<uint32_t, 4>>(*this);
    const auto b = std::bit_cast<std::array<uint32_t, 4>>(other);
    return ((a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3])) == 0;
  }
  bool covers(const ShadowCell& other) const { return (other.bytes & ~bytes) == 0; }
};

/// The reads, or the writes, of each word of an area. Most words have one cell, which is kept in place.
class AccessHistory {
 public:
  /// When a word has this many older cells, it drops a quarter of them, and keeps the oldest and the newest.
  static constexpr size_t kMostCells = 64;

  struct Word {
    ShadowCell latest;
    uint32_t older;  ///< One more than the index of its list of older cells, or zero.
  };

  /// 32 words. While all accesses are coalesced, one cell serves them all, and its lanes divide the words in order.
  struct Line {
    ShadowCell whole;
    bool is_split;
    uint32_t settled;  ///< A bit for each word that needs no further cell.
  };

  explicit AccessHistory(size_t bytes)
      : lines_(zeroed<Line>(bytes / kLineBytes + 1)), words_(zeroed<Word>((bytes / kLineBytes + 1) * kLineWords)) {}

  Line& line(size_t index) { return lines_.get()[index]; }
  Word& operator[](size_t word) {
    if (!line(word / kLineWords).is_split) [[unlikely]]
      split(word / kLineWords);
    return words_.get()[word];
  }
  /// Null if the word has no cell.
  Word* find(size_t word) {
    const Line& holder = line(word / kLineWords);
    return (holder.is_split || holder.whole.lanes != 0) && (*this)[word].latest.lanes != 0 ? &words_.get()[word]
                                                                                           : nullptr;
  }

  /// Calls `keep(ShadowCell&)` for each of the word's cells, and drops those for which it is false.
  void filter(Word& word, const auto& keep) {
    if (word.latest.lanes != 0 && !keep(word.latest)) word.latest.lanes = 0;
    if (word.older == 0) return;
    std::vector<ShadowCell>& list = lists_[word.older - 1];
    size_t kept = 0;
    for (ShadowCell& cell : list) {
      if (keep(cell)) list[kept++] = cell;
    }
    list.resize(kept);
    if (word.latest.lanes == 0 && !list.empty()) {
      word.latest = list.back();
      list.pop_back();
    }
    if (list.empty()) unused_.push_back(std::exchange(word.older, 0));
  }

  bool any(Word& word, const auto& test) {
    return word.latest.lanes != 0 &&
           (test(word.latest) || (word.older != 0 && std::ranges::any_of(lists_[word.older - 1], test)));
  }

  size_t count(const Word& word) const {
    return word.latest.lanes == 0 ? 0 : word.older == 0 ? 1 : 1 + lists_[word.older - 1].size();
  }

  void clear(Word& word) {
    word.latest.lanes = 0;
    if (word.older == 0) return;
    lists_[word.older - 1].clear();
    unused_.push_back(std::exchange(word.older, 0));
  }

  void add(Word& word, const ShadowCell& cell) {
    if (word.latest.lanes != 0) {
      if (word.older == 0) word.older = take_list();
      std::vector<ShadowCell>& list = lists_[word.older - 1];
      if (list.size() == kMostCells) list.erase(list.begin() + kMostCells / 2, list.begin() + 3 * kMostCells / 4);
      list.push_back(word.latest);
    }
    word.latest = cell;
  }

 private:
  template <class T>
  using Array = std::unique_ptr<T, decltype(&std::free)>;

  /// The pages of a large array stay untouched until they are used.
  template <class T>
  static Array<T> zeroed(size_t count) {
    Array<T> array(static_cast<T*>(std::calloc(count, sizeof(T))), std::free);
    if (array == nullptr) throw std::bad_alloc();
    return array;
  }

  [[gnu::noinline]] void split(size_t index) {
    const ShadowCell whole = std::exchange(line(index), {{}, true, 0}).whole;
    if (whole.lanes == 0) return;
    const uint32_t words_per_lane = kLineWords / machine::count(whole.lanes);
    for (uint32_t i = 0; i < kLineWords; ++i) {
      ShadowCell& cell = words_.get()[index * kLineWords + i].latest = whole;
      cell.lanes = (whole.lanes & -whole.lanes) << i / words_per_lane;
    }
  }

  uint32_t take_list() {
    if (unused_.empty()) {
      lists_.emplace_back();
      return static_cast<uint32_t>(lists_.size());
    }
    const uint32_t list = unused_.back();
    unused_.pop_back();
    return list;
  }

  Array<Line> lines_;
  Array<Word> words_;
  std::vector<std::vector<ShadowCell>> lists_;
  std::vector<uint32_t> unused_;
};

}  // namespace ptxrun::sanitize
