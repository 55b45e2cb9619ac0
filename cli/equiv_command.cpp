#include "cli/equiv_command.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ptxrun::cli {
namespace {

std::string quoted_for_shell(std::string word) {
  const auto is_plain = [](char each) {
    return std::isalnum(static_cast<unsigned char>(each)) != 0 || contains("_-+=.,/:@%", {&each, 1});
  };
  if (!word.empty() && word.front() != '=' && std::ranges::all_of(word, is_plain)) return word;
  replace_all(word, "'", "'\\''");
  return fmt::format("'{}'", word);
}

std::optional<std::vector<std::string>> words_that_fix(const equiv::Request& request, const equiv::Pair& pair,
                                                       const equiv::Columns& values) {
  std::vector<std::string> words;
  for (const equiv::Retyping& retyping : request.retypings) words.insert(words.end(), {"--type", retyping.text()});
  for (size_t i = 0; i < pair.inputs.size(); ++i) {
    if (!is_worth_showing(pair.inputs[i], request)) continue;
    const auto restrictions = equiv::restrictions_for(pair.inputs[i], values[i]);
    if (!restrictions) return std::nullopt;
    for (const std::string& each : *restrictions) words.insert(words.end(), {"--input", each});
  }
  return words;
}

}  // namespace

bool is_worth_showing(const equiv::Input& input, const equiv::Request& request) {
  return input.original.empty() || input.free_elements() != 0 || request.restricts(input);
}

std::string command_to_reproduce(const Flags& flags, const equiv::Request& request, const equiv::Pair& pair,
                                 const equiv::Columns& values) {
  const std::optional<std::vector<std::string>> fixing = words_that_fix(request, pair, values);
  std::vector<std::string> words = {"ptxrun", "equiv"};
  for (const std::string& file : flags.inputs) words.push_back(file.size() > 1 && file[0] == '-' ? "./" + file : file);
  for (const auto& [flag, value] : flags.equiv.given) {
    if (is_one_of(flag, {"--json", "--cores", "--save"}) ||
        (fixing && is_one_of(flag, {"--input", "--type", "--samples", "--exhaustive", "--time"})))
      continue;
    words.push_back(flag);
    if (value && value->starts_with('-')) words.back() += "=" + *value;
    if (value && !value->starts_with('-')) words.push_back(*value);
  }
  for (const std::string& word : flags.nvcc_flags) {
    const bool is_ours_too = word.size() > 2 && (word.starts_with("-I") || word.starts_with("-D"));
    words.push_back(is_ours_too ? word : "--nvcc-flag=" + word);
  }
  if (fixing) words.insert(words.end(), fixing->begin(), fixing->end());
  std::ranges::transform(words, words.begin(), quoted_for_shell);
  return fmt::format("{}", fmt::join(words, " "));
}

}  // namespace ptxrun::cli
