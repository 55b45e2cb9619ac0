#include <fmt/format.h>

#include <algorithm>

#include "cli/harness.h"
#include "interp/compile.h"
#include "interp/kernel_arguments.h"
#include "interp/launch/arguments.h"
#include "interp/launch/ptx_files.h"
#include "interp/snippet.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/source_names.h"
#include "support/text.h"

namespace ptxrun::cli {
namespace {

using isa::Type;

const ir::Function& find_function(const ir::Program& program, std::string_view name) {
  const ir::Function* function = program.function_named(name);
  std::vector<std::string_view> functions;
  std::vector<std::string_view> kernels;
  for (const auto& module : program.modules()) {
    for (const ir::Function& each : module->functions) {
      if (each.is_defined) (each.is_kernel ? kernels : functions).push_back(each.name);
    }
  }
  if (function != nullptr && !function->is_kernel) return *function;
  if (name.empty()) throw BadInput("name the function after its file");
  if (function != nullptr || (symbols_named(name, functions).empty() && !symbols_named(name, kernels).empty()))
    throw BadInput(fmt::format("{} is a kernel; use 'ptxrun run'", name));
  return *program.function_named(choose_symbol(name, functions, "function"));
}

/// A bare value takes the parameter's type. Compilers declare floats as bits, so a bit-size type follows the value.
std::string typed_argument(const ir::Parameter& parameter, std::string_view text) {
  if (text.find_first_of(":[{") != std::string_view::npos) return std::string(text);
  Type type = parameter.type == Type::kPred ? Type::kU8 : parameter.type;
  const bool is_real =
      !text.starts_with("0x") && (text.find_first_of(".e") != std::string_view::npos || contains(text, "inf") ||
                                  contains(text, "nan") || text.starts_with("0f") || text.starts_with("0d"));
  if (is_real && (type == Type::kB32 || type == Type::kB64)) type = type == Type::kB32 ? Type::kF32 : Type::kF64;
  return fmt::format("{}:{}", isa::name_of(type), text);
}

}  // namespace

ExitStatus call(const Flags& flags) {
  Launch launch;
  auto word = flags.inputs.begin();
  for (; word != flags.inputs.end() && (launch.files.empty() || extension_of(*word) == ".ptx"); ++word)
    launch.files.push_back({*word, read_source_file(*word)});
  const std::string name = word != flags.inputs.end() ? *word++ : "";
  launch.files = modules_for_function(std::move(launch.files), name);
  std::ranges::for_each(launch.files, add_header_if_missing);
  const auto program = compile(launch.files);
  const ir::Function& function = find_function(*program, name);
  const std::span<const std::string> values(word, flags.inputs.end());
  const std::vector<ir::Parameter>& inputs = function.signature.inputs;
  if (values.size() != inputs.size())
    throw BadInput(fmt::format("{} takes {} arguments, not {}", function.name, inputs.size(), values.size()));

  Harness harness(launch);
  harness.add_call(function, [&](size_t i) {
    add_argument(launch, typed_argument(inputs[i], values[i]), {});
    const ir::Parameter& formal = inputs[i];
    const size_t size = launch.arguments.back().bytes.size();
    if (formal.size != 0 && size != formal.size)
      throw BadInput(
          fmt::format("'{}' has {} bytes, but parameter {} has {}", values[i], size, formal.name, formal.size));
    if (formal.type != Type::kPred) check_argument_type(launch.arguments.back(), formal, i + 1);
  });
  const auto& modules = program->modules();
  const auto defining = std::ranges::find_if(modules, [&](const auto& each) { return each.get() == function.module; });
  PtxFile& home = launch.files[static_cast<size_t>(defining - modules.begin())];
  return flags.cross_check ? harness.cross_check(flags, home, std::string(function.name)) : harness.run(flags, home);
}

}  // namespace ptxrun::cli
