#include "fuzz/mutate/draft.h"

#include <utility>

#include "fuzz/mutate/assembler.h"

namespace ptxrun::mutate {

Draft::Draft(const Study& original, uint64_t seed) : study(original), program(original.program), random(seed) {
  for (const FunctionStudy& each : study.functions) {
    auto& function = std::get<Function>(program.modules[each.module].items[each.item]);
    functions.push_back({function, each});
    for (Statement& statement : std::exchange(function.body, {}))
      functions.back().slots.emplace_back().itself.push_back(std::move(statement));
  }
}

std::string Draft::hidden_zero(size_t function, uint32_t bits) {
  FunctionDraft& owner = functions[function];
  if (const auto found = owner.hidden_zeros.find(bits); found != owner.hidden_zeros.end()) return found->second;
  Assembler a(program, owner.function, owner.study.target);
  // Reduction seldom changes the depth of a grid.
  const std::string zero =
      bits == 32  ? a.compute("sub.u32", {a.compute("mov.u32", {"%nctaid.z"}), std::to_string(study.grid_depth)})
      : bits == 1 ? a.compute("setp.ne.u32", {hidden_zero(function, 32), "0"})
                  : a.resize(hidden_zero(function, 32), bits, 's');
  append(owner.prologue, std::move(a.code));
  return owner.hidden_zeros[bits] = zero;
}

Launch Draft::finish() && {
  for (FunctionDraft& each : functions) {
    Code& body = each.function.body = std::move(each.prologue);
    for (Slot& slot : each.slots) {
      for (Code* part : {&slot.before, &slot.itself, &slot.after}) append(body, std::move(*part));
    }
  }
  // The later ones come first, so that the earlier keep their places.
  for (auto each = functions.rbegin(); each != functions.rend(); ++each) {
    std::vector<reduce::Module::Item>& items = program.modules[each->study.module].items;
    items.insert(items.begin() + static_cast<ptrdiff_t>(each->study.item), each->callees.begin(), each->callees.end());
  }
  Launch launch = study.launch;
  launch.files = reduce::print(program).files;
  return launch;
}

}  // namespace ptxrun::mutate
