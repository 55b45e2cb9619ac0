#include "fuzz/generate/forms.h"

#include <algorithm>

namespace ptxrun::fuzz {
namespace {

/// A row with no acceptable spelling in so many draws is taken to have none.
constexpr int kDraws = 200;

std::vector<std::vector<std::string_view>> names_of(const isa::Form& form, std::string_view opcode) {
  std::vector<std::vector<std::string_view>> names = {{opcode}};
  for (const isa::WordSlot& slot : std::span(form.name).subspan(1)) {
    std::vector<std::vector<std::string_view>> longer;
    for (const auto& start : names) {
      for (const isa::Word& word : slot.choices) longer.emplace_back(start).push_back(word.text);
    }
    names = std::move(longer);
  }
  return names;
}

}  // namespace

Forms::Forms(std::string_view family, Filter filter) : filter_(std::move(filter)) {
  for (const std::string_view opcode : isa::first_words()) {
    for (const isa::Form& form : isa::forms_of(opcode)) {
      if (name_of(form.family) != family || form.requirement.unmet_by(kTarget)) continue;
      for (auto& name : names_of(form, opcode)) {
        Row row{&form, std::move(name)};
        Random random(0);
        int draws = 0;
        while (draws < kDraws && !try_to_spell(row, random)) ++draws;
        if (draws < kDraws) rows_.push_back(std::move(row));
      }
    }
  }
}

isa::Mnemonic Forms::spell(size_t row, Random& random) const {
  for (;;) {
    if (auto mnemonic = try_to_spell(rows_.at(row), random)) return std::move(*mnemonic);
  }
}

std::optional<isa::Mnemonic> Forms::try_to_spell(const Row& row, Random& random) const {
  std::vector<std::string_view> words = row.name;
  for (const isa::WordSlot& slot : row.form->modifiers) {
    if (slot.optional && !random.percent(slot.choices.size() == 1 ? 30 : 50)) continue;
    const isa::Word& word = slot.choices[random.below(slot.choices.size())];
    if (!slot.optional || !word.requirement.unmet_by(kTarget)) words.push_back(word.text);
  }
  auto mnemonic = isa::Mnemonic::match(*row.form, words);
  if (!mnemonic || mnemonic->unavailable_on(kTarget) || (filter_ && !filter_(*mnemonic))) return std::nullopt;
  return mnemonic;
}

Forms::Filter named(std::vector<std::string_view> names) {
  return [names = std::move(names)](const isa::Mnemonic& mnemonic) {
    return std::ranges::find(names, mnemonic.name()) != names.end();
  };
}

}  // namespace ptxrun::fuzz
