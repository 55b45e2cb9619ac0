#include "fuzz/reduce/reducer.h"

#include "fuzz/reduce/passes.h"

namespace ptxrun::reduce {
namespace {

void run_passes(Search& search) {
  if (!tidy(search)) return;
  // The cheapest big steps come first, so that the later passes have little to try.
  for (std::optional<Size> before; before != search.size();) {
    before = search.size();
    for (const auto pass : {unpin, drop_attributes, shrink_launch, drop_outputs, drop_other_effects, divide_values,
                            inline_calls, decide_conditions, break_loops}) {
      pass(search);
    }
    if (search.size() != before) continue;
    for (const auto pass : {isolate_threads, split_vector_registers, bypass_instructions, drop_parameters,
                            supply_operands, drop_modifiers})
      pass(search);
  }
  simplify_spellings(search);
  present(search);
}

}  // namespace

Reduction reduce(Launch launch, const Predicate& still_fails, const Options& options) {
  Search search(std::move(launch), still_fails, options);
  try {
    run_passes(search);
  } catch (const Search::Stopped&) {
    return std::move(search).finish(false);
  }
  return std::move(search).finish(true);
}

std::vector<std::string> essential_instructions(const Launch& launch) {
  const Draft draft = read_draft(launch);
  std::vector<std::string> shapes;
  for_each_site(draft, [&](const Site& site) {
    if (site.roles.essential[site.index]) shapes.push_back(shape_of(draft, site.flow.function(), site.statement()));
  });
  return shapes;
}

}  // namespace ptxrun::reduce
