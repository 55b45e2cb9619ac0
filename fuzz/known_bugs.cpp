#include "fuzz/known_bugs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "interp/launch/toml_file.h"

namespace ptxrun::fuzz {

constexpr int64_t kKnownBugsFormat = 1;
/// std::regex recurses for each level of brackets.
constexpr size_t kLongestPattern = 4096;

void KnownBugs::read(const std::filesystem::path& path) {
  const TomlFile file(path, kKnownBugsFormat, {"bug"});
  const toml::node* const list = file.find("bug");
  if (list == nullptr) return;
  if (!list->is_array_of_tables()) file.fail(*list, "each bug is a table, under [[bug]]");
  for (const toml::node& entry : *list->as_array()) {
    Bug& bug = bugs_.emplace_back();
    for (const auto& [key, value] : *entry.as_table()) {
      if (key == "name" || key == "signature") {
        (key == "name" ? bug.name : bug.signature) = file.as_text(value, key.str());
        continue;
      }
      if (key == "regression") {
        if (!value.is_boolean()) file.fail(value, "'regression' is true or false");
        bug.is_regression = value.as_boolean()->get();
        continue;
      }
      if (key != "patterns")
        file.fail(value, fmt::format("unknown key '{}'; a bug has a name, and a signature or patterns", key.str()));
      if (!value.is_array()) file.fail(value, "'patterns' is a list of regular expressions");
      for (const toml::node& pattern : *value.as_array()) try {
          const std::string text = file.as_text(pattern, key.str());
          if (text.size() > kLongestPattern)
            file.fail(pattern, fmt::format("a pattern has at most {} bytes", kLongestPattern));
          bug.patterns.emplace_back(text);
        } catch (const std::regex_error& error) {
          file.fail(pattern, fmt::format("this is not a regular expression: {}", error.what()));
        }
    }
    if (bug.name.empty() || bug.signature.empty() == bug.patterns.empty())
      file.fail(entry, "a bug has a name, and either a signature or patterns");
  }
}

std::string KnownBugs::name_of(const Finding& finding) const {
  const std::string signature = finding.signature();
  std::vector<std::string> lines = {fmt::format("{} at {}", finding.symptom, fmt::join(finding.subjects, " and "))};
  lines.insert(lines.end(), finding.instructions.begin(), finding.instructions.end());
  for (const Bug& bug : bugs_) {
    if (finding.standing == Standing::kRegression && !bug.is_regression) continue;
    auto pattern = bug.patterns.begin();
    for (const std::string& line : lines) {
      if (pattern != bug.patterns.end() && std::regex_search(line, *pattern)) ++pattern;
    }
    if (bug.patterns.empty() ? bug.signature == signature : pattern == bug.patterns.end()) return bug.name;
  }
  return "";
}

}  // namespace ptxrun::fuzz
