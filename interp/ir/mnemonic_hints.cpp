#include "interp/ir/mnemonic_hints.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "interp/isa/mnemonic.h"
#include "support/text.h"

namespace ptxrun::ir {
namespace {

using isa::first_words;
using isa::Form;
using isa::forms_of;
using isa::match;
using isa::Mnemonic;
using isa::type_named;
using isa::Word;
using isa::WordSlot;
using Words = std::span<const std::string_view>;

/// Every word that follows `opcode` in some form, in table order.
std::vector<std::string_view> vocabulary_of(std::string_view opcode) {
  std::vector<std::string_view> vocabulary;
  const auto add = [&](std::span<const WordSlot> slots) {
    for (const WordSlot& slot : slots) {
      for (const Word& word : slot.choices) {
        if (std::ranges::find(vocabulary, word.text) == vocabulary.end()) vocabulary.push_back(word.text);
      }
    }
  };
  for (const Form& form : forms_of(opcode)) {
    add(std::span(form.name).subspan(1));
    add(form.modifiers);
  }
  return vocabulary;
}

bool is_current(Words words) {
  return std::ranges::any_of(match(words), [](const Mnemonic& each) { return !each.unavailable_on(isa::Target()); });
}

/// The words that make a valid mnemonic when put in at some position, in place of `replaced` words.
std::vector<std::string_view> words_that_fit(Words words, size_t first, size_t last, size_t replaced) {
  std::vector<std::string_view> fitting;
  for (const std::string_view candidate : vocabulary_of(words.front())) {
    for (size_t at = first; at <= last; ++at) {
      std::vector<std::string_view> changed(words.begin(), words.begin() + static_cast<ptrdiff_t>(at));
      changed.push_back(candidate);
      changed.insert(changed.end(), words.begin() + static_cast<ptrdiff_t>(at + replaced), words.end());
      if (is_current(changed)) {
        fitting.push_back(candidate);
        break;
      }
    }
  }
  return fitting;
}

std::string listed(const std::vector<std::string_view>& words) { return fmt::format(".{}", fmt::join(words, ", .")); }

SourceError explain_missing(std::string_view whole, const std::vector<std::string_view>& missing) {
  const auto offers = [&](std::string_view word) { return std::ranges::find(missing, word) != missing.end(); };
  if (offers("rn") || offers("rni")) {
    return {whole, fmt::format("'{}' needs a rounding mode", whole),
            fmt::format("add one of {}{}", listed(missing),
                        offers("approx") ? "; .rn is IEEE rounding to nearest, .approx is faster but inexact" : "")};
  }
  const bool lacks_type = type_named(missing.front()).has_value();
  return {whole, fmt::format("'{}' needs {}", whole, lacks_type ? "a type" : "another modifier"),
          fmt::format("add {}{}", missing.size() > 1 ? "one of " : "", listed(missing))};
}

std::string hint_for_word(Words words, size_t at) {
  if (is_one_of(words.front(), {"lop3", "prmt", "shf", "shfl"}) && words[at] == "b64") {
    return fmt::format(
        "{0} works on 32 bits: split each operand with mov.b64 {{lo,hi}}, x; apply {0}.b32 to the halves; "
        "and join them with mov.b64 d, {{lo,hi}}",
        words.front());
  }
  const auto fitting = words_that_fit(words, at, at, 1);
  if (fitting.empty()) return {};
  const std::string_view guess = closest_spelling(words[at], fitting);
  if (!guess.empty() && !type_named(words[at])) return fmt::format("did you mean '.{}'?", guess);
  return "here it can be " + listed(fitting);
}

}  // namespace

SourceError explain_mismatch(std::string_view whole, Words words) {
  const std::string_view opcode = words.front();
  if (forms_of(opcode).empty()) {
    const std::string_view guess = closest_spelling(opcode, first_words());
    return {opcode, fmt::format("unknown instruction '{}'", opcode),
            guess.empty() ? "" : fmt::format("did you mean '{}'?", guess)};
  }
  const auto vocabulary = vocabulary_of(opcode);
  for (size_t at = 1; at < words.size(); ++at) {
    if (std::ranges::find(vocabulary, words[at]) != vocabulary.end()) continue;
    return {words[at], fmt::format("'{}' has no '.{}' form", opcode, words[at]), hint_for_word(words, at)};
  }
  constexpr size_t kLongestMnemonic = 16;
  if (words.size() <= kLongestMnemonic) {
    if (const auto missing = words_that_fit(words, 1, words.size(), 0); !missing.empty()) {
      return explain_missing(whole, missing);
    }
    for (size_t at = 1; at < words.size(); ++at) {
      std::vector<std::string_view> shorter(words.begin(), words.end());
      shorter.erase(shorter.begin() + static_cast<ptrdiff_t>(at));
      if (is_current(shorter)) {
        return {words[at], fmt::format("'.{}' is not allowed on '{}'", words[at], fmt::join(shorter, "."))};
      }
    }
    for (size_t at = 1; at < words.size(); ++at) {
      if (std::string hint = hint_for_word(words, at); !hint.empty()) {
        return {words[at], fmt::format("'.{}' does not go with the rest of '{}'", words[at], whole), std::move(hint)};
      }
    }
  }
  return {whole, fmt::format("'{}' is not a form of '{}'", whole, opcode)};
}

}  // namespace ptxrun::ir
