// A launch as people write it: on the command line, or in a TOML file.
#pragma once

#include <filesystem>
#include <map>

#include "interp/launch/inputs/selection.h"
#include "interp/launch/launch.h"

namespace ptxrun {

struct Case {
  std::filesystem::path folder;  ///< What the names of files are relative to.
  std::vector<std::string> ptx;  ///< They may also be CUDA source or binaries.
  std::string kernel;
  Dim3 grid;
  Dim3 block;
  uint32_t shared_bytes = 0;
  std::vector<std::string> arguments;
  uint64_t seed = 0;
  std::vector<std::string> print;
  std::map<std::string, uint64_t> tolerances;  ///< In ulps, by buffer.
  std::optional<Dim3> cluster = {};
  bool cooperative = false;
  std::vector<std::string> buffers = {};              ///< Made before the arguments, which may point into them.
  std::vector<std::string> variables = {};            ///< Buffers that are the module's variables of the same names.
  std::vector<std::string> pointers = {};             ///< The pointers that lie inside buffers.
  bool states_format_below_3 = false;                 ///< If so, its scalars may stand for their bits.
  InputOptions input_options = {};                    ///< A file stores only the GPU and the compiler's flags.
  std::optional<Selection> code = {};                 ///< What read_code() gave, if it is needed more than once.
  std::optional<isa::CompilerRelease> compiler = {};  ///< The one to model, unless a flag or a GPU decides.
};

// All of these throw BadInput.

Case read_case(const std::filesystem::path& path);

/// Reads the files of `ptx`, and compiles or unpacks them. Also throws CannotRunHere.
Selection read_code(const Case& launch);

enum class InputFiles : uint8_t { kReferTo, kCopy };
/// `write_companions` runs once the case is known to be storable, just before its own file appears. If `code` came from
/// source or a binary, that PTX is stored in their place, so the case runs the same code anywhere, with no compiler.
void write_case(
    const Case& launch, const std::filesystem::path& path, InputFiles inputs,
    const std::function<void()>& write_companions = [] {});
/// The text of its file, with the names of other files as they are.
std::string to_toml(const Case& launch);

/// Reads the case's files and fills its buffers.
Launch prepare(const Case& launch);
/// The same, for PTX that is not in files.
Launch prepare(const Case& launch, std::vector<PtxFile> files);

/// Makes an extent of one to three sizes. `what` names it in a message.
Dim3 extent_of(std::span<const uint64_t> sizes, std::string_view what);

}  // namespace ptxrun
