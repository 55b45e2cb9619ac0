#include "interp/launch/inputs/cuda_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "grammar/lexer.h"
#include "interp/launch/inputs/source_types.h"
#include "support/source_names.h"

namespace ptxrun {
namespace {

// This makes __device__ imply `used`, but only in the user's own file: in a library's templates, it would cause errors.
constexpr std::string_view kKeepAll = R"(
#define PTXRUN_SECOND(first, second, ...) second
#define PTXRUN_CHOOSE(...) PTXRUN_SECOND(__VA_ARGS__, , )
#define PTXRUN_JOIN(level) PTXRUN_LEVEL_##level
#define PTXRUN_AT(level) PTXRUN_CHOOSE(PTXRUN_JOIN(level))
#define PTXRUN_LEVEL_{} , __attribute__((used))
#undef __device__
#define __device__ __attribute__((device)) PTXRUN_AT(__INCLUDE_LEVEL__)
)";

// A variable that holds a function's address keeps that function, and its initializer shows the symbol. The symbol of
// an instance of ptxrun_types shows the function's types, which its own lacks for the result and under extern "C".
constexpr std::string_view kKeepingTools = R"(
#line 1 "<ptxrun>"
template <class... P> struct ptxrun_taking {
  template <class R> static constexpr __host__ __device__ auto of(R (*f)(P...)) -> decltype(f) { return f; }
  template <class R, class C> static constexpr __host__ __device__ auto of(R (C::*f)(P...)) -> decltype(f) { return f; }
  template <class R, class C> static constexpr __host__ __device__ auto of(R (C::*f)(P...) const) -> decltype(f) { return f; }
};
template <class... T> __device__ void ptxrun_types() {}
typedef void (*ptxrun_tag)();
template <class R, class... P> constexpr __device__ ptxrun_tag ptxrun_tag_of(R (*)(P...)) { return ptxrun_types<R, P...>; }
template <class R, class C, class... P> constexpr __device__ ptxrun_tag ptxrun_tag_of(R (C::*)(P...)) { return ptxrun_types<R, C*, P...>; }
template <class R, class C, class... P> constexpr __device__ ptxrun_tag ptxrun_tag_of(R (C::*)(P...) const) { return ptxrun_types<R, C*, P...>; }
)";

std::string inclusion_of(const InputFile& file) {
  if (!file.is_on_disk()) {
    const bool is_plain = file.name() != "-" && file.name().find_first_of("\"\\\n") == std::string::npos;
    return fmt::format("#line 1 \"{}\"\n{}\n", is_plain ? file.name() : "<input>", without_file_marks(file.content()));
  }
  std::filesystem::path absolute;
  for (const std::filesystem::path& part : std::filesystem::absolute(file.name())) {
    if (part != ".") absolute /= part;
  }
  // An #include has no escapes, only two kinds of quotes.
  const std::string path = absolute.string();
  if (path.find_first_of("\"\n\r") == std::string::npos) return fmt::format("#include \"{}\"\n", path);
  if (path.find_first_of(">\n\r") == std::string::npos) return fmt::format("#include <{}>\n", path);
  throw BadInput(fmt::format("a compiler cannot read {}, whose path has a line break, or both \" and >", file.name()));
}

/// The expression for the address of "f", "ns::f<4>" or "f(int, float)".
std::string address_of(std::string_view name) {
  const size_t list = parameter_list_in(name);
  if (list == name.size()) return fmt::format("&{}", name);
  const std::string_view parameters = trim(name.substr(list + 1, name.size() - list - 2));
  const std::string_view function = contains(name, "operator") ? name.substr(0, list) : qualified_name_in(name);
  return fmt::format("ptxrun_taking<{}>::of(&{})", parameters == "void" ? "" : parameters,
                     function.empty() ? name.substr(0, list) : function);
}

/// What C++ source calls the function that has this symbol.
std::string source_name_of(std::string_view symbol) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string name = demangled(symbol);
  for (size_t at = name.find(kAnonymous); at != std::string::npos; at = name.find(kAnonymous))
    name.erase(at, kAnonymous.size());
  if (name.ends_with(") const")) name.erase(name.rfind(' '));
  return name;
}

std::string_view initializer_of(std::span<const PtxSymbol> symbols, std::string_view variable) {
  const auto found = std::ranges::find(symbols, variable, &PtxSymbol::name);
  if (found == symbols.end()) return "";
  syntax::Lexer lexer(split_once(found->text, '=').second);
  const std::string_view first = lexer.next();
  return first == "{" ? lexer.next() : first;
}

/// The functions' addresses must not stay taken, as that would change which functions an indirect call may reach.
std::string without_tools(std::string_view ptx, std::span<const PtxSymbol> symbols) {
  std::string rest;
  const auto* copied = ptx.begin();
  for (const PtxSymbol& symbol : symbols) {
    if (!symbol.name.starts_with("ptxrun_kept") && !symbol.name.starts_with("_Z12ptxrun_types")) continue;
    rest.append(copied, symbol.text.begin());
    copied = symbol.text.end();
  }
  return rest.append(copied, ptx.end());
}

/// The errors on the line that takes the address. Those on the next line follow from them.
std::string_view errors_about_name(std::string_view diagnostics) {
  diagnostics.remove_prefix(std::min(diagnostics.find("<name>(1): error"), diagnostics.size()));
  return trim(diagnostics.substr(0, diagnostics.find("<name>(2)")));
}

}  // namespace

CudaSource::CudaSource(const InputFile& file, const InputOptions& options, bool is_linked)
    : file_(file), compiler_(options, file.name()), is_linked_(is_linked) {}

CudaSource::Compiled CudaSource::attempt(const std::string& name, bool keeps_all) const {
  // The symbols of static functions are made from the first external name, or if there is none, from the process.
  StableHash hash;
  hash.add(as_bytes(file_.content()));
  std::string text = compiler_.is_nvrtc() ? "__device__ " : "";
  text += fmt::format("int ptxrun_kept_{:08x} = 0;\n", hash.value() >> 32);
  if (keeps_all) text += fmt::format(kKeepAll, compiler_.include_level() + (file_.is_on_disk() ? 1 : 0));
  text += inclusion_of(file_);
  std::vector<std::string> names = file_.kept_names;
  if (!name.empty()) names.push_back(name);
  if (!names.empty()) text += kKeepingTools;
  for (size_t i = 0; i < names.size(); ++i)
    text += fmt::format("#line 1 \"<name>\"\n__device__ auto ptxrun_kept{} = {};\n", i, address_of(names[i]));
  if (!name.empty()) text += fmt::format("__device__ auto ptxrun_kept_types = ptxrun_tag_of({});\n", address_of(name));

  std::vector<std::string> flags;
  if (is_linked_) flags.emplace_back("-rdc=true");
  if (!file_.is_on_disk()) flags.emplace_back("-I.");
  if (keeps_all) flags.emplace_back("-w");
  CudaCompiler::Result result = compiler_.compile(text, file_.name(), std::move(flags));
  Compiled compiled{{fmt::format("<PTX of {}>", file_.name()), std::move(result.ptx)}, std::move(result.diagnostics)};
  if (names.empty() && !compiler_.is_nvrtc()) return compiled;

  const std::vector<PtxSymbol> symbols = symbols_in(compiled.ptx.text);
  if (!name.empty()) {
    compiled.symbol = initializer_of(symbols, fmt::format("ptxrun_kept{}", names.size() - 1));
    compiled.types = template_arguments_in(demangled(initializer_of(symbols, "ptxrun_kept_types")));
    compiled.exact_name = name;
  }
  // The debug information of -G refers to the tools.
  if (!contains(compiled.ptx.text, ".debug_info")) compiled.ptx.text = without_tools(compiled.ptx.text, symbols);
  return compiled;
}

CudaSource::Compiled CudaSource::attempt_with(SymbolKind kind, const std::string& name) const {
  // The name becomes part of the source, where it must stay one expression.
  if (name.starts_with("_Z") || name.find_first_of(";{}#\"\\\n\r") != std::string::npos) return {};
  Compiled compiled = attempt(name, false);
  const std::vector<PtxSymbol> symbols = symbols_in(compiled.ptx.text);
  const auto found =
      std::ranges::find_if(symbols, [&](const auto& each) { return each.is_defined && each.name == compiled.symbol; });
  if (found == symbols.end()) compiled.symbol.clear();
  if (found != symbols.end() && found->kind != kind) {
    throw BadInput(found->kind == SymbolKind::kKernel
                       ? fmt::format("{} is a kernel; use 'ptxrun run'", name)
                       : fmt::format("{} is a __device__ function; use 'ptxrun call'", name));
  }
  return compiled;
}

CudaSource::Compiled CudaSource::compile() const {
  Compiled compiled = attempt("", false);
  if (!compiled.ptx.text.empty()) return compiled;
  throw CompileError(fmt::format(
      "{} cannot compile {}:\n{}{}", compiler_.is_nvrtc() ? "NVRTC" : "nvcc", file_.name(), compiled.warnings,
      compiler_.is_nvrtc()
          ? "\nNVRTC takes only device code. For a file with host code or the host's headers, use nvcc."
          : ""));
}

CudaSource::Compiled CudaSource::compile_all() const {
  Compiled compiled = attempt("", true);
  return compiled.ptx.text.empty() ? compile() : compiled;
}

CudaSource::Compiled CudaSource::compile_with(SymbolKind kind, const std::string& name) const {
  Compiled exact = attempt_with(kind, name);
  if (!exact.symbol.empty()) return exact;
  Compiled plain = compile();
  const PtxFile all = kind == SymbolKind::kFunction ? compile_all().ptx : plain.ptx;
  const std::vector<std::string_view> names = names_defined(symbols_in(all.text), kind);
  const std::vector<std::string_view> found = symbols_named(name, names);
  if (found.empty()) {
    plain.why_missing = explain_missing({&all, 1}, kind, name);
    // For an unknown name the list says more, but a template's arguments may be wrong in many ways.
    const std::string_view errors = errors_about_name(exact.warnings);
    if (!errors.empty() && (contains(name, "<") || !contains(errors, "is undefined")))
      plain.why_missing += fmt::format("\nAsked for its address, the compiler says:\n{}", errors);
    return plain;
  }
  const std::string symbol(choose_symbol(name, names, name_of(kind)));
  const std::string source_name = source_name_of(symbol);
  if (Compiled named = attempt_with(kind, source_name); kind == SymbolKind::kFunction && !named.symbol.empty()) {
    // The compiler knew the name, and still could not choose. The other overloads are in headers, or are templates.
    if (qualified_name_in(source_name) == name && source_name != name)
      throw BadInput(fmt::format("'{}' is overloaded; add the parameters of the one that is meant, as in '{}'", name,
                                 source_name));
    return named;
  }
  // The like of a private member has no name that works outside its class, but it may have been compiled anyway.
  if (std::ranges::count(names_defined(symbols_in(plain.ptx.text), kind), symbol) == 0) plain.ptx = all;
  plain.symbol = symbol;
  return plain;
}

std::string explain_missing(std::span<const PtxFile> files, SymbolKind kind, std::string_view name) {
  std::string list;
  for (const PtxFile& file : files) {
    for (const std::string_view symbol : names_defined(symbols_in(file.text), kind)) list += "\n  " + demangled(symbol);
  }
  const std::string_view hint =
      kind == SymbolKind::kKernel
          ? "A template needs its namespaces and its arguments, as in --kernel 'ns::fill<float, 4>'."
          : "A template, or a function in a header, needs its whole name, as in 'ns::twice<float>' or 'clamp(int, "
            "int)'.";
  return fmt::format("there is no {}{}{}{}\n{}", name_of(kind), name.empty() ? "" : fmt::format(" '{}'", name),
                     list.empty() ? "" : fmt::format("; the {}s are:", name_of(kind)), list,
                     kind == SymbolKind::kVariable ? "" : hint);
}

}  // namespace ptxrun
