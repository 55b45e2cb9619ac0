#pragma once

#include <functional>
#include <vector>

#include "fuzz/generate/random.h"
#include "interp/isa/mnemonic.h"

namespace ptxrun::fuzz {

/// PTX 8.7 is the first version that has all of Hopper.
constexpr isa::Target kTarget{87, {90, 'a'}};

/// A selection from the form table, to draw mnemonics from. Making one is slow, so keep it in a static.
class Forms {
 public:
  using Filter = std::function<bool(const isa::Mnemonic&)>;

  /// The spellings in a family that `kTarget` has and `filter` accepts.
  explicit Forms(std::string_view family, Filter filter = nullptr);

  /// Each row is as likely as any other, under each of its names.
  isa::Mnemonic pick(Random& random) const { return spell(random.below(size()), random); }
  size_t size() const { return rows_.size(); }
  isa::Mnemonic spell(size_t row, Random& random) const;

 private:
  struct Row {
    const isa::Form* form;
    std::vector<std::string_view> name;
  };

  std::optional<isa::Mnemonic> try_to_spell(const Row& row, Random& random) const;

  Filter filter_;
  std::vector<Row> rows_;
};

/// Accepts the mnemonics with these names.
Forms::Filter named(std::vector<std::string_view> names);

}  // namespace ptxrun::fuzz
