#include "equiv/domain.h"

#include <fmt/format.h>

#include <cmath>

#include "interp/launch/values.h"

namespace ptxrun::equiv {

Domain::Domain(Type type) : type_(type), high_(low_bits(isa::bits_of(type))) {
  const bool is_float = float_format_of(type).has_value();
  if (is_float || isa::is_signed(type)) sign_ = high_ / 2 + 1;
  if (is_float) float_sign_ = sign_;
}

std::optional<Domain> Domain::between(Type type, uint64_t low, uint64_t high) {
  Domain domain(type);
  domain.low_ = domain.with_order(low);
  domain.high_ = domain.with_order(high);
  return domain.low_ <= domain.high_ ? std::optional(domain) : std::nullopt;
}

std::optional<Domain> Domain::whole_numbers(Type type, int64_t low, int64_t high) {
  Domain domain(type);
  domain.low_ = static_cast<uint64_t>(low);
  domain.high_ = static_cast<uint64_t>(high);
  domain.is_whole_ = true;
  return low <= high ? std::optional(domain) : std::nullopt;
}

uint64_t Domain::whole_number_at(uint64_t index) const {
  return from_double(*float_format_of(type_), static_cast<double>(static_cast<int64_t>(low_ + index)));
}

bool Domain::contains(uint64_t bits) const {
  if (!is_whole_) return with_order(bits) - low_ <= last();
  const double value = numerics::value_of(*float_format_of(type_), bits);
  return bits != sign_ && value == std::trunc(value) && value >= static_cast<double>(static_cast<int64_t>(low_)) &&
         value <= static_cast<double>(static_cast<int64_t>(high_));
}

uint64_t Domain::simplest() const {
  if (contains(0)) return 0;
  return (at(0) & sign_) != 0 ? at(last()) : at(0);
}

std::string Domain::text() const {
  if (is_everything()) return "any";
  return fmt::format("{}{}..{}", is_whole_ ? "whole:" : "", format_value(type_, at(0)),
                     format_value(type_, at(last())));
}

}  // namespace ptxrun::equiv
