// A folder that is ready to send to the driver's vendor. docs/guides/reduce.md lists its files.
#pragma once

#include <filesystem>

#include "fuzz/reduce/reduced_finding.h"

namespace ptxrun::reduce {

/// The device, the compiler and the time limit with which a finding was made.
struct Setup {
  DeviceInfo device;
  std::string ptxas = {};
  Seconds deadline{60};
  bool has_gpu = true;  ///< If not, the kernel was only compiled, for the `sm` of `device`.
  /// If several compilers were tried: the name of each, and what it makes of the reduced kernel.
  std::vector<std::pair<std::string, std::string>> releases = {};
};

/// Makes the folder if need be, replaces any earlier report in it, and returns its case file. Throws BadInput.
std::filesystem::path write_report(const std::filesystem::path& folder, const ReducedFinding& finding,
                                   const Setup& setup);

}  // namespace ptxrun::reduce
