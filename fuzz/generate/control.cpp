// Branches and loops. A counter bounds every backward branch, so every program ends.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "fuzz/generate/features.h"

namespace ptxrun::fuzz {
namespace {

/// Whether to make control flow that the whole block follows together.
bool choose_uniform(Builder& b) { return b.is_kernel() && b.is_converged() && b.random.percent(35); }

/// Returns a number from 0 to `mask` that is the same in every thread.
std::string uniform_number(Builder& b, uint32_t mask) {
  return b.compute("and.b32", Type::kB32, {b.load_input(Type::kU32, true), std::to_string(mask)});
}

void write_arm(Builder& b, bool is_uniform) {
  b.nested(is_uniform, [&] { b.statements(b.random.between(1, 4)); });
}

void write_switch(Builder& b, bool is_uniform) {
  const Operands labels = {b.new_label(), b.new_label(), b.new_label(), b.new_label()};
  const std::string index =
      is_uniform ? uniform_number(b, 3) : b.compute("and.b32", Type::kB32, {b.source_register(Type::kB32), "3"});
  const Operands targets = {labels[0], labels[1], labels[2], b.random.pick(labels)};
  const std::string table = b.new_label();
  b.line(fmt::format("{}: .branchtargets {};", table, fmt::join(targets, ", ")));
  b.emit(is_uniform ? "brx.idx.uni" : "brx.idx", {index, table});
  for (const std::string& label : std::span(labels).first(3)) {
    b.place_label(label);
    write_arm(b, is_uniform);
    if (b.random.percent(70)) b.emit("bra", {labels.back()});
  }
  b.place_label(labels.back());
}

/// Counts from anywhere by any step, so that it may cross zero or wrap, until it equals or passes its end.
class Counter {
 public:
  Counter(Builder& b, bool is_uniform)
      : b_(b),
        type_(b.random.pick({Type::kU32, Type::kS32, Type::kS32, Type::kS64, Type::kU64, Type::kS16, Type::kU16})),
        step_(b.random.pick({1, 1, 1, -1, -1, 2, 3, -4, 16})),
        name_(b.temporary(type_)) {
    const int64_t most_turns = b.in_loop ? 4 : b.random.pick({4, 8, 8, 16, 32});
    const uint64_t mask = low_bits(isa::bits_of(type_));
    const uint64_t first = b.random.percent(50) ? 0 : b.program.numbers.constant(type_);
    const auto after = [&](int64_t turns) { return (first + static_cast<uint64_t>(turns * step_)) & mask; };
    b.emit(typed("mov", type_), {name_, literal(type_, first)});
    if (b.random.percent(40)) {
      end_ = literal(type_, after(1 + b.random.below(static_cast<uint64_t>(most_turns))));
    } else {
      const auto turn_mask = static_cast<uint32_t>(most_turns - 1);
      std::string turns = is_uniform ? uniform_number(b, turn_mask) : b.masked(turn_mask);
      if (isa::bits_of(type_) != 32) turns = b.compute(typed("cvt", type_) + ".u32", type_, {turns});
      end_ = b.compute(typed("mad.lo", type_), type_, {turns, std::to_string(step_), literal(type_, after(1))});
    }
    const uint64_t order = isa::is_signed(type_) ? mask / 2 + 1 : 0;
    const bool wraps = ((after(most_turns + 1) ^ order) < (first ^ order)) != (step_ < 0);
    test_ = wraps || b.random.percent(30) ? "setp.ne"
            : step_ > 0                   ? b.random.pick({"setp.lt", "setp.lt", "setp.le"})
                                          : b.random.pick({"setp.gt", "setp.gt", "setp.ge"});
  }

  void offer() { b_.offer(name_, type_); }
  void advance() { b_.emit(typed("add", type_), {name_, name_, std::to_string(step_)}); }
  std::string goes_on() { return b_.compute(typed(test_, type_), Type::kPred, {name_, end_}); }

 private:
  Builder& b_;
  Type type_;
  int step_;
  std::string name_;
  std::string end_;
  std::string test_;
};

}  // namespace

// The arm reads a value that the branch has tested, so the compiler may put what it has learnt in the value's place. A
// second branch on the same operands invites it to thread the jumps.
void write_known_value(Builder& b) {
  using enum Type;
  b.prepare_to_nest();
  Type type = b.random.pick({kS32, kU32, kS16, kU16, kS64, kU64, kF32, kF64});
  const Operands compared = {b.source_register(type), b.source(type)};
  for (uint32_t left = b.random.between(1, 2); left > 0; --left) {
    const char* const comparison = b.random.percent(50)  ? b.random.pick({"setp.lt", "setp.le", "setp.gt", "setp.ge"})
                                   : isa::is_float(type) ? b.random.pick({"setp.ne", "setp.neu"})
                                                         : "setp.ne";
    const std::string skips = b.compute(typed(comparison, type), kPred, compared);
    const std::string past = b.new_label();
    b.emit(fmt::format("@{} bra", skips), {past});
    b.nested(false, [&] {
      if (b.random.percent(20)) b.offer(skips, kPred);
      b.offer(compared.front(), bits_type(type));
      b.statements(b.random.between(1, 3));
    });
    b.place_label(past);
    if (isa::is_integer(type))
      type = isa::type_with(b.random.pick({isa::TypeKind::kSigned, isa::TypeKind::kUnsigned}), isa::bits_of(type));
  }
}

void write_branch(Builder& b) {
  b.prepare_to_nest();
  const bool is_uniform = choose_uniform(b);
  if (b.program.meets("6.0/30") && b.random.percent(12)) return write_switch(b, is_uniform);
  const std::string test =
      is_uniform ? b.compute("setp.ne.u32", Type::kPred, {uniform_number(b, 3), "1"}) : b.condition();
  std::string past = b.new_label();
  b.emit(fmt::format("@{} bra{}", test, is_uniform && b.random.percent(50) ? ".uni" : ""), {past});
  write_arm(b, is_uniform);
  if (b.random.percent(50)) {
    const std::string otherwise = std::exchange(past, b.new_label());
    b.emit("bra", {past});
    b.place_label(otherwise);
    write_arm(b, is_uniform);
  }
  b.place_label(past);
}

void write_loop(Builder& b) {
  b.prepare_to_nest();
  const bool is_uniform = choose_uniform(b);
  const bool tests_first = b.random.percent(35);
  const std::string top = b.new_label();
  const std::string next = b.new_label();
  const std::string past = b.new_label();
  Counter counter(b, is_uniform);
  b.place_label(top);
  if (b.random.percent(25)) b.line(".pragma \"nounroll\";");
  if (tests_first) b.emit(fmt::format("@!{} bra", counter.goes_on()), {past});
  const bool was_in_loop = std::exchange(b.in_loop, true);
  b.nested(is_uniform, [&] {
    counter.offer();
    b.statements(b.random.between(1, 4));
    if (is_uniform || !b.random.percent(35)) return;
    const std::string leaves = b.condition();
    b.emit(fmt::format("@{} bra", leaves), {b.random.pick({next, past})});
    b.statements(b.random.between(1, 2));
  });
  b.in_loop = was_in_loop;
  b.place_label(next);
  counter.advance();
  b.emit(tests_first ? "bra" : fmt::format("@{} bra", counter.goes_on()), {top});
  b.place_label(past);
  if (b.random.percent(40)) counter.offer();
}

// Blocks that branch to each other at random, which often makes loops with several entries.
void write_random_branches(Builder& b) {
  b.prepare_to_nest();
  Operands labels(b.random.between(3, 6));
  for (std::string& label : labels) label = b.new_label();
  const std::string fuel = b.compute("mov.u32", Type::kB32, {std::to_string(b.random.between(2, 6))});
  const auto branch_from = [&](size_t block) {
    const size_t target = b.random.below(labels.size());
    std::string test = b.condition();
    if (target < block) {
      b.emit("sub.s32", {fuel, fuel, "1"});
      test = b.compute("setp.gt.and.s32", Type::kPred, {fuel, "0", test});
    }
    b.emit(fmt::format("@{} bra", test), {labels[target]});
  };
  const bool was_in_loop = std::exchange(b.in_loop, true);
  branch_from(0);
  for (size_t block = 0; block + 1 < labels.size(); ++block) {
    b.place_label(labels[block]);
    write_arm(b, false);
    b.nested(false, [&] { branch_from(block + 1); });
    if (b.random.percent(15)) b.emit("bra", {labels[b.random.between(block + 1, labels.size() - 1)]});
  }
  b.in_loop = was_in_loop;
  b.place_label(labels.back());
}

void write_early_exit(Builder& b) {
  if (!b.is_kernel()) return write_common_integer(b);
  // No thread may really leave a loop or a cluster early: earlier statements, or the other block, rely on them all.
  if (b.in_loop || b.mix.has_cluster || b.random.percent(20)) {
    const uint32_t zero = b.program.add_input(Type::kB32, 1, [](uint32_t /*thread*/) { return 0; });
    const std::string never = b.compute("setp.ne.u32", Type::kPred,
                                        {b.compute("ld.global.b32", Type::kB32, {address(b.own_input(), zero)}), "0"});
    return b.emit(fmt::format("@{} {}", never, b.random.pick({"trap", "brkpt", "exit"})));
  }
  const std::string test = b.condition();
  const std::string leaves = b.compute("setp.gt.and.u32", Type::kPred,
                                       {b.thread_index(), std::to_string(b.random.below(b.mix.threads)), test});
  b.emit(fmt::format("@{} {}", leaves, b.random.pick({"exit", "ret"})));
  b.some_have_left = true;
}

}  // namespace ptxrun::fuzz
