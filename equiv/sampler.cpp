#include "equiv/sampler.h"

#include <cmath>

#include "support/stable_hash.h"

namespace ptxrun::equiv {
namespace {

using Source = Sampler::Source;

/// How the elements of an input are drawn.
enum class Style : uint8_t {
  kSmall,     ///< Whole numbers, whose sums and products are exact.
  kOrdinary,  ///< What tests usually hold: floats from -1 to 1, and integers of any length.
  kTested,
  kCore,
  kEdges,
  kSparse,  ///< Ordinary values or zeros, with a few edges.
  kUniform,
  kMixed,  ///< Each element in a way of its own, which may relate it to earlier ones.
};

/// Trial N has the style N % 11 in most inputs. A launch may have few trials, so the most useful come first.
constexpr std::array kStyles = {Style::kMixed,  Style::kSmall,  Style::kOrdinary, Style::kCore,
                                Style::kEdges,  Style::kSparse, Style::kMixed,    Style::kUniform,
                                Style::kTested, Style::kMixed,  Style::kMixed};

/// Draws the values of one trial.
class Draw {
 public:
  explicit Draw(uint64_t seed) : random_(StableRandom(seed).next()) {}

  uint64_t below(uint64_t end) { return static_cast<uint64_t>(Uint128{random_.next()} * end >> 64); }

  void fill(const Source& source, Style style, bool repeats, std::span<std::byte> to) {
    const Input& input = *source.input;
    const bool has_background = below(2) == 0;
    std::optional<uint64_t> repeated;
    for (size_t i = 0; i < input.count; ++i) {
      uint64_t bits = repeated.value_or(0);
      if (!input.is_free[i]) {
        bits = get_element(input.given, source.size, i);
      } else if (!repeated) {
        bits = element(source, style, has_background) & low_bits(width_of(source));
        if (!input.domain.contains(bits)) bits = uniform(source);
        if (repeats) repeated = bits;
      }
      set_element(to, source.size, i, bits);
      earlier_[drawn_++ % earlier_.size()] = {&source, bits};
    }
  }

 private:
  static uint32_t width_of(const Source& source) { return static_cast<uint32_t>(8 * source.size); }
  uint64_t one_of(const std::vector<uint64_t>& values) { return values[below(values.size())]; }
  double fraction() { return static_cast<double>(random_.next() >> 11) * 0x1p-53; }

  uint64_t element(const Source& source, Style style, bool has_background) {
    switch (style) {
      case Style::kSmall: return small(source);
      case Style::kOrdinary: return ordinary(source);
      case Style::kTested: return one_of(source.edges.tested);
      case Style::kCore: return one_of(source.edges.core);
      case Style::kEdges: return one_of(source.edges.all);
      case Style::kUniform: return uniform(source);
      case Style::kSparse:
        if (below(source.input->count) < 2) return one_of(source.edges.all);
        return has_background ? ordinary(source) : source.edges.tested.front();
      case Style::kMixed: break;
    }
    if (drawn_ != 0 && below(3) == 0) return related(source);
    switch (below(10)) {
      case 0: return small(source);
      case 1: return one_of(source.edges.core);
      case 2: return one_of(source.edges.all);
      case 3: return uniform(source);
      case 4: return from_halves(source);
      case 5: return with_constant_inside(source);
      case 6: return with_runs(source);
      case 7: return near_tie(source);
      default: return moderate(source);
    }
  }

  /// In a range of floats, half are spread evenly over the numbers, and half over their bits.
  uint64_t uniform(const Source& source) {
    const Domain& domain = source.input->domain;
    if (source.format && !domain.is_everything() && below(2) == 0) {
      const double share = fraction();
      const double value = numerics::value_of(*source.format, domain.at(0)) * (1 - share) +
                           numerics::value_of(*source.format, domain.at(domain.last())) * share;
      if (const uint64_t bits = from_double(*source.format, value); domain.contains(bits)) return bits;
    }
    return domain.at(domain.last() == UINT64_MAX ? random_.next() : below(domain.last() + 1));
  }

  uint64_t small(const Source& source) {
    const int64_t number = static_cast<int64_t>(below(17)) - 8;
    if (source.format) return from_double(*source.format, static_cast<double>(number));
    return isa::is_signed(source.input->type) && below(2) == 0 ? static_cast<uint64_t>(number) : below(66);
  }

  uint64_t ordinary(const Source& source) {
    return source.format ? from_double(*source.format, 2 * fraction() - 1) : moderate(source);
  }

  /// A float within a million or so of 1, or an integer of a random length.
  uint64_t moderate(const Source& source) {
    const bool is_negative = below(source.format ? 2 : 4) == 0;
    if (source.format) {
      const double magnitude = std::ldexp(1 + fraction(), static_cast<int>(below(48)) - 20);
      return from_double(*source.format, is_negative ? -magnitude : magnitude);
    }
    const uint64_t magnitude = random_.next() & low_bits(1 + static_cast<uint32_t>(below(width_of(source))));
    return is_negative ? -magnitude : magnitude;
  }

  uint64_t from_halves(const Source& source) {
    const uint32_t width = width_of(source) / 2;
    const auto half = [&] {
      const uint64_t way = below(4);
      return way == 0 ? random_.next() : one_of(way == 1 ? source.halves.all : source.halves.tested);
    };
    const uint64_t low = half() & low_bits(width);
    return half() << width | low;
  }

  /// Random bits, of which a field holds a constant, as code that masks and then compares looks for.
  uint64_t with_constant_inside(const Source& source) {
    const uint64_t constant = one_of(below(2) == 0 ? source.edges.tested : source.edges.all);
    const uint64_t shift = below(2) == 0 ? 0 : below(2) == 0 ? 8 * below(source.size) : below(width_of(source));
    const uint64_t field =
        below(2) == 0 ? one_of(source.edges.all) : low_bits(static_cast<uint32_t>(std::bit_width(constant) + below(8)));
    return (random_.next() & ~(field << shift)) | constant << shift;
  }

  /// Long runs of ones and zeros, along which carries travel.
  uint64_t with_runs(const Source& source) {
    uint64_t bits = below(2) == 0 ? 0 : ~uint64_t{0};
    for (uint64_t runs = 1 + below(4); runs > 0; --runs)
      bits ^= low_bits(static_cast<uint32_t>(below(width_of(source))));
    return bits;
  }

  /// A value whose low bits put it halfway between two rounder ones, or next to that.
  uint64_t near_tie(const Source& source) {
    const auto place = static_cast<uint32_t>(below(source.format ? source.format->fraction_bits : width_of(source)));
    const uint64_t tie = (moderate(source) & ~low_bits(place)) | uint64_t{1} << place;
    return tie + below(3) - 1;
  }

  /// One of the last few values, as a number of the source's type if it has another size.
  uint64_t earlier(const Source& source) {
    const auto& [from, bits] = earlier_[below(std::min(drawn_, earlier_.size()))];
    if (from->size == source.size) return bits;
    if (from->format && source.format) return from_double(*source.format, numerics::value_of(*from->format, bits));
    return isa::is_signed(from->input->type) ? static_cast<uint64_t>(sign_extend(bits, width_of(*from))) : bits;
  }

  /// Equal or opposite to an earlier value, or such that their sum, difference or product is a constant.
  uint64_t related(const Source& source) {
    const uint64_t a = earlier(source);
    const uint64_t way = below(12);
    if (way < 2) return a;
    if (way == 2) return a + below(5) - 2;
    if (way == 3) return a ^ uint64_t { 1 } << below(width_of(source));
    const uint64_t b = below(3) == 0 ? earlier(source) : one_of(below(2) == 0 ? source.edges.tested : source.edges.all);
    if (const std::optional<Format> format = source.format) {
      const double x = numerics::value_of(*format, a);
      const double y = numerics::value_of(*format, b);
      const std::array results = {-x, y - x, x + y, x - y, x * y, -x * y, y / x, x / y};
      return from_double(*format, results[way - 4]);
    }
    const std::array results = {-a, b - a, a + b, a - b, a * b, a ^ b, ~a, a == 0 ? b : b / a};
    return results[way - 4];
  }

  StableRandom random_;
  std::array<std::pair<const Source*, uint64_t>, 4> earlier_ = {};
  size_t drawn_ = 0;
};

}  // namespace

Sampler::Sampler(const Pair& pair, uint64_t seed, uint64_t samples) : seed_(StableRandom(seed).next()) {
  for (const Input& input : pair.inputs) {
    const Type half = bits_type(std::max<size_t>(input.element_size() / 2, 1));
    sources_.push_back({&input, input.element_size(), float_format_of(input.type),
                        Edges(input.type, input.domain, pair.constants), Edges(half, Domain(half), pair.constants)});
    if (input.free_elements() > 1) longest_core_ = std::max(longest_core_, sources_.back().edges.core.size());
  }
  for (const auto list : {&Edges::tested, &Edges::core, &Edges::all}) {
    double combinations = 1;
    for (const Source& source : sources_)
      combinations *= std::pow((source.edges.*list).size(), source.input->free_elements());
    if (2 * combinations > static_cast<double>(samples)) break;
    combined_ = list;
    combinations_ = static_cast<uint64_t>(combinations);
  }
}

void Sampler::fill(uint64_t first, size_t count, Columns& batch) const {
  batch.resize(sources_.size());
  for (size_t i = 0; i < sources_.size(); ++i) batch[i].resize(count * sources_[i].input->size());
  for (size_t trial = 0; trial < count; ++trial) {
    const uint64_t number = first + trial;
    if (number % 2 == 1 && number / 2 < combinations_) {
      fill_with_edges(number / 2, trial, batch);
      continue;
    }
    if (number % 4 == 0 && number != 0 && number / 4 < longest_core_) {
      fill_with_one_edge(number / 4, trial, batch);
      continue;
    }
    Draw draw(seed_ + number);
    for (size_t i = 0; i < sources_.size(); ++i) {
      const Input& input = *sources_[i].input;
      const std::span<std::byte> to = std::span(batch[i]).subspan(trial * input.given.size(), input.given.size());
      const bool departs = number >= kStyles.size() && draw.below(3) == 0;
      const Style style = kStyles[departs ? draw.below(kStyles.size()) : number % kStyles.size()];
      if (number == 0) {
        std::ranges::copy(input.given, to.begin());
      } else {
        draw.fill(sources_[i], style, departs && draw.below(2) == 0, to);
      }
    }
  }
}

void Sampler::fill_with_one_edge(uint64_t edge, size_t trial, Columns& batch) const {
  for (size_t i = 0; i < sources_.size(); ++i) {
    const auto& [input, size, format, edges, halves] = sources_[i];
    for (size_t element = 0; element < input->count; ++element) {
      set_element(
          batch[i], size, trial * input->count + element,
          input->is_free[element] ? edges.core[edge % edges.core.size()] : get_element(input->given, size, element));
    }
  }
}

void Sampler::fill_with_edges(uint64_t combination, size_t trial, Columns& batch) const {
  for (size_t i = 0; i < sources_.size(); ++i) {
    const Source& source = sources_[i];
    const Input& input = *source.input;
    const std::vector<uint64_t>& values = source.edges.*combined_;
    for (size_t element = 0; element < input.count; ++element) {
      const bool is_free = input.is_free[element];
      set_element(batch[i], source.size, trial * input.count + element,
                  is_free ? values[combination % values.size()] : get_element(input.given, source.size, element));
      if (is_free) combination /= values.size();
    }
  }
}

}  // namespace ptxrun::equiv
