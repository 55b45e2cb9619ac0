#include "fuzz/mutate/dead_code.h"
#include "fuzz/mutate/loops.h"
#include "fuzz/mutate/mutations.h"
#include "fuzz/mutate/stretch.h"

namespace ptxrun::mutate {
namespace {

constexpr uint32_t kLongestStretch = 12;

/// Whether the threads of a warp may run the code at different times.
bool may_diverge(const Draft& draft, const Code& code) {
  return !draft.study.sees_convergence && std::ranges::none_of(code, [](const Statement& each) {
    return each.has(Effect::kCollective, Effect::kUniform);
  });
}

/// Replaces a stretch by what `wrap` writes around its code.
bool wrap_stretch(Draft& draft, Spot spot, const std::function<bool(Writer&, const Code&)>& wrap) {
  Stretch stretch(draft, spot, kLongestStretch);
  if (stretch.code().empty()) return false;
  Writer w(draft, spot, Writer::Side::kBefore);
  if (!wrap(w, stretch.code()) || !w.is_valid) return false;
  stretch.replace_by(std::move(w.code));
  return true;
}

bool may_guard(const Writer& w, const Statement& statement) {
  if (statement.guard || !(is_exact_arithmetic(statement) || is_weak_access(statement))) return false;
  // Drivers are known to get a guard wrong on these, and on a component of a vector register.
  bool is_troubled = statement.is(Opcode::kSet, Opcode::kTestp) || !statement.operands[0].extra.empty();
  for_each_result(statement, [&](const Term& term) { is_troubled |= w.bits_of(term.name) == 0; });
  return !is_troubled || w.draft.style.provokes_known_bugs;
}

Term guard_term(std::string_view guard) {
  const bool is_negated = guard[1] == '!';
  return {.name = std::string(guard.substr(is_negated ? 2 : 1)), .sign = is_negated ? '!' : '\0'};
}

}  // namespace

bool add_guards(Draft& draft, Spot spot) {
  return wrap_stretch(draft, spot, [](Writer& w, const Code& code) {
    // Each instruction runs under a guard that is true, or under both senses of one that may be anything.
    const bool has_both = w.random.percent(50);
    const Term guard = has_both ? Term{w.compute("mov.pred", {w.live(1)})} : guard_term(w.guard_that_is(true));
    bool has_guarded = false;
    for (const Statement& statement : code) {
      w.code.push_back(statement);
      if (!may_guard(w, statement) || w.random.percent(30)) continue;
      w.code.back().guard = guard;
      if (has_both) w.code.emplace_back(statement).guard = Term{.name = guard.name, .sign = '!'};
      has_guarded = true;
    }
    return has_guarded;
  });
}

bool add_bypass(Draft& draft, Spot spot) {
  return wrap_stretch(draft, spot, [](Writer& w, const Code& code) {
    const std::string other = w.new_name("L");
    const std::string end = w.new_name("L");
    w.write("{} bra {}", w.guard_that_is(false), other);
    append(w.code, code);
    w.write("bra {}; {}:", end, other);
    if (w.random.percent(60)) write_dead_code(w);
    w.write("{}:", end);
    return true;
  });
}

bool duplicate_in_branches(Draft& draft, Spot spot) {
  return wrap_stretch(draft, spot, [](Writer& w, const Code& code) {
    if (!may_diverge(w.draft, code)) return false;
    const std::string other = w.new_name("L");
    const std::string end = w.new_name("L");
    w.write("@{} bra {}", w.live(1), other);
    append(w.code, code);
    w.write("bra {}; {}:", end, other);
    reduce::Renaming labels;
    w.add_rewritten(w.copy_of(code, false, labels), 1);
    w.write("{}:", end);
    return true;
  });
}

bool wrap_in_loop(Draft& draft, Spot spot) {
  return wrap_stretch(draft, spot, [](Writer& w, const Code& code) {
    if (w.random.percent(40) || !may_diverge(w.draft, code)) {
      const std::string top = w.new_name("L");
      w.write("{}:", top);
      append(w.code, code);
      w.write("{} bra {}", w.guard_that_is(false), top);
      return true;
    }
    // Only the first trip runs the code.
    const std::string has_run = w.compute("mov.pred", {"0"});
    write_loop(w, [&](const std::string& /*counter*/, const std::string& /*exit*/) {
      const std::string over = w.new_name("L");
      w.write("@{} bra {}", has_run, over);
      append(w.code, code);
      w.write("mov.pred {}, 1; {}:", has_run, over);
    });
    return true;
  });
}

bool wrap_in_switch(Draft& draft, Spot spot) {
  return wrap_stretch(draft, spot, [](Writer& w, const Code& code) {
    if (!may_diverge(w.draft, code)) return false;
    // The first two cases run the code, and the index is never that of the third.
    const std::vector<std::string> cases = {w.new_name("L"), w.new_name("L"), w.new_name("L")};
    const std::string list = w.new_name("L");
    const std::string end = w.new_name("L");
    const std::string index = w.compute("selp.b32", {w.compute("and.b32", {w.live(32), "1"}), "2", w.truth()});
    w.code.push_back(
        declaration_statement({reduce::Declaration::Kind::kBranchTargets, "", list, ": .branchtargets ", cases}));
    w.write("brx.idx {}, {}; {}:", index, list, cases[2]);
    write_dead_code(w);
    w.write("{}:", cases[0]);
    append(w.code, code);
    w.write("bra {}; {}:", end, cases[1]);
    reduce::Renaming labels;
    w.add_rewritten(w.copy_of(code, false, labels), 1);
    w.write("{}:", end);
    return true;
  });
}

}  // namespace ptxrun::mutate
