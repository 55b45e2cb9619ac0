// Counts of what a launch ran. docs/guides/tracing.md defines them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ptxrun::observe {

/// The counters of one instruction or line, or of a whole launch.
struct Counts {
  uint64_t warp_instructions = 0;
  uint64_t thread_instructions = 0;
  uint64_t guarded_off = 0;  ///< Of the thread instructions.
  uint64_t branches = 0;
  uint64_t divergent_branches = 0;
  uint64_t global_requests = 0;
  uint64_t sectors = 0;
  uint64_t ideal_sectors = 0;
  uint64_t shared_requests = 0;
  uint64_t wavefronts = 0;
  uint64_t bank_conflicts = 0;

  Counts& operator+=(const Counts& other);
};

/// A counter, with its key in JSON and its heading in a table.
struct NamedCount {
  std::string_view name;
  std::string_view heading;
  uint64_t Counts::* member;
};

inline constexpr std::array<NamedCount, 11> kCounts = {{
    {"warp_instructions", "warps", &Counts::warp_instructions},
    {"thread_instructions", "threads", &Counts::thread_instructions},
    {"guarded_off", "off", &Counts::guarded_off},
    {"branches", "branches", &Counts::branches},
    {"divergent_branches", "divergent", &Counts::divergent_branches},
    {"global_requests", "global", &Counts::global_requests},
    {"sectors", "sectors", &Counts::sectors},
    {"ideal_sectors", "ideal", &Counts::ideal_sectors},
    {"shared_requests", "shared", &Counts::shared_requests},
    {"wavefronts", "wavefronts", &Counts::wavefronts},
    {"bank_conflicts", "conflicts", &Counts::bank_conflicts},
}};

struct KernelProfile;
struct Profile;

/// A kernel's counts by line.
struct Statistics {
  struct Line {
    std::string file;
    uint32_t line = 0;
    std::string instructions;  ///< Those that ran, on a line of PTX.
    Counts counts;
  };

  Counts totals;
  // The lines that ran, in order.
  std::vector<Line> ptx_lines;
  std::vector<Line> source_lines;  ///< Code of the toolkit counts at the user's line that led to it.
};

Statistics statistics_of(const KernelProfile& kernel);

/// The totals and every line.
std::string to_string(const Statistics& statistics);
/// The totals of each kernel, and the costliest lines of the costliest. Its length is bounded.
std::string summary_by_kernel(const Profile& profile);

}  // namespace ptxrun::observe
