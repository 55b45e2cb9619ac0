#include "equiv/launch_pair.h"

#include <fmt/format.h>

#include "equiv/shared_globals.h"
#include "interp/kernel_arguments.h"
#include "interp/launch/values.h"
#include "support/errors.h"

namespace ptxrun::equiv {
namespace {

/// The NAME of `NAME=...`, or nothing.
std::string_view name_in(std::string_view argument) {
  const size_t end = argument.find_first_of("=:[{(");
  return end != argument.npos && argument[end] == '=' ? trim(argument.substr(0, end)) : "";
}

/// What a case says about a buffer; empty if it is not written there by name.
std::string_view description_of(const Case& launch, std::string_view buffer) {
  for (const auto* list : {&launch.arguments, &launch.buffers, &launch.variables}) {
    const auto found = std::ranges::find(*list, buffer, name_in);
    if (found != list->end()) return *found;
  }
  return "";
}

bool is_zeros(const Bytes& data) { return std::ranges::count(data, std::byte{0}) == std::ssize(data); }

/// A buffer or a scalar argument that both launches have.
struct Place {
  bool is_scalar = false;
  BySide<size_t> number = {};

  Bytes& in(Launch& launch, size_t side) const {
    return is_scalar ? launch.arguments[number[side]].bytes : launch.buffers[number[side]].data;
  }
};

class LaunchPair final : public Pair {
 public:
  LaunchPair(const BySide<Case>& cases, const Request& request, InterpreterOptions given_options);
  std::unique_ptr<Runner> make_runner() const override;

  Outcome run(const Launch& launch, size_t side, Choice choice, StepLimit limit) const {
    InterpreterOptions chosen = modeling(compilers[side], options);
    chosen.lowering = choice.applied_to(chosen.lowering);
    chosen.max_steps = limit;
    return Interpreter(chosen).run(launch, programs[side]);
  }

  BySide<Launch> launches;
  BySide<std::shared_ptr<const ir::Program>> programs;
  BySide<std::optional<isa::CompilerRelease>> compilers;
  InterpreterOptions options;
  std::vector<Place> input_places;
  std::vector<Place> buffers;
  std::vector<SharedGlobal> globals;
  /// For each output, its number among the buffers and then the globals.
  std::vector<size_t> output_sources;

 private:
  void match_buffers(const BySide<Case>& cases);
  void add_scalars(const BySide<Case>& cases, const Request& request);
  void add_input(Item item, Place place);
  /// Returns whether the launches are short enough to experiment with.
  bool choose_effort();
  void choose_buffers_to_vary(const Request& request, bool can_experiment);
};

class LaunchRunner final : public Runner {
 public:
  explicit LaunchRunner(const LaunchPair& pair) : pair_(pair), launches_(pair.launches) {}

  void run(size_t side, Choice choice, const Trials& trials, StepLimit limit, Run& result) override {
    Launch& launch = launches_[side];
    for (size_t i = 0; i < pair_.inputs.size(); ++i)
      std::ranges::copy(trials.of(i, pair_.inputs[i].size()), pair_.input_places[i].in(launch, side).begin());
    Outcome outcome = pair_.run(launch, side, choice, limit);
    result = {std::move(outcome.fault), {}, std::move(outcome.printed)};
    if (result.fault) return;
    for (const size_t source : pair_.output_sources) {
      if (source < pair_.buffers.size()) {
        result.outputs.push_back(std::move(outcome.buffers[pair_.buffers[source].number[side]]));
      } else {
        const SharedGlobal& global = pair_.globals[source - pair_.buffers.size()];
        result.outputs.push_back(global.result(side, outcome.globals.at(global.initial[side].name)));
      }
    }
  }

 private:
  const LaunchPair& pair_;
  BySide<Launch> launches_;
};

LaunchPair::LaunchPair(const BySide<Case>& cases, const Request& request, InterpreterOptions given_options)
    : compilers{cases[0].compiler, cases[1].compiler}, options(std::move(given_options)) {
  is_of_launches = true;
  CodeSurvey survey;
  for (const size_t side : kSides) {
    try {
      launches[side] = prepare(cases[side]);
      verify(launches[side]);
    } catch (const BadInput& error) {
      throw BadInput(fmt::format("{}: {}", letter_of(side), error.what()));
    }
    programs[side] = compile_with_cache(std::exchange(launches[side].files, {}));
    survey.add(side, *programs[side], find_kernel(*programs[side], launches[side].kernel));
  }
  constants = survey.all_constants();
  has_unspecified_results = survey.has_unspecified_results;
  match_buffers(cases);
  for (const Place& place : buffers) {
    const Buffer& a = launches[0].buffers[place.number[0]];
    const Buffer& b = launches[1].buffers[place.number[1]];
    outputs.push_back({item_for(a, {b.name}, request), std::max(a.tolerance, b.tolerance)});
    if (a.pointers.empty() && a.objects.empty()) add_input(outputs.back(), place);
  }
  globals = add_shared_globals(*this, {launches[0].globals, launches[1].globals}, survey, request);
  for (const size_t side : kSides) {
    launches[side].globals.clear();
    for (const SharedGlobal& global : globals) launches[side].globals.push_back(global.initial[side]);
  }
  add_scalars(cases, request);
  std::vector<Item> known(outputs.begin(), outputs.end());
  known.insert(known.end(), inputs.begin(), inputs.end());
  output_sources = request.apply_to(*this, known);
  choose_buffers_to_vary(request, choose_effort());
}

void LaunchPair::match_buffers(const BySide<Case>& cases) {
  const std::vector<Buffer>& first = launches[0].buffers;
  std::vector<Buffer>& second = launches[1].buffers;
  std::vector<bool> is_matched(second.size());
  for (size_t i = 0; i < first.size(); ++i) {
    const Buffer& a = first[i];
    auto j = static_cast<size_t>(std::ranges::find(second, a.name, &Buffer::name) - second.begin());
    // Cases that use other names may still have their buffers in one order.
    if (j == second.size() && i < j && std::ranges::count(first, second[i].name, &Buffer::name) == 0) j = i;
    if (j == second.size()) {
      notes.push_back(fmt::format("buffer {} is not compared, since only A has it", a.name));
      continue;
    }
    is_matched[j] = true;
    Buffer& b = second[j];
    if (a.data.size() != b.data.size()) {
      throw BadInput(fmt::format("buffer {} has {} bytes in A, but {} in B; both sides need the same arguments", a.name,
                                 a.data.size(), b.data.size()));
    }
    // Random contents depend on the seed and the position, which are no part of what the user means.
    const bool is_random = description_of(cases[0], a.name).ends_with("random") && a.type == b.type &&
                           description_of(cases[1], b.name).ends_with("random");
    if (is_random) b.data = a.data;
    if (a.data != b.data)
      throw BadInput(
          fmt::format("buffer {} has other contents in B than in A; both sides need the same arguments", a.name));
    if (!a.data.empty()) buffers.push_back({false, {i, j}});
  }
  for (size_t j = 0; j < second.size(); ++j) {
    if (!is_matched[j]) notes.push_back(fmt::format("buffer {} is not compared, since only B has it", second[j].name));
  }
}

void LaunchPair::add_scalars(const BySide<Case>& cases, const Request& request) {
  const auto name_of_argument = [&](size_t side, size_t i) {
    // A binding of a texture is written as an argument, but is none.
    const bool has_names = cases[side].arguments.size() == launches[side].arguments.size();
    const std::string_view name = has_names ? name_in(cases[side].arguments[i]) : "";
    return name.empty() ? fmt::format("arg{}", i) : std::string(name);
  };
  const std::vector<Argument>& others = launches[1].arguments;
  for (size_t i = 0; i < launches[0].arguments.size(); ++i) {
    const Argument& a = launches[0].arguments[i];
    const std::string name = name_of_argument(0, i);
    size_t j = 0;
    while (j < others.size() && name_of_argument(1, j) != name) ++j;
    if (j == others.size()) j = i;
    if (!a.scalar_type || j >= others.size() || !others[j].scalar_type || others[j].bytes.size() != a.bytes.size())
      continue;
    const Item item = item_for({name, *a.scalar_type, a.bytes}, {fmt::format("arg{}", i)}, request);
    if (a.bytes == others[j].bytes || request.restricts(item)) {
      add_input(item, {true, {i, j}});
    } else {
      notes.push_back(fmt::format("argument {} has another value in B than in A", name));
    }
  }
}

void LaunchPair::add_input(Item item, Place place) {
  Input& input = inputs.emplace_back(std::move(item));
  input.given = input.original = place.in(launches[0], 0);
  input.fix();
  input_places.push_back(place);
}

/// The number of trials depends on the launches' steps, and not on their time, so that a search can be repeated.
bool LaunchPair::choose_effort() {
  struct Length {
    uint64_t steps;
    uint64_t samples;
  };
  constexpr std::array<Length, 3> kLengths = {{{1 << 18, 1000}, {1 << 22, 100}, {1 << 26, 12}}};
  constexpr uint64_t kLongestToSchedule = 1 << 22;
  constexpr uint64_t kSampledBytes = uint64_t{1} << 28;
  constexpr uint64_t kHeadroom = 16;

  most_steps = quick_steps = options.max_steps;
  usual_samples = 4;
  quick_choices = {{.variation = 1}, {.variation = 2}};
  const auto fits = [&](const Length& length) {
    return std::ranges::all_of(kSides, [&](size_t side) {
      const uint64_t limit = std::min(length.steps, options.max_steps.value_or(length.steps));
      const Outcome outcome = run(launches[side], side, {}, limit);
      return !outcome.fault || outcome.fault->kind != FaultKind::kStepLimit;
    });
  };
  const auto* const length = std::ranges::find_if(kLengths, fits);
  if (length != kLengths.end()) {
    uint64_t bytes = 1;
    for (const Buffer& buffer : launches[0].buffers) bytes += buffer.data.size();
    usual_samples = std::clamp(kSampledBytes / bytes, kLengths.back().samples, length->samples);
    if (!quick_steps) quick_steps = kHeadroom * length->steps;
  }
  if (length != kLengths.end() && length->steps <= kLongestToSchedule) {
    quick_choices.insert(quick_choices.end(), {{.schedule = 1}, {.schedule = 2}});
  } else {
    notes.emplace_back("the launches are too long to run under other schedules, so a race may go unnoticed");
  }
  most_to_enumerate = usual_samples;
  return length != kLengths.end();
}

/// Tries random contents in each buffer of integers or of zeros, to see what the kernels make of it.
void LaunchPair::choose_buffers_to_vary(const Request& request, bool can_experiment) {
  std::vector<Input*> written_zeros;
  bool has_data = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Input& input = inputs[i];
    const Place& place = input_places[i];
    if (place.is_scalar || request.restricts(input)) {
      has_data |= !place.is_scalar;
      continue;
    }
    if (launches[0].buffers[place.number[0]].is_undefined) continue;
    bool is_written = false;
    bool can_finish = float_format_of(input.type) && !is_zeros(input.given);
    if (!can_finish && !can_experiment) continue;
    if (!can_finish) {
      StableRandom random(i);
      Bytes contents(input.size());
      for (size_t at = 0; at < input.count; ++at)
        set_element(contents, input.element_size(), at, static_cast<uint64_t>(random_value(input.type, random)));
      for (const size_t side : kSides) {
        place.in(launches[side], side) = contents;
        const Outcome outcome = run(launches[side], side, {}, quick_steps);
        place.in(launches[side], side) = input.original;
        can_finish |= outcome.finished();
        is_written |= outcome.finished() && outcome.buffers[place.number[side]] != contents;
      }
    }
    if (!can_finish) {
      notes.push_back(
          fmt::format("{0} keeps its contents, since both sides fault on random ones; --input {0}=LOW..HIGH varies it",
                      input.name));
    } else if (is_written && is_zeros(input.given)) {
      written_zeros.push_back(&input);
    } else {
      input.is_free.assign(input.count, true);
      has_data = true;
    }
  }
  // Those are outputs, or sums that must start from zero, unless the kernels work in place.
  for (Input* input : written_zeros) input->is_free.assign(input->count, !has_data);
}

std::unique_ptr<Runner> LaunchPair::make_runner() const { return std::make_unique<LaunchRunner>(*this); }

}  // namespace

std::unique_ptr<Pair> pair_of_launches(const BySide<Case>& cases, const Request& request,
                                       const InterpreterOptions& options) {
  return std::make_unique<LaunchPair>(cases, request, options);
}

}  // namespace ptxrun::equiv
