#include "cli/sarif.h"

#include <fmt/format.h>

#include <set>

#include "interp/sanitize/places.h"
#include "support/bytes.h"
#include "support/stable_hash.h"
#include "support/text.h"

namespace ptxrun::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSourceRoot = "%SRCROOT%";

fs::path checkout_root() {
  std::error_code ignored;
  fs::path current = fs::current_path(ignored);
  for (fs::path folder = current; folder.has_relative_path(); folder = folder.parent_path()) {
    if (exists(folder / ".git", ignored)) return folder;
  }
  return current;
}

std::string percent_encoded(std::string_view path) {
  std::string uri;
  for (const char each : path) {
    const auto byte = static_cast<unsigned char>(each);
    const bool is_plain = (byte < 0x80 && std::isalnum(byte) != 0) || contains("/-._~", {&each, 1});
    uri += is_plain ? std::string(1, each) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

Json sarif_text(std::string_view text) { return {{"text", text}}; }

/// Empty if the file cannot be read.
std::string_view text_at(const sanitize::SourcePlace& place) {
  const std::vector<std::string>& lines = source_lines(place.file);
  return place.line != 0 && place.line <= lines.size() ? trim(lines[place.line - 1]) : "";
}

class SarifRun {
 public:
  void add(const sanitize::Summary::Bug& bug) {
    const sanitize::Report& report = bug.report;
    Json related = Json::array();
    std::string message = report.message + '.';
    for (const sanitize::Report::Side& side : std::span(report.sides).subspan(1)) {
      const size_t id = related.size() + 1;
      related.push_back(location_of(side));
      related.back()["id"] = id;
      message += fmt::format(" See [{}]({}).", link_text(side.role), id);
    }
    if (!report.hint.empty()) message += fmt::format(" Hint: {}.", report.hint);
    const size_t rule = rule_for(bug.kind);
    results_.push_back({{"ruleId", rules_[rule]["id"]},
                        {"ruleIndex", rule},
                        {"level", "error"},
                        {"message", sarif_text(fmt::format("{}: {}", bug.kind, message))},
                        {"locations", Json::array({location_of(report.sides.front())})},
                        {"relatedLocations", std::move(related)},
                        {"occurrenceCount", report.count},
                        {"partialFingerprints", {{"ptxrunSourceLines/v1", fingerprint_of(bug)}}},
                        {"properties", {{"kernels", bug.kernels}, {"schedule", bug.schedule}}}});
  }

  Json json(const Json& invocation) const {
    return {{"tool", {{"driver", {{"name", "ptxrun"}, {"version", PTXRUN_VERSION}, {"rules", rules_}}}}},
            {"invocations", Json::array({invocation})},
            {"originalUriBaseIds", {{kSourceRoot, {{"uri", "file://" + percent_encoded((root_ / "").string())}}}}},
            {"results", results_}};
  }

 private:
  static std::string link_text(std::string text) {
    for (const std::string mark : {"\\", "[", "]"}) replace_all(text, mark, '\\' + mark);
    return text;
  }

  size_t rule_for(const std::string& kind) {
    const auto [entry, is_new] = rule_indexes_.try_emplace(kind, rules_.size());
    if (!is_new) return entry->second;
    std::string id = kind;
    std::ranges::replace(id, ' ', '-');
    rules_.push_back(
        {{"id", id},
         {"shortDescription", sarif_text("CUDA: " + kind)},
         {"fullDescription", sarif_text(fmt::format("ptxrun's sanitizer has a finding of kind '{}'.", kind))},
         {"help", sarif_text("Run the program under `ptxrun exec --sanitize` to see the threads involved.")},
         {"defaultConfiguration", {{"level", "error"}}},
         {"properties", {{"tags", Json::array({"correctness", "cuda"})}}}});
    return entry->second;
  }

  Json artifact_at(const fs::path& file) const {
    std::error_code ignored;
    const fs::path whole = fs::weakly_canonical(fs::absolute(file, ignored), ignored);
    const fs::path relative = whole.lexically_relative(root_);
    if (relative.empty() || *relative.begin() == "..") return {{"uri", "file://" + percent_encoded(whole.string())}};
    return {{"uri", percent_encoded(relative.string())}, {"uriBaseId", kSourceRoot}};
  }

  Json location_of(const sanitize::Report::Side& side) const {
    const sanitize::SourcePlace place = sanitize::own_place_of(side);
    Json physical = {{"artifactLocation", artifact_at(place.line != 0 ? place.file : side.frame.file)}};
    if (place.line != 0) physical["region"] = {{"startLine", place.line}};
    Json location = {{"physicalLocation", std::move(physical)}, {"message", sarif_text(side.role)}};
    if (const std::string& symbol = side.kernel.empty() ? side.host_function : side.kernel; !symbol.empty()) {
      const Json function = {{"fullyQualifiedName", display_name(symbol)}, {"kind", "function"}};
      location["logicalLocations"] = Json::array({function});
    }
    return location;
  }

  /// It stays the same when lines move, and in another checkout.
  std::string fingerprint_of(const sanitize::Summary::Bug& bug) {
    std::set<std::string> parts = {bug.kind};
    for (const sanitize::Report::Side& side : bug.report.sides) {
      const sanitize::SourcePlace place = sanitize::own_place_of(side);
      const fs::path file = place.line != 0 ? place.file : side.frame.file;
      parts.insert(fmt::format("{}\n{}\n{}", file.filename().string(), text_at(place),
                               base_name(side.kernel.empty() ? side.host_function : side.kernel)));
    }
    StableHash hash;
    for (const std::string& part : parts) hash.add(as_bytes(part));
    return fmt::format("{:016x}:{}", hash.value(), ++fingerprints_[hash.value()]);
  }

  fs::path root_ = checkout_root();
  Json rules_ = Json::array();
  Json results_ = Json::array();
  std::map<std::string, size_t> rule_indexes_;
  std::map<uint64_t, size_t> fingerprints_;  ///< How many results have each hash.
};

}  // namespace

Json sarif_log_of(const sanitize::Summary& summary, bool has_program_succeeded) {
  SarifRun run;
  for (const sanitize::Summary::Bug& bug : summary.found) run.add(bug);
  Json notices = Json::array();
  for (const sanitize::Summary::Bug& work : summary.unchecked)
    notices.push_back({{"level", "error"}, {"message", sarif_text(work.title())}});
  if (!has_program_succeeded) notices.push_back({{"level", "warning"}, {"message", sarif_text("the program failed")}});
  const Json invocation = {{"executionSuccessful", summary.unchecked.empty()}, {"toolExecutionNotifications", notices}};
  return {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
          {"version", "2.1.0"},
          {"runs", Json::array({run.json(invocation)})}};
}

}  // namespace ptxrun::cli
