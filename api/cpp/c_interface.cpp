#include "api/cpp/c_interface.h"

#include <algorithm>
#include <bit>

#include "api/cpp/caller.h"
#include "api/cpp/common.h"
#include "api/cpp/load_request.h"
#include "api/cpp/module.h"
#include "interp/launch/inputs/binary_modules.h"
#include "interp/launch/inputs/contents.h"
#include "interp/launch/inputs/cuda_compiler.h"
#include "interp/launch/inputs/source_types.h"
#include "interp/parameter_use.h"
#include "interp/report_json.h"
#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun::library {
namespace {

Json failure_of(const std::exception& error) {
  Json failure = {{"status", status_of(error)}, {"error", error.what()}};
  if (const auto* invalid = dynamic_cast<const InvalidPtx*>(&error)) failure["diagnostics"] = to_json(invalid->errors);
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) failure["is_out_of_memory"] = true;
  if (dynamic_cast<const CompileError*>(&error) != nullptr) failure["is_compile_error"] = true;
  if (dynamic_cast<const NoCompiler*>(&error) != nullptr) failure["lacks_compiler"] = true;
  return failure;
}

template <class Work>
const char* answer_of(const Work& work) {
  Json answer;
  try {
    answer = work();
  } catch (const std::exception& error) {
    answer = failure_of(error);
  }
  thread_local std::string text;
  text = answer.is_null() ? "" : answer.dump(-1, ' ', false, Json::error_handler_t::replace);
  return answer.is_null() ? nullptr : text.c_str();
}

std::vector<std::string_view> routine_names(const ir::Program& program, bool of_kernels) {
  std::vector<std::string_view> names;
  for (const auto& module : program.modules()) {
    for (const ir::Function& each : module->functions) {
      if (each.is_kernel == of_kernels && program.definition(each).is_defined) names.push_back(each.name);
    }
  }
  return symbols_named("", names);
}

std::vector<std::string_view> variable_names(const Module& module) {
  std::vector<std::string_view> names;
  for (const ir::Variable* variable : module.variables()) {
    if (variable->module_scope) names.emplace_back(variable->name);
  }
  return symbols_named("", names);
}

Json describe_parameters(const ir::Program& program, const ir::Function& routine, bool are_results) {
  Json list = Json::array();
  for (const ir::Parameter& each : are_results ? routine.signature.results : routine.signature.inputs) {
    const std::optional<isa::Type> use =
        isa::is_bits(each.type) ? type_in_use(program, routine, each, are_results) : std::nullopt;
    list.push_back({{"name", each.name},
                    {"type", isa::name_of(each.type)},
                    {"size", each.size},
                    {"is_array", each.is_array || each.components > 1},
                    {"pointee", each.pointee == isa::Space::kGeneric ? "" : isa::name_of(each.pointee)},
                    {"use", use ? isa::name_of(*use) : ""}});
  }
  return list;
}

Json describe_routine(const ir::Program& program, std::string_view kind, std::string_view name) {
  const ir::Function& routine =
      *program.function_named(choose_symbol(name, routine_names(program, kind == "kernel"), kind));
  return {{"routine", std::bit_cast<uintptr_t>(&routine)},
          {"name", routine.name},
          {"signature", demangled(routine.name)},
          {"inputs", describe_parameters(program, routine, false)},
          {"results", describe_parameters(program, routine, true)}};
}

Json describe_variable(Module& module, std::string_view name) {
  const std::string_view symbol = choose_symbol(name, variable_names(module), "variable");
  const auto is_it = [&](const ir::Variable* each) { return each->module_scope && each->name == symbol; };
  const std::vector<const ir::Variable*>& variables = module.variables();
  if (std::ranges::count_if(variables, is_it) > 1)
    throw BadInput("several files have a variable '" + std::string(symbol) + "'; rename the one that is meant");
  const auto found = std::ranges::find_if(variables, is_it);
  const ir::Variable& variable = **found;
  return {{"address", std::bit_cast<uintptr_t>(module.host_address_of(static_cast<size_t>(found - variables.begin())))},
          {"name", variable.name},
          {"type", isa::name_of(variable.type)},
          {"size", variable.size},
          {"is_array", variable.is_array || variable.size != isa::bytes_of(variable.type)}};
}

/// Whether the inputs are all binaries. Throws if the first then has no PTX at all, since no later lookup could
/// succeed.
bool is_library(const LoadRequest& request) {
  const auto is_other = [](const InputFile& file) { return file.kind() != InputFile::Kind::kBinary; };
  if (std::ranges::any_of(request.inputs, is_other)) return false;
  const std::vector<BinaryModule> modules = modules_in_binary(request.inputs.front(), request.options.module);
  if (std::ranges::all_of(modules,
                          [&](const BinaryModule& each) { return each.ptx(request.options.gpu).files.empty(); }))
    refuse_binary(modules, request.options.gpu);
  return true;
}

Json describe_selection(const Selection& code) {
  std::vector<std::string_view> names(code.files.size());
  std::ranges::transform(code.files, names.begin(), &PtxFile::name);
  std::ranges::sort(names);
  StableHash key;
  for (const std::string_view name : names) key.add(as_bytes(name));
  Json answer = {{"symbol", code.symbol}, {"key", std::to_string(key.value())}, {"is_compiled", code.is_compiled}};
  if (code.kept) answer["kept"] = std::to_string(code.kept->first) + " " + code.kept->second;
  if (code.types.empty()) return answer;
  answer["types"] = code.types;
  if (const auto element = element_type_of(code.types.front()); element && !code.types.front().ends_with('&'))
    answer["result_element"] = isa::name_of(*element);
  return answer;
}

Json describe_ending(const Module::Findings& findings, const std::string& printed) {
  Json answer;
  if (!printed.empty()) answer["printed"] = printed;
  if (!findings.warnings.empty()) answer["warnings"] = findings.warnings;
  const auto [status, message] = status_and_message(findings.fault, findings.reports);
  if (status == Status::kFine) return answer;
  answer.update({{"status", status}, {"error", message}, {"reports", Json::array()}});
  for (const sanitize::Report& report : findings.reports) answer["reports"].push_back(to_json(report));
  if (findings.fault) answer["fault"] = to_json(*findings.fault);
  return answer;
}

}  // namespace
}  // namespace ptxrun::library

using namespace ptxrun::library;
using ptxrun::Json;

// NOLINTBEGIN(bugprone-exception-escape): only if there is no memory even for a message.

const char* ptxrun_load(const ptxrun::detail::Source* sources, size_t count, const char* const* words,
                        const Options* options, Module* earlier) noexcept {
  return answer_of([&]() -> Json {
    LoadRequest request({sources, count}, words);
    if (request.wanted.name.empty() && is_library(request)) return {{"is_library", true}};
    std::vector<std::string> warnings;
    request.options.warn = [&](std::string_view text) { warnings.emplace_back(text); };
    ptxrun::Selection code = select_code(std::move(request.inputs), request.wanted, request.options);
    Json answer = describe_selection(code);
    if (std::ranges::count(request.loaded, answer["key"].get<std::string>()) != 0) return answer;
    auto module = std::make_unique<Module>(std::move(code), request.options, request.compiler, *options,
                                           std::move(request.suppressions));
    if (earlier != nullptr) module->take_variables_from(*earlier);
    answer.update({{"kernels", routine_names(module->program(), true)},
                   {"functions", routine_names(module->program(), false)},
                   {"variables", variable_names(*module)},
                   {"has_state", module->has_state()},
                   {"warnings", warnings}});
    answer["module"] = std::bit_cast<uintptr_t>(module.release());
    return answer;
  });
}

const char* ptxrun_list(const ptxrun::detail::Source* sources, size_t count, const char* const* words) noexcept {
  using namespace ptxrun;
  return answer_of([&] {
    LoadRequest request({sources, count}, words);
    Json answer = {{"kernels", Json::array()}, {"functions", Json::array()}, {"variables", Json::array()}};
    for (InputFile& input : request.inputs) {
      for_each_module(std::move(input), request.options, Inventory::kEverything, [&](const ModuleContents& contents) {
        for (const PtxFile& file : contents.files) {
          for (const PtxSymbol& each : symbols_in(contents.why_unusable.empty() ? file.clean_text() : "")) {
            if (each.is_defined) answer[std::string(name_of(each.kind)) + "s"].push_back(each.name);
          }
        }
      });
    }
    return answer;
  });
}

void ptxrun_unload(Module* module) noexcept { delete module; }

const char* ptxrun_find(Module* module, const char* kind, const char* name) noexcept {
  return answer_of([&] {
    return std::string_view(kind) == "variable" ? describe_variable(*module, name)
                                                : describe_routine(module->program(), kind, name);
  });
}

const char* ptxrun_launch(Module* module, const Request* request, const std::byte* values, const HostArray* arrays,
                          Listener listener, void* context) noexcept {
  return answer_of([&] {
    Caller caller(listener, context, request->has_other_threads != 0);
    const Module::Findings findings =
        module->launch(*static_cast<const ptxrun::ir::Function*>(request->routine), request->shape,
                       {values, request->value_bytes}, {arrays, request->array_count}, caller);
    return describe_ending(findings, caller.printed());
  });
}

// NOLINTEND(bugprone-exception-escape)
