#include "fuzz/mutate/stretch.h"

namespace ptxrun::mutate {

Stretch::Stretch(Draft& draft, Spot first, uint32_t most) {
  std::vector<Slot>& slots = draft.functions[first.function].slots;
  const size_t limit = std::min<size_t>(first.index + draft.random.between(1, most), slots.size());
  Spot end = first;
  for (; end.index < limit && draft.place(first).is_open; ++end.index) {
    const Statement& statement = draft.original(end);
    const bool acts_alone = is_exact_arithmetic(statement) || is_weak_access(statement) ||
                            (statement.is_instruction() && statement.mnemonic->family() == Family::kApproximate);
    if (!acts_alone || draft.place(end).is_fixed) break;
  }
  while (end.index > first.index && !draft.place(end).is_open) --end.index;
  slots_ = std::span(slots).subspan(first.index, end.index - first.index);
  for (const Slot& slot : slots_) {
    for (const Code* part : {&slot.before, &slot.itself, &slot.after}) append(code_, *part);
  }
  // Copies of copies would make a mutant slow to compile.
  constexpr size_t kMostStatements = 200;
  if (code_.size() > kMostStatements) code_.clear();
}

void Stretch::replace_by(Code code) {
  for (Slot& slot : slots_) slot = {.is_changed = true};
  slots_.front().itself = std::move(code);
}

}  // namespace ptxrun::mutate
