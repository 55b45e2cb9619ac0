#include "debug/listing.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/errors.h"
#include "support/text.h"

namespace ptxrun::debug {

namespace fs = std::filesystem;

std::optional<fs::path> Listing::path_of(std::string_view file) const {
  if (const auto written = ptx_files.find(file); written != ptx_files.end()) return written->second;
  for (const auto& module : program_.modules()) {
    if (std::optional<fs::path> path = places_.path_of(file, *module)) return path;
  }
  return std::nullopt;
}

const std::vector<std::string>* Listing::lines_of(std::string_view file) {
  for (const auto& module : program_.modules()) {
    if (module->source->name() != file) continue;
    const auto [entry, is_new] = ptx_lines_.try_emplace(file);
    if (!is_new) return &entry->second;
    const std::string_view text = module->source->text();
    for (const std::string_view line : split(text, '\n'))
      entry->second.emplace_back(line.substr(0, line.find_last_not_of('\r') + 1));
    if (text.ends_with('\n')) entry->second.pop_back();
    return &entry->second;
  }
  const std::optional<fs::path> path = path_of(file);
  return path ? &source_lines(*path) : nullptr;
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
