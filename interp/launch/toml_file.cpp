#include "interp/launch/toml_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxrun {

TomlFile::TomlFile(std::filesystem::path path, int64_t format, std::initializer_list<std::string_view> keys)
    : path_(std::move(path)) {
  try {
    table_ = toml::parse(read_text_file(path_));
  } catch (const toml::parse_error& error) {
    throw BadInput(fmt::format("{}:{}:{}: {}", path_.string(), error.source().begin.line, error.source().begin.column,
                               error.description()));
  }
  if (const uint64_t found = number("format", INT64_MAX); found > static_cast<uint64_t>(format)) {
    fail(*find("format"), fmt::format("format {} needs a newer ptxrun; this one reads up to {}", found, format));
  }
  for (const auto& [key, node] : table_) {
    if (key.str() != "format" && !is_one_of(key.str(), keys)) {
      fail(node, fmt::format("unknown key '{}'; the keys are format, {}", key.str(), fmt::join(keys, ", ")));
    }
  }
}

void TomlFile::fail(const toml::node& node, std::string_view message) const {
  throw BadInput(fmt::format("{}:{}: {}", path_.string(), node.source().begin.line, message));
}

std::string TomlFile::as_text(const toml::node& node, std::string_view key) const {
  if (!node.is_string()) fail(node, fmt::format("'{}' takes text in quotes", key));
  return node.as_string()->get();
}

uint64_t TomlFile::as_number(const toml::node& node, std::string_view key, uint64_t most) const {
  const int64_t value = node.is_integer() ? node.as_integer()->get() : -1;
  if (value < 0 || static_cast<uint64_t>(value) > most)
    fail(node, fmt::format("'{}' takes whole numbers from 0 to {}", key, most));
  return static_cast<uint64_t>(value);
}

std::vector<const toml::node*> TomlFile::elements(std::string_view key) const {
  const toml::node* node = find(key);
  if (node == nullptr) return {};
  if (!node->is_array()) return {node};
  std::vector<const toml::node*> all;
  for (const toml::node& element : *node->as_array()) all.push_back(&element);
  return all;
}

std::string TomlFile::text(std::string_view key) const { return find(key) != nullptr ? as_text(*find(key), key) : ""; }

uint64_t TomlFile::number(std::string_view key, uint64_t most) const {
  return find(key) != nullptr ? as_number(*find(key), key, most) : 0;
}

bool TomlFile::flag(std::string_view key) const {
  const toml::node* node = find(key);
  if (node != nullptr && !node->is_boolean()) fail(*node, fmt::format("'{}' takes true or false", key));
  return node != nullptr && node->as_boolean()->get();
}

std::vector<std::string> TomlFile::texts(std::string_view key) const {
  std::vector<std::string> all;
  for (const toml::node* node : elements(key)) all.push_back(as_text(*node, key));
  return all;
}

std::vector<uint64_t> TomlFile::numbers(std::string_view key, uint64_t most) const {
  std::vector<uint64_t> all;
  for (const toml::node* node : elements(key)) all.push_back(as_number(*node, key, most));
  return all;
}

std::map<std::string, uint64_t> TomlFile::numbers_by_name(std::string_view key) const {
  std::map<std::string, uint64_t> all;
  const toml::node* table = find(key);
  if (table == nullptr) return all;
  if (!table->is_table()) fail(*table, fmt::format("'{}' takes a table of numbers", key));
  for (const auto& [name, node] : *table->as_table()) all.emplace(name.str(), as_number(node, key, INT64_MAX));
  return all;
}

std::string toml_string(std::string_view text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value<std::string>(text), toml::format_flags::allow_unicode_strings);
  return std::move(out).str();
}

bool fits_in_toml(std::string_view text) try {
  return toml::parse("text = " + toml_string(text))["text"] == text;
} catch (const toml::parse_error&) {
  return false;
}

}  // namespace ptxrun
