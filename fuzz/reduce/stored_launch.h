// Writes a launch that exists only in memory as a case.
#pragma once

#include <filesystem>

#include "interp/launch/launch.h"
#include "support/output_file.h"

namespace ptxrun::reduce {

/// Names them "reduced.ptx", then "reduced.1.ptx" and so on.
void name_files_for_storing(Launch& launch);

/// Writes `reduced.toml`, which prints the buffers named in `print`, and the PTX and inputs that it refers to.
/// They appear in the folder at the same moment as the `others`.
std::filesystem::path store_launch(Launch launch, const std::filesystem::path& folder, std::vector<std::string> print,
                                   FolderContents others = {});

}  // namespace ptxrun::reduce
