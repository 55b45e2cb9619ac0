#pragma once

#include <filesystem>
#include <map>

#include "interp/launch/launch.h"

namespace ptxrun::cli {

/// The buffers that --save names, and their files.
class Saves {
 public:
  /// Takes each `NAME=FILE`. Throws BadInput now for what could not be written after a long run.
  Saves(std::span<const std::string> requests, const Launch& launch);

  /// Each buffer keeps the shape of the file that it was read from.
  void write(const Launch& launch, const Outcome& outcome) const;

 private:
  std::map<std::filesystem::path, std::vector<size_t>> buffers_;
};

}  // namespace ptxrun::cli
