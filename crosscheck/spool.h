// The folder through which a program's agents hand their launches to `ptxrun diff`. Both ends are of one build, so its
// files have no stable format.
#pragma once

#include <filesystem>

#include "gpu/driver.h"
#include "support/child_process.h"

namespace ptxrun::crosscheck {

/// What the agents are to do.
struct Settings {
  std::string kernel_pattern = {};
  uint64_t skip = 0;      ///< Of each kernel's launches.
  uint64_t launches = 0;  ///< How many to take after those.
  /// A launch that reaches this many bytes is its kernel's last to be taken.
  uint64_t large_bytes = UINT64_MAX;
  uint64_t most_bytes = UINT64_MAX;  ///< For one launch. The program also waits while the spool holds more.
  Seconds deadline{};
  std::string cupti = {};                       ///< The library to use; empty to search.
  std::vector<std::string> cupti_folders = {};  ///< Each ends in a slash, or is empty for the loader's own search.
};

/// Bytes of a buffer as the kernel left them.
struct Change {
  size_t buffer = 0;
  size_t offset = 0;
  Bytes bytes = {};
};

/// A launch that a program made on a GPU, and what came of it.
struct ObservedLaunch {
  std::string title = {};  ///< As in "launch 2 of scale(float*)".
  DeviceInfo device = {};
  std::optional<isa::CompilerRelease> compiler = {};
  Launch launch = {};                      ///< It has only the kernel's name if it hung and had not been taken.
  std::vector<std::string> warnings = {};  ///< How the launch may differ from the program's.
  std::vector<uint64_t> addresses = {};    ///< Where the GPU had each buffer.
  Outcome outcome = {};                    ///< Its buffers are left out.
  std::vector<Change> changes = {};
};

/// Launches of one kernel that were not handed over.
struct Skipped {
  std::string kernel;
  std::string reason;
  uint64_t launches = 0;
};

/// What one process has to say besides the launches that it handed over.
struct Tally {
  std::string device = {};
  std::string problem = {};  ///< Why its agent could not start.
  std::vector<Skipped> skipped = {};
};

/// Its functions throw BadInput or std::filesystem::filesystem_error.
class Spool {
 public:
  static constexpr const char* kVariable = "PTXRUN_SPOOL";

  explicit Spool(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void write(const Settings& settings) const;
  Settings settings() const;

  /// `name` must be new, and should sort after the earlier ones.
  void add(const std::string& name, ObservedLaunch observed) const;
  /// The files that add() has written, in the order of their names. Whoever deals with one removes or renames it.
  std::vector<std::filesystem::path> launches() const;
  uint64_t bytes_of_launches() const;
  static ObservedLaunch read(const std::filesystem::path& file);
  /// Reads no buffers.
  static std::string kernel_of(const std::filesystem::path& file);

  /// Replaces the tally of this name.
  void write(const std::string& name, const Tally& tally) const;
  std::vector<Tally> tallies() const;

 private:
  std::vector<std::filesystem::path> files_with(std::string_view extension) const;

  std::filesystem::path folder_;
};

}  // namespace ptxrun::crosscheck
