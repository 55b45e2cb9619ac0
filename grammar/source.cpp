#include "grammar/source.h"

#include <algorithm>

#include "support/files.h"
#include "support/text.h"

namespace ptxrun {

Source::Source(std::string name, std::string text) : name_(std::move(name)), text_(std::move(text)) {
  text_ = without_file_marks(text_);
  use_line_feeds(text_);
  line_starts_.push_back(0);
  for (size_t at = text_.find('\n'); at != std::string::npos; at = text_.find('\n', at + 1)) {
    line_starts_.push_back(at + 1);
  }
}

Source::Position Source::position_of(std::string_view part) const {
  const auto offset = static_cast<size_t>(part.data() - text_.data());
  const auto next_line = std::ranges::upper_bound(line_starts_, offset);
  return {static_cast<uint32_t>(next_line - line_starts_.begin()), static_cast<uint32_t>(offset - next_line[-1] + 1)};
}

std::string_view Source::line_of(std::string_view part) const {
  const std::string_view rest = text().substr(line_starts_[position_of(part).line - 1]);
  return rest.substr(0, rest.find_first_of("\r\n"));
}

}  // namespace ptxrun
