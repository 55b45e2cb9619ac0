// A cache of which large PTX has passed a whole check, so that only its first use pays for one.
#pragma once

#include <filesystem>
#include <span>

#include "interp/launch/launch.h"

namespace ptxrun {

/// An empty file in the user's cache folder, named after the texts and the release. If the folder cannot be written,
/// nothing is remembered.
class CheckedFiles {
 public:
  explicit CheckedFiles(std::span<const PtxFile> files);

  bool are_known_valid() const;
  void remember_valid() const;

 private:
  std::filesystem::path mark_;  ///< Empty if there is no cache folder.
};

}  // namespace ptxrun
