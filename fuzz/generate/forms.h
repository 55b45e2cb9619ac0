#pragma once

#include <functional>
#include <vector>

#include "fuzz/generate/random.h"
#include "interp/isa/mnemonic.h"

namespace ptxrun::fuzz {

using isa::Mnemonic;
using isa::Space;
using isa::Type;

/// What programs may use. PTX 8.7 is the first version that has all the forms of sm_90a.
constexpr isa::Target kTarget{87, {90, 'a'}};

/// A selection from the form table, to draw mnemonics from. Making one is slow, so keep it in a static.
class Forms {
 public:
  using Filter = std::function<bool(const Mnemonic&)>;

  /// Selects the spellings, of a family or of some opcodes, that `kTarget` has and `filter` accepts.
  explicit Forms(Family family, Filter filter = nullptr);
  explicit Forms(std::initializer_list<Opcode> opcodes, Filter filter = nullptr);

  /// Each row is as likely as any other, under each of its opcodes.
  Mnemonic pick(Random& random) const { return spell(random.below(size()), random); }
  size_t size() const { return rows_.size(); }
  Mnemonic spell(size_t row, Random& random) const;

 private:
  struct Row {
    const isa::Form* form;
    Opcode opcode;
  };

  void add_rows(const Filter& selects);
  std::optional<Mnemonic> try_to_spell(const Row& row, Random& random) const;

  Filter filter_;
  std::vector<Row> rows_;
};

/// Accepts the mnemonics that have a modifier or an effect.
Forms::Filter with(auto property) {
  return [=](const Mnemonic& mnemonic) { return mnemonic.has(property); };
}

}  // namespace ptxrun::fuzz
