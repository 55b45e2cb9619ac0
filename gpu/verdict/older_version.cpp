#include "gpu/verdict/older_version.h"

#include "grammar/diagnostics.h"
#include "grammar/lexer.h"
#include "interp/compile.h"

namespace ptxrun {

std::string newest_version_in(std::string_view rejection) {
  constexpr std::string_view kMarker = "current version is '";
  const size_t at = rejection.find(kMarker);
  return at == std::string_view::npos ? "" : std::string(split_once(rejection.substr(at + kMarker.size()), '\'').first);
}

bool lower_version(std::string& text, const std::string& newest) {
  syntax::Lexer lexer(text);
  for (std::string_view token = lexer.next(); !token.empty() && !newest.empty(); token = lexer.next()) {
    if (token != ".version") continue;
    const std::string_view stated = lexer.next();
    if (parse_number<double>(stated) <= parse_number<double>(newest)) return false;
    text.replace(static_cast<size_t>(stated.data() - text.data()), stated.size(), newest);
    return true;
  }
  return false;
}

std::optional<Launch> with_version_at_most(Launch launch, const std::string& newest) try {
  bool changed = false;
  for (PtxFile& file : launch.files) changed |= lower_version(file.text, newest);
  if (changed) compile(launch.files);
  return launch;
} catch (const InvalidPtx&) {
  return std::nullopt;
}

}  // namespace ptxrun
