#include "interp/finding_log.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>

#include "support/child_process.h"
#include "support/errors.h"
#include "support/wire.h"

namespace ptxrun {

// Each binds every member, so that a new one cannot be forgotten.
auto members_of(wire::Is<SourceFrame> auto& frame) {
  auto& [function, file, line, column, is_inlined, is_approximate] = frame;
  return std::tie(function, file, line, column, is_inlined, is_approximate);
}
auto members_of(wire::Is<Fault::Frame> auto& frame) {
  auto& [function, file, line, instruction, source, source_frames] = frame;
  return std::tie(function, file, line, instruction, source, source_frames);
}

namespace sanitize {

auto members_of(wire::Is<Report::Side> auto& side) {
  auto& [role, block, thread, frame, actor, kernel, stream, callers, host_function, launch_site, possible_callers] =
      side;
  return std::tie(role, block, thread, frame, actor, kernel, stream, callers, host_function, launch_site,
                  possible_callers);
}
auto members_of(wire::Is<Report> auto& report) {
  auto& [kind, message, sides, hint, count] = report;
  return std::tie(kind, message, sides, hint, count);
}
auto members_of(wire::Is<Finding> auto& finding) {
  auto& [category, kind, report, text, identity, schedule, suppressions] = finding;
  return std::tie(category, kind, report, text, identity, schedule, suppressions);
}

namespace {

constexpr size_t kLogBytes = size_t{64} << 20;
constexpr uint64_t kLogMark = 0x676F'6C6E'7572'7870;

/// The packed Finding follows it.
struct LogEntry {
  uint64_t count;
  uint64_t size;
};

[[noreturn]] void cannot_keep_findings() {
  throw CannotRunHere(fmt::format("cannot keep a log of the sanitizer's findings: {}", std::strerror(errno)));
}

std::string entry_key(const Finding& finding) {
  return wire::pack(finding.identity, finding.kernel(), finding.suppressions);
}

/// Moves `offset` on to the next entry.
Finding read_entry(const std::byte* log, size_t& offset) {
  const auto entry = load_as<LogEntry>(log + offset);
  std::string_view packed = as_text(std::span(log + offset + sizeof entry, entry.size));
  offset += sizeof entry + entry.size;
  auto finding = wire::take<Finding>(packed);
  finding.report.count = entry.count;
  return finding;
}

}  // namespace

struct FindingLog::Header {
  uint64_t mark = kLogMark;
  pthread_mutex_t mutex{};
  std::atomic<int64_t> open_launches = 0;
  std::atomic<size_t> end = sizeof(Header);  ///< It moves once an entry is whole.
  uint64_t lost = 0;                         ///< The findings that did not fit.
};

class FindingLog::Lock {
 public:
  explicit Lock(Header& header) : mutex_(header.mutex) {
    if (pthread_mutex_lock(&mutex_) == EOWNERDEAD) pthread_mutex_consistent(&mutex_);
  }
  ~Lock() { pthread_mutex_unlock(&mutex_); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  pthread_mutex_t& mutex_;
};

FindingLog::FindingLog() {
  map(-1, kLogBytes);
  start();
}

FindingLog::FindingLog(const MemoryFile& file) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const size_t size = std::min<size_t>(kLogBytes, limit.rlim_cur);
  if (ftruncate(file.descriptor(), static_cast<off_t>(size)) != 0) cannot_keep_findings();
  map(file.descriptor(), size);
  start();
}

FindingLog::FindingLog(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) cannot_keep_findings();
  const std::unique_ptr<const int, void (*)(const int*)> closer(&descriptor, [](const int* own) { close(*own); });
  // Once `exec` has ended, another process may have its id, and another file its path.
  if (uint64_t mark = 0; pread(descriptor, &mark, sizeof mark, 0) < 0 || mark != kLogMark)
    throw CannotRunHere(fmt::format("{} is not a log of findings", path.string()));
  map(descriptor, static_cast<size_t>(lseek(descriptor, 0, SEEK_END)));
}

FindingLog::~FindingLog() { munmap(memory_, size_); }

void FindingLog::map(int descriptor, size_t size) {
  const int flags = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (memory == MAP_FAILED) cannot_keep_findings();
  memory_ = static_cast<std::byte*>(memory);
  size_ = size;
  indexed_end_ = sizeof(Header);
}

void FindingLog::start() {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&(new (memory_) Header)->mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

FindingLog::Header& FindingLog::header() const { return *reinterpret_cast<Header*>(memory_); }

std::atomic<int64_t>& FindingLog::open_launches() { return header().open_launches; }

void FindingLog::index_new_entries() {
  while (indexed_end_ < header().end) {
    const size_t offset = indexed_end_;
    const Finding finding = read_entry(memory_, indexed_end_);
    offsets_.emplace(entry_key(finding), offset);
    if (!finding.is_suppressed()) shown_.insert(finding.identity);
  }
}

std::string FindingLog::add(const Finding& finding, uint64_t max_reports) {
  const Lock lock(header());
  ++header().lost;  // Until it is stored, since there may be no memory for that.
  index_new_entries();
  if (const auto known = offsets_.find(entry_key(finding)); known != offsets_.end()) {
    std::byte* const count = memory_ + known->second;
    store_as(count, load_as<uint64_t>(count) + finding.report.count);
    --header().lost;
    return "";
  }
  const std::string packed = wire::pack(finding);
  const std::string entry = wire::pack(LogEntry{finding.report.count, packed.size()}) + packed;
  if (header().end + entry.size() > size_) return "";
  std::ranges::copy(as_bytes(entry), memory_ + header().end);
  header().end += entry.size();
  --header().lost;

  if (finding.is_suppressed() || shown_.contains(finding.identity)) return "";
  if (max_reports == 0 || shown_.size() < max_reports || finding.category != Finding::Category::kReport)
    return finding.text;
  return shown_.size() == max_reports ? "further reports are only counted; --max-reports 0 shows them all\n" : "";
}

std::vector<Finding> FindingLog::entries() const {
  const Lock lock(header());
  std::vector<Finding> all;
  for (size_t offset = sizeof(Header); offset < header().end;) all.push_back(read_entry(memory_, offset));
  if (header().lost != 0) all.push_back(unchecked_work("there was no room to keep all the findings"));
  if (header().open_launches > 0) {
    all.push_back(
        unchecked_work("a process ended in the middle of a launch; it may have been killed for lack of memory"));
    all.back().report.count = static_cast<uint64_t>(header().open_launches);
  }
  return all;
}

}  // namespace sanitize
}  // namespace ptxrun
