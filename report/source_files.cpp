#include "report/source_files.h"

#include "support/source_frame.h"

namespace ptxrun::report {

size_t SourceFiles::number_of(const std::string& path) {
  if (const auto known = by_spelling_.find(path); known != by_spelling_.end()) return known->second;
  const auto [entry, is_new] = by_short_path_.try_emplace(short_path(path), files_.size());
  if (is_new) files_.push_back({path});
  return by_spelling_[path] = entry->second;
}

Json SourceFiles::to_json(PageData& data) const {
  Json all = Json::array();
  for (const auto& [path, has_text] : files_) {
    Json& file = all.emplace_back(Json{{"path", short_path(path)}, {"is_toolkit", is_in_toolkit(path)}});
    if (has_text && !source_lines(path).empty()) file["block"] = data.add_block(source_lines(path));
  }
  return all;
}

}  // namespace ptxrun::report
