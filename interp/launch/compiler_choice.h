// Which release of the compiler the user has chosen to model. These throw BadInput.
#pragma once

#include "interp/isa/compilers.h"

namespace ptxrun {

class TomlFile;

constexpr const char* kCompilerVariable = "PTXRUN_COMPILER";

/// The one that PTXRUN_COMPILER names, if any.
std::optional<isa::CompilerRelease> compiler_in_environment();
/// The one that the key `compiler` names, if any.
std::optional<isa::CompilerRelease> compiler_named_in(const TomlFile& file);
/// `name` if it is not empty, or else the variable's, or else the newest.
isa::CompilerRelease chosen_compiler(std::string_view name = "");

}  // namespace ptxrun
