#include "equiv/request.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>

#include "interp/launch/values.h"
#include "support/counts.h"
#include "support/errors.h"

namespace ptxrun::equiv {
namespace {

constexpr std::string_view kWholePrefix = "whole:";

/// Splits `WORD[NUMBER]` or `WORD`.
std::pair<std::string_view, std::optional<uint64_t>> split_subscript(std::string_view text) {
  const auto [word, rest] = split_once(trim(text), '[');
  if (!contains(text, "[")) return {word, std::nullopt};
  const std::optional<uint64_t> number = parse_count(trim(split_once(rest, ']').first));
  if (!number || !rest.ends_with(']')) throw BadInput(fmt::format("'{}' needs a number in its brackets", text));
  return {trim(word), number};
}

Retyping parse_retyping(std::string_view name, std::string_view text) {
  const auto [type, count] = split_subscript(text);
  if (count == 0U) throw BadInput(fmt::format("'{}' has no elements", text));
  return {std::string(name), parse_type(type), count};
}

/// Where the code has not said what its bits mean, the way that the user writes them does.
Type type_implied_by(std::string_view values, Type type) {
  if (!isa::is_bits(type)) return type;
  std::string words(values);
  replace_all(words, "..", ",");
  const auto is_real = [](std::string_view word) {
    return !word.starts_with("0x") && !word.starts_with("0X") &&
           (word.find_first_of(".eE") != word.npos || contains(word, "inf") || contains(word, "nan") ||
            word.starts_with("0f") || word.starts_with("0d"));
  };
  if (type != Type::kB8 && !is_one_of(values, {"true", "false", "given"}) &&
      std::ranges::any_of(split(words, ','), is_real))
    return isa::type_with(isa::TypeKind::kFloat, isa::bits_of(type));
  const bool is_signed = contains(values, "..") && contains(values, "-");
  return is_signed ? isa::type_with(isa::TypeKind::kSigned, isa::bits_of(type)) : type;
}

uint64_t parse_element(Type type, std::string_view text) {
  text = trim(text);
  if (is_one_of(text, {"true", "false"})) text = text == "true" ? "1" : "0";
  return static_cast<uint64_t>(parse_value(type, text));
}

Domain parse_range(Type type, std::string_view text) {
  const std::optional<Format> format = float_format_of(type);
  const bool is_whole = text.starts_with(kWholePrefix);
  if (is_whole) text.remove_prefix(kWholePrefix.size());
  if ((is_whole || text == "finite") && !format) throw BadInput(fmt::format("its type is {}", isa::name_of(type)));
  if (text == "finite") return *Domain::between(type, format->sign_bit() | format->greatest(), format->greatest());
  const size_t dots = text.find("..");
  if (dots == text.npos) throw BadInput("expected a range, as in whole:-8..8");
  const std::string_view low = trim(text.substr(0, dots));
  const std::string_view high = trim(text.substr(dots + 2));
  std::optional<Domain> domain;
  if (is_whole) {
    // Beyond this, the format lacks some whole numbers.
    const int64_t most = int64_t{2} << format->fraction_bits;
    const auto end = [&](std::string_view word, int64_t usual) {
      const auto number = word.empty() ? usual : static_cast<int64_t>(parse_element(Type::kS64, word));
      if (number < -most || number > most)
        throw BadInput(fmt::format("{} holds every whole number only up to {}", isa::name_of(type), most));
      return number;
    };
    domain = Domain::whole_numbers(type, end(low, -most), end(high, most));
  } else {
    const Domain all(type);
    const uint64_t top = !format ? all.at(all.last()) : format->has_infinity ? format->infinity() : format->greatest();
    const uint64_t least = low.empty() ? (format ? top | format->sign_bit() : all.at(0)) : parse_element(type, low);
    const uint64_t greatest = high.empty() ? top : parse_element(type, high);
    if (format && (format->is_nan(least) || format->is_nan(greatest))) throw BadInput("a range cannot end in a NaN");
    domain = Domain::between(type, least, greatest);
  }
  if (!domain) throw BadInput("the range is empty");
  return *domain;
}

void free_within(Input& input, const Domain& domain) {
  input.domain = domain;
  input.is_free.assign(input.count, true);
  const size_t size = input.element_size();
  for (size_t i = 0; i < input.count; ++i) {
    if (!domain.contains(get_element(input.given, size, i))) set_element(input.given, size, i, domain.simplest());
  }
}

void restrict_input(Input& input, const Restriction& restriction) {
  const std::string_view values = restriction.values;
  if (const Type implied = type_implied_by(values, input.type); implied != input.type) {
    input.type = implied;
    input.domain = Domain(implied);
  }
  const size_t size = input.element_size();
  if (const std::optional<uint64_t> index = restriction.index) {
    if (*index >= input.count) throw BadInput(fmt::format("{} has {} elements", input.name, input.count));
    if (contains(values, "..")) throw BadInput("a single element takes a value, not a range");
    set_element(input.given, size, *index, parse_element(input.type, values));
    input.is_free[*index] = false;
  } else if (values == "given") {
    if (input.original.empty()) throw BadInput("only a launch has given values");
    input.given = input.original;
    input.fix();
  } else if (values == "any") {
    free_within(input, Domain(input.type));
  } else if (contains(values, "..") || values == "finite" || values.starts_with(kWholePrefix)) {
    free_within(input, parse_range(input.type, values));
  } else {
    const std::vector<std::string_view> list = split(values, ',');
    if (list.size() != 1 && list.size() != input.count)
      throw BadInput(fmt::format("{} takes {} values, not {}", input.name, input.count, list.size()));
    for (size_t i = 0; i < input.count; ++i)
      set_element(input.given, size, i, parse_element(input.type, list[i % list.size()]));
    input.fix();
  }
}

void require_name(std::string_view flag, std::string_view name, const auto& items) {
  if (std::ranges::any_of(items, [&](const Item& item) { return item.is_called(name); })) return;
  std::vector<std::string_view> names;
  for (const Item& item : items) {
    if (std::ranges::count(names, item.name) == 0) names.emplace_back(item.name);
  }
  throw BadInput(names.empty()
                     ? fmt::format("{} names '{}', but there is nothing that it could name", flag, name)
                     : fmt::format("{} names '{}', which is none of: {}", flag, name, fmt::join(names, ", ")));
}

/// Text that gives these bits back, whether or not the type will be known then.
std::string exact_text(Type type, uint64_t bits) {
  const std::optional<Format> format = float_format_of(type);
  std::string text = format_value(type, bits);
  if (!format) return text;
  if (format->is_nan(bits) || parse_value(type, text) != bits) return format_bits(type, bits);
  return text.find_first_of(".en") == text.npos ? text + ".0" : text;
}

}  // namespace

std::string Retyping::text() const {
  return fmt::format("{}={}{}", name, isa::name_of(type), count ? fmt::format("[{}]", *count) : "");
}

Request::Request(std::span<const std::string> inputs, std::span<const std::string> types,
                 std::vector<std::string> ignored_outputs)
    : ignored(std::move(ignored_outputs)) {
  for (const std::string& text : types) {
    const auto [name, type] = split_once(text, '=');
    if (type.empty()) throw BadInput(fmt::format("--type takes NAME=TYPE, as in result=f16x2, not '{}'", text));
    retypings.push_back(parse_retyping(trim(name), type));
  }
  for (const std::string& text : inputs) {
    auto [target, values] = split_once(text, '=');
    values = trim(values);
    if (values.empty() || values.ends_with(':'))
      throw BadInput(fmt::format("--input takes NAME=VALUES, as in x=3 or x=0..255, not '{}'", text));
    const auto [name, index] = split_subscript(target);
    if (contains(values, ":") && !values.starts_with(kWholePrefix)) {
      retypings.push_back(parse_retyping(name, split_once(values, ':').first));
      values = trim(split_once(values, ':').second);
    }
    restrictions.push_back({std::string(name), index, std::string(values)});
  }
}

const Retyping* Request::retyping_of(const Item& item) const {
  const Retyping* last = nullptr;
  for (const Retyping& each : retypings) {
    if (item.is_called(each.name)) last = &each;
  }
  return last;
}

bool Request::restricts(const Item& item) const {
  return std::ranges::any_of(restrictions, [&](const Restriction& each) { return item.is_called(each.name); });
}

std::vector<size_t> Request::apply_to(Pair& pair, std::span<const Item> known) const {
  for (const Retyping& retyping : retypings) require_name("--type", retyping.name, known);
  for (const std::string& name : ignored) require_name("--ignore", name, pair.outputs);
  for (const Restriction& restriction : restrictions) {
    require_name("--input", restriction.name, pair.inputs);
    // A member at offset 0 may have its structure's name, which then means only that member.
    const bool is_exact = std::ranges::count(pair.inputs, restriction.name, &Input::name) != 0;
    try {
      for (Input& input : pair.inputs) {
        if (is_exact ? input.name == restriction.name : input.is_called(restriction.name))
          restrict_input(input, restriction);
      }
    } catch (const BadInput& error) {
      throw BadInput(fmt::format("--input {}={:.80}: {}", restriction.name, restriction.values, error.what()));
    }
  }
  std::vector<size_t> kept;
  std::vector<Output> outputs;
  for (size_t i = 0; i < pair.outputs.size(); ++i) {
    if (std::ranges::any_of(ignored, [&](const std::string& name) { return pair.outputs[i].is_called(name); }))
      continue;
    kept.push_back(i);
    outputs.push_back(pair.outputs[i]);
  }
  pair.outputs = std::move(outputs);
  return kept;
}

std::optional<std::vector<std::string>> restrictions_for(const Input& input, std::span<const std::byte> value) {
  constexpr size_t kShortList = 8;
  constexpr size_t kLongestList = 256;
  constexpr size_t kMostExceptions = 16;
  if (std::ranges::equal(value, input.original)) return {{input.name + "=given"}};
  const auto at = [&](size_t i) { return get_element(value, input.element_size(), i); };
  std::map<uint64_t, size_t> counts;
  for (size_t i = 0; i < input.count; ++i) ++counts[at(i)];
  const auto [usual, times] = *std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
  const size_t exceptions = input.count - times;
  std::vector<std::string> words;
  if (exceptions == 0 || (input.count > kShortList && exceptions <= std::min(kMostExceptions, input.count / 4))) {
    words.push_back(fmt::format("{}={}", input.name, exact_text(input.type, usual)));
    for (size_t i = 0; i < input.count; ++i) {
      if (at(i) != usual) words.push_back(fmt::format("{}[{}]={}", input.name, i, exact_text(input.type, at(i))));
    }
    return words;
  }
  if (input.count > kLongestList) return std::nullopt;
  for (size_t i = 0; i < input.count; ++i) words.push_back(exact_text(input.type, at(i)));
  return {{fmt::format("{}={}", input.name, fmt::join(words, ","))}};
}

}  // namespace ptxrun::equiv
