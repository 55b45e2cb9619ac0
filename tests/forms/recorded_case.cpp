#include "tests/forms/recorded_case.h"

#include <fmt/format.h>

#include "interp/isa/compilers.h"
#include "interp/isa/mnemonic.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxrun::testing {
namespace {

std::map<std::string, std::string> digests_in(const std::string& file) {
  const std::string stored = read_file(file);
  std::map<std::string, std::string> digests;
  for (const std::string_view line : split(trim(stored), '\n')) {
    const auto [digest, name] = split_once(line, ' ');
    digests.emplace(trim(name), digest);
  }
  return digests;
}

}  // namespace

Bytes RecordedCase::answer(const Outcome& outcome) const {
  Bytes all;
  for (size_t i = first_result; i < outcome.buffers.size(); ++i)
    all.insert(all.end(), outcome.buffers[i].begin(), outcome.buffers[i].end());
  return all;
}

std::vector<std::string_view> recorded_families() {
  using enum Family;
  std::vector<std::string_view> names;
  for (const Family family : {kApproximate, kAtomic, kBits, kCompare, kConvert, kFloat, kInteger, kMemory, kMove,
                              kVideo, kWarp, kAsync, kMatrix, kMbarrier, kTensorCopy, kTexture, kWgmma, kWmma})
    names.push_back(name_of(family));
  return names;
}

std::vector<RecordedCase> recorded_cases(std::string_view name) {
  const auto family = static_cast<Family>(isa::index_of_name(isa::kFamilyNames, name));
  switch (family) {
    case Family::kAsync: return async_cases();
    case Family::kMatrix: return matrix_cases();
    case Family::kMbarrier: return mbarrier_cases();
    case Family::kTensorCopy: return tensor_copy_cases();
    case Family::kTexture: return texture_cases();
    case Family::kWgmma: return wgmma_cases();
    case Family::kWmma: return wmma_cases();
    default: return form_cases(family);
  }
}

std::string digest_of(const Bytes& answer) {
  StableHash hash;
  hash.add(answer);
  return answer.empty() ? "fault" : fmt::format("{:08x}", hash.value() >> 32);
}

std::map<std::string, std::string> stored_digests(std::string_view family) {
  return digests_in(fmt::format(PTXRUN_SOURCE_DIR "/corpus/forms/{}.digests", family));
}

std::map<std::string, std::string> changed_digests(std::string_view family, isa::CompilerRelease release) {
  const std::string file = fmt::format(PTXRUN_SOURCE_DIR "/corpus/forms/{}/{}.digests", release, family);
  return std::filesystem::exists(file) ? digests_in(file) : std::map<std::string, std::string>();
}

}  // namespace ptxrun::testing
