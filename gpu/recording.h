// A GPU's answers to a case, stored beside it. docs/reference/formats.md describes the file.
#pragma once

#include <filesystem>
#include <vector>

#include "interp/launch/launch.h"

namespace ptxrun {

/// NAME.gpu.toml, for NAME.toml.
std::filesystem::path recording_of(const std::filesystem::path& case_file);

/// The case files in a folder and below it, in order.
std::vector<std::filesystem::path> cases_in(const std::filesystem::path& folder);

/// The launch must have finished or faulted.
void write_recording(const std::filesystem::path& path, const Launch& launch, const Outcome& outcome,
                     std::optional<isa::CompilerRelease> compiler = {});

/// Stands in for the GPU by returning a stored outcome.
class Recording final : public Device {
 public:
  explicit Recording(std::filesystem::path path) : path_(std::move(path)) {}
  /// Throws BadInput if the recording is damaged, or was made from another launch.
  Outcome run(const Launch& launch) override;
  /// Whether it was made from this launch. Throws BadInput if it is damaged.
  bool is_of(const Launch& launch) const;
  /// The GPU that it was made on, or null if it does not say. Throws BadInput if it is damaged.
  const isa::Profile* gpu() const;
  /// The release that compiled it. Throws BadInput if it is damaged.
  isa::CompilerRelease compiler() const;

 private:
  std::filesystem::path path_;
};

}  // namespace ptxrun
