#include "interp/machine/access_log.h"

#include <algorithm>
#include <cstring>

namespace ptxrun::machine {
namespace {

constexpr uint32_t bit_of(Use use) { return 1U << static_cast<uint32_t>(use); }

template <class T>
T acquired(T& shared) {
  return std::atomic_ref(shared).load(std::memory_order_acquire);
}

/// Other workers may be writing their own bytes there. That is harmless, since the copy that is kept is earlier.
[[gnu::no_sanitize("thread")]] void copy_page(std::span<const std::byte> from, SavedPage& to) {
#ifdef __SANITIZE_THREAD__
  for (size_t i = 0; i < from.size(); ++i) to.begin()[i] = *static_cast<const volatile std::byte*>(from.data() + i);
#else
  std::memcpy(to.data(), from.data(), from.size());
#endif
}

bool has_conflict_in(LoggedPage& page) {
  PageMarks* const first = acquired(page.marks);
  uint32_t all_uses = 0;
  for (PageMarks* marks = first; marks != nullptr; marks = marks->next) all_uses |= acquired(marks->uses);
  const bool may_race = first->next != nullptr && (all_uses & bit_of(Use::kWrite)) != 0;
  const bool may_miss_update =
      (all_uses & bit_of(Use::kDeferredUpdate)) != 0 && all_uses != bit_of(Use::kDeferredUpdate);
  if (!may_race && !may_miss_update) return false;

  PageMarks::Bits accessed{};
  PageMarks::Bits accessed_by_two{};
  PageMarks::Bits written{};
  PageMarks::Bits updated{};
  for (PageMarks* marks = first; marks != nullptr; marks = marks->next) {
    const uint32_t uses = acquired(marks->uses);
    for (size_t i = 0; i < accessed.size(); ++i) {
      const auto word_of = [&](Use use) {
        return (uses & bit_of(use)) == 0
                   ? 0
                   : std::atomic_ref(marks->bits[static_cast<size_t>(use)][i]).load(std::memory_order_relaxed);
      };
      const uint64_t own_writes = word_of(Use::kWrite);
      const uint64_t own = word_of(Use::kRead) | own_writes;
      accessed_by_two[i] |= accessed[i] & own;
      accessed[i] |= own;
      written[i] |= own_writes;
      updated[i] |= word_of(Use::kDeferredUpdate);
    }
  }
  uint64_t conflicts = 0;
  for (size_t i = 0; i < accessed.size(); ++i)
    conflicts |= (accessed_by_two[i] & written[i]) | (accessed[i] & updated[i]);
  return conflicts != 0;
}

}  // namespace

LoggedRange& LoggedRanges::around(std::span<std::byte> bytes) {
  const std::byte* const end = bytes.data() + bytes.size();
  const std::scoped_lock lock(mutex_);
  const auto next = by_end_.upper_bound(bytes.data());
  if (next == by_end_.end() || !std::less<const std::byte*>()(next->second.bytes.data(), end))
    return by_end_.try_emplace(end, bytes).first->second;
  if (std::less()(bytes.data(), next->second.bytes.data()) || std::less()(next->first, end))
    throw Misspeculation{Misspeculation::Remedy::kStopForLaunch};
  return next->second;
}

void LoggedRanges::correct_misjudged() {
  for (auto& [end, range] : by_end_) {
    if (range.was_misjudged) range.state = LoggedRange::State::kWritten;
  }
}

RangeLog::RangeLog(AccessLog& log, LoggedRange& range)
    : log_(log), range_(range), marks_(range.bytes.size()), bytes_written_in_runs_(log.bytes_written_in_runs_) {}

void RangeLog::allow_any_read() {
  if (!settles_as(LoggedRange::State::kOnlyRead)) throw Misspeculation{Misspeculation::Remedy::kStopForLaunch};
}

void RangeLog::note_by_words(Use use, size_t offset, size_t size) {
  for (const size_t end = offset + size; offset < end;) {
    PageMarks* marks = marks_.at(offset);
    if (marks == nullptr || (marks->uses & bit_of(use)) == 0) marks = &open(use, offset);
    const size_t part = std::min(end - offset, 64 - offset % 64);
    mark(*marks, use, offset % kLoggedPageSize, part);
    offset += part;
  }
}

PageMarks& RangeLog::open(Use use, size_t offset) {
  using enum LoggedRange::State;
  if (use == Use::kRead ? range_.settle(kReadSoFar) == kOnlyUpdated : !settles_as(kWritten)) {
    range_.was_misjudged = true;
    throw Misspeculation{Misspeculation::Remedy::kRetry};
  }
  LoggedPage& page = range_.pages.at(offset);
  const std::span rest = range_.bytes.subspan(offset / kLoggedPageSize * kLoggedPageSize);
  PageMarks*& marks = marks_.at(offset);
  if (marks == nullptr) {
    marks = &log_.marks_.take();
    marks->page = &page;
    marks->entry = &marks;
    marks->start = rest.data();
    marks->uses = 0;
    marks->next = acquired(page.marks);
    while (!std::atomic_ref(page.marks).compare_exchange_weak(marks->next, marks)) {
    }
  }
  // Nobody writes until some copy is in place, so the first to get there has the page as it was.
  if (use == Use::kWrite && acquired(page.saved) == nullptr) {
    SavedPage& copy = log_.saved_.take();
    copy_page(rest.first(std::min(rest.size(), kLoggedPageSize)), copy);
    SavedPage* none = nullptr;
    std::atomic_ref(page.saved).compare_exchange_strong(none, &copy);
  }
  marks->bits[static_cast<size_t>(use)] = {};
  std::atomic_ref(marks->uses).store(marks->uses | bit_of(use), std::memory_order_release);
  return *marks;
}

RangeLog& AccessLog::of(std::span<std::byte> allocation) {
  RangeLog*& known = by_allocation_[{allocation.data(), allocation.size()}];
  if (known != nullptr) return *known;
  LoggedRange& range = ranges_.around(allocation);
  known = &by_range_.try_emplace(&range, *this, range).first->second;
  return *known;
}

bool AccessLog::has_conflict() const {
  return std::ranges::any_of(marks_.taken(), [](const PageMarks& marks) { return has_conflict_in(*marks.page); });
}

bool AccessLog::has_conflict_in_share() const {
  return std::ranges::any_of(
      marks_.taken(), [](const PageMarks& marks) { return marks.next == nullptr && has_conflict_in(*marks.page); });
}

void AccessLog::undo() const {
  for (const PageMarks& marks : marks_.taken()) {
    if ((marks.uses & bit_of(Use::kWrite)) == 0) continue;
    const PageMarks::Bits& written = marks.bits[static_cast<size_t>(Use::kWrite)];
    const SavedPage& saved = *marks.page->saved;
    for (size_t i = 0; i < written.size(); ++i) {
      if (written[i] == ~uint64_t{0}) {
        std::memcpy(marks.start + 64 * i, &saved[64 * i], 64);
        continue;
      }
      for (uint64_t left = written[i]; left != 0; left &= left - 1) {
        const size_t offset = 64 * i + static_cast<size_t>(std::countr_zero(left));
        marks.start[offset] = saved[offset];
      }
    }
  }
}

void AccessLog::clear() {
  for (const PageMarks& marks : marks_.taken()) {
    *marks.entry = nullptr;
    std::atomic_ref(marks.page->marks).store(nullptr, std::memory_order_relaxed);
    std::atomic_ref(marks.page->saved).store(nullptr, std::memory_order_relaxed);
  }
  marks_.clear();
  saved_.clear();
  bytes_written_in_runs_ = 0;
}

// A scattered writer comes back to its pages, and would have to save them again in the next epoch.
bool AccessLog::is_full() const {
  constexpr uint64_t kMostInCache = 4 << 20;
  constexpr uint64_t kMostInMemory = 64 << 20;
  const uint64_t saved = saved_.size() * sizeof(SavedPage);
  return (saved >= kMostInCache && 2 * bytes_written_in_runs_ >= saved) ||
         saved + marks_.size() * sizeof(PageMarks) >= kMostInMemory;
}

}  // namespace ptxrun::machine
