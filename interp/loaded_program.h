#pragma once

#include <functional>
#include <map>
#include <span>

#include "interp/machine/code.h"
#include "interp/machine/image.h"
#include "interp/ops/options.h"
#include "launch/launch.h"

namespace ptxrun {

/// Checks and links. Throws InvalidPtx.
std::unique_ptr<ir::Program> compile(std::span<const PtxFile> files);

struct KernelCall {
  Dim3 grid;
  Dim3 block;
  uint32_t shared_bytes = 0;
  std::span<const Bytes> arguments;
  std::function<void(std::string_view)> print;
  std::optional<uint64_t> max_steps;
  uint64_t id = 1;  ///< %gridid
};

/// Throws BadInput unless the GPU would start this launch.
void check_launch(const ir::Function& kernel, Dim3 grid, Dim3 block, std::span<const Bytes> arguments);

/// A program with its variables in device memory. Kernels are lowered when first launched.
class LoadedProgram {
 public:
  LoadedProgram(std::unique_ptr<ir::Program> program, machine::GlobalMemory& memory, ops::Options options);

  const ir::Program& program() const { return *program_; }
  const machine::Image& image() const { return image_; }
  uint32_t static_shared_bytes(const ir::Function& kernel);

  /// Runs to the end. Throws BadInput, CannotRunHere or Fault.
  void launch(const ir::Function& kernel, const KernelCall& call);

 private:
  const machine::Kernel& lowered(const ir::Function& kernel);

  std::unique_ptr<ir::Program> program_;
  machine::GlobalMemory& memory_;
  ops::Options options_;
  machine::Image image_;
  std::map<const ir::Function*, std::unique_ptr<machine::Kernel>> kernels_;
};

}  // namespace ptxrun
