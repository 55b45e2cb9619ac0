#include "ptxrun/ptxrun.h"

#include <algorithm>
#include <cstdio>

#include "api/cpp/common.h"
#include "interp/departure_notes.h"
#include "interp/interpreter.h"
#include "interp/launch/compiler_choice.h"
#include "interp/launch/gpu_choice.h"
#include "interp/launch/inputs/selection.h"
#include "interp/machine/supervisor.h"
#include "interp/sanitize/sanitizer.h"

namespace ptxrun::inline v1::detail {
namespace {

std::optional<isa::Type> scalar_type_of(const Value& value) {
  const size_t size = value.bytes.size;
  if (value.kind == Kind::kBytes || size > sizeof(uint64_t)) return std::nullopt;
  return isa::type_named((value.kind == Kind::kFloat ? "f" : "s") + std::to_string(8 * size));
}

void warn(std::string_view text) { std::fputs(("ptxrun: " + std::string(text) + "\n").c_str(), stderr); }

/// Empty if it was not given.
std::string setting_in(const Request& request, Setting setting) {
  for (const Source& source : std::span(request.sources, request.source_count)) {
    if (source.name.data == nullptr && source.name.size == setting) return library::text_of(source.text);
  }
  return "";
}

Launch launch_of(const Request& request) {
  const Config& config = request.config;
  std::span sources(request.sources, request.source_count);
  while (!sources.empty() && sources.back().name.data == nullptr) sources = sources.first(sources.size() - 1);
  const std::string gpu = setting_in(request, kGpu);
  const InputOptions options = {.gpu = gpu.empty() ? gpu_in_environment() : &isa::profile_named(gpu), .warn = warn};
  Selection code =
      select_code(library::read_inputs(sources), {SymbolKind::kKernel, library::text_of(request.kernel)}, options);
  Launch launch{std::move(code.files), code.symbol, library::dimensions_of(config.grid),
                library::dimensions_of(config.block), config.shared_bytes};
  launch.gpu = code.gpu;
  const std::span values(request.arguments, request.argument_count);
  for (const Value& value : values) {
    const auto* const first = static_cast<const std::byte*>(value.bytes.data);
    Bytes bytes(first, first + value.bytes.size);
    if (value.kind != Kind::kBuffer) {
      launch.arguments.push_back({std::move(bytes), {}, {}, scalar_type_of(value)});
      continue;
    }
    // A vector that is passed twice is one buffer, as it would be in C++.
    const auto first_use = static_cast<size_t>(
        std::ranges::find(values, value.bytes.data, [](const Value& each) { return each.bytes.data; }) -
        values.begin());
    if (first_use < launch.arguments.size()) {
      launch.arguments.push_back(launch.arguments[first_use]);
      continue;
    }
    launch.buffers.push_back({.name = "arg" + std::to_string(launch.arguments.size()), .data = std::move(bytes)});
    launch.arguments.push_back({Bytes(sizeof(uint64_t)), {{.buffer = launch.buffers.size() - 1}}});
  }
  return launch;
}

std::pair<Status, std::string> answer_to(const Request& request) try {
  Launch launch = launch_of(request);
  const sanitize::Sanitizer sanitizer;
  machine::Supervisor supervisor({});
  InterpreterOptions options{.supervisor = &supervisor};
  options.lowering.profile.compiler.release = chosen_compiler(setting_in(request, kCompiler));
  if (request.config.max_steps != 0) options.max_steps = request.config.max_steps;
  if (request.config.sanitize) options.observers = sanitizer.observers();
  const Outcome outcome = Interpreter(options).run_in_place(launch);
  for (const std::string& line : DepartureNotices().lines_for(outcome.departures)) warn(line);

  auto ending = library::status_and_message(outcome.fault, sanitizer.reports.all());
  if (ending.first != Status::kFine) return ending;
  for (size_t i = 0; i < request.argument_count; ++i) {
    if (auto* const result = static_cast<std::byte*>(request.arguments[i].result))
      std::ranges::copy(outcome.buffers[launch.arguments[i].pointers.front().buffer], result);
  }
  return {Status::kFine, outcome.printed};
} catch (const std::exception& error) {
  return {library::status_of(error), error.what()};
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only if there is no memory even for a message.
Status run(const Request& request) noexcept {
  const auto [status, text] = answer_to(request);
  request.answer(request.context, {text.data(), text.size()});
  return status;
}

}  // namespace ptxrun::inline v1::detail
