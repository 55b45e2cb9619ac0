// NumPy's .npz files, which are zip archives of .npy files. These throw BadInput, or CannotRunHere without libzip.
#pragma once

#include <filesystem>

#include "interp/launch/array.h"
#include "support/output_file.h"

namespace ptxrun {

Array read_npz(const std::filesystem::path& path, const ArrayRequest& request);
/// Writes them uncompressed, as numpy.savez does.
void write_npz(OutputFile& file, std::span<const ArrayView> arrays);
void require_libzip();

}  // namespace ptxrun
