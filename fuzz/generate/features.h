// Each of these writes one statement. mix.cpp says how often, and what each needs.
#pragma once

#include "fuzz/generate/builder.h"

namespace ptxrun::fuzz {

// arithmetic.cpp
void write_common_integer(Builder& b);
void write_integer(Builder& b);
void write_bits(Builder& b);
void write_logic(Builder& b);
void write_integer_comparison(Builder& b);
void write_integer_conversion(Builder& b);
void write_move(Builder& b);
void write_video(Builder& b);
void write_carry_chain(Builder& b);
void write_float(Builder& b);
void write_float_comparison(Builder& b);
void write_float_conversion(Builder& b);
void write_approximate(Builder& b);

// idioms.cpp
void write_idiom(Builder& b);

// widths.cpp
void write_wide_conversion(Builder& b);
void write_forwarding(Builder& b);

// symbols.cpp
void write_variable(Builder& b);
void write_special_vector(Builder& b);

// control.cpp
void write_known_value(Builder& b);
void write_branch(Builder& b);
void write_loop(Builder& b);
void write_random_branches(Builder& b);
void write_early_exit(Builder& b);

// calls.cpp
void write_call(Builder& b);
void write_indirect_call(Builder& b);

// memory.cpp
void write_access(Builder& b);
void write_wide_access(Builder& b);
void write_release_to_global(Builder& b);
void write_atomic(Builder& b);
void write_contended_atomic(Builder& b);
void write_alloca(Builder& b);
void write_hint(Builder& b);

// collectives.cpp
void write_warp_operation(Builder& b);
void write_partial_warp_operation(Builder& b);
void write_exchange(Builder& b);

// matrices.cpp, wmma.cpp and wgmma.cpp
void write_mma(Builder& b);
void write_matrix_move(Builder& b);
void write_wmma(Builder& b);
void write_wgmma(Builder& b);

// tensor_memory.cpp and tensor_core.cpp
void write_tensor_memory_move(Builder& b);
void write_tensor_core_mma(Builder& b);

// mbarriers.cpp and clusters.cpp
void write_mbarrier(Builder& b);
void write_cluster_exchange(Builder& b);
void write_cancellation(Builder& b);

// copies.cpp
void write_small_copy(Builder& b);
void write_bulk_copy(Builder& b);
void write_cluster_copy(Builder& b);
void write_remote_store(Builder& b);
void write_bulk_store(Builder& b);

// tensors.cpp
void write_tensor_copy(Builder& b);
void write_map_change(Builder& b);

// textures.cpp
void write_texture_lookup(Builder& b);
void write_image_query(Builder& b);
void write_surface_access(Builder& b);

}  // namespace ptxrun::fuzz
