#include "support/temporary_folder.h"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>

#include "support/errors.h"

namespace ptxrun {

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "ptxrun-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr)
    throw CannotRunHere(fmt::format("cannot make {}: {}", pattern, std::strerror(errno)));
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace ptxrun
