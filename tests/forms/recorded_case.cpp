#include "tests/forms/recorded_case.h"

#include <fmt/format.h>

#include "support/files.h"
#include "support/text.h"

namespace ptxrun::testing {
namespace {

const std::map<std::string_view, std::vector<RecordedCase> (*)()>& special_generators() {
  static const std::map<std::string_view, std::vector<RecordedCase> (*)()> kGenerators = {
      {"async", async_cases},       {"matrix", matrix_cases},
      {"mbarrier", mbarrier_cases}, {"tensor_copy", tensor_copy_cases},
      {"texture", texture_cases},   {"wgmma", wgmma_cases},
      {"wmma", wmma_cases},
  };
  return kGenerators;
}

}  // namespace

Bytes RecordedCase::answer(const Outcome& outcome) const {
  Bytes all;
  for (size_t i = first_result; i < outcome.buffers.size(); ++i)
    all.insert(all.end(), outcome.buffers[i].begin(), outcome.buffers[i].end());
  return all;
}

std::vector<std::string_view> recorded_families() {
  std::vector<std::string_view> families = {"approximate", "atomic", "bits", "compare", "convert", "float",
                                            "integer",     "memory", "move", "video",   "warp"};
  for (const auto& [family, generator] : special_generators()) families.push_back(family);
  return families;
}

std::vector<RecordedCase> recorded_cases(std::string_view family) {
  const auto special = special_generators().find(family);
  return special != special_generators().end() ? special->second() : form_cases(family);
}

std::string digest_of(const Bytes& answer) {
  StableHash hash;
  hash.add(answer);
  return answer.empty() ? "fault" : fmt::format("{:08x}", hash.value() >> 32);
}

std::map<std::string, std::string> stored_digests(std::string_view family) {
  const std::string stored = read_file(fmt::format(PTXRUN_SOURCE_DIR "/corpus/forms/{}.digests", family));
  std::map<std::string, std::string> digests;
  for (const std::string_view line : split(trim(stored), '\n')) {
    const auto [digest, name] = split_once(line, ' ');
    digests.emplace(trim(name), digest);
  }
  return digests;
}

}  // namespace ptxrun::testing
