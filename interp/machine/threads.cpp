#include "interp/machine/threads.h"

#include <fmt/format.h>

#include <vector>

namespace ptxrun::machine {

std::string to_string(const ThreadSet& threads) {
  std::vector<std::pair<uint32_t, uint32_t>> runs;
  threads.for_each([&](uint32_t thread) {
    if (runs.empty() || runs.back().second + 1 != thread) runs.emplace_back(thread, thread);
    runs.back().second = thread;
  });
  std::string text;
  for (const auto& [first, last] : runs)
    text += fmt::format("{}{}{}", text.empty() ? "" : ",", first, first == last ? "" : fmt::format("-{}", last));
  return text.empty() ? "none" : text;
}

}  // namespace ptxrun::machine
