#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace ptxrun {

/// From now on, a fatal signal first writes its location to `descriptor`, as "libfoo.so+0x1234": the innermost
/// frame that is neither in the caller's program or library, nor in the C and C++ runtimes. `prefix` comes before it,
/// and must last.
void report_crash_locations_to(int descriptor, const char* prefix = "");
/// Writes the location of an error that was caught, as "ptxas:stack-1a2b3c4d". The innermost frames are those that
/// report any error, so this is a digest of several.
void report_stack();

/// What a location follows in the output of ptxas.
constexpr const char* kCrashLocationPrefix = "\nptxrun crash location: ";

/// Whether this output of ptxas tells of a failed assertion.
inline bool tells_of_internal_error(std::string_view log) {
  constexpr auto kWordings =
      std::to_array<std::string_view>({"Internal compiler error", "Internal error: ", "Assertion failure at "});
  return std::ranges::any_of(kWordings, [&](std::string_view each) { return log.find(each) != log.npos; });
}

}  // namespace ptxrun
