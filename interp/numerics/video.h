// Video instructions: arithmetic on selected bytes and half-words. The GPU has none; these are the sequences that the
// driver puts in their place, and the scalar ones depart from the manual as docs/reference/exactness.md lists.
#pragma once

#include <array>
#include <cstdint>

#include "interp/numerics/convert.h"

namespace ptxrun::numerics {

struct VideoMode {
  enum class Operation : uint8_t {
    kAdd,
    kSubtract,
    kAbsoluteDifference,
    kMinimum,
    kMaximum,
    kAverage,
    kShiftLeft,
    kShiftRight,
    kCompare
  };
  /// How the result is combined with c.
  enum class Second : uint8_t { kNone, kAdd, kMinimum, kMaximum, kMerge };

  /// One or more equal parts of a register, or of b:a in the SIMD forms.
  struct Parts {
    IntegerFormat format;
    std::array<uint8_t, 4> index{};  ///< For each lane.
  };

  Operation operation = Operation::kAdd;
  Second second = Second::kNone;
  Parts d;
  Parts a;
  Parts b;
  uint8_t lane_mask = 0;  ///< The lanes that a SIMD form writes or sums.
  uint8_t relations = 0;  ///< Of compare.h.
  uint8_t scale = 0;      ///< vmad's right shift.
  bool saturate = false;
  bool clamp_shift = false;
  bool plus_one = false;
  bool negate_product = false;
  bool negate_c = false;
};

uint32_t video_scalar(uint32_t a, uint32_t b, uint32_t c, VideoMode mode);
uint32_t video_multiply_add(uint32_t a, uint32_t b, uint32_t c, VideoMode mode);
uint32_t video_simd(uint32_t a, uint32_t b, uint32_t c, VideoMode mode);

}  // namespace ptxrun::numerics
