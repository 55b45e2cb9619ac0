#include "equiv/function_pair.h"

#include <fmt/format.h>

#include "equiv/batch_harness.h"
#include "equiv/call_memory.h"
#include "equiv/shared_globals.h"
#include "interp/globals.h"
#include "interp/kernel_arguments.h"
#include "interp/loaded_program.h"
#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun::equiv {
namespace {

constexpr uint32_t kLanes = 32;
constexpr uint32_t kWidestBlock = 1024;

const ir::Function& function_in(const ir::Program& program, std::string_view name) {
  std::vector<std::string_view> functions;
  std::vector<std::string_view> kernels;
  for (const auto& module : program.modules()) {
    for (const ir::Function& each : module->functions) {
      if (each.is_defined) (each.is_kernel ? kernels : functions).push_back(each.name);
    }
  }
  const ir::Function* const exact = program.function_named(name);
  if (exact != nullptr && !exact->is_kernel) return *exact;
  if (!name.empty() && symbols_named(name, functions).empty() && !symbols_named(name, kernels).empty())
    throw BadInput(fmt::format("{} is a kernel; name it with --kernel, and give its arguments with --arg", name));
  return *program.function_named(choose_symbol(name, functions, "function"));
}

class FunctionPair final : public Pair {
 public:
  FunctionPair(BySide<Selection> code, std::optional<uint32_t> threads, uint32_t shared, const Request& request,
               const InterpreterOptions& options);
  std::unique_ptr<Runner> make_runner() const override;

  /// One side's program, with its harness.
  struct Side {
    std::shared_ptr<const ir::Program> program;
    const ir::Function* harness = nullptr;
    ops::Options lowering;
  };

  BySide<Side> sides;
  Layout layout;
  std::optional<uint32_t> block;           ///< The threads of a trial, if it needs a block of its own.
  uint32_t calls_in_block = kWidestBlock;  ///< If it does not.
  uint32_t shared_bytes;
  std::vector<SharedGlobal> globals;
  /// For each output, its number among the layout's outputs and then the globals.
  std::vector<size_t> output_sources;

 private:
  void add_members();
  void choose_effort(bool is_alone, StepLimit max_steps);
};

/// One side, loaded for one choice.
class Machine {
 public:
  Machine(const FunctionPair::Side& side, Choice choice, CallMemory& calls, bool restores_globals)
      : memory_(side.lowering.profile.limits, machine::Variation(choice.variation)),
        loaded_(side.program, memory_, choice.applied_to(side.lowering)) {
    calls.map_into(memory_);
    if (!restores_globals) return;
    for (const ir::Variable* variable : static_variables_of(*side.program)) {
      if (variable->space != isa::Space::kGlobal || variable->size == 0) continue;
      const uint64_t address = loaded_.image().address_of(*variable);
      const std::span<std::byte> bytes(memory_.region_near(address).at(address), variable->size);
      initial_.emplace_back(bytes, Bytes(bytes.begin(), bytes.end()));
    }
  }

  void launch(const ir::Function& harness, const KernelCall& call) {
    for (const auto& [bytes, value] : initial_) std::ranges::copy(value, bytes.begin());
    loaded_.launch(harness, call);
  }

  Bytes value_of(const Buffer& global) const {
    return read_globals({&global, 1}, loaded_.image(), memory_).at(global.name);
  }

 private:
  machine::GlobalMemory memory_;
  LoadedProgram loaded_;
  std::vector<std::pair<std::span<std::byte>, Bytes>> initial_;
};

class FunctionRunner final : public Runner {
 public:
  explicit FunctionRunner(const FunctionPair& pair)
      : pair_(pair), calls_(pair.layout, pair.batch_size * pair.block.value_or(1)) {}

  void run(size_t side, Choice choice, const Trials& trials, StepLimit limit, Run& result) override {
    Machine& machine =
        machines_.try_emplace({side, choice}, pair_.sides[side], choice, calls_, pair_.layout.writes_globals)
            .first->second;
    const size_t calls = trials.count * pair_.block.value_or(1);
    calls_.reset(calls);
    for (size_t i = 0; i < pair_.inputs.size(); ++i) calls_.write_input(i, trials.of(i, pair_.inputs[i].size()));
    result.fault.reset();
    result.printed.clear();
    try {
      const size_t block = pair_.block.value_or(pair_.calls_in_block);
      launch(machine, side, 0, calls / block, block, limit, result);
      launch(machine, side, calls - calls % block, 1, calls % block, limit, result);
    } catch (Fault& fault) {
      // The user knows nothing of the harness.
      if (fault.stack.size() > 1) fault.stack.pop_back();
      fault.kernel.clear();
      result.fault = std::move(fault);
      return;
    }
    result.outputs.resize(pair_.outputs.size());
    for (size_t i = 0; i < pair_.outputs.size(); ++i) {
      const size_t source = pair_.output_sources[i];
      if (source < calls_.outputs()) {
        calls_.read_output(source, calls, result.outputs[i]);
      } else {
        const SharedGlobal& global = pair_.globals[source - calls_.outputs()];
        result.outputs[i] = global.result(side, machine.value_of(global.initial[side]));
      }
    }
  }

 private:
  void launch(Machine& machine, size_t side, size_t first_call, size_t blocks, size_t threads, StepLimit limit,
              Run& result) const {
    if (blocks == 0 || threads == 0) return;
    const ir::Function& harness = *pair_.sides[side].harness;
    std::vector<Bytes> arguments(harness.signature.inputs.size());
    for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = bytes_holding(calls_.address_of(i, first_call));
    machine.launch(harness, {.grid = {static_cast<uint32_t>(blocks)},
                             .block = {static_cast<uint32_t>(threads)},
                             .shared_bytes = pair_.shared_bytes,
                             .arguments = arguments,
                             .print = [&](std::string_view text) { result.printed += text; },
                             .max_steps = limit});
  }

  const FunctionPair& pair_;
  CallMemory calls_;
  std::map<std::pair<size_t, Choice>, Machine> machines_;
};

FunctionPair::FunctionPair(BySide<Selection> code, std::optional<uint32_t> threads, uint32_t shared,
                           const Request& request, const InterpreterOptions& options)
    : shared_bytes(shared) {
  BySide<std::unique_ptr<ir::Program>> plain;
  BySide<FunctionSide> functions;
  CodeSurvey survey;
  for (const size_t side : kSides) {
    plain[side] = compile(code[side].files);
    try {
      functions[side] = {plain[side].get(), &function_in(*plain[side], code[side].symbol), code[side].types};
    } catch (const BadInput& error) {
      throw BadInput(fmt::format("{}: {}", code[side].files.front().name, error.what()));
    }
    survey.add(side, *plain[side], *functions[side].function);
  }
  layout = layout_of(functions, request);
  notes = layout.notes;
  constants = survey.all_constants();
  has_unspecified_results = survey.has_unspecified_results;

  for (const size_t side : kSides) {
    const ir::Function& function = *functions[side].function;
    const auto& modules = plain[side]->modules();
    const auto home = std::ranges::find_if(modules, [&](const auto& each) { return each.get() == function.module; });
    const std::string harness =
        append_batch_harness(code[side].files[static_cast<size_t>(home - modules.begin())], function, layout.regions);
    sides[side].program = compile(code[side].files);
    sides[side].harness = &find_kernel(*sides[side].program, harness);
    sides[side].lowering = options.lowering;
    // Both sides then give their functions the same addresses on every run.
    sides[side].lowering.stands_alone = true;
    if (code[side].gpu != nullptr)
      sides[side].lowering.profile = code[side].gpu->with_compiler_of(options.lowering.profile);
  }

  if (threads || survey.involves_block) {
    block = threads.value_or(survey.involves_warpgroup ? 4 * kLanes : kLanes);
    if (*block > kWidestBlock) throw BadInput("a block has 1 to 1024 threads");
    if (*block > 1) notes.push_back(fmt::format("each input is a block of {} threads, with a value for each", *block));
  }
  // Each level of a recursion takes registers for the whole block.
  if (survey.may_recurse) calls_in_block = kLanes;
  add_members();
  if (layout.writes_globals)
    globals = add_shared_globals(*this, {globals_of(*plain[0]), globals_of(*plain[1])}, survey, request);
  std::vector<Item> known(outputs.begin(), outputs.end());
  std::erase_if(known, [&](const Item& item) { return !survey.globals.contains(item.name); });
  for (const Region& region : layout.regions) known.push_back(region.item);
  output_sources = request.apply_to(*this, known);
  if (outputs.empty()) notes.emplace_back("there are no results, so only faults and printed text are compared");
  can_be_proved = !layout.has_guesses && !block && !survey.involves_launch && !layout.writes_globals;
  prints_in_order = block.value_or(1) == 1;
  choose_effort(survey.involves_launch || layout.writes_globals, options.max_steps);
}

void FunctionPair::add_members() {
  for (const size_t number : layout.in_order()) {
    const Region& region = layout.regions[number];
    for (Member member : region.inputs) {
      member.item.count *= block.value_or(1);
      Input& input = inputs.emplace_back(member.item);
      if (member.is_boolean) input.domain = *Domain::between(input.type, 0, 1);
      if (member.is_unread) input.fix();
    }
    for (Member member : region.outputs) {
      member.item.count *= block.value_or(1);
      outputs.push_back({member.item});
    }
  }
}

void FunctionPair::choose_effort(bool is_alone, StepLimit max_steps) {
  // A batch should stay in the host's cache, and still be long enough to hide the cost of a launch.
  constexpr uint64_t kBatchCalls = 1 << 15;
  constexpr uint64_t kBatchBytes = 1 << 20;
  constexpr uint64_t kSampledElements = 40'000'000;
  constexpr uint64_t kQuickSteps = 1'000'000;
  constexpr uint64_t kMostSteps = 100'000'000;
  constexpr uint64_t kFurtherChoices = 32;

  uint64_t bytes = 1;
  for (const Region& region : layout.regions) bytes += region.stride();
  const bool is_guarded = std::ranges::any_of(layout.regions, &Region::is_guarded);
  const uint64_t calls = std::min(is_guarded ? CallMemory::kMostGuardedCalls : kBatchCalls, kBatchBytes / bytes);
  batch_size = is_alone ? 1 : std::max<uint64_t>(std::bit_floor(calls) / block.value_or(1), 1);
  uint64_t elements = 1;
  for (const Input& input : inputs) elements += input.count;
  usual_samples = std::clamp<uint64_t>(kSampledElements / elements, 1000, is_alone ? 100'000 : 10'000'000);
  most_to_enumerate = uint64_t{1} << (is_alone ? 20 : is_guarded || block ? 26 : 32);
  varied_batches = std::clamp<uint64_t>(2 * kBatchCalls / (batch_size * block.value_or(1)), 2, 256);
  most_steps = max_steps.value_or(kMostSteps);
  quick_steps = max_steps.value_or(kQuickSteps);

  for (uint64_t seed = 1; seed <= (prints_in_order ? kFurtherChoices : kFurtherChoices / 2); ++seed) {
    std::vector<Choice>& choices = seed <= 2 ? quick_choices : further_choices;
    choices.push_back({.variation = seed});
    if (!prints_in_order) choices.push_back({.schedule = seed});
  }
}

std::unique_ptr<Runner> FunctionPair::make_runner() const { return std::make_unique<FunctionRunner>(*this); }

}  // namespace

std::unique_ptr<Pair> pair_of_functions(BySide<Selection> code, std::optional<uint32_t> threads, uint32_t shared_bytes,
                                        const Request& request, const InterpreterOptions& options) {
  return std::make_unique<FunctionPair>(std::move(code), threads, shared_bytes, request, options);
}

}  // namespace ptxrun::equiv
