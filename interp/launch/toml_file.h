#pragma once

#include <filesystem>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "interp/launch/toml.h"

namespace ptxrun {

/// One of ptxrun's TOML files. Whatever is wrong with it throws BadInput, with the file and line.
class TomlFile {
 public:
  /// Any key but `keys` and "format" is an error, as is a format newer than `format`.
  TomlFile(std::filesystem::path path, int64_t format, std::initializer_list<std::string_view> keys);

  const toml::node* find(std::string_view key) const { return table_.get(key); }
  std::string text(std::string_view key) const;
  uint64_t number(std::string_view key, uint64_t most) const;
  bool flag(std::string_view key) const;
  /// A list may be written as its only element.
  std::vector<std::string> texts(std::string_view key) const;
  std::vector<uint64_t> numbers(std::string_view key, uint64_t most) const;
  std::map<std::string, uint64_t> numbers_by_name(std::string_view key) const;

  std::string as_text(const toml::node& node, std::string_view key) const;
  [[noreturn]] void fail(const toml::node& node, std::string_view message) const;

 private:
  uint64_t as_number(const toml::node& node, std::string_view key, uint64_t most) const;
  std::vector<const toml::node*> elements(std::string_view key) const;

  std::filesystem::path path_;
  toml::table table_;
};

/// `text` as a TOML string.
std::string toml_string(std::string_view text);

/// Whether toml_string(text) reads back as `text`, as it does only for UTF-8.
bool fits_in_toml(std::string_view text);

}  // namespace ptxrun
