// The Debug Adapter Protocol: docs/guides/editors.md.
#pragma once

#include <filesystem>
#include <map>

#include "debug/finding.h"
#include "debug/target.h"

namespace ptxrun::debug::dap {

struct Debuggee {
  std::shared_ptr<const Launch> launch;  ///< The target refers to it.
  Target target;
  bool sanitize = false;
  std::optional<Finding> finding = {};
  std::vector<std::string> commands = {};  ///< These run before the kernel does.
  /// An editor shows only files, so these hold the PTX that came from source or a binary, by its name.
  std::map<std::string, std::filesystem::path, std::less<>> ptx_files = {};
};

/// Takes the words that a `launch` request adds to the command line. Throws BadInput, InvalidPtx or CannotRunHere.
using Opener = std::function<Debuggee(const std::vector<std::string>& words)>;

/// Serves one editor on standard input and output, until it leaves.
void serve(const Opener& open);

}  // namespace ptxrun::debug::dap
