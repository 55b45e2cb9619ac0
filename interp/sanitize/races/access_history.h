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
    uint32_t words;    ///< Once it is split, one more than the index of its words among those of all split lines.
    uint32_t settled;  ///< A bit for each word that needs no further cell.

    bool is_split() const { return words != 0; }
  };

  /// It takes memory only for the parts of the area that are accessed.
  explicit AccessHistory(size_t bytes)
      : lines_per_chunk_(std::min(bytes / kLineBytes + 1, kChunkLines)),
        chunks_(static_cast<Line**>(std::calloc(bytes / kLineBytes / kChunkLines + 1, sizeof(Line*))), std::free) {
    if (chunks_ == nullptr) throw std::bad_alloc();
  }

  Line& line(size_t index) {
    Line*& chunk = chunks_.get()[index / kChunkLines];
    if (chunk == nullptr) [[unlikely]]
      chunk = lines_.emplace_back(lines_per_chunk_).data();
    return chunk[index % kChunkLines];
  }
  Word& operator[](size_t word) { return word_of(line(word / kLineWords), word); }
  /// Null if the word has no cell.
  Word* find(size_t word) {
    Line* const chunk = chunks_.get()[word / kLineWords / kChunkLines];
    if (chunk == nullptr) return nullptr;
    Line& holder = chunk[word / kLineWords % kChunkLines];
    if (!holder.is_split() && holder.whole.lanes == 0) return nullptr;
    Word& found = word_of(holder, word);
    return found.latest.lanes != 0 ? &found : nullptr;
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
  static constexpr size_t kChunkLines = 1024;
  static constexpr size_t kSlabLines = 16;

  Word& word_of(Line& holder, size_t word) {
    if (!holder.is_split()) [[unlikely]]
      split(holder);
    const size_t index = holder.words - 1;
    return slabs_[index / kSlabLines][index % kSlabLines * kLineWords + word % kLineWords];
  }

  [[gnu::noinline]] void split(Line& holder) {
    if (split_lines_ % kSlabLines == 0) slabs_.emplace_back(kSlabLines * kLineWords);
    const ShadowCell whole = std::exchange(holder, {{}, ++split_lines_, 0}).whole;
    if (whole.lanes == 0) return;
    const uint32_t words_per_lane = kLineWords / machine::count(whole.lanes);
    Word* const words = &word_of(holder, 0);
    for (uint32_t i = 0; i < kLineWords; ++i) {
      words[i].latest = whole;
      words[i].latest.lanes = (whole.lanes & -whole.lanes) << i / words_per_lane;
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

  size_t lines_per_chunk_;
  /// Null for a chunk that nothing has accessed. The pages of a large table stay untouched until they are used.
  std::unique_ptr<Line*, decltype(&std::free)> chunks_;
  std::vector<std::vector<Line>> lines_;  ///< It owns the chunks.
  std::vector<std::vector<Word>> slabs_;
  uint32_t split_lines_ = 0;
  std::vector<std::vector<ShadowCell>> lists_;
  std::vector<uint32_t> unused_;
};

}  // namespace ptxrun::sanitize
