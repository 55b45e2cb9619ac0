#pragma once

#include <unordered_map>

#include "interp/machine/code.h"
#include "interp/machine/image.h"

namespace ptxrun::ops {

/// Finds the functions that a kernel can reach, gives each an empty Code, and places what they share.
class KernelLayout {
 public:
  KernelLayout(const machine::Image& image, const ir::Function& entry, machine::Kernel& kernel);

  const machine::Image& image() const { return image_; }
  const machine::Code& code_of(const ir::Function& function) const {
    return *codes_.at(&image_.program().definition(function));
  }
  const machine::Kernel& kernel() const { return kernel_; }
  /// The address of any variable that is not in a stack frame, in its own state space.
  uint64_t address_of(const ir::Variable& variable) const;
  /// For a register of module scope.
  machine::Slot slot_of(const ir::Register& reg) const { return kernel_.module_registers.at(&reg); }

 private:
  void add_function(const ir::Function& function);
  void scan(const ir::Function& function);
  void place_variables(machine::Variation variation);
  void place_parameters(const ir::Function& entry);

  const machine::Image& image_;
  machine::Kernel& kernel_;
  std::unordered_map<const ir::Function*, const machine::Code*> codes_;
};

}  // namespace ptxrun::ops
