#include "interp/snippet.h"

#include <fmt/format.h>

#include "grammar/lexer.h"
#include "grammar/syntax_hints.h"
#include "interp/ir/checker.h"
#include "support/files.h"

namespace ptxrun {
namespace {

bool has_header(const PtxFile& file) {
  syntax::Lexer lexer(file.clean_text());
  std::string_view token = lexer.next();
  while (!token.empty() && token != ".version" && token != ".target") token = lexer.next();
  return !token.empty() || syntax::explain_foreign_file(file.clean_text());
}

}  // namespace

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

}  // namespace ptxrun
