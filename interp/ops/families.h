// What each instruction means. A family here has a file of the same name in isa/forms.
#pragma once

#include <map>
#include <string_view>

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

using Lowering = void (*)(Emitter&);
/// By the instruction's name: "add", "mul.lo".
using Family = std::map<std::string_view, Lowering>;

Family approximate_family();
Family async_family();
Family atomic_family();
Family barrier_family();
Family bits_family();
Family cluster_family();
Family compare_family();
Family control_family();
Family convert_family();
Family float_family();
Family integer_family();
Family matrix_family();
Family mbarrier_family();
Family memory_family();
Family move_family();
Family tensor_copy_family();
Family texture_family();
Family video_family();
Family warp_family();
Family wgmma_family();
Family wmma_family();

/// For instructions that only order memory or steer caches: the interpreter's memory is sequentially consistent.
inline void no_effect(Emitter& /*emitter*/) {}

/// Null if the interpreter cannot run any form of this name.
Lowering find_lowering(const isa::Mnemonic& mnemonic);

}  // namespace ptxrun::ops
