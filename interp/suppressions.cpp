#include "interp/suppressions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <set>

#include "interp/launch/toml_file.h"
#include "interp/sanitize/places.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/output_file.h"
#include "support/source_names.h"
#include "support/text.h"

namespace ptxrun::sanitize {
namespace {

constexpr int64_t kSuppressionsFormat = 1;
constexpr std::string_view kEntryHeading = "[[suppress]]";

bool is_like(std::string_view text, const std::string& pattern) {
  return text == pattern || fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
}

/// Whether the text, or any part of it that follows a separator, matches.
bool has_tail_like(std::string_view text, std::string_view separator, const std::string& pattern) {
  while (!is_like(text, pattern)) {
    if (!contains(text, separator)) return false;
    text.remove_prefix(text.find(separator) + separator.size());
  }
  return true;
}

bool is_named(std::string_view symbol, const std::string& pattern) {
  if (symbol.empty()) return false;
  const std::string signature = demangled(symbol);
  return is_like(symbol, pattern) || is_like(signature, pattern) || is_like(qualified_name_in(signature), pattern) ||
         has_tail_like(base_name(symbol), "::", pattern) || !symbols_named(pattern, {&symbol, 1}).empty();
}

std::set<std::string_view> finding_kinds() {
  std::set<std::string_view> kinds(kind_names().begin(), kind_names().end());
  for (int kind = 0; kind <= static_cast<int>(FaultKind::kTensorMemoryLeak); ++kind)
    kinds.insert(name_of(static_cast<FaultKind>(kind)));
  kinds.insert(kLibraryFault);
  return kinds;
}

Suppression read_suppression(const TomlFile& file, const toml::node& table) {
  Suppression entry;
  const std::map<std::string_view, std::string*> patterns = {
      {"kind", &entry.kind}, {"kernel", &entry.kernel}, {"function", &entry.function}, {"file", &entry.file}};
  for (const auto& [key, value] : *table.as_table()) {
    if (const auto pattern = patterns.find(key.str()); pattern != patterns.end()) {
      *pattern->second = file.as_text(value, key.str());
      if (pattern->second->empty() || std::ranges::count(*pattern->second, '\0') != 0)
        file.fail(value, fmt::format("'{}' takes a name or a pattern, such as \"*\"", key.str()));
    } else if (key == "line") {
      entry.line = value.value_exact<int64_t>() > 0 ? value.value_or(uint32_t{0}) : 0;
      if (entry.line == 0) file.fail(value, "'line' takes the number of a line");
    } else if (key == "reason") {
      file.as_text(value, key.str());
    } else {
      file.fail(value,
                fmt::format("unknown key '{}'; the keys are kind, kernel, function, file, line, reason", key.str()));
    }
  }
  if (entry.line != 0 && entry.file.empty()) file.fail(table, "'line' needs 'file'");
  if (entry.settings().empty()) file.fail(table, "a suppression needs a kind, a kernel, a function or a file");
  const std::set<std::string_view> kinds = finding_kinds();
  if (!entry.kind.empty() && std::ranges::none_of(kinds, [&](auto kind) { return is_like(kind, entry.kind); }))
    file.fail(table, fmt::format("there is no kind '{}'; the kinds are {}", entry.kind, fmt::join(kinds, ", ")));
  return entry;
}

/// TOML holds only UTF-8.
std::string with_stand_ins(std::string text, char stand_in) {
  if (!fits_in_toml(text)) std::ranges::replace_if(text, [](char each) { return each < ' ' || each > '~'; }, stand_in);
  return text;
}

std::string pattern_for(std::string_view name) {
  std::string pattern;
  for (const char each : name) pattern += fmt::format("{}{}", contains("\\*?[", {&each, 1}) ? "\\" : "", each);
  return with_stand_ins(pattern, '*');
}

/// A path that still matches in another checkout.
std::string portable_path(const std::filesystem::path& path) {
  const std::filesystem::path relative = path.lexically_proximate(std::filesystem::current_path());
  return !relative.empty() && *relative.begin() == ".." ? path.filename() : relative;
}

/// It has no line, since lines move.
Suppression suppression_for(const Finding& finding) {
  const Report::Side& side = finding.report.sides.front();
  const SourcePlace place = own_place_of(side);
  const std::string file = place.line != 0 ? place.file : side.frame.file;
  Suppression entry{.kind = finding.kind, .kernel = pattern_for(base_name(finding.kernel()))};
  if (entry.kernel.empty())
    entry.function = pattern_for(base_name(side.host_function.empty() ? side.frame.function : side.host_function));
  // Names such as "<module>" are not files'.
  if (!file.starts_with('<')) entry.file = pattern_for(portable_path(file));
  return entry;
}

std::string text_of(const Suppression& entry) {
  return fmt::format("\n{}\n{}\n", kEntryHeading, fmt::join(entry.settings(), "\n"));
}

std::string heading_of_file() { return fmt::format("format = {}\n", kSuppressionsFormat); }

/// What is to stay of the file, with its last line ended.
std::string kept_text_of(const std::filesystem::path& path) {
  std::string text = is_regular_file(path) ? read_file(path) : "";
  text.erase(text.find_last_not_of('\0') + 1);
  if (without_file_marks(text).empty()) return heading_of_file();
  if (!text.ends_with('\n')) text += contains(text, "\r\n") ? "\r\n" : "\n";
  return text;
}

}  // namespace

bool Suppression::matches(const Finding& finding) const {
  const auto has_side = [&](const auto& is_it) { return std::ranges::any_of(finding.report.sides, is_it); };
  const auto is_in_kernel = [&](const Report::Side& side) { return is_named(side.kernel, kernel); };
  const auto is_in_function = [&](const Report::Side& side) {
    return is_named(side.frame.function, function) || is_named(side.host_function, function);
  };
  const auto is_in_file = [&](const Report::Side& side) {
    std::vector<SourcePlace> places = source_places_of(side);
    places.push_back({std::filesystem::path(side.frame.file).lexically_normal(), side.frame.line});
    return std::ranges::any_of(places, [&](const SourcePlace& place) {
      return (line == 0 || place.line == line) &&
             has_tail_like(place.file, "/", file.starts_with("./") ? file.substr(2) : file);
    });
  };
  return finding.can_be_suppressed() && (kind.empty() || is_like(finding.kind, kind)) &&
         (kernel.empty() || has_side(is_in_kernel)) && (function.empty() || has_side(is_in_function)) &&
         (file.empty() || has_side(is_in_file));
}

std::vector<std::string> Suppression::settings() const {
  std::vector<std::string> all;
  for (const auto& [key, pattern] :
       {std::pair("kind", &kind), {"kernel", &kernel}, {"function", &function}, {"file", &file}}) {
    if (!pattern->empty()) all.push_back(fmt::format("{} = {}", key, toml_string(*pattern)));
  }
  if (line != 0) all.push_back(fmt::format("line = {}", line));
  return all;
}

void Suppressions::read(const std::filesystem::path& path) {
  const TomlFile file(path, kSuppressionsFormat, {"suppress"});
  const toml::node* const list = file.find("suppress");
  if (list == nullptr) return;
  if (!list->is_array_of_tables()) file.fail(*list, fmt::format("each entry is a table, under {}", kEntryHeading));
  for (const toml::node& table : *list->as_array()) {
    entries_.push_back(read_suppression(file, table));
    entries_.back().origin = fmt::format("{}:{}", path.string(), table.source().begin.line);
  }
}

std::string Suppressions::text() const {
  std::string all = heading_of_file();
  for (const Suppression& entry : entries_) all += text_of(entry);
  return all;
}

Finding Suppressions::applied_to(Finding finding) const {
  for (uint32_t index = 0; index < entries_.size(); ++index) {
    if (entries_[index].matches(finding)) finding.suppressions.push_back(index);
  }
  return finding;
}

void check_suppressions_can_be_added(const std::filesystem::path& path) {
  if (!is_fifo(path)) std::ignore = OutputFile(path);
  if (!is_regular_file(path)) return;
  Suppressions().read(path);
  try {
    std::ignore = toml::parse(kept_text_of(path) + std::string(kEntryHeading));
  } catch (const toml::parse_error&) {
    throw BadInput(fmt::format("cannot add to {}: write each of its entries under {}", path.string(), kEntryHeading));
  }
}

size_t add_suppressions(const std::filesystem::path& path, std::span<const Finding> findings) {
  check_suppressions_can_be_added(path);
  Suppressions stored;
  if (is_regular_file(path)) stored.read(path);
  std::vector<Suppression> entries = stored.entries();
  std::string added;
  for (const Finding& finding : findings) {
    const auto has_it = [&](const Suppression& entry) { return entry.matches(finding); };
    if (!finding.can_be_suppressed() || finding.is_suppressed() || std::ranges::any_of(entries, has_it)) continue;
    added += text_of(entries.emplace_back(suppression_for(finding)));
    added += fmt::format("reason = {}\n", toml_string(with_stand_ins(finding.report.message, '?')));
  }
  const std::string kept = kept_text_of(path);
  if (contains(kept, "\r\n")) replace_all(added, "\n", "\r\n");
  if (!added.empty() || !is_regular_file(path)) write_file(path, kept + added);
  return entries.size() - stored.entries().size();
}

}  // namespace ptxrun::sanitize
