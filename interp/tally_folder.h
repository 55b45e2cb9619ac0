// How the processes under `exec` pool their counts. The folder has a file with the PTX of each program, and one with
// the Tally of each kernel, which they all map. So it grows with the code and not with the launches or the processes,
// and a launch that has ended is counted however its process ends.
#pragma once

#include <filesystem>

#include "interp/measurements.h"
#include "interp/observe/meter.h"

namespace ptxrun {

/// Its value is the folder's path.
constexpr const char* kTallyFolderVariable = "PTXRUN_TALLY_FOLDER";
/// These are "on" if that is wanted.
constexpr const char* kTallyCoverageVariable = "PTXRUN_TALLY_COVERAGE";
constexpr const char* kTallyProfileVariable = "PTXRUN_TALLY_PROFILE";

/// Stores a program's PTX unless it is there already, and returns its key. Throws BadInput.
std::string store_program(const std::filesystem::path& folder, std::span<const PtxFile> files);

/// One process's view of a kernel's file.
class SharedTally {
 public:
  /// `key` is that of the stored `program`. Throws BadInput.
  SharedTally(const std::filesystem::path& folder, const std::string& key, const ir::Program& program,
              const observe::Meter& meter);

  void add_launch(observe::Meter& meter, const observe::KernelProfile::Shape& launch);

 private:
  std::shared_ptr<std::byte> file_;
  observe::Tally tally_;
};

/// Programs with no launches are read only for coverage.
Measurements read_tally_folder(const std::filesystem::path& folder, bool has_coverage, bool has_profile);

}  // namespace ptxrun
