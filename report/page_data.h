#pragma once

#include <nlohmann/json.hpp>

namespace ptxrun::report {

using Json = nlohmann::json;

/// Each number less the one before it, which compresses far better.
Json differences_of(const std::vector<uint64_t>& numbers);

/// Puts JSON into the page so that no text in it can end its element. report/web/data.js reads it.
class PageData {
 public:
  /// Returns the number of a block, which stays compressed until the page shows it.
  size_t add_block(Json content);
  /// The whole page. It reads `index` as it opens.
  std::string page_with(Json index) const;

 private:
  std::string blocks_;
  size_t block_count_ = 0;
};

}  // namespace ptxrun::report
