// Compiling a .cu file so that the PTX has the function that the user names. A compiler drops what no kernel calls,
// inlines the rest, and instantiates only the templates that are used. Code after the user's prevents that.
#pragma once

#include "interp/launch/inputs/cuda_compiler.h"
#include "interp/launch/inputs/input_file.h"
#include "interp/launch/inputs/symbols.h"

namespace ptxrun {

/// Its functions throw CompileError and NoCompiler.
class CudaSource {
 public:
  /// `is_linked` makes the code relocatable, so that it can use other files' functions and variables.
  CudaSource(const InputFile& file, const InputOptions& options, bool is_linked);

  struct Compiled {
    PtxFile ptx = {};
    std::string warnings = {};
    // The rest is about what compile_with() was asked for.
    std::string symbol = {};              ///< Empty if the file does not define it.
    std::string exact_name = {};          ///< The name by which the compiler knew it, if it did.
    std::vector<std::string> types = {};  ///< A function's result and then its parameters, if they are known.
    std::string why_missing = {};
  };

  Compiled compile() const;
  /// Also keeps the kernel or function of this name, which may lack its namespaces or be a symbol.
  Compiled compile_with(SymbolKind kind, const std::string& name) const;
  /// Also keeps each function that the file itself defines, apart from templates, where the compiler allows that.
  Compiled compile_all() const;

 private:
  /// The PTX is empty if it fails, and the warnings then have the errors.
  Compiled attempt(const std::string& name, bool keeps_all) const;
  Compiled attempt_with(SymbolKind kind, const std::string& name) const;

  const InputFile& file_;
  CudaCompiler compiler_;
  bool is_linked_;
};

/// The message for a name that none of these compiled files defines.
std::string explain_missing(std::span<const PtxFile> files, SymbolKind kind, std::string_view name);

}  // namespace ptxrun
