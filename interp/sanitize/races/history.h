// The accesses to each word that a later one could still race with.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

#include "interp/sanitize/races/clock.h"

namespace ptxrun::sanitize {

constexpr size_t kWordBytes = 4;
constexpr uint32_t kLineWords = 32;
constexpr size_t kLineBytes = kLineWords * kWordBytes;
constexpr uint32_t kSiteBits = 21;

/// What some lanes of one warp did to one word, at one instruction and time.
struct Record {
  Lanes lanes;  ///< None if there is no record.
  Time time;
  Party party;
  uint32_t site : kSiteBits;
  uint32_t warp : 5;
  uint32_t bytes : kWordBytes;  ///< A mask.
  uint32_t is_repeated : 1;     ///< A write whose value another thread wrote as well.
  uint32_t is_stale : 1;        ///< A read that a strong write has followed.

  bool differs_only_in_lanes(const Record& other) const {
    const auto a = std::bit_cast<std::array<uint32_t, 4>>(*this);
    const auto b = std::bit_cast<std::array<uint32_t, 4>>(other);
    return ((a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3])) == 0;
  }
  bool covers(const Record& other) const { return (other.bytes & ~bytes) == 0; }
};

/// The reads, or the writes, of each word of an area. Most words have one record, which is kept in place.
class Histories {
 public:
  /// Beyond this many records, a word keeps its oldest and newest.
  static constexpr size_t kMostRecords = 64;

  struct Word {
    Record latest;
    uint32_t older;  ///< From 1, in the lists; 0 for none.
  };

  /// 32 words. While only coalesced accesses come, one record serves them all: its lanes share the words out in order.
  struct Line {
    Record whole;
    bool is_split;
    uint32_t settled;  ///< A bit for each word that needs no further record.
  };

  explicit Histories(size_t bytes)
      : lines_(zeroed<Line>(bytes / kLineBytes + 1)), words_(zeroed<Word>((bytes / kLineBytes + 1) * kLineWords)) {}

  Line& line(size_t index) { return lines_.get()[index]; }
  Word& operator[](size_t word) {
    if (!line(word / kLineWords).is_split) [[unlikely]]
      split(word / kLineWords);
    return words_.get()[word];
  }
  /// Null if the word has no record.
  Word* find(size_t word) {
    const Line& holder = line(word / kLineWords);
    return (holder.is_split || holder.whole.lanes != 0) && (*this)[word].latest.lanes != 0 ? &words_.get()[word]
                                                                                           : nullptr;
  }

  /// Calls `keep(Record&)` for each of the word's records, and drops those for which it is false.
  template <class Keep>
  void filter(Word& word, const Keep& keep) {
    if (word.latest.lanes != 0 && !keep(word.latest)) word.latest.lanes = 0;
    if (word.older == 0) return;
    std::vector<Record>& list = lists_[word.older - 1];
    size_t kept = 0;
    for (Record& record : list) {
      if (keep(record)) list[kept++] = record;
    }
    list.resize(kept);
    if (word.latest.lanes == 0 && !list.empty()) {
      word.latest = list.back();
      list.pop_back();
    }
    if (list.empty()) unused_.push_back(std::exchange(word.older, 0));
  }

  template <class Test>
  bool any(Word& word, const Test& test) {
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

  void add(Word& word, const Record& record) {
    if (word.latest.lanes != 0) {
      if (word.older == 0) word.older = take_list();
      std::vector<Record>& list = lists_[word.older - 1];
      if (list.size() == kMostRecords) list.erase(list.begin() + kMostRecords / 2, list.begin() + 3 * kMostRecords / 4);
      list.push_back(word.latest);
    }
    word.latest = record;
  }

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  template <class T>
  using Array = std::unique_ptr<T, Free>;

  /// The pages of a large array stay untouched until they are used.
  template <class T>
  static Array<T> zeroed(size_t count) {
    Array<T> array(static_cast<T*>(std::calloc(count, sizeof(T))));
    if (array == nullptr) throw std::bad_alloc();
    return array;
  }

  [[gnu::noinline]] void split(size_t index) {
    const Record whole = std::exchange(line(index), {{}, true, 0}).whole;
    if (whole.lanes == 0) return;
    const uint32_t words_per_lane = kLineWords / machine::count(whole.lanes);
    for (uint32_t i = 0; i < kLineWords; ++i) {
      Record& record = words_.get()[index * kLineWords + i].latest = whole;
      record.lanes = (whole.lanes & -whole.lanes) << i / words_per_lane;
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
  std::vector<std::vector<Record>> lists_;
  std::vector<uint32_t> unused_;
};

}  // namespace ptxrun::sanitize
