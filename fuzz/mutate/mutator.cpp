#include "fuzz/mutate/mutator.h"

#include "support/errors.h"

namespace ptxrun::mutate {

struct Mutator::Studied {
  Original original;
};

Mutator::Mutator(std::vector<Original> originals, const InterpreterOptions& /*options*/) {
  for (Original& original : originals) originals_.push_back({std::move(original)});
}

Mutator::~Mutator() = default;

size_t Mutator::size() const { return originals_.size(); }

Mutant Mutator::mutant(uint64_t /*seed*/, uint64_t number) const {
  if (originals_.empty()) throw BadInput("there is no case to mutate");
  const Original& original = originals_[number % originals_.size()].original;
  return {original.name, original.launch};
}

}  // namespace ptxrun::mutate
