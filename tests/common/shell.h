// Runs programs for tests, in a scratch folder.
#pragma once

#include <filesystem>
#include <string>
#include "support/temporary_folder.h"

namespace ptxrun::testing {

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

class Scratch {
 public:
  std::filesystem::path path_of(const std::string& name) const { return folder_.path() / name; }
  void write(const std::string& name, std::string_view content) const;
  std::string read(const std::string& name) const;
  /// Runs a shell command in the folder. `ptxrun` is on its PATH, $SOURCE is the repository, and $DROPIN, $FAULTY
  /// and $BUGGY are Driver API libraries: our own, faulty_driver.cpp and buggy_driver.cpp.
  Finished run(const std::string& command) const;

 private:
  TemporaryFolder folder_;
};

}  // namespace ptxrun::testing
