// Video instructions: arithmetic on selected bytes and half-words. The GPU has none; these are the sequences that the
// compiler puts in their place. They follow the manual, but for the departures that the mode asks for.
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

  /// Each is the isa::Departure of like name.
  struct Departures {
    bool upper_half = false;
    bool negative_part = false;
    bool shifted_part = false;
    bool unsigned_word = false;
    bool second_operation = false;
    bool signed_words = false;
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
  Departures departures = {};

  bool shifts() const { return operation == Operation::kShiftLeft || operation == Operation::kShiftRight; }
};

uint32_t video_scalar(uint32_t a, uint32_t b, uint32_t c, VideoMode mode);
uint32_t video_multiply_add(uint32_t a, uint32_t b, uint32_t c, VideoMode mode);
uint32_t video_simd(uint32_t a, uint32_t b, uint32_t c, VideoMode mode);

}  // namespace ptxrun::numerics
