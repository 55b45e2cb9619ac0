#include "bench/workloads.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "interp/numerics/host_convert.h"

namespace ptxrun::bench {

std::vector<Word> Workload::random_input() const {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  const auto half = [&] { return numerics::host::narrowed<numerics::kF16>(normal(random)); };
  std::vector<Word> words(input_words);
  for (Word& word : words) {
    switch (input) {
      case Input::kWords: word = random(); break;
      case Input::kFloats: word = std::bit_cast<Word>(static_cast<float>(random() >> 8) * 0x1p-24F); break;
      case Input::kHalves: word = half(), word = word << 16 | half();
    }
  }
  return words;
}

void Workload::check(const std::vector<Word>& output, const std::vector<Word>& expected) const {
  const auto is_close = [&](Word got, Word wanted) {
    const float scale = input == Input::kHalves ? 1 : std::fabs(std::bit_cast<float>(wanted));
    return got == wanted || std::fabs(std::bit_cast<float>(got) - std::bit_cast<float>(wanted)) < tolerance * scale;
  };
  if (!std::ranges::equal(output, expected, is_close)) throw std::runtime_error(fmt::format("{} is wrong", kernel));
}

}  // namespace ptxrun::bench
