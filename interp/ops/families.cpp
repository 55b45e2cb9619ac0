#include "interp/ops/families.h"

namespace ptxrun::ops {

Lowering find_lowering(const isa::Mnemonic& mnemonic) {
  static const std::map<std::string_view, Family> kFamilies = {
      {"approximate", approximate_family()},
      {"async", async_family()},
      {"atomic", atomic_family()},
      {"barrier", barrier_family()},
      {"bits", bits_family()},
      {"cluster", cluster_family()},
      {"compare", compare_family()},
      {"control", control_family()},
      {"convert", convert_family()},
      {"float", float_family()},
      {"integer", integer_family()},
      {"matrix", matrix_family()},
      {"mbarrier", mbarrier_family()},
      {"memory", memory_family()},
      {"move", move_family()},
      {"tensor_copy", tensor_copy_family()},
      {"texture", texture_family()},
      {"video", video_family()},
      {"warp", warp_family()},
      {"wgmma", wgmma_family()},
      {"wmma", wmma_family()},
  };
  const auto family = kFamilies.find(mnemonic.form().family);
  if (family == kFamilies.end()) return nullptr;
  const auto lowering = family->second.find(mnemonic.name());
  return lowering != family->second.end() ? lowering->second : nullptr;
}

}  // namespace ptxrun::ops
