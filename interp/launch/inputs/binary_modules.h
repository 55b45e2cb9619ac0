// The device code in programs, libraries, object files, fatbins and cubins. Damage throws BadInput.
#pragma once

#include "interp/launch/inputs/embedded_ptx.h"
#include "interp/launch/inputs/input_file.h"

namespace ptxrun {

/// The code of one translation unit for each GPU that it was built for, still packed. It refers to its file.
struct BinaryModule {
  const InputFile* file = nullptr;
  size_t number = 0;             ///< From 1, or zero if it is its file's only module.
  std::string_view member = {};  ///< Its object file in a static library.
  std::vector<fatbin::Entry> entries = {};
  bool is_relocatable = false;  ///< It may be linked with others.

  /// "libk.so, module 3"
  std::string name() const;
  /// What the GPU would run. If it is null, that is the first of gpus_to_try() that would run any.
  EmbeddedPtx ptx(const isa::Profile* gpu, SourceLines lines = SourceLines::kAsFound) const;
  /// The PTX that is nearest to the GPU's, or null.
  const fatbin::Entry* other_ptx(const isa::Profile* gpu) const;
  /// The names of the kernels in the machine code that is nearest to the GPU's.
  std::vector<std::string> machine_code_kernels(const isa::Profile* gpu) const;
};

/// All of them, or only the one of this number if that is not zero. It is an error if there are none.
std::vector<BinaryModule> modules_in_binary(const InputFile& file, size_t only);

/// A later GPU that has PTX in all those of a program's modules that the default has, and in more. Null if there is
/// none, as for a file with no device code.
const isa::Profile* later_gpu_for(const InputFile& program);

/// Says why the module has no PTX to run. If it has some for other GPUs, that is WrongGpu, or with none chosen,
/// CannotRunHere. Otherwise it is BadInput.
[[noreturn]] void refuse_module(const BinaryModule& module, std::string_view subject, const isa::Profile* gpu);
/// The same, for a whole file in which no module has any.
[[noreturn]] void refuse_binary(std::span<const BinaryModule> modules, const isa::Profile* gpu);

}  // namespace ptxrun
