#pragma once

#include <deque>

#include "crosscheck/agent/driver.h"
#include "interp/ir/link.h"

namespace ptxrun::agent {

/// The PTX that a GPU's code was made from.
struct Code {
  std::shared_ptr<const ir::Program> program;
  std::optional<isa::CompilerRelease> compiler;
};

/// What a program gave the driver to load or link: PTX, fatbins or cubins. It is read only when a launch needs it.
class CodeImage {
 public:
  /// `start` is what cuModuleLoadData takes, which the driver has accepted.
  void add(const void* start);
  void add_file(std::string content) { parts_.push_back(copies_.emplace_back(std::move(content))); }

  /// The PTX of a loaded function. Throws Unchecked.
  const Code& code_of(CUfunction function, const DeviceInfo& device);

 private:
  std::vector<std::string_view> parts_;
  std::deque<std::string> copies_;
  std::map<int, Code> by_target_;
};

/// The whole of a fatbin, a cubin or a text that starts here.
std::string_view image_at(const void* start);

}  // namespace ptxrun::agent
