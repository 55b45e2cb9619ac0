#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/harness.h"
#include "grammar/skimmer.h"
#include "grammar/syntax_hints.h"
#include "interp/compile.h"
#include "interp/ir/checker.h"
#include "interp/kernel_arguments.h"
#include "launch/arguments.h"
#include "launch/ptx_files.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/source_names.h"
#include "support/text.h"

namespace ptxrun::cli {
namespace {

using isa::Type;

bool has_header(const PtxFile& file) {
  syntax::Skimmer skimmer(file.clean_text());
  std::string_view token = skimmer.next();
  while (!token.empty() && token != ".version" && token != ".target") token = skimmer.next();
  return !token.empty() || syntax::explain_foreign_file(file.clean_text());
}

/// A snippet gets the header under which it has the fewest errors. The older ones allow `shfl` and `vote` with no
/// `.sync`, and registers outside functions. It goes on the first line, so that line numbers stay as they are.
void add_header_if_missing(PtxFile& file) {
  use_line_feeds(file.text);
  if (has_header(file)) return;
  const std::string snippet(file.clean_text());
  const std::string_view address_size = contains(snippet, ".address_size") ? "" : ".address_size 64 ";
  size_t fewest = SIZE_MAX;
  for (const auto& [version, target] : {std::pair("8.0", "90a"), {"9.0", "90a"}, {"6.3", "62"}, {"2.3", "20"}}) {
    std::string text = fmt::format(".version {} .target sm_{} {}{}", version, target, address_size, snippet);
    Diagnostics diagnostics;
    ir::check_module(file.name, text, diagnostics);
    if (diagnostics.errors().size() >= fewest) continue;
    fewest = diagnostics.errors().size();
    file.text = std::move(text);
    if (fewest == 0) return;
  }
}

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

bool is_narrow(const ir::Parameter& parameter) {
  return !parameter.is_array && parameter.components == 1 &&
         (parameter.type == Type::kPred || (isa::is_integer(parameter.type) && isa::bits_of(parameter.type) < 32));
}

/// The caller's side of one of the function's parameters.
struct Actual {
  const ir::Parameter& formal;
  std::string name;

  Type piece_type() const {
    return formal.is_array && formal.size % 4 == 0 && formal.alignment >= 4 && isa::bytes_of(formal.type) == 1
               ? Type::kB32
               : formal.type;
  }
  uint32_t piece_size() const { return isa::bytes_of(piece_type()); }
  uint64_t pieces() const { return formal.size / piece_size(); }
  std::string piece(uint64_t i) const {
    if (formal.is_array) return fmt::format("{}${}", name, i);
    return formal.components > 1 ? fmt::format("{}.{}", name, "xyzw"[i]) : name;
  }

  void declare(Harness& harness) const {
    const std::string_view type = isa::name_of(formal.type);
    if (!formal.is_array)
      return harness.add_line(fmt::format(
          ".reg {}.{} {};", formal.components > 1 ? fmt::format(".v{} ", formal.components) : "", type, name));
    harness.add_line(fmt::format(".param .align {} .{} {}[{}]; .reg .{} {}$<{}>;", formal.alignment, type, name,
                                 formal.size / isa::bytes_of(formal.type), isa::name_of(piece_type()), name, pieces()));
  }

  void load_from(Harness& harness, std::string_view parameter) const {
    if (formal.type == Type::kPred) {
      return harness.add_line(
          fmt::format("{{ .reg .b16 ptxrun$flag; ld.param.u8 ptxrun$flag, [{}]; setp.ne.b16 {}, ptxrun$flag, 0; }}",
                      parameter, name));
    }
    for (uint64_t i = 0; i < pieces(); ++i) {
      harness.add_line(
          fmt::format("ld.param.b{} {}, [{}+{}];", 8 * piece_size(), piece(i), parameter, i * piece_size()));
      if (formal.is_array)
        harness.add_line(fmt::format("st.param.b{} [{}+{}], {};", 8 * piece_size(), name, i * piece_size(), piece(i)));
    }
  }

  void show(Harness& harness) const {
    std::vector<std::string> registers;
    for (uint64_t i = 0; i < pieces(); ++i) {
      registers.push_back(piece(i));
      if (formal.is_array)
        harness.add_line(fmt::format("ld.param.b{} {}, [{}+{}];", 8 * piece_size(), piece(i), name, i * piece_size()));
    }
    harness.add_result(std::string(formal.name), piece_type(), registers);
  }
};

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
  const auto& [results, inputs] = function.signature;
  if (values.size() != inputs.size())
    throw BadInput(fmt::format("{} takes {} arguments, not {}", function.name, inputs.size(), values.size()));

  Harness harness(launch);
  std::vector<std::string> input_names;
  for (size_t i = 0; i < inputs.size(); ++i) {
    add_argument(launch, typed_argument(inputs[i], values[i]), {});
    ir::Parameter formal = inputs[i];
    const size_t size = launch.arguments.back().bytes.size();
    if (formal.size == 0) formal.size = size;
    if (size != formal.size)
      throw BadInput(
          fmt::format("'{}' has {} bytes, but parameter {} has {}", values[i], size, formal.name, formal.size));
    if (formal.type != Type::kPred) check_argument_type(launch.arguments.back(), formal, i + 1);
    const Actual actual{formal, input_names.emplace_back(fmt::format("ptxrun$input{}", i))};
    actual.declare(harness);
    actual.load_from(harness, harness.add_parameter());
  }
  std::vector<std::string> result_names;
  for (size_t i = 0; i < results.size(); ++i)
    Actual{results[i], result_names.emplace_back(fmt::format("ptxrun$result{}", i))}.declare(harness);
  harness.add_line(
      fmt::format("call ({}), {}, ({});", fmt::join(result_names, ", "), function.name, fmt::join(input_names, ", ")));
  for (size_t i = 0; i < results.size(); ++i) Actual{results[i], result_names[i]}.show(harness);
  const auto& modules = program->modules();
  const auto defining = std::ranges::find_if(modules, [&](const auto& each) { return each.get() == function.module; });
  PtxFile& home = launch.files[static_cast<size_t>(defining - modules.begin())];
  // A function with two results turns off the calling convention, under which a call cannot pass a .pred or a .u16.
  if (results.size() < 2 && (std::ranges::any_of(results, is_narrow) || std::ranges::any_of(inputs, is_narrow)))
    harness.add_function(".func (.reg .b32 ptxrun$a, .reg .b32 ptxrun$b) ptxrun$two_results() { ret; }");
  return flags.cross_check ? harness.cross_check(flags, home, std::string(function.name)) : harness.run(flags, home);
}

}  // namespace ptxrun::cli
