#include "grammar/syntax_hints.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "support/files.h"
#include "support/text.h"

namespace ptxrun::syntax {
namespace {

bool has_line_starting(std::string_view text, std::string_view word) {
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const size_t before = at == 0 ? std::string_view::npos : text.find_last_not_of(" \t", at - 1);
    if (before == std::string_view::npos || text[before] == '\n') return true;
  }
  return false;
}

std::string describe_token(const std::string& name) {
  if (name == "NAME") return "a name";
  if (name == "INTEGER") return "an integer";
  if (name == "FLOAT") return "a number with a decimal point";
  if (name == "STRING") return "a string";
  if (name == "DOT_WORD") return "a type or modifier";
  return name;
}

std::string hint_for(std::string_view before, std::string_view culprit) {
  if (culprit == "&" || culprit == "*") {
    return fmt::format(
        "operands must be registers or constants, with no '{}': load values with ld, and store the result with st",
        culprit);
  }
  if (culprit == "-" && !before.empty() && !contains(before, "+-") && !trim(before).ends_with('+'))
    return "write a negative offset as '+-': [base+-4]";
  if (culprit == "#") return "ptxas has no preprocessor: run cpp over the file first";
  if (culprit == "%" || culprit.starts_with('"') || culprit == "\\") {
    return "this looks like part of an inline asm string; give the PTX that nvcc -ptx makes of it";
  }
  if (contains(before, "[") && !contains(before, "]")) {
    return "an address is a register or a variable, plus at most a constant";
  }
  return {};
}

}  // namespace

std::optional<SourceError> explain_foreign_file(std::string_view text) {
  const std::string_view start = text.substr(0, 0);
  constexpr const char* kExtract = "extract its PTX with cuobjdump -ptx, or compile the source with nvcc -ptx";
  if (text.starts_with("\177ELF")) return SourceError{start, "this is a cubin or other ELF file, not PTX", kExtract};
  if (text.starts_with("\x50\xED\x55\xBA")) return SourceError{start, "this is a fatbin, not PTX", kExtract};
  if (is_utf16(text)) {
    return SourceError{start, "this file is UTF-16", "save it as UTF-8 or ASCII"};
  }
  if (!contains(text, ".target") && !has_line_starting(text, ".version") &&
      (contains(text, "__global__") || contains(text, "__device__") || contains(text, "#include"))) {
    return SourceError{start, "this is CUDA source, not PTX", "compile it first: nvcc -ptx -arch=sm_90 FILE"};
  }
  return std::nullopt;
}

SourceError explain_stray_label(std::string_view text, std::string_view name) {
  const bool is_debug_information = contains(text, ".debug_");
  return {name, "a label must be inside a function or a .section",
          is_debug_information
              ? "this is debug information outside its section, as rustc -g writes it, and ptxas refuses "
                "it too: build without -g (debug = false in Cargo's profile)"
              : "look for a '}' too many before it"};
}

SourceError explain_unexpected(std::string_view before, std::string_view culprit,
                               const std::vector<std::string>& expected) {
  if (culprit.starts_with("/*")) return {culprit.substr(0, 2), "this comment is never closed"};
  std::string message = fmt::format("unexpected '{}'", culprit.substr(0, 60));
  if (culprit.empty()) {
    message = "unexpected end of file";
  } else if (const auto byte = static_cast<unsigned char>(culprit.front()); byte < ' ' || byte > '~') {
    message = fmt::format("unexpected byte {:#04x}", byte);
    if (byte > '~')
      return {culprit, message,
              "outside comments and strings PTX is ASCII; pasted text may hold a no-break space or a curly quote"};
  }
  constexpr size_t kMostWorthListing = 4;
  if (!expected.empty() && expected.size() <= kMostWorthListing) {
    std::vector<std::string> described(expected.size());
    std::ranges::transform(expected, described.begin(), describe_token);
    message += fmt::format("; expected {}", fmt::join(described, " or "));
  }
  return {culprit, message, hint_for(before, culprit),
          culprit.starts_with('.') ? ErrorCause::kUnknownWord : ErrorCause::kOther};
}

}  // namespace ptxrun::syntax
