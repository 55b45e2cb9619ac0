#include "fuzz/mutate/study.h"

#include <fmt/format.h>

#include "fuzz/mutate/dominators.h"
#include "fuzz/mutate/pinning.h"
#include "fuzz/mutate/steadiness.h"
#include "fuzz/reduce/edits.h"
#include "fuzz/reduce/effects.h"
#include "gpu/comparison.h"
#include "support/text.h"

namespace ptxrun::mutate {
namespace {

// Both are in warp instructions. Every mutant runs on the interpreter, and the study makes runs that are far slower.
constexpr uint64_t kShortRun = 200'000;
constexpr uint64_t kLongestRun = 10'000'000;

bool is_too_long(const Outcome& outcome) { return outcome.fault && outcome.fault->kind == FaultKind::kStepLimit; }

/// Halves the grid's longest side, in whole clusters. Returns false if only one is left.
bool halve_grid(Launch& launch, Dim3 cluster) {
  uint32_t* longest = nullptr;
  uint32_t unit = 0;
  for (const auto side : {&Dim3::x, &Dim3::y, &Dim3::z}) {
    if (launch.grid.*side < 2 * cluster.*side || (longest != nullptr && *longest >= launch.grid.*side)) continue;
    longest = &(launch.grid.*side);
    unit = cluster.*side;
  }
  if (longest != nullptr) *longest = *longest / unit / 2 * unit;
  return longest != nullptr;
}

/// Runs the launch. If that takes long, and it finishes sooner with fewer blocks, it is left with those.
Outcome run_shortened(Launch& launch, const std::shared_ptr<const ir::Program>& program,
                      const InterpreterOptions& options) {
  InterpreterOptions brief = options;
  brief.max_steps = std::min(kShortRun, options.max_steps.value());
  Outcome outcome = Interpreter(brief).run(launch, program);
  if (!is_too_long(outcome)) return outcome;
  Dim3 cluster = launch.cluster.value_or(Dim3());
  if (const auto& extent = program->function_named(launch.kernel)->required_cluster)
    cluster = {static_cast<uint32_t>((*extent)[0]), static_cast<uint32_t>((*extent)[1]),
               static_cast<uint32_t>((*extent)[2])};
  const Dim3 whole = launch.grid;
  while (is_too_long(outcome) && halve_grid(launch, cluster)) outcome = Interpreter(brief).run(launch, program);
  if (outcome.finished()) return outcome;
  launch.grid = whole;
  return Interpreter(options).run(launch, program);
}

/// Every kernel of a file would be compiled for each mutant. Variables stay, since the launch may name them.
void drop_unused_functions(reduce::EditableProgram& program) {
  for (Statement* statement : program.statements()) {
    if (statement->is_instruction()) statement->retention = reduce::Retention::kPinned;
  }
  for (reduce::Module& module : program.modules) {
    for (reduce::Module::Item& item : module.items) {
      auto* variable = std::get_if<reduce::Declaration>(&item);
      if (variable != nullptr && variable->space != isa::Space::kShared) variable->pinned = true;
    }
  }
  reduce::eliminate_dead_code(program);
}

/// A mutant may need more registers than the original, and the compiler must know how many a thread can have.
void bound_threads(Function& kernel, Dim3 block) {
  constexpr uint64_t kThreadsWithAllRegisters = 256;
  const auto bounds_registers = [](const std::string& directive) {
    return is_one_of(split_once(directive, ' ').first, {".maxntid", ".reqntid", ".maxnreg"});
  };
  if (block.volume() > kThreadsWithAllRegisters && std::ranges::none_of(kernel.directives, bounds_registers))
    kernel.directives.push_back(fmt::format(".maxntid {}", block.volume()));
}

/// These names promise the sanitizer that each offset added to them begins a local variable. Mutations break that.
void rename_depot_pointers(reduce::EditableProgram& program) {
  for (Function* function : program.functions()) reduce::rename(*function, {{"%SP", "%SP0"}, {"%SPL", "%SPL0"}});
}

/// The manual allows nothing between a call and the passing of its values, and new code may change the carry.
void close_places(const reduce::Flow& flow, std::vector<Place>& places) {
  for (uint32_t i = 0; i < flow.end(); ++i) {
    for (const reduce::Access& read : flow[i].reads) {
      if (flow.location(read.location).reg != nullptr) continue;
      if (read.term != nullptr) {
        for (uint32_t between = read.writers.front() + 1; between <= i; ++between) places[between].is_open = false;
        continue;
      }
      std::set<uint32_t> seen;
      for (std::vector<uint32_t> work = {i}; !work.empty();) {
        const uint32_t node = work.back();
        work.pop_back();
        if (!seen.insert(node).second) continue;
        places[node].is_open = false;
        for (const uint32_t from : flow[node].predecessors) {
          const Statement& earlier = flow.function().body[from];
          if (!earlier.has(Effect::kCarryOut) || earlier.guard) work.push_back(from);
        }
      }
    }
  }
}

/// The registers of `wgmma` and of loads and stores of tensor memory, which nothing may touch until a wait.
reduce::Names asynchronous_registers(const Function& function) {
  reduce::Names names;
  for (const Statement& statement : function.body) {
    if (!reduce::may_be_asynchronous(statement)) continue;
    for (const Operand& operand : statement.operands) {
      if (operand.shape != Operand::Shape::kVector && !operand.is_destination() && operand.form->name != "metadata")
        continue;
      for (const Term& term : operand.terms) names.insert(term.name);
    }
  }
  return names;
}

void find_values(const Steadiness& steadiness, const FunctionProfile& profile, const reduce::Names& asynchronous,
                 FunctionStudy& study) {
  const Function& function = steadiness.flow.function();
  const reduce::Names uninitialized = steadiness.flow.uninitialized();
  for (const auto& [name, reg] : function.registers) {
    const uint32_t bits = isa::bits_of(reg.type);
    const auto doubted = steadiness.doubts.find(name);
    const uint8_t doubts = doubted == steadiness.doubts.end() ? 0 : doubted->second;
    if (reg.components != 1 || bits == 8 || bits > 64 || (doubts & kUndefined) != 0 || asynchronous.contains(name) ||
        uninitialized.contains(name + "."))
      continue;
    Value& value = study.values[name] = {name, bits};
    // The profile has only what the function itself wrote.
    if (doubts == 0 && profile.registers.contains(name) && function.parameter_named(name) == nullptr)
      value.range = profile.registers.at(name);
  }
}

void find_places(const Steadiness& steadiness, const reduce::Names& asynchronous, FunctionStudy& study) {
  const reduce::Flow& flow = steadiness.flow;
  const std::vector<uint32_t> dominators = immediate_dominators(flow);
  study.places.resize(flow.end() + 1);
  close_places(flow, study.places);
  int depth = 0;
  for (uint32_t i = 0; i < flow.end(); ++i) {
    const Statement& statement = flow.function().body[i];
    const InstructionProfile& profile = steadiness.profile[i];
    Place& place = study.places[i];
    place.dominator = dominators[i];
    depth += statement.kind == Statement::Kind::kOpen ? 1 : statement.kind == Statement::Kind::kClose ? -1 : 0;
    if (statement.kind == Statement::Kind::kLabel && depth == 0 && place.is_open)
      study.labels.push_back(statement.declaration.name);
    if (!statement.is_instruction()) continue;
    const bool is_steady = !steadiness.is_unsteady[i];
    place.is_dead = is_steady && !profile.is_reached;
    place.has_whole_warps = is_steady && profile.is_reached && profile.has_whole_warps;
    reduce::for_each_name(statement, [&](const std::string& name) {
      place.is_fixed |= asynchronous.contains(name);
      const auto value = study.values.find(name);
      if (value != study.values.end() && !statement.guard) place.values.push_back(&value->second);
    });
    const auto guard = statement.guard ? study.values.find(statement.guard->name) : study.values.end();
    if (is_steady && guard != study.values.end() && guard->second.range && profile.passes_guard != profile.fails_guard)
      place.guard = profile.passes_guard ? Place::Guard::kAlwaysTrue : Place::Guard::kAlwaysFalse;
  }
}

void study_functions(Study& study, LaunchProfile& profile, const ir::Program& checked) {
  std::deque<reduce::Flow> flows;
  std::vector<Steadiness> steadiness;
  std::vector<const FunctionProfile*> profiles;
  for (size_t m = 0; m < study.program.modules.size(); ++m) {
    const reduce::Module& module = study.program.modules[m];
    for (size_t item = 0; item < module.items.size(); ++item) {
      const auto* function = std::get_if<Function>(&module.items[item]);
      if (function == nullptr || !function->is_defined) continue;
      study.functions.push_back({m, item, checked.modules()[m]->target});
      FunctionProfile& own = profile.functions[{module.name, function->name}];
      own.instructions.resize(static_cast<size_t>(std::ranges::count_if(function->body, &Statement::is_instruction)));
      profiles.push_back(&own);
      steadiness.push_back({flows.emplace_back(*function), {}});
      auto next = own.instructions.begin();
      for (const Statement& statement : function->body)
        steadiness.back().profile.push_back(statement.is_instruction() ? *next++ : InstructionProfile());
    }
  }
  find_steadiness(study.program, steadiness);
  for (size_t f = 0; f < steadiness.size(); ++f) {
    const reduce::Names asynchronous = asynchronous_registers(flows[f].function());
    find_values(steadiness[f], *profiles[f], asynchronous, study.functions[f]);
    find_places(steadiness[f], asynchronous, study.functions[f]);
    for (uint32_t i = 0; i < flows[f].end(); ++i) {
      if (steadiness[f].profile[i].is_reached) study.live.push_back({f, i});
      if (study.functions[f].places[i].is_dead && flows[f][i].is_reachable) study.dead.push_back({f, i});
    }
  }
}

std::string first_line_of(const Outcome& outcome) {
  return outcome.fault
             ? fmt::format("{}: {}", name_of(outcome.fault->kind), split_once(outcome.fault->message, '\n').first)
             : std::string(split_once(outcome.message, '\n').first);
}

}  // namespace

std::unique_ptr<Study> study(Launch launch, InterpreterOptions options) {
  options.max_steps = options.max_steps.value_or(kLongestRun);
  const std::shared_ptr<const ir::Program> checked = compile(launch.files);
  const Outcome original = run_shortened(launch, checked, options);
  if (!original.finished()) throw Unusable(fmt::format("it does not finish ({})", first_line_of(original)));

  reduce::EditableProgram program = reduce::read_program(launch);
  const isa::Profile& chosen = options.lowering.profile;
  pin_roundings(program, *checked, launch.gpu != nullptr ? launch.gpu->with_compiler_of(chosen) : chosen);
  drop_unused_functions(program);
  rename_depot_pointers(program);
  bound_threads(program.kernel(), launch.block);
  launch.files = reduce::print(program).files;
  // The profile is by instruction, so each must run as it is written. Pinning has added some.
  options.lowering.profile = options.lowering.profile.with_contraction(false);
  *options.max_steps += std::min(*options.max_steps, UINT64_MAX - *options.max_steps);
  LaunchProfile profile = profile_of(launch, options);
  if (!profile.outcome.finished())
    throw Unusable(fmt::format("it does not finish ({})", first_line_of(profile.outcome)));
  if (profile.dependence) throw Unusable(profile.dependence.reason);
  if (!compare(launch, original, profile.outcome).agrees) throw Unusable("its results change when it is rewritten");

  auto made = std::make_unique<Study>();
  made->program = reduce::read_program(launch);
  made->grid_depth = profile.grid_depth;
  study_functions(*made, profile, *compile(launch.files));
  for (const Statement* statement : std::as_const(made->program).statements()) {
    made->sees_convergence |= sees_convergence(*statement);
    made->has_aligned |= statement->has(Effect::kAligned);
    made->counts_registers |= statement->is(Opcode::kSetmaxnregInc, Opcode::kSetmaxnregDec);
  }
  if (made->live.empty()) throw Unusable("it runs no instruction");
  made->program.launch = Launch();
  made->program.launch.kernel = launch.kernel;
  launch.files.clear();
  made->launch = std::move(launch);
  return made;
}

}  // namespace ptxrun::mutate
