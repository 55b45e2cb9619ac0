#include "cli/saved_report.h"

#include <fmt/format.h>

#include "cli/output.h"
#include "gpu/verdict/first_difference.h"
#include "interp/launch/values.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun::cli {
namespace {

namespace fs = std::filesystem;

std::string_view after(std::string_view text, std::string_view marker) {
  const size_t at = text.find(marker);
  return at == std::string_view::npos ? "" : text.substr(at + marker.size());
}

Dim3 position_after(std::string_view text, std::string_view marker) {
  std::vector<uint32_t> numbers;
  for (const std::string_view part : split(split_once(after(text, marker), ')').first, ','))
    numbers.push_back(parse_number<uint32_t>(part).value_or(0));
  numbers.resize(3);
  return {numbers[0], numbers[1], numbers[2]};
}

/// Finds the first case that has indented lines under it and is not an agreement.
SavedReport report_in_output(std::string_view text) {
  SavedReport report;
  for (std::string_view line : split(text, '\n')) {
    line = line.substr(0, line.find_last_not_of('\r') + 1);
    if (line.starts_with("  ")) {
      if (!report.case_name.empty()) report.text += fmt::format("{}\n", line);
    } else if (report.text.empty()) {
      const bool is_finding = contains(line, ": ") && !line.ends_with(": agreement");
      report.case_name = is_finding ? line.substr(0, line.rfind(": ")) : "";
    } else {
      break;
    }
  }
  report.is_unoptimized = contains(report.text, "only at level 0");
  return report.text.empty() ? SavedReport() : report;
}

SavedReport report_in_json(const Json& json) {
  if (json.contains("case")) return {json.at("case")};  // From reduce.
  for (const Json& each : json.at("cases")) {
    SavedReport report{each.at("case"), each.at("details"), each.value("failing_levels", Json()) == Json::array({0})};
    if (report.text.empty() || each.value("verdict", "") == "agreement") continue;
    const Json first = each.value("first_difference", Json::object());
    if (!first.contains("line")) return report;
    const auto position = [&](const char* key) {
      return Dim3{first.at(key).at(0), first.at(key).at(1), first.at(key).at(2)};
    };
    const auto bits = [&](const char* key) {
      return static_cast<uint64_t>(parse_value(isa::Type::kB64, first.value(key, "0")));
    };
    using Kind = FirstDifference::Kind;
    report.text += to_string(FirstDifference{
        first.contains("register") ? Kind::kValue : Kind::kPath, first.value("note", ""), first.at("file"),
        first.at("line"), first.at("instruction"), position("block"), position("thread"), first.at("execution"),
        first.value("register", ""), first.value("gpu", "").size() > 10 ? isa::Type::kB64 : isa::Type::kB32,
        bits("interpreter"), bits("gpu")});
    return report;
  }
  return {};
}

}  // namespace

debug::Finding finding_in(std::string_view text) {
  debug::Finding finding{std::string(text)};
  const std::vector<std::string_view> lines = split(text, '\n');
  for (size_t i = 0; i < lines.size(); ++i) {
    if (const size_t end = lines[i].find("]: interpreter "); end != std::string_view::npos && finding.element.empty())
      finding.element = trim(lines[i].substr(0, end + 1));
    const std::string_view location =
        after(lines[i], trim(lines[i]).starts_with("instruction: ") ? "instruction: " : "first difference: ");
    if (location.empty() || i + 1 == lines.size() || !trim(lines[i + 1]).starts_with("block (")) continue;
    finding.location = location.substr(0, location.find(": "));
    finding.block = position_after(lines[i + 1], "block (");
    finding.thread = position_after(lines[i + 1], "thread (");
    finding.execution = parse_number<uint64_t>(split_once(after(lines[i + 1], ", execution "), ':').first).value_or(1);
  }
  return finding;
}

SavedReport report_in_readme(std::string_view text) {
  const std::string_view rest = after(text, "a PTX interpreter. At level ");
  SavedReport report{.is_unoptimized = rest.starts_with('0')};
  for (const std::string_view line : split(rest.substr(0, rest.find("\n#")), '\n')) {
    if (line.starts_with("    ")) report.text += fmt::format("{}\n", line.substr(4, line.find_last_not_of('\r') - 3));
  }
  return report;
}

SavedReport read_report(const fs::path& file) {
  const std::string content = read_file(file);
  const std::string_view text = without_file_marks(content);
  if (file.filename() == "README.md") return {(file.parent_path() / "reduced.toml").string()};
  try {
    const SavedReport report = trim(text).starts_with('{') ? report_in_json(Json::parse(text)) : report_in_output(text);
    if (!report.case_name.empty()) return report;
  } catch (const Json::exception&) {
    throw BadInput(fmt::format("{} is not a report of diff, replay or reduce", file.string()));
  }
  throw BadInput(fmt::format("{} tells of no finding", file.string()));
}

}  // namespace ptxrun::cli
