#include "fuzz/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxrun::fuzz {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int kJournalFormat = 1;

// A word that is not known reads as the first, so that it fails the campaign.
NLOHMANN_JSON_SERIALIZE_ENUM(Standing, {{Standing::kNoBaseline, nullptr},
                                        {Standing::kRegression, "regression"},
                                        {Standing::kShared, "shared"},
                                        {Standing::kUnsure, "unsure"}})

void to_json(json& out, const Finding& finding) {
  out = {{"seed", finding.seed},
         {"program", finding.program},
         {"symptom", finding.symptom},
         {"subjects", finding.subjects},
         {"instructions", finding.instructions},
         {"reduction_seconds", finding.reduction_seconds}};
  if (finding.standing != Standing::kNoBaseline) out["standing"] = finding.standing;
  if (!finding.doubt.empty()) out["doubt"] = finding.doubt;
  if (!finding.original.empty()) out["original"] = finding.original;
  if (finding.is_original) out["is_original"] = true;
}

void from_json(const json& in, Finding& finding) {
  in.at("seed").get_to(finding.seed);
  in.at("program").get_to(finding.program);
  in.at("symptom").get_to(finding.symptom);
  in.at("subjects").get_to(finding.subjects);
  in.at("instructions").get_to(finding.instructions);
  in.at("reduction_seconds").get_to(finding.reduction_seconds);
  finding.standing = in.value("standing", Standing::kNoBaseline);
  finding.doubt = in.value("doubt", "");
  finding.original = in.value("original", "");
  finding.is_original = in.value("is_original", false);
}

void to_json(json& out, const Batch& batch) {
  out = {{"seed", batch.seed}, {"programs", batch.programs}, {"findings", batch.findings}};
  if (!batch.originals.empty()) out["originals"] = batch.originals;
}

void from_json(const json& in, Batch& batch) {
  in.at("seed").get_to(batch.seed);
  in.at("programs").get_to(batch.programs);
  in.at("findings").get_to(batch.findings);
  batch.originals = in.value("originals", std::vector<uint64_t>());
}

namespace {

std::string one_line(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

}  // namespace

std::string Batch::encode() const { return one_line(*this); }

std::optional<Batch> Batch::decode(std::string_view text) try {
  return json::parse(text).get<Batch>();
} catch (const json::exception&) {
  return std::nullopt;
}

Journal::Journal(fs::path folder) : folder_(std::move(folder)) { read(); }

Journal::Journal(fs::path folder, const std::string& settings) : folder_(std::move(folder)), settings_(settings) {
  fs::create_directories(folder_);
  const fs::path path = path_in(folder_);
  descriptor_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw BadInput(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw BadInput(fmt::format("another campaign is running in {}", folder_.string()));
  const std::string whole = read();
  if (settings_ != settings)
    throw BadInput(fmt::format("{} holds a campaign on {}, not on {}; choose another folder", folder_.string(),
                               settings_, settings));
  fs::resize_file(path, whole.size());
  if (whole.empty()) append(one_line({{"format", kJournalFormat}, {"settings", settings_}}));
  if (!whole.empty() && !whole.ends_with('\n')) append("");
}

Journal::~Journal() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::string Journal::read() {
  const std::string path = path_in(folder_).string();
  std::string text = read_file(path);
  // A last line with no newline was cut short by a kill, unless it is valid and an editor has dropped the newline.
  const size_t last = text.rfind('\n') + 1;
  const std::string_view tail = std::string_view(text).substr(last);
  if ((last > 0 || (tail.starts_with('{') && !contains(tail, "\r"))) && !json::accept(tail)) text.resize(last);
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    if (++number == 1) {
      const json header = json::parse(line, nullptr, false);
      if (!header.contains("format") || !header.contains("settings") || !header["settings"].is_string())
        throw BadInput(fmt::format("{} is not the journal of a campaign", path));
      if (header["format"] != kJournalFormat) throw BadInput(fmt::format("{} needs a newer ptxrun", path));
      settings_ = header["settings"];
    } else if (std::optional<Batch> batch = Batch::decode(line)) {
      remember(std::move(*batch));
    } else if (!trim(line).empty()) {
      throw BadInput(
          fmt::format("{}:{}: this line is damaged; delete it, and its programs will run again", path, number));
    }
  }
  return text;
}

void Journal::append(const std::string& line) const {
  if (dprintf(descriptor_, "%s\n", line.c_str()) < 0)
    throw BadInput(fmt::format("cannot write {}: {}", path_in(folder_).string(), std::strerror(errno)));
}

void Journal::drop_already_tested(Batch& batch) const {
  std::erase_if(batch.programs, [&](uint64_t program) { return has(batch.seed, program); });
  std::erase_if(batch.originals, [&](uint64_t index) { return has_original(index); });
  std::erase_if(batch.findings, [&](const Finding& finding) {
    return finding.is_original ? has_original(finding.program) : has(finding.seed, finding.program);
  });
}

void Journal::remember(Batch batch) {
  drop_already_tested(batch);
  for (const uint64_t program : batch.programs) tested_.emplace(batch.seed, program);
  tested_originals_.insert(batch.originals.begin(), batch.originals.end());
  batches_.push_back(std::move(batch));
}

void Journal::add(Batch batch) {
  append(batch.encode());
  remember(std::move(batch));
}

void Journal::merge(const Journal& other) {
  for (Batch batch : other.batches_) {
    drop_already_tested(batch);
    for (const Finding& finding : batch.findings) {
      for (const fs::path& part : {finding.folder(), finding.reduced_folder()}) {
        if (!fs::exists(other.folder_ / part)) continue;
        fs::create_directories(folder_ / part);
        for (const auto& entry : fs::directory_iterator(other.folder_ / part)) {
          const fs::path& file = entry.path();
          // A job that was killed may have left a temporary file.
          if (file.extension() != ".tmp") write_file(folder_ / part / file.filename(), read_file(file));
        }
      }
    }
    if (!batch.empty()) add(std::move(batch));
  }
}

}  // namespace ptxrun::fuzz
