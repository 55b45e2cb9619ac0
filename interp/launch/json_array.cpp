#include "interp/launch/json_array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "interp/launch/numeric_text.h"
#include "support/errors.h"

namespace ptxrun {
namespace {

using nlohmann::json;

/// Reads nested lists, whose shape the first list at each depth gives.
class JsonFlattener {
 public:
  JsonFlattener(const json& whole, isa::Type type) : type_(type) {
    for (const json* first = &whole; first->is_array(); first = &first->front()) {
      if (extents_.size() == kMostAxes) throw BadInput("its lists are nested too deeply");
      extents_.push_back(first->size());
      if (first->empty()) break;
    }
    try {
      add(whole);
    } catch (const BadInput& error) {
      throw BadInput(path_.empty() ? error.what() : fmt::format("at [{}]: {}", fmt::join(path_, "]["), error.what()));
    }
  }

  Array result() && { return {std::move(data_), ArrayShape{std::move(extents_)}}; }

 private:
  void add(const json& value) {
    if (path_.size() == extents_.size()) {
      if (!value.is_number() && !value.is_string())
        throw BadInput(fmt::format("expected a number, not JSON's {}", value.type_name()));
      return append_bits(data_, parse_numeric(type_, value.is_string() ? value.get<std::string>() : value.dump()),
                         isa::bytes_of(type_));
    }
    if (!value.is_array() || value.size() != extents_[path_.size()])
      throw BadInput(fmt::format("expected a list of {}, like the first", extents_[path_.size()]));
    for (path_.push_back(0); path_.back() < value.size(); ++path_.back()) add(value[path_.back()]);
    path_.pop_back();
  }

  isa::Type type_;
  std::vector<uint64_t> extents_;
  std::vector<size_t> path_;
  Bytes data_;
};

/// Appends nested lists of these extents, from element `next` on, and writes `text` out whenever it has grown long.
void append_lists(OutputFile& file, const ArrayView& array, std::span<const uint64_t> extents, size_t& next,
                  std::string& text) {
  constexpr size_t kChunkBytes = size_t{1} << 16;
  if (text.size() >= kChunkBytes) file.write(std::exchange(text, {}));
  if (extents.empty()) {
    const std::string number = format_numeric(array.type, element_of(array.type, array.data, next++));
    text += number.find_first_of("nx") == std::string::npos ? number : fmt::format("\"{}\"", number);
    return;
  }
  text += '[';
  for (uint64_t i = 0; i < extents.front(); ++i) {
    if (i > 0) text += extents.size() > 1 ? ",\n" : ", ";
    append_lists(file, array, extents.subspan(1), next, text);
  }
  text += ']';
}

}  // namespace

Array decode_json_array(std::string_view text, const ArrayRequest& request) try {
  const json whole = json::parse(text, nullptr, true, true);
  if (!whole.is_object()) {
    if (!request.member.empty()) throw BadInput(fmt::format("it is one list, with no '{}' in it", request.member));
    return JsonFlattener(whole, request.type).result();
  }
  std::vector<std::string> names;
  for (const auto& member : whole.items()) names.push_back(member.key());
  return JsonFlattener(whole[names[request.choose_among(names)]], request.type).result();
} catch (const json::exception& error) {
  const bool has_bare_word = contains(text, "NaN") || contains(text, "Infinity");
  throw BadInput(fmt::format("it is not JSON:{}{}", split_once(error.what(), ']').second,
                             has_bare_word ? "; JSON has NaN and Infinity only in quotes" : ""));
}

void write_json_array(OutputFile& file, const ArrayView& array) {
  size_t next = 0;
  std::string text;
  append_lists(file, array, array.shape.extents, next, text);
  file.write(text + '\n');
}

}  // namespace ptxrun
