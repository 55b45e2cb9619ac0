#include "equiv/shrinker.h"

namespace ptxrun::equiv {
namespace {

/// A lower rank is simpler. For a float, that means fewer significant bits, and then nearer to 1.
std::array<uint64_t, 4> rank_of(Type type, uint64_t bits) {
  const std::optional<Format> format = float_format_of(type);
  if (!format) {
    const int64_t number = sign_extend(bits, isa::bits_of(type));
    const bool is_negative = isa::is_signed(type) && number < 0;
    return {is_negative ? -static_cast<uint64_t>(number) : bits, is_negative ? 1U : 0U};
  }
  const uint64_t magnitude = format->magnitude(bits);
  if (magnitude == 0) return {bits == 0 ? 0U : 1U, 0, 1, 0};
  const auto zeros = static_cast<uint64_t>(std::countr_zero(magnitude | format->least_normal()));
  return {magnitude > format->greatest() ? 2U : 1U, format->fraction_bits - zeros,
          std::max(magnitude, format->one()) - std::min(magnitude, format->one()), bits};
}

/// Values to try in place of `bits`, the simplest first.
std::vector<uint64_t> simpler_than(const Input& input, uint64_t bits) {
  constexpr uint64_t kSmallNumbers = 4;
  const uint32_t width = isa::bits_of(input.type);
  const std::optional<Format> format = float_format_of(input.type);
  std::vector<uint64_t> values = {input.domain.at(0), input.domain.at(input.domain.last())};
  for (uint64_t number = 0; number <= kSmallNumbers; ++number) {
    const uint64_t value = format ? from_double(*format, static_cast<double>(number)) : number;
    values.insert(values.end(), {value, format ? value | format->sign_bit() : -value});
  }
  values.push_back(format ? format->magnitude(bits) : -bits);
  for (uint32_t bit = 0; bit < width; ++bit) {
    const uint64_t step = uint64_t{1} << bit;
    values.insert(values.end(), {bits - step, bits + step, bits & ~low_bits(bit)});
    if (format) values.push_back((bits | low_bits(bit)) + 1);
    if (!format) values.insert(values.end(), {step, bits >> bit, bits & low_bits(bit)});
  }
  for (uint64_t& value : values) value &= low_bits(width);
  const auto rank = [&](uint64_t value) { return rank_of(input.type, value); };
  std::erase_if(values, [&](uint64_t value) { return !input.domain.contains(value) || rank(value) >= rank(bits); });
  std::ranges::sort(values, {}, rank);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

class Shrinker {
 public:
  Shrinker(std::span<const Input> inputs, Columns values, const std::function<bool(const Columns&)>& still_fails,
           Seconds time)
      : inputs_(inputs), values_(std::move(values)), still_fails_(still_fails), time_(time) {}

  Columns shrink() {
    for (bool has_shrunk = true; has_shrunk && has_time();) {
      const Columns before = values_;
      clear_elements();
      for (const Position& position : unclear_elements()) {
        while (has_time() && simplify(position)) {
        }
      }
      has_shrunk = values_ != before;
    }
    return std::move(values_);
  }

 private:
  struct Position {
    size_t input;
    size_t element;
  };

  bool has_time() const { return std::chrono::steady_clock::now() - start_ < time_; }
  uint64_t at(Position position) const {
    return get_element(values_[position.input], inputs_[position.input].element_size(), position.element);
  }

  std::vector<Position> unclear_elements() const {
    std::vector<Position> positions;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const uint64_t simplest = inputs_[i].domain.simplest();
      for (size_t element = 0; element < inputs_[i].count; ++element) {
        if (inputs_[i].is_free[element] && at({i, element}) != simplest) positions.push_back({i, element});
      }
    }
    return positions;
  }

  /// Keeps the change if the trial still fails. With no `bits`, each element gets its domain's simplest value.
  bool try_setting(std::span<const Position> positions, std::optional<uint64_t> bits) {
    if (!has_time()) return false;
    Columns changed = values_;
    for (const auto& [input, element] : positions)
      set_element(changed[input], inputs_[input].element_size(), element,
                  bits.value_or(inputs_[input].domain.simplest()));
    if (!still_fails_(changed)) return false;
    values_ = std::move(changed);
    return true;
  }

  /// Delta debugging: tries to clear all, then halves of what is left, then quarters, and so on.
  void clear_elements() {
    std::vector<Position> left = unclear_elements();
    for (size_t chunk = left.size(); chunk > 0 && has_time(); chunk = chunk == 1 ? 0 : (chunk + 1) / 2) {
      std::vector<Position> kept;
      for (size_t start = 0; start < left.size(); start += chunk) {
        const auto some = std::span(left).subspan(start, std::min(chunk, left.size() - start));
        if (!try_setting(some, std::nullopt)) kept.insert(kept.end(), some.begin(), some.end());
      }
      left = std::move(kept);
    }
  }

  /// A failure may need elements to be equal, so those that are equal are first changed together.
  bool simplify(Position position) {
    const Input& input = inputs_[position.input];
    const uint64_t bits = at(position);
    std::vector<Position> equals = unclear_elements();
    std::erase_if(equals, [&](Position other) { return at(other) != bits || inputs_[other.input].type != input.type; });
    return std::ranges::any_of(simpler_than(input, bits), [&](uint64_t simpler) {
      const auto allows = [&](Position other) { return inputs_[other.input].domain.contains(simpler); };
      return (equals.size() > 1 && std::ranges::all_of(equals, allows) && try_setting(equals, simpler)) ||
             try_setting({&position, 1}, simpler);
    });
  }

  std::span<const Input> inputs_;
  Columns values_;
  const std::function<bool(const Columns&)>& still_fails_;
  Seconds time_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

Columns shrink(std::span<const Input> inputs, Columns values, const std::function<bool(const Columns&)>& still_fails,
               Seconds time) {
  return Shrinker(inputs, std::move(values), still_fails, time).shrink();
}

}  // namespace ptxrun::equiv
