#include "fuzz/generate/mix.h"

#include <array>

#include "fuzz/generate/features.h"

namespace ptxrun::fuzz {
namespace {

using enum Feature::Need;

// clang-format off
constexpr auto kFeatures = std::to_array<Feature>({
    {write_common_integer,         1000, 6},
    {write_integer,                 350, 8},
    {write_bits,                    350, 8},
    {write_logic,                   250, 6},
    {write_integer_comparison,      400, 6},
    {write_integer_conversion,      300, 6},
    {write_move,                    250, 4},
    {write_video,                    60, 6, 0, "/20"},
    {write_carry_chain,             120, 3},
    {write_float,                   250, 14},
    {write_float_comparison,        150, 6},
    {write_float_conversion,        150, 8},
    {write_approximate,              40, 3, kKernel, "/20"},
    {write_idiom,                   400, 8},
    {write_wide_conversion,          20, 2},
    {write_variable,                 60, 3, 0, "3.1/20"},
    {write_special_vector,           20, 1},
    {write_forwarding,               80, 3},
    {write_known_value,             150, 3, kNesting},
    {write_branch,                  350, 3, kNesting},
    {write_loop,                    250, 2, kNesting},
    {write_random_branches,         120, 2, kNesting},
    {write_early_exit,               80, 1},
    {write_call,                    120, 2, kNesting, "/20", true},
    {write_indirect_call,            20, 1, kNesting | kConvention, "/20"},
    {write_access,                  180, 8, kKernel, "/20"},
    {write_atomic,                   60, 3, kKernel, "/20"},
    {write_contended_atomic,         60, 2, kKernel, "/20"},
    {write_alloca,                   15, 1, kConvention, "7.3/52"},
    {write_hint,                     40, 2, kKernel, "/20"},
    {write_warp_operation,          120, 4, kConverged},
    {write_partial_warp_operation,   40, 2, kConverged},
    {write_exchange,                 60, 2, kKernel | kConverged},
    {write_mma,                      36, 3, kConverged, "8.7"},
    {write_matrix_move,               7, 2, kKernel | kConverged, "8.7"},
    {write_wmma,                     14, 2, kKernel | kConverged, "8.7"},
    {write_wgmma,                    18, 2, kKernel | kConverged | kWarpgroup, "8.7/90a"},
    {write_mbarrier,                 12, 2, kKernel | kConverged, "8.7/80"},
    {write_cluster_exchange,          6, 2, kKernel | kConverged | kCluster, "8.7/90"},
    {write_small_copy,                7, 2, kKernel | kConverged, "8.7/80"},
    {write_bulk_copy,                 9, 2, kKernel | kConverged, "8.7/90"},
    {write_cluster_copy,              5, 2, kKernel | kConverged | kCluster, "8.7/90"},
    {write_remote_store,              6, 2, kKernel | kConverged | kCluster, "8.7/90"},
    {write_tensor_copy,               7, 2, kKernel | kConverged, "8.7/90"},
    {write_map_change,                5, 2, kKernel | kConverged, "8.7/90a,100f,110f,120f"},
    {write_texture_lookup,            9, 3, kKernel, "8.7/70"},
    {write_image_query,               4, 2, kKernel, "8.7/70"},
    {write_surface_access,            8, 3, kKernel, "8.7/70"},
    {write_wide_access,              60, 3, kKernel, "/100"},
    {write_release_to_global,        10, 1, kKernel, "/100"},
    {write_bulk_store,                6, 1, kKernel | kConverged, "/100"},
    {write_cancellation,              6, 1, kKernel | kConverged, "/100"},
    {write_tensor_memory_move,       20, 1, kKernel | kConverged | kWarpgroup, "/100f,110f"},
    {write_tensor_core_mma,          40, 2, kKernel | kConverged | kWarpgroup, "/100f,110f"},
    {write_tensor_memory_move,        6, 1, kKernel | kConverged | kWarpgroup | kCluster, "/100f,110f"},
    {write_tensor_core_mma,          15, 2, kKernel | kConverged | kWarpgroup | kCluster, "/100f,110f"},
    // These have many more forms from sm_100 on, some of which need a cluster.
    {write_bulk_copy,                10, 2, kKernel | kConverged, "/100"},
    {write_tensor_copy,              25, 2, kKernel | kConverged, "/100"},
    {write_tensor_copy,              15, 2, kKernel | kConverged | kCluster, "/100"},
});
// clang-format on

}  // namespace

Mix::Mix(Random& random, const isa::Target& target)
    : statements(random.pick({6U, 9U, 12U, 16U, 20U, 28U})),
      threads(random.pick({32U, 64U, 64U, 96U})),
      blocks(random.percent(10) ? 2 : 1),
      has_several_results(random.below(1000) < 1),
      provokes_known_bugs(random.percent(4)),
      favourites_seed(random.bits()),
      favourites(random.between(2, 8)),
      constant_operands(random.pick({5U, 20U, 30U, 40U, 60U})),
      fresh_operands(random.pick({3U, 8U, 20U})),
      uniform_inputs(random.pick({0U, 0U, 10U, 50U, 95U})),
      guards(random.pick({0U, 0U, 0U, 10U, 30U})),
      vector_registers(random.pick({0U, 0U, 50U})),
      odd_operands(random.pick({0U, 0U, 0U, 10U, 30U})) {
  for (Feature feature : kFeatures) {
    // A feature that the target lacks takes no random number, so adding one changes no other target's programs.
    if (!feature.targets.empty() && isa::Requirement(feature.targets).unmet_by(target)) continue;
    // Before sm_70, nothing promises that threads meet again after a branch.
    if ((feature.needs & kConverged) != 0 && target.architecture.sm < 70) continue;
    const bool is_drawn = random.below(1000) < feature.per_mille;
    const bool is_implied = has_several_results && feature.is_direct_call;
    if (!(is_drawn || is_implied) || (has_several_results && (feature.needs & kConvention) != 0)) continue;
    feature.weight *= random.between(1, 4);
    features.push_back(feature);
    if ((feature.needs & kWarpgroup) != 0) threads = 128;
    has_cluster |= (feature.needs & kCluster) != 0;
  }
  if (has_cluster) blocks = 2;
}

}  // namespace ptxrun::fuzz
