// Records a GPU's answer to every form case, and explains where the interpreter departs from it.
//   record_forms digests SHARD SHARDS [LEVEL]   lines for corpus/forms.digests
//   record_forms answers SHARD SHARDS [LEVEL]   the same with whole answers
//   record_forms explain FILE                   compares the interpreter with whole answers; needs no GPU
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <iostream>
#include <map>

#include "gpu/driver.h"
#include "interp/interpreter.h"
#include "launch/values.h"
#include "support/text.h"
#include "tests/forms/form_cases.h"

namespace ptxrun::testing {
namespace {

std::string hex_of(const Bytes& answer) {
  return fmt::format("{:02x}",
                     fmt::join(std::span(reinterpret_cast<const unsigned char*>(answer.data()), answer.size()), ""));
}

void record(bool whole, size_t shard, size_t shards, unsigned level) {
  Driver gpu({.jit_level = level});
  const std::vector<FormCase> cases = form_cases();
  for (size_t i = shard; i < cases.size(); i += shards) {
    const Outcome outcome = gpu.run(cases[i].launch());
    if (outcome.finished()) {
      std::cout << (whole ? hex_of : digest_of)(cases[i].answer(outcome)) << ' ' << cases[i].text << '\n';
    } else {
      std::cerr << cases[i].text << ": " << outcome.message << '\n';
    }
  }
}

void explain(const FormCase& form, std::string_view recorded) {
  constexpr size_t kShown = 3;
  const Launch launch = form.launch();
  const Outcome ours = Interpreter().run(launch);
  if (hex_of(form.answer(ours)) == recorded) return;
  std::cout << form.text;
  size_t differing = 0;
  for (size_t result = form.sources.size(); result < launch.buffers.size(); ++result) {
    const auto& [name, type, initial, tolerance] = launch.buffers[result];
    const size_t count = element_count(type, initial);
    for (size_t i = 0; i < count; ++i) {
      Uint128 theirs = 0;
      for (uint32_t byte = 0; byte < isa::bytes_of(type); ++byte, recorded.remove_prefix(2)) {
        theirs |= Uint128{parse_number<uint8_t>(recorded.substr(0, 2), 16).value_or(0)} << (8 * byte);
      }
      if (theirs == element_of(type, ours.buffers[result], i) || differing++ >= kShown) continue;
      const size_t thread = i * FormCase::kThreads / count;
      std::cout << " |";
      for (const Buffer& source : std::span(launch.buffers).first(form.sources.size())) {
        std::cout << fmt::format(" {:x}", element_of(source.type, source.data, thread));
      }
      if (form.memory) std::cout << fmt::format(" [{:x}]", element_of(type, launch.buffers.back().data, i));
      std::cout << fmt::format(": {} is {:x}, GPU {:x}", name, element_of(type, ours.buffers[result], i), theirs);
    }
  }
  std::cout << " | " << differing << " differ\n";
}

void explain_file(const std::string& path) {
  std::map<std::string, FormCase, std::less<>> cases;
  for (const FormCase& form : form_cases()) cases.emplace(form.text, form);
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const auto [answer, text] = split_once(line, ' ');
    if (const auto found = cases.find(text); found != cases.end()) explain(found->second, answer);
  }
}

}  // namespace
}  // namespace ptxrun::testing

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "explain") {
    ptxrun::testing::explain_file(words.at(1));
  } else {
    ptxrun::testing::record(words[0] == "answers", std::stoul(words.at(1)), std::stoul(words.at(2)),
                            words.size() > 3 ? static_cast<unsigned>(std::stoul(words[3])) : 4);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "record_forms: " << error.what()
            << "\nusage: record_forms digests|answers SHARD SHARDS [LEVEL] | explain FILE\n";
  return 2;
}
