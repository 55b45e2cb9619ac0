#include "dropin/driver/host_limits.h"

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "support/text.h"

namespace ptxrun::dropin {
namespace {

/// The bytes that follow `key` at the start of a line. Nothing if there is no number there, as in "max".
std::optional<uint64_t> bytes_in(const std::filesystem::path& path, std::string_view key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    const auto [digits, unit] = split_once(trim(std::string_view(line).substr(key.size())), ' ');
    const auto number = parse_number<uint64_t>(digits);
    return number && unit == "kB" ? *number * 1024 : number;
  }
  return std::nullopt;
}

void tighten(HostLimits& limits, uint64_t limit, uint64_t used) {
  limits.total = std::min(limits.total, limit);
  limits.available = std::min(limits.available, limit - std::min(used, limit));
}

void apply_machine(HostLimits& limits) {
  const auto amount = [](std::string_view key) { return bytes_in("/proc/meminfo", key); };
  if (const auto total = amount("MemTotal:"))
    tighten(limits, *total, *total - std::min(amount("MemAvailable:").value_or(*total), *total));
  constexpr uint64_t kNeverOvercommit = 2;
  if (bytes_in("/proc/sys/vm/overcommit_memory") == kNeverOvercommit)
    tighten(limits, amount("CommitLimit:").value_or(UINT64_MAX), amount("Committed_AS:").value_or(0));
}

/// The two versions of control groups differ in their names.
struct CgroupFiles {
  const char* root;
  const char* limit;
  const char* usage;
  const char* active_cache;
  const char* inactive_cache;
};
constexpr CgroupFiles kCgroup1 = {"/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
                                  "total_active_file ", "total_inactive_file "};
constexpr CgroupFiles kCgroup2 = {"/sys/fs/cgroup", "memory.max", "memory.current", "active_file ", "inactive_file "};

/// The limits of its ancestors count too. In a container, the root may be the only one of them that is mounted.
void apply_cgroup(HostLimits& limits, const CgroupFiles& files, const std::filesystem::path& group) {
  for (std::filesystem::path each = group.relative_path();; each = each.parent_path()) {
    const std::filesystem::path folder = files.root / each;
    if (const auto limit = bytes_in(folder / files.limit)) {
      const uint64_t usage = bytes_in(folder / files.usage).value_or(0);
      // Linux drops cached files to make room.
      const uint64_t cached = bytes_in(folder / "memory.stat", files.active_cache).value_or(0) +
                              bytes_in(folder / "memory.stat", files.inactive_cache).value_or(0);
      tighten(limits, *limit, usage - std::min(cached, usage));
    }
    if (each.empty()) break;
  }
}

void apply_cgroups(HostLimits& limits) {
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const auto [controllers, group] = split_once(split_once(line, ':').second, ':');
    if (controllers.empty()) apply_cgroup(limits, kCgroup2, group);
    if (contains(controllers, "memory")) apply_cgroup(limits, kCgroup1, group);
  }
}

}  // namespace

HostLimits host_limits() {
  HostLimits limits{UINT64_MAX, UINT64_MAX};
  apply_machine(limits);
  apply_cgroups(limits);
  for (const auto& [resource, usage] : {std::pair(RLIMIT_AS, "VmSize:"), {RLIMIT_DATA, "VmData:"}}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
      tighten(limits, limit.rlim_cur, bytes_in("/proc/self/status", usage).value_or(0));
  }
  return limits;
}

}  // namespace ptxrun::dropin
