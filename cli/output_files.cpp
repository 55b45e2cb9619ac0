#include "cli/output_files.h"

#include <fmt/format.h>

#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxrun::cli {
namespace {

namespace fs = std::filesystem;

void require_folder_for(const fs::path& file) {
  if (!file.empty() && (!is_directory(fs::absolute(file).parent_path()) || is_directory(file)))
    throw BadInput(fmt::format("cannot write {}: {}", file.string(),
                               is_directory(file) ? "it is a folder" : "its folder does not exist"));
}

/// A slip such as `--junit k.ptx` must not overwrite the kernel.
void spare_sources(std::string_view flag, const fs::path& file,
                   std::initializer_list<std::string_view> spared = {".ptx", ".toml", ".cu", ".cuh"}) {
  if (is_one_of(extension_of(file), spared) && exists(file))
    throw BadInput(fmt::format("{} would overwrite {}; give it another file", flag, file.string()));
}

}  // namespace

void check_output_files(const Flags& flags) {
  spare_sources("--junit", flags.junit);
  spare_sources("--svg", flags.svg.value_or(""));
  spare_sources("--save-case", flags.save_case, {".ptx", ".cu", ".cuh"});
  for (const std::string& save : flags.save) {
    spare_sources("--save", split_once(save, '=').second);
    require_folder_for(split_once(save, '=').second);
  }
  require_folder_for(flags.svg.value_or(""));
  // A campaign makes its folder, and may be told to put the report there.
  if (flags.out.empty()) require_folder_for(flags.junit);
}

}  // namespace ptxrun::cli
