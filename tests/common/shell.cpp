#include "tests/common/shell.h"

#include <sys/wait.h>

#include <cstdlib>

#include "support/files.h"

namespace ptxrun::testing {

void Scratch::write(const std::string& name, std::string_view content) const { write_file(path_of(name), content); }

std::string Scratch::read(const std::string& name) const { return read_file(path_of(name)); }

Finished Scratch::run(const std::string& command) const {
  setenv("SCRATCH", folder_.path().c_str(), 1);
  setenv("SOURCE", PTXRUN_SOURCE_DIR, 1);
  setenv("BIN", PTXRUN_BIN_DIR, 1);
  setenv("DROPIN", PTXRUN_DROPIN, 1);
  setenv("FAULTY", PTXRUN_FAULTY_DRIVER, 1);
  setenv("BUGGY", PTXRUN_BUGGY_DRIVER, 1);
  const std::string script = "cd \"$SCRATCH\" && PATH=\"$BIN:$PATH\" && {\n" + command + "\n} >.out 2>.err </dev/null";
  // NOLINTNEXTLINE(bugprone-command-processor): the tests are written as shell commands.
  const int status = std::system(script.c_str());
  return {WEXITSTATUS(status), read(".out"), read(".err")};
}

}  // namespace ptxrun::testing
