#pragma once

#include <span>

#include "interp/launch/inputs/selection.h"
#include "interp/suppressions.h"
#include "ptxrun/ptxrun.h"

namespace ptxrun::library {

/// What Python asks to have loaded. It comes as words of the form KEY=VALUE, since a path need not be UTF-8.
///
///   kind, name                               what is wanted
///   nvcc, flag, folder, packages, module     the options; `flag` and `packages` may be repeated
///   gpu, compiler                            the GPU and the compiler's release that were chosen
///   suppressions                             a file of them; it may be repeated
///   kept                                     the index of a source, a space, and a name for it to keep
///   loaded                                   the key of a module that Python already has
struct LoadRequest {
  /// `words` ends with null. Throws BadInput.
  LoadRequest(std::span<const detail::Source> sources, const char* const* words);

  std::vector<InputFile> inputs;
  Wanted wanted = {.links_all = true};
  InputOptions options;
  isa::CompilerRelease compiler = isa::kNewestCompiler;
  sanitize::Suppressions suppressions;
  std::vector<std::string> loaded;
};

}  // namespace ptxrun::library
