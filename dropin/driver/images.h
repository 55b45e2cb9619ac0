// Finding the PTX in whatever a program hands over.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "interp/launch/launch.h"

namespace ptxrun::dropin {

/// The PTX of one module, with what the user may need to be told about it.
struct Sources {
  std::vector<PtxFile> files = {};
  bool optimizes = true;  ///< The driver fuses nothing at level 0.
  /// Why some of the linked code has no PTX here. NVIDIA's device runtime never has any.
  std::string why_missing = {};
  bool has_text = false;  ///< Some came as text, which no compiler is known to have checked.
  /// How the PTX differs from the machine code beside it, which a GPU would run.
  std::string mismatch = {};

  void add(Sources more);
};

/// From PTX, a fatbin, a cubin, an object file or archive of relocatable code, or a linked image. Throws BadInput if
/// it is damaged.
Sources sources_in(std::string_view image, const std::string& name);

/// The structure that nvcc registers, or else any image but an archive.
Sources sources_at(const void* start);

/// What cuLinkComplete gives in place of a cubin.
std::string linked_image_of(const Sources& sources);

}  // namespace ptxrun::dropin
