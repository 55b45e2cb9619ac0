#include "dropin/builds/commands.h"
#include "dropin/builds/response_files.h"
#include "support/text.h"

namespace ptxrun::builds {
namespace {

bool compiles_cuda(const Words& words) {
  std::string language = "none";
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i].starts_with("-x"))
      language = words[i] == "-x" && i + 1 < words.size() ? words[++i] : words[i].substr(2);
    if (language == "cuda" || (language == "none" && words[i].ends_with(".cu"))) return true;
  }
  return false;
}

bool asks_for_lines(const Words& words) {
  bool asks = false;
  for (const std::string& word : words) {
    if (is_one_of(word, {"-g", "-g1", "-g2", "-g3"}) || word.starts_with("-ggdb") || word.starts_with("-gdwarf") ||
        word.starts_with("-gline-"))
      asks = true;
    if (is_one_of(word, {"-g0", "-ggdb0"})) asks = false;
  }
  return asks;
}

}  // namespace

Words adapt_clang(Words words) {
  const Words all = expand_response_files(words);
  // The driver runs itself with -cc1 for each of its steps.
  if (all.empty() || all.front().starts_with("-cc1") || !compiles_cuda(all)) return words;
  Words added = {"--start-no-unused-arguments", "--cuda-include-ptx=all", "-Xarch_host", "-fno-optimize-sibling-calls"};
  if (!asks_for_lines(all))
    added.insert(added.end(), {"-Xarch_device", "-gline-directives-only", "-Xarch_host", "-gline-tables-only"});
  added.emplace_back("--end-no-unused-arguments");
  words.insert(std::ranges::find(words, "--"), added.begin(), added.end());
  return words;
}

}  // namespace ptxrun::builds
