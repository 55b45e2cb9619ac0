#include "fuzz/mutate/loops.h"

namespace ptxrun::mutate {
namespace {

/// A loop goes on while `counter RELATION bound` holds.
struct Count {
  std::string start;
  std::string operation;  ///< The mnemonic that advances the counter by `step`.
  std::string step;
  std::string relation;
  std::string bound;
};

class LoopWriter {
 public:
  explicit LoopWriter(Writer& writer)
      : w_(writer),
        random_(writer.random),
        bits_(random_.pick({16U, 32U, 32U, 64U, writer.draft.style.width})),
        sign_(random_.pick({'u', 's'})) {}

  void write(const std::function<void(const std::string&, const std::string&)>& body) {
    const uint32_t kind = random_.below(10);
    const Count count = kind == 0 ? shifting() : kind < 4 ? exact() : ordered();
    const std::string counter = w_.compute(untyped("mov", bits_), {count.start});
    const std::string top = w_.new_name("L");
    const std::string exit = w_.new_name("L");
    w_.write("{}:", top);
    body(counter, exit);
    const bool tests_first = random_.percent(25);
    const auto advance = [&] { w_.write("{0} {1}, {1}, {2}", count.operation, counter, count.step); };
    if (!tests_first) advance();
    const std::string again = test(count, counter);
    if (tests_first) advance();
    random_.percent(75) ? w_.write("@{} bra {}", again, top) : w_.write("@!{} bra {}; bra {}", again, exit, top);
    w_.write("{}:", exit);
  }

 private:
  std::string on_type(std::string_view opcode) const { return fmt::format("{}.{}{}", opcode, sign_, bits_); }
  std::string literal(uint64_t value) const { return fuzz::literal(type_of_width(bits_), value & low_bits(bits_)); }
  uint64_t any_number() { return w_.draft.numbers.constant(type_of_width(bits_)); }
  std::string few_more_than(uint64_t least) {
    const std::string few = w_.compute(untyped("and", bits_), {w_.live(bits_), random_.pick({"3", "7", "15"})});
    return w_.compute(on_type("add"), {few, literal(least)});
  }

  Count shifting() {
    return {w_.live(bits_), typed("shr.u", bits_), std::to_string(random_.between(bits_ / 8, bits_ / 2)), "ne", "0"};
  }

  /// The counter may wrap, since it meets the bound exactly.
  Count exact() {
    // Drivers are known to miscount when a few steps span the whole type, and the kernel then hangs.
    const int64_t any = sign_extend(any_number(), bits_) >> (w_.draft.style.provokes_known_bugs ? 0 : 8);
    const std::string step = literal(random_.percent(50) ? random_.between(1, 4) : static_cast<uint64_t>(any));
    const std::string start =
        w_.compute(untyped("mov", bits_), {random_.percent(50) ? w_.live(bits_) : literal(any_number())});
    const std::string trips = random_.percent(40) ? literal(random_.between(1, 9)) : few_more_than(1);
    return {start, on_type("add"), step, "ne", w_.compute(on_type("mad.lo"), {trips, step, start})};
  }

  /// The counter passes a boundary of a narrower type, or of the other sign, but never one of its own.
  Count ordered() {
    const uint64_t half = uint64_t{1} << bits_ / 2;
    // Drivers are known to count the trips of an unsigned loop with signed numbers, and the kernel then hangs.
    const bool may_pass_middle = sign_ == 's' || bits_ == 16 || w_.draft.style.provokes_known_bugs;
    const uint64_t middle = !may_pass_middle ? 256 : sign_ == 's' ? 0 : uint64_t{1} << (bits_ - 1);
    const uint64_t boundary = random_.pick<uint64_t>({middle, middle, 64, half, half / 2});
    const uint64_t low = boundary - random_.below(12);
    const uint64_t high = low + random_.below(14);
    const auto near = [&](uint64_t value) { return random_.percent(50) ? literal(value) : few_more_than(value); };
    const uint64_t step = random_.pick({1U, 1U, 2U, 3U, 4U, 7U});
    const bool rises = random_.percent(65);
    const bool adds = random_.percent(75);
    return {near(rises ? low : high), on_type(adds ? "add" : "sub"), literal(rises == adds ? step : -step),
            rises ? random_.pick({"lt", "le"}) : random_.pick({"gt", "ge"}), near(rises ? high : low)};
  }

  /// Widening both sides keeps their order.
  std::string test(const Count& count, const std::string& counter) {
    const std::string relation = "setp." + count.relation;
    if (bits_ == 64 || random_.percent(80)) return w_.compute(on_type(relation), {counter, count.bound});
    const std::string bound = w_.compute(untyped("mov", bits_), {count.bound});
    return w_.compute(typed(relation + ".s", 2 * bits_),
                      {w_.resize(counter, 2 * bits_, sign_), w_.resize(bound, 2 * bits_, sign_)});
  }

  Writer& w_;
  fuzz::Random& random_;
  uint32_t bits_;
  char sign_;
};

}  // namespace

void write_loop(Writer& writer, const std::function<void(const std::string& counter, const std::string& exit)>& body) {
  LoopWriter(writer).write(body);
}

}  // namespace ptxrun::mutate
