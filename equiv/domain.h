#pragma once

#include <string>

#include "equiv/elements.h"

namespace ptxrun::equiv {

/// The values that an element of an input may take, in ascending order. Floats are ordered as IEEE 754's totalOrder
/// does, so -0 comes before +0, and the NaNs lie beyond the infinities.
class Domain {
 public:
  /// Every value of the type.
  explicit Domain(Type type);
  /// These two give nothing if `low` is above `high`.
  static std::optional<Domain> between(Type type, uint64_t low, uint64_t high);
  /// The floats from `low` to `high` that have no fraction.
  static std::optional<Domain> whole_numbers(Type type, int64_t low, int64_t high);

  /// The index of its last value, which is one less than their number.
  uint64_t last() const { return high_ - low_; }
  uint64_t at(uint64_t index) const { return is_whole_ ? whole_number_at(index) : without_order(low_ + index); }
  bool contains(uint64_t bits) const;
  bool is_everything() const { return !is_whole_ && last() == low_bits(isa::bits_of(type_)); }
  /// Zero, or the value that is nearest to it.
  uint64_t simplest() const;
  /// As --input takes it: "any", "0..255" or "whole:-8..8".
  std::string text() const;

 private:
  /// These two convert between a value's bits and its place among all those of its type.
  uint64_t with_order(uint64_t bits) const { return mirrored(bits) ^ sign_; }
  uint64_t without_order(uint64_t place) const { return mirrored(place ^ sign_); }
  uint64_t mirrored(uint64_t bits) const { return (bits & float_sign_) != 0 ? bits ^ (float_sign_ - 1) : bits; }
  uint64_t whole_number_at(uint64_t index) const;

  Type type_;
  uint64_t sign_ = 0;        ///< The sign bit, if the type has one.
  uint64_t float_sign_ = 0;  ///< The same, for a float only.
  uint64_t low_ = 0;         ///< A place; or for whole numbers, the number.
  uint64_t high_;
  bool is_whole_ = false;
};

}  // namespace ptxrun::equiv
