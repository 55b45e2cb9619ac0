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

// control.cpp
void write_branch(Builder& b);
void write_loop(Builder& b);
void write_maze(Builder& b);
void write_early_end(Builder& b);

// calls.cpp
void write_call(Builder& b);
void write_indirect_call(Builder& b);

// memory.cpp
void write_access(Builder& b);
void write_atomic(Builder& b);
void write_tally(Builder& b);
void write_alloca(Builder& b);
void write_hint(Builder& b);

// collectives.cpp
void write_warp_operation(Builder& b);
void write_partial_warp_operation(Builder& b);
void write_exchange(Builder& b);

}  // namespace ptxrun::fuzz
