#include "dropin/driver/order/history.h"

#include "dropin/driver/memory.h"
#include "dropin/driver/order/host_accesses.h"
#include "dropin/driver/order/race_reports.h"
#include "interp/machine/address_names.h"

namespace ptxrun::dropin {
namespace {

using sanitize::Footprint;
using sanitize::Reach;
using sanitize::Use;

/// For one allocation and one chain. A race with an older record is missed.
constexpr size_t kMostRecords = 256;

struct Histories {
  std::map<CUdeviceptr, AllocationHistory> by_allocation;
  /// Released through memory that has several addresses, or that another process may pass flags through.
  VectorClock released_through_files;
  size_t size_for_sweep = 0;
};

Reach reach_between(const Venue& one, const Venue& other) {
  return one.device == other.device ? Reach::kDevice : Reach::kSystem;
}

/// Whether two uses of one byte race if nothing orders them.
bool are_in_conflict(const Use& later, const Use& earlier, Reach distance) {
  using enum Use::Type;
  if (!(later.writes || earlier.writes) || later.type == kWait || earlier.type == kWait) return false;
  if (later.type == kRepeat && earlier.writes && (earlier.type == kPlain || earlier.type == kRepeat)) return false;
  if (later.type == kMessage || earlier.type == kMessage) return later.type != kFlag && earlier.type != kFlag;
  return std::min(later.scope, earlier.scope) < distance;
}

bool is_signal(const Use& use) { return use.writes && use.scope != Reach::kNone && use.type != Use::Type::kHost; }

/// The start of a launch orders earlier work like a fence, so even a write with no fence passes that on.
void add_release(VectorClock& clock, const WorkItem& operation, bool includes_own_work) {
  clock.join(operation.before);
  if (includes_own_work) clock.add(operation.stamp);
}

bool is_file_backed(CUdeviceptr address) {
  if (const Allocation* const allocation = allocation_at(address)) return allocation->file != nullptr;
  // A multicast object reaches its members' memory through mappings that the program does not know of.
  const auto* const hidden = device_memory().at_or_before(address);
  return hidden != nullptr && hidden->is_mapped && machine::is_device_address(address);
}

void drop_settled(AllocationHistory& history) {
  const VectorClock& settled = settled_clock();
  for (auto chain = history.chains.begin(); chain != history.chains.end();) {
    std::deque<AccessRecord>& records = chain->second;
    while (!records.empty() && settled.covers(records.front().operation->stamp)) records.pop_front();
    chain = records.empty() ? history.chains.erase(chain) : std::next(chain);
  }
}

/// For the allocations that no later operation uses, or that the driver does not know to have been freed.
void sweep_if_due() {
  constexpr size_t kLeastGrowth = 256;
  Histories& all = the<Histories>();
  if (all.by_allocation.size() < all.size_for_sweep) return;
  for (auto each = all.by_allocation.begin(); each != all.by_allocation.end();) {
    drop_settled(each->second);
    const bool is_useful = !each->second.chains.empty() && device_memory().region_near(each->first).base == each->first;
    each = is_useful ? std::next(each) : all.by_allocation.erase(each);
  }
  all.size_for_sweep = 2 * all.by_allocation.size() + kLeastGrowth;
}

/// Whether all that races with the earlier record of a chain also races with the later, which passes on no less order.
bool supersedes(const AccessRecord& later, const AccessRecord& earlier) {
  const Use& use = earlier.footprint.use;
  const bool overwrites =
      later.footprint.use == Use{.writes = true} && use.scope == Reach::kNone && later.operation != earlier.operation;
  return (later.footprint.use == use || overwrites) &&
         later.operation->venue.device == earlier.operation->venue.device &&
         later.footprint.bytes.includes(earlier.footprint.bytes);
}

void publish(const WorkItem& operation, const Footprint& signal) {
  const Use& use = signal.use;
  if (is_file_backed(signal.allocation))
    add_release(the<Histories>().released_through_files, operation, use.release != Reach::kNone);
  // The host's polling cannot be told from its other reads, so it is taken to have seen every flag that was meant for
  // it.
  if (!machine::is_device_address(signal.allocation) && !excludes_host(use)) {
    VectorClock released;
    add_release(released, operation, use.release == Reach::kSystem);
    host_follows(released);
  }
}

/// One missing wait often shows in several buffers and instructions, of which only the first is reported.
void report_races(const VectorClock& clock, const std::vector<AccessRecord>& records) {
  std::vector<const WorkItem*> reported;
  for (const AccessRecord& later : records) {
    AllocationHistory* const history = history_of(later.footprint.allocation);
    if (history == nullptr) continue;
    history->for_each_unordered(clock, [&](const AccessRecord& earlier) {
      const WorkItem& other = *earlier.operation;
      if (!are_in_conflict(later.footprint.use, earlier.footprint.use,
                           reach_between(later.operation->venue, other.venue)))
        return;
      const auto offset = later.footprint.bytes.first_shared_with(earlier.footprint.bytes);
      const auto is_alike = [&](const WorkItem* each) {
        return each->stamp.chain == other.stamp.chain ||
               (each->call == other.call && each->name == other.name && each->place == other.place);
      };
      if (!offset || std::ranges::any_of(reported, is_alike)) return;
      reported.push_back(&other);
      if (earlier.footprint.use.type != Use::Type::kHost) return report_stream_race(later, earlier, *offset);
      report_host_race(site_in_program(other.frames, other.call), earlier.footprint.use, later,
                       machine::describe_address(device_memory(), later.footprint.allocation + *offset));
    });
  }
}

}  // namespace

AllocationHistory* history_of(CUdeviceptr allocation) {
  const auto found = the<Histories>().by_allocation.find(allocation);
  return found != the<Histories>().by_allocation.end() ? &found->second : nullptr;
}

VectorClock acquired_by(const Timeline& timeline, const std::vector<Footprint>& footprints) {
  VectorClock acquired;
  for (const Footprint& poll : footprints) {
    if (!poll.use.observes) continue;
    if (is_file_backed(poll.allocation)) acquired.join(the<Histories>().released_through_files);
    AllocationHistory* const history = history_of(poll.allocation);
    if (history == nullptr) continue;
    acquired.join(history->released);
    history->for_each_unordered(timeline.clock, [&](const AccessRecord& record) {
      const Use& use = record.footprint.use;
      const Reach distance = reach_between(timeline.venue, record.operation->venue);
      if (use.writes && !are_in_conflict(poll.use, use, distance) &&
          poll.bytes.first_shared_with(record.footprint.bytes))
        add_release(acquired, *record.operation, use.release >= distance || poll.use.type == Use::Type::kWait);
    });
  }
  return acquired;
}

bool polls_host(const std::vector<Footprint>& footprints) {
  return std::ranges::any_of(footprints, [](const Footprint& each) {
    return each.use.observes && each.use.type != Use::Type::kMessage &&
           (!machine::is_device_address(each.allocation) || is_file_backed(each.allocation));
  });
}

void commit(Timeline& timeline, WorkItem operation, std::vector<Footprint> footprints) {
  if (footprints.empty()) return;
  operation.venue = timeline.venue;
  operation.before = timeline.clock;
  operation.stamp = timeline.advance();
  const auto shared = std::make_shared<const WorkItem>(std::move(operation));
  std::vector<AccessRecord> records;
  records.reserve(footprints.size());
  for (Footprint& each : footprints) records.push_back({shared, std::move(each)});
  report_races(timeline.clock, records);
  for (AccessRecord& record : records) {
    const Footprint& footprint = record.footprint;
    if (footprint.use.type == Use::Type::kWait || footprint.use.type == Use::Type::kFree) continue;
    if (is_signal(footprint.use)) publish(*shared, footprint);
    if (!machine::is_device_address(footprint.allocation)) review_guards_of(footprint.allocation);
    keep_record(std::move(record));
  }
  sweep_if_due();
}

void keep_record(AccessRecord record) {
  // A loop's records recur within a few of each other, and a longer search would slow every launch.
  constexpr size_t kMostCompared = 32;
  AllocationHistory& history = the<Histories>().by_allocation[record.footprint.allocation];
  drop_settled(history);
  std::deque<AccessRecord>& records = history.chains[record.operation->stamp.chain];
  const auto recent = records.end() - static_cast<ptrdiff_t>(std::min(records.size(), kMostCompared));
  records.erase(std::remove_if(recent, records.end(), [&](const auto& each) { return supersedes(record, each); }),
                records.end());
  records.push_back(std::move(record));
  if (records.size() <= kMostRecords) return;
  if (const AccessRecord& oldest = records.front(); is_signal(oldest.footprint.use))
    add_release(history.released, *oldest.operation, true);
  records.pop_front();
}

void drop_history(CUdeviceptr allocation) { the<Histories>().by_allocation.erase(allocation); }

}  // namespace ptxrun::dropin
