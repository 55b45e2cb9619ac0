#include "dropin/driver/order/page_guards.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "dropin/driver/handles.h"
#include "dropin/driver/order/faults.h"
#include "support/bytes.h"

namespace ptxrun::dropin {
namespace {

constexpr int kOpen = PROT_READ | PROT_WRITE;
/// Each splits a mapping, of which a process may have only vm.max_map_count.
constexpr size_t kMostBoundaries = 8192;

// A step takes two signals, so a program that works beside the device's bytes gets few. These are the most for an
// allocation until its guards are next set, the most that can be saved up, and what each setting adds.
constexpr uint32_t kStepsInRange = 2048;
constexpr uint32_t kMostSteps = 32768;
constexpr uint32_t kStepsEarned = 4;

uint64_t page_bytes() { return static_cast<uint64_t>(getpagesize()); }
uint64_t page_of(uint64_t address) { return address & ~(page_bytes() - 1); }

/// A protection for every address. It is open wherever none has been given.
class Protections {
 public:
  int at(uint64_t address) const { return std::prev(from_.upper_bound(address))->second; }
  size_t boundaries() const { return from_.size(); }

  /// Calls `visit(begin, end, protection)` for each part of the range that has one protection.
  void for_each(uint64_t begin, uint64_t end, const auto& visit) const {
    for (auto next = from_.upper_bound(begin); begin < end; ++next) {
      const uint64_t stop = next != from_.end() ? std::min(end, next->first) : end;
      visit(begin, stop, std::prev(next)->second);
      if (stop == end) return;
      begin = stop;
    }
  }
  void set(uint64_t begin, uint64_t end, int protection) {
    if (begin >= end) return;
    const int after = at(end);
    from_.erase(from_.lower_bound(begin), from_.upper_bound(end));
    if (at(begin) != protection) from_[begin] = protection;
    if (after != protection) from_[end] = after;
  }

 private:
  std::map<uint64_t, int> from_ = {{0, kOpen}};
};

struct Watch {
  WatchedRange range;
  uint64_t begin;  ///< Of the pages that may be guarded.
  uint64_t end;
  std::set<uint64_t> exempt_pages = {};
  uint32_t steps = 0;
};

struct GuardTable {
  /// A signal handler of the program may interrupt a thread that has it, and call write.
  std::recursive_mutex mutex;
  std::map<uint64_t, Watch> watches;
  std::set<uint64_t> lifted;
  Protections protections;
  uint64_t changes = 0;
  uint32_t steps = kMostSteps;

  void protect(uint64_t begin, uint64_t end, int protection) {
    if (protection != kOpen && protections.boundaries() >= kMostBoundaries) protection = kOpen;
    protections.for_each(begin, end, [&](uint64_t from, uint64_t to, int present) {
      if (present != protection) mprotect(std::bit_cast<void*>(from), to - from, protection), ++changes;
    });
    protections.set(begin, end, protection);
  }

  void for_each_watch(uint64_t address, uint64_t size, const auto& visit) {
    auto each = watches.upper_bound(address);
    if (each != watches.begin()) --each;
    for (; each != watches.end() && each->second.begin < address + size; ++each) {
      if (address < each->second.end) visit(each->second);
    }
  }

  /// Opening the middle of a guard makes two more boundaries.
  void open(Watch& watch, uint64_t address, uint64_t size) {
    if (protections.boundaries() >= kMostBoundaries) return protect(watch.begin, watch.end, kOpen);
    protect(std::max(watch.begin, page_of(address)), std::min(watch.end, align_up(address + size, page_bytes())),
            kOpen);
  }
};

/// The table, while it lives.
class LockedTable {
 public:
  GuardTable* operator->() const { return &the<GuardTable>(); }

 private:
  std::scoped_lock<std::recursive_mutex> lock_{the<GuardTable>().mutex};
};

/// The child of a fork has no device, and so nothing to wait for.
void open_all_in_children() {
  pthread_atfork([] { the<GuardTable>().mutex.lock(); }, [] { the<GuardTable>().mutex.unlock(); },
                 [] {
                   GuardTable& table = the<GuardTable>();
                   std::construct_at(&table.mutex);
                   for (const auto& [address, watch] : table.watches) table.protect(watch.begin, watch.end, kOpen);
                   table.watches.clear();
                 });
}

}  // namespace

void add_guard(std::vector<PageGuard>& guards, PageGuard guard) {
  guard = {page_of(guard.begin), align_up(guard.end, page_bytes()), guard.stops_reads};
  PageGuard* const last = guards.empty() ? nullptr : &guards.back();
  if (last != nullptr && last->stops_reads == guard.stops_reads && guard.begin <= last->end &&
      guard.end >= last->begin) {
    *last = {std::min(last->begin, guard.begin), std::max(last->end, guard.end), guard.stops_reads};
  } else {
    guards.push_back(guard);
  }
}

void set_guards(const WatchedRange& range, std::vector<PageGuard> guards) {
  static std::once_flag once;
  std::call_once(once, open_all_in_children);
  if (!guards.empty() && !prepare_for_faults()) return;
  const uint64_t last = range.address + range.size;
  const uint64_t begin = range.owns_pages ? page_of(range.address) : align_up(range.address, page_bytes());
  const uint64_t end = range.owns_pages ? align_up(last, page_bytes()) : page_of(last);
  if (begin >= end) return;
  const LockedTable table;
  Watch& watch = table->watches.try_emplace(begin, Watch{range, begin, end}).first->second;
  watch.steps = kStepsInRange;
  table->steps = std::min(kMostSteps, table->steps + kStepsEarned);

  Protections wanted;
  std::ranges::partition(guards, std::logical_not(), &PageGuard::stops_reads);
  for (const PageGuard& guard : guards) wanted.set(guard.begin, guard.end, guard.stops_reads ? PROT_NONE : PROT_READ);
  for (const uint64_t page : watch.exempt_pages) wanted.set(page, page + page_bytes(), kOpen);
  wanted.for_each(begin, end,
                  [&](uint64_t from, uint64_t to, int protection) { table->protect(from, to, protection); });
}

void remove_guards(uint64_t allocation) {
  const LockedTable table;
  for (const uint64_t begin : {page_of(allocation), align_up(allocation, page_bytes())}) {
    const auto found = table->watches.find(begin);
    if (found == table->watches.end() || found->second.range.address != allocation) continue;
    table->protect(begin, found->second.end, kOpen);
    table->watches.erase(found);
  }
}

void lift_guards(uint64_t address, uint64_t size) {
  const LockedTable table;
  table->for_each_watch(address, size, [&](Watch& watch) {
    const uint64_t changes = table->changes;
    table->open(watch, address, size);
    if (table->changes != changes) table->lifted.insert(watch.range.address);
  });
}

std::set<uint64_t> take_lifted_guards() { return std::exchange(LockedTable()->lifted, {}); }

std::optional<WatchedRange> watched_range_at(uint64_t address) {
  std::optional<WatchedRange> found;
  LockedTable()->for_each_watch(address, 1, [&](const Watch& watch) { found = watch.range; });
  return found;
}

int protection_at(uint64_t address) { return LockedTable()->protections.at(address); }
uint64_t protection_changes() { return LockedTable()->changes; }

void lift_guards_near(uint64_t address) {
  constexpr uint64_t kWindowBytes = 1 << 18;
  const LockedTable table;
  table->for_each_watch(address, 1, [&](Watch& watch) {
    table->open(watch, address & ~(kWindowBytes - 1), kWindowBytes);
    table->lifted.insert(watch.range.address);
  });
}

void exempt_from_guards(uint64_t address, uint64_t size) {
  const LockedTable table;
  table->for_each_watch(address, size, [&](Watch& watch) {
    const uint64_t end = address + size;
    if (address > watch.range.address && page_of(address) != address) watch.exempt_pages.insert(page_of(address));
    if (end < watch.range.address + watch.range.size && page_of(end) != end) watch.exempt_pages.insert(page_of(end));
  });
  lift_guards(address, size);
}

bool open_for_step(uint64_t address, bool can_step) {
  const LockedTable table;
  bool steps = false;
  table->for_each_watch(address, 1, [&](Watch& watch) {
    steps = can_step && watch.steps > 0 && table->steps > 0;
    if (!steps) return table->open(watch, address, 1);
    --watch.steps;
    --table->steps;
    mprotect(std::bit_cast<void*>(page_of(address)), page_bytes(), kOpen);
  });
  return steps;
}

void close_after_step(uint64_t address) {
  const LockedTable table;
  if (const int protection = table->protections.at(address); protection != kOpen)
    mprotect(std::bit_cast<void*>(page_of(address)), page_bytes(), protection), ++table->changes;
}

}  // namespace ptxrun::dropin
