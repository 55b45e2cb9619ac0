// Every module in a file, for the commands that list or check them all.
#pragma once

#include "interp/launch/inputs/input_file.h"
#include "interp/launch/inputs/options.h"
#include "interp/launch/inputs/symbols.h"

namespace ptxrun {

struct ModuleContents {
  std::string name = {};    ///< "libk.so, module 3"
  size_t number = 0;        ///< From 1 in a binary that has several, and otherwise zero.
  std::string source = {};  ///< The source file or the library's member that it came from, if that is known.
  /// What it has code for, as in "sm_90a".
  std::vector<std::string> ptx_targets = {};
  std::vector<std::string> machine_code_targets = {};
  /// The PTX that ptxrun would run, or failing that, PTX for another GPU.
  std::vector<PtxFile> files = {};
  std::string why_unusable = {};                       ///< Empty if ptxrun would run the files.
  std::vector<std::string> machine_code_kernels = {};  ///< Only if there are no files.
  std::string warnings = {};                           ///< The compiler's.
};

enum class Inventory : uint8_t {
  kUsablePtx,   ///< Only what ptxrun would run. It is an error if a binary has none.
  kAllPtx,      ///< Also the modules of a binary that ptxrun cannot run. Only this recovers cubins' lines.
  kEverything,  ///< Also the functions of CUDA source that the compiler would drop.
};

/// Unpacks one module at a time, so a large library takes little memory. Throws what select_code() throws.
void for_each_module(InputFile file, const InputOptions& options, Inventory inventory,
                     const std::function<void(ModuleContents)>& visit);

}  // namespace ptxrun
