#include "interp/launch/compiler_choice.h"

#include <fmt/format.h>

#include <cstdlib>

#include "interp/launch/toml_file.h"
#include "support/errors.h"

namespace ptxrun {

std::optional<isa::CompilerRelease> compiler_in_environment() {
  const char* const name = std::getenv(kCompilerVariable);
  if (name == nullptr || *name == '\0') return std::nullopt;
  try {
    return isa::release_named(name);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{}: {}", kCompilerVariable, error.what()));
  }
}

std::optional<isa::CompilerRelease> compiler_named_in(const TomlFile& file) {
  const toml::node* const key = file.find("compiler");
  if (key == nullptr) return std::nullopt;
  const std::string name = file.as_text(*key, "compiler");
  try {
    return isa::release_named(name);
  } catch (const BadInput& error) {
    file.fail(*key, error.what());
  }
}

isa::CompilerRelease chosen_compiler(std::string_view name) {
  return name.empty() ? compiler_in_environment().value_or(isa::kNewestCompiler) : isa::release_named(name);
}

}  // namespace ptxrun
