#include "fuzz/mutate/dead_code.h"
#include "fuzz/mutate/improvisation.h"
#include "fuzz/mutate/mutations.h"
#include "fuzz/mutate/perturbation.h"

namespace ptxrun::mutate {
namespace {

bool is_untouched(Draft& draft, Spot spot) {
  return !draft.slot(spot).is_changed && !draft.place(spot).is_fixed && draft.place(spot).is_open &&
         draft.place({spot.function, spot.index + 1}).is_open;
}

void write_departure(Writer& w) {
  const Study& study = w.draft.study;
  const std::vector<std::string>& labels = study.functions[w.spot.function].labels;
  if (study.sees_convergence || w.random.percent(60)) return;
  if (study.has_aligned || w.random.percent(20)) return w.write("trap");
  if (labels.empty() || w.random.percent(30)) return w.write("exit");
  w.write("bra {}", w.random.pick(labels));
}

}  // namespace

void write_dead_code(Writer& writer) {
  Writer w(writer.draft, writer.spot, Writer::Side::kBefore);
  const std::vector<Writer::Offer> victims = w.offers;
  const std::vector<std::string> results = improvise(w);
  for (size_t i = 0; i < std::max<size_t>(results.size(), 1) && !victims.empty(); ++i) {
    const std::string victim = w.random.pick(victims).name;
    const uint32_t bits = w.bits_of(victim);
    w.write("{} {}, {}", untyped("mov", bits), victim, w.live(bits));
  }
  write_departure(w);
  if (w.is_valid) append(writer.code, std::move(w.code));
}

bool drop_dead_code(Draft& draft, Spot spot) {
  bool has_dropped = false;
  const size_t end =
      std::min<size_t>(spot.index + draft.random.between(1, 8), draft.functions[spot.function].slots.size());
  for (; spot.index < end && draft.place(spot).is_dead; ++spot.index) {
    const Statement& statement = draft.original(spot);
    const bool may_go =
        is_exact_arithmetic(statement) || is_weak_access(statement) || (statement.is(Opcode::kBra) && statement.guard);
    if (!may_go || !is_untouched(draft, spot)) continue;
    draft.slot(spot).itself.clear();
    has_dropped = draft.slot(spot).is_changed = true;
  }
  return has_dropped;
}

bool change_dead_code(Draft& draft, Spot spot) {
  if (!is_untouched(draft, spot)) return false;
  Writer w(draft, spot, Writer::Side::kBefore);
  Slot& slot = draft.slot(spot);
  if (draft.random.percent(50)) {
    write_dead_code(w);
  } else if (perturb(w, slot.itself.front())) {
    slot.is_changed = true;
  }
  const bool has_changed = slot.is_changed || !w.code.empty();
  append(slot.before, std::move(w.code));
  return has_changed;
}

bool add_dead_branch(Draft& draft, Spot spot) {
  if (!draft.place(spot).is_open) return false;
  Writer w(draft, spot, Writer::Side::kBefore);
  const std::string over = w.new_name("L");
  const std::string guard = w.guard_that_is(true);
  w.write("{} bra{} {}", guard, draft.random.percent(15) ? ".uni" : "", over);
  write_dead_code(w);
  w.write("{}:", over);
  if (w.is_valid) append(draft.slot(spot).before, std::move(w.code));
  return w.is_valid;
}

bool fold_guard(Draft& draft, Spot spot) {
  const Place::Guard guard = draft.place(spot).guard;
  if (guard == Place::Guard::kUnknown || !is_untouched(draft, spot)) return false;
  Slot& slot = draft.slot(spot);
  guard == Place::Guard::kAlwaysTrue ? slot.itself.front().guard.reset() : slot.itself.clear();
  return slot.is_changed = true;
}

}  // namespace ptxrun::mutate
