#include "api/cpp/load_request.h"

#include "api/cpp/common.h"
#include "interp/isa/compilers.h"

namespace ptxrun::library {

LoadRequest::LoadRequest(std::span<const detail::Source> sources, const char* const* words)
    : inputs(read_inputs(sources)) {
  for (; *words != nullptr; ++words) {
    const auto [key, value] = split_once(*words, '=');
    if (key == "kind" && value != "kernel")
      wanted.kind = value == "function" ? SymbolKind::kFunction : SymbolKind::kVariable;
    if (key == "name") wanted.name = value;
    if (key == "nvcc") options.compiler = value;
    if (key == "compiler") compiler = isa::release_named(value);
    if (key == "flag") options.flags.emplace_back(value);
    if (key == "folder") options.folder = value;
    if (key == "packages") options.package_folders.emplace_back(value);
    if (key == "module") options.module = parse_number<size_t>(value).value_or(0);
    if (key == "gpu") options.gpu = &isa::profile_named(value);
    if (key == "suppressions") suppressions.read(value);
    if (key == "loaded") loaded.emplace_back(value);
    if (key == "kept") {
      const auto [index, name] = split_once(value, ' ');
      inputs.at(parse_number<size_t>(index).value_or(0)).kept_names.emplace_back(name);
    }
  }
}

}  // namespace ptxrun::library
