#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "dropin/builds/commands.h"
#include "dropin/builds/response_files.h"
#include "support/elf.h"
#include "support/files.h"
#include "support/kept_lines.h"
#include "support/text.h"

namespace ptxrun::builds {
namespace {

/// `ptx` starts with a comment, whose place is taken by a line marker, so that ptxas's messages still name `path`.
std::string with_lines_kept(std::string_view ptx, std::string path) {
  std::ranges::replace_if(path, [](char each) { return each < ' ' || each > '~' || each == '"' || each == '\\'; }, '_');
  std::string text = fmt::format("# 2 \"{}\"\n", path);
  mark_lines_to_keep(split_once(ptx, '\n').second, [&](std::string_view part) { text += part; });
  return text;
}

}  // namespace

Words adapt_ptxas(Words words) {
  if (std::getenv(kPtxIsEmbedded) != nullptr) return words;
  std::erase_if(words,
                [](const auto& word) { return is_one_of(word, {"-suppress-debug-info", "--suppress-debug-info"}); });
  bool lacks_line_info = false;
  for (size_t i = 0; i < words.size(); ++i) {
    std::error_code is_no_file;
    if ((i > 0 && is_one_of(words[i - 1], {"-o", "--output-file"})) || words[i].starts_with('-') ||
        !std::filesystem::is_regular_file(words[i], is_no_file) || access(words[i].c_str(), R_OK) != 0)
      continue;
    const std::string ptx = read_file(words[i]);
    const size_t target = ptx.find(".target");
    if (elf::is_elf(ptx) || target == ptx.npos) continue;
    // A target of `debug` stands for -g.
    lacks_line_info = !contains(split_once(std::string_view(ptx).substr(target), '\n').first, "debug");
    if (ptx.starts_with("//") && contains(ptx, ".file")) words[i] = make_inherited_file(with_lines_kept(ptx, words[i]));
  }
  const auto gives_lines = [](const std::string& word) {
    return is_one_of(word, {"-lineinfo", "--generate-line-info", "-g", "--device-debug"});
  };
  if (lacks_line_info && std::ranges::none_of(words, gives_lines)) words.emplace_back("-lineinfo");
  return words;
}

}  // namespace ptxrun::builds
