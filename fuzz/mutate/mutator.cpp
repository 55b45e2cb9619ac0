#include "fuzz/mutate/mutator.h"

#include "fuzz/mutate/mutations.h"
#include "support/errors.h"
#include "support/text.h"

namespace ptxrun::mutate {
namespace {

struct Mutation {
  std::string_view name;
  bool (*apply)(Draft&, Spot);
  uint32_t weight;
  bool is_for_dead_code = false;
};

/// They are made in this order, which mutations.h explains.
constexpr auto kMutations = std::to_array<Mutation>({
    {"twins", add_twins, 40},
    {"identity", apply_identity, 20},
    {"rewritten instruction", rewrite_instruction, 20},
    {"rewritten access", rewrite_access, 3},
    {"dropped dead code", drop_dead_code, 3, true},
    {"changed dead code", change_dead_code, 4, true},
    {"folded guard", fold_guard, 2},
    {"dead branch", add_dead_branch, 4},
    {"guards", add_guards, 3},
    {"bypass", add_bypass, 2},
    {"duplicate", duplicate_in_branches, 3},
    {"loop", wrap_in_loop, 3},
    {"switch", wrap_in_switch, 1},
    {"outline", outline, 3},
});

constexpr int kSpotDraws = 12;

Style random_style(fuzz::Random& random) {
  return {random.pick({0U, 10U, 20U, 40U}), random.pick({5U, 15U, 30U}), random.pick({0U, 10U, 30U}),
          random.pick({16U, 32U, 32U, 64U}), random.percent(2)};
}

/// How many of each mutation to make. Each mutant leaves out some kinds, and so has more of the others.
std::array<uint32_t, kMutations.size()> random_counts(fuzz::Random& random) {
  std::vector<size_t> tickets;
  while (tickets.empty()) {
    for (size_t i = 0; i < kMutations.size(); ++i)
      tickets.insert(tickets.end(), size_t{kMutations[i].weight} * random.pick({0U, 1U, 1U, 3U}), i);
  }
  std::array<uint32_t, kMutations.size()> counts{};
  for (uint32_t left = random.between(8, 40); left > 0; --left) ++counts[random.pick(tickets)];
  return counts;
}

/// The debug option turns optimization off, where most bugs are.
void drop_debug_option(reduce::EditableProgram& program) {
  for (reduce::Module& module : program.modules) {
    for (const char* part : {", debug", ".section .debug_info { }\n"}) replace_all(module.header, part, "");
  }
}

}  // namespace

struct Mutator::Studied {
  std::string name;
  std::unique_ptr<const Study> study;
};

Mutator::Mutator(std::vector<Original> originals, const InterpreterOptions& options) {
  for (Original& original : originals) {
    try {
      originals_.push_back({original.name, study(std::move(original.launch), options)});
    } catch (const std::runtime_error& error) {
      skipped_.push_back({original.name, std::string(split_once(error.what(), '\n').first)});
    }
  }
}

Mutator::~Mutator() = default;

size_t Mutator::size() const { return originals_.size(); }

Mutant Mutator::mutant(uint64_t seed, uint64_t number) const {
  if (originals_.empty()) throw BadInput("there is no case to mutate");
  const auto& [name, study] = originals_[number % originals_.size()];
  StableHash hash;
  hash.add(seed);
  hash.add(number);
  Draft draft(*study, hash.value());
  draft.style = random_style(draft.random);
  if (draft.random.percent(80)) drop_debug_option(draft.program);
  hide_operands_of_approximations(draft);
  std::vector<std::string> made;
  const auto counts = random_counts(draft.random);
  for (size_t i = 0; i < kMutations.size(); ++i) {
    const Mutation& mutation = kMutations[i];
    const std::vector<Spot>& spots = mutation.is_for_dead_code ? study->dead : study->live;
    for (uint32_t left = spots.empty() ? 0 : counts[i]; left > 0; --left) {
      int draws = 0;
      while (draws < kSpotDraws && !mutation.apply(draft, draft.random.pick(spots))) ++draws;
      if (draws < kSpotDraws) made.emplace_back(mutation.name);
    }
  }
  // A dead branch can go before the first instruction of any kernel.
  if (made.empty() && add_dead_branch(draft, study->live.front())) made.emplace_back("dead branch");
  return {name, std::move(draft).finish(), std::move(made)};
}

}  // namespace ptxrun::mutate
