#pragma once

#include "interp/ir/link.h"
#include "interp/launch/launch.h"

namespace ptxrun::capture {

/// A program's text as a case keeps it. No edit moves a line.
class StoredPtx {
 public:
  explicit StoredPtx(const ir::Program& program) : program_(program) {}

  /// What a case calls a kernel or variable. If other files use its name for something else, it gets a new one.
  std::string name_of(std::string_view name, const ir::Module& module, ir::Linkage linkage);

  std::vector<PtxFile> whole_files() const;

 private:
  const ir::Program& program_;
  std::map<const ir::Module*, std::map<std::string_view, std::string>> new_names_;
};

/// Blanks the lines of the functions that the kernel does not need.
void drop_unneeded_functions(std::vector<PtxFile>& files, std::string_view kernel);

}  // namespace ptxrun::capture
