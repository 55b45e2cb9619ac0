// Which bytes of global memory each worker has used during one epoch of a Speculation, and what they held before.
//
// Workers write in place, so a page is saved before the first write to it. Memory is known by its host addresses, since
// two allocations may be views of the same bytes.
#pragma once

#include <array>
#include <atomic>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "interp/machine/recycling_pool.h"

namespace ptxrun::machine {

/// Thrown to end an epoch whose work cannot be kept.
struct Misspeculation {
  enum class Remedy : uint8_t {
    kRetry,          ///< The same epoch will fare better next time.
    kRunInOrder,     ///< Its clusters must run in order, and later ones may not need to.
    kStopForLaunch,  ///< The rest of the launch must.
  };
  Remedy remedy = Remedy::kRunInOrder;
};

enum class Use : uint8_t {
  kRead,
  kWrite,
  kDeferredUpdate,  ///< By an atomic operation that takes effect when the epoch ends.
};

constexpr size_t kLoggedPageSize = 4096;
using SavedPage = std::array<std::byte, kLoggedPageSize>;

struct PageMarks;

/// What all workers share about one page.
struct LoggedPage {
  PageMarks* marks;  ///< A list, with an entry for each worker that has used it.
  SavedPage* saved;
};

/// For each Use, a bit for each byte of one page that one worker has used so. Other workers read these at any time.
struct PageMarks {
  using Bits = std::array<uint64_t, kLoggedPageSize / 64>;

  PageMarks* next;
  LoggedPage* page;
  PageMarks** entry;  ///< Where the worker looks it up.
  std::byte* start;
  uint32_t uses;  ///< A bit for each Use. Only the `bits` of those have been cleared.
  std::array<Bits, 3> bits;
};

/// An entry for each page of a range, all zero at first. It takes memory only where it is used.
template <class Entry>
class PageTable {
 public:
  explicit PageTable(size_t bytes)
      : entries_(static_cast<Entry*>(std::calloc(bytes / kLoggedPageSize + 1, sizeof(std::array<Entry, 1>)))) {
    if (entries_ == nullptr) throw std::bad_alloc();
  }
  Entry& at(size_t offset) const { return entries_.get()[offset / kLoggedPageSize]; }

 private:
  struct Free {
    void operator()(void* entries) const { std::free(entries); }
  };
  std::unique_ptr<Entry, Free> entries_;
};

/// The host memory of one allocation. Most have only one Use, and reads or updates need no marks while that lasts.
struct LoggedRange {
  enum class State : uint8_t {
    kUnused,
    kReadSoFar,    ///< Reads are marked, since it may yet be written.
    kOnlyRead,     ///< Nothing is marked.
    kOnlyUpdated,  ///< Nothing is marked.
    kWritten,      ///< Everything is marked.
  };

  explicit LoggedRange(std::span<std::byte> own) : bytes(own), pages(own.size()) {}

  /// Takes the state if its uses so far allow that. Returns the state that it then has.
  State settle(State wanted) {
    State now = state.load(std::memory_order_relaxed);
    while (now != wanted && (now == State::kUnused || (now == State::kReadSoFar && wanted != State::kOnlyUpdated))) {
      if (state.compare_exchange_strong(now, wanted)) return wanted;
    }
    return now;
  }

  std::span<std::byte> bytes;
  PageTable<LoggedPage> pages;
  std::atomic<State> state = State::kUnused;
  std::atomic<bool> was_misjudged = false;  ///< It went unmarked, and then a worker had another Use for it.
};

/// The ranges that a launch has used.
class LoggedRanges {
 public:
  /// Throws Misspeculation if the bytes overlap a range and are not within it.
  LoggedRange& around(std::span<std::byte> bytes);
  /// Between epochs.
  void correct_misjudged();

 private:
  std::mutex mutex_;
  std::map<const std::byte*, LoggedRange> by_end_;
};

class AccessLog;

/// One worker's marks in one range.
class RangeLog {
 public:
  RangeLog(AccessLog& log, LoggedRange& range);

  /// For each op that reads the range: whether it must call note().
  bool wants_reads() {
    constexpr uint64_t kReadsBeforeDeciding = 1024;
    return ++reads_ < kReadsBeforeDeciding || !settles_as(LoggedRange::State::kOnlyRead);
  }
  bool wants_updates() { return !settles_as(LoggedRange::State::kOnlyUpdated); }
  /// For reads that cannot be marked, such as a texture's. Throws Misspeculation if the range is written.
  void allow_any_read();
  /// Before the access. Throws Misspeculation.
  void note(Use use, const std::byte* at, size_t size) {
    const auto offset = static_cast<size_t>(at - range_.bytes.data());
    if (use == Use::kWrite && size > sizeof(uint64_t)) bytes_written_in_runs_ += size;
    PageMarks* const marks = marks_.at(offset);
    const bool is_open = marks != nullptr && (marks->uses >> static_cast<uint32_t>(use) & 1) != 0;
    if (is_open && offset % 64 + size <= 64) return mark(*marks, use, offset % kLoggedPageSize, size);
    if (!is_open || size != kWarpOfWords || offset % kWarpOfWords != 0) return note_by_words(use, offset, size);
    for (size_t done = 0; done < kWarpOfWords; done += 64) mark(*marks, use, offset % kLoggedPageSize + done, 64);
  }

 private:
  static constexpr size_t kWarpOfWords = 128;

  bool settles_as(LoggedRange::State state) { return range_.settle(state) == state; }
  static void mark(PageMarks& marks, Use use, size_t offset, size_t size) {
    const std::atomic_ref word(marks.bits[static_cast<size_t>(use)][offset / 64]);
    word.store(word.load(std::memory_order_relaxed) | ~uint64_t{0} >> (64 - size) << offset % 64,
               std::memory_order_relaxed);
  }
  void note_by_words(Use use, size_t offset, size_t size);
  PageMarks& open(Use use, size_t offset);

  AccessLog& log_;
  LoggedRange& range_;
  PageTable<PageMarks*> marks_;
  uint64_t& bytes_written_in_runs_;  ///< The log's.
  uint64_t reads_ = 0;
};

/// One worker's marks in all ranges.
class AccessLog {
 public:
  explicit AccessLog(LoggedRanges& ranges) : ranges_(ranges) {}

  /// Throws Misspeculation.
  RangeLog& of(std::span<std::byte> allocation);

  /// Whether another worker has used a byte in a way that does not commute with this one's use. While workers run, it
  /// may miss a conflict, but never makes one up.
  bool has_conflict() const;
  /// The same for a share of its pages, once no worker runs. The workers' shares cover each page once.
  bool has_conflict_in_share() const;
  /// Puts back the bytes that this worker has written. No worker may be running, nor have cleared its log.
  void undo() const;
  void clear();

  /// Whether the epoch should end, because the log has outgrown the cache and would gain nothing from going on.
  bool is_full() const;

 private:
  friend RangeLog;

  LoggedRanges& ranges_;
  std::map<std::pair<const std::byte*, size_t>, RangeLog*> by_allocation_;
  std::map<const LoggedRange*, RangeLog> by_range_;
  RecyclingPool<PageMarks> marks_;
  RecyclingPool<SavedPage> saved_;
  uint64_t bytes_written_in_runs_ = 0;
};

}  // namespace ptxrun::machine
