#include "debug/listing.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/errors.h"
#include "support/files.h"

namespace ptxrun::debug {

namespace fs = std::filesystem;

std::optional<fs::path> Listing::path_of(std::string_view file) const {
  std::vector<fs::path> candidates = {file};
  std::vector<fs::path> roots(folders.begin(), folders.end());
  for (const auto& module : program_.modules()) roots.push_back(fs::path(module->source->name()).parent_path());
  roots.emplace_back(".");
  for (const fs::path& root : roots)
    candidates.insert(candidates.end(), {root / file, root / fs::path(file).filename()});
  std::error_code unreadable;
  for (const fs::path& candidate : candidates) {
    if (fs::is_regular_file(candidate, unreadable)) return candidate;
  }
  return std::nullopt;
}

std::optional<std::string> Listing::read(std::string_view file) const {
  for (const auto& module : program_.modules()) {
    if (module->source->name() == file) return std::string(module->source->text());
  }
  const std::optional<fs::path> path = path_of(file);
  return path ? std::optional(std::string(without_file_marks(read_file(*path)))) : std::nullopt;
}

const std::vector<std::string>* Listing::lines_of(std::string_view file) {
  if (const auto known = files_.find(file); known != files_.end()) return &known->second;
  const std::optional<std::string> text = read(file);
  if (!text) return nullptr;
  std::vector<std::string>& lines = files_[file];
  for (const std::string_view line : split(*text, '\n'))
    lines.emplace_back(line.substr(0, line.find_last_not_of('\r') + 1));
  if (text->ends_with('\n')) lines.pop_back();
  return &lines;
}

std::optional<std::string_view> Listing::text_of(Line line) {
  const std::vector<std::string>* const lines = lines_of(line.file);
  if (lines == nullptr || line.number - 1 >= lines->size()) return std::nullopt;
  return (*lines)[line.number - 1];
}

std::string Listing::around(Line line) { return from({line.file, std::max(line.number, length / 2 + 1) - length / 2}); }

std::string Listing::from(Line first) {
  return between(first, first.number + std::min(length - 1, UINT32_MAX - first.number));
}

std::string Listing::between(Line first, uint32_t last) {
  const std::vector<std::string>* const lines = lines_of(first.file);
  if (lines == nullptr)
    throw BadInput(fmt::format("cannot find {}; 'directory' names a folder to look in", first.file));
  if (first.number - 1 >= lines->size())
    throw BadInput(fmt::format("there is no line {}: {} has {} lines", first.number, first.file, lines->size()));
  if (last < first.number) throw BadInput(fmt::format("line {} comes before line {}", last, first.number));
  first_ = first;
  last_ = std::min(last, static_cast<uint32_t>(lines->size()));
  std::string text;
  for (uint32_t number = first.number; number <= last_; ++number)
    text += fmt::format("{}\t{}\n", number, (*lines)[number - 1]);
  return text;
}

std::string Listing::more(Direction direction, Line here) {
  if (!first_) return around(here);
  if (direction == Direction::kForward) return from({first_->file, last_ + 1});
  if (first_->number == 1) throw BadInput(fmt::format("already at the start of {}", first_->file));
  return between({first_->file, std::max(first_->number, length + 1) - length}, first_->number - 1);
}

}  // namespace ptxrun::debug
