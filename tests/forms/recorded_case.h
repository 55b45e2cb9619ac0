// Generated launches, whose GPU answers are stored as digests in corpus/forms/FAMILY.digests.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "interp/isa/names.h"
#include "interp/launch/launch.h"

namespace ptxrun::testing {

struct RecordedCase {
  std::string name;  ///< One line, unique in its family.
  /// The stored digests are for seed 0. Other seeds give the same kernel other data, where the case has any to vary.
  std::function<Launch(uint64_t seed)> launch;
  size_t first_result = 0;  ///< The buffers before this one are only read.

  /// The result buffers, one after the other; nothing for a fault.
  Bytes answer(const Outcome& outcome) const;
};

std::vector<std::string_view> recorded_families();
std::vector<RecordedCase> recorded_cases(std::string_view name);

/// "fault" for an empty answer.
std::string digest_of(const Bytes& answer);
/// By the name of the case. These are the answers of driver 580, whose compiler is isa::kFirstModeledCompiler.
std::map<std::string, std::string> stored_digests(std::string_view family);
/// Those that another release changes, from corpus/forms/RELEASE/FAMILY.digests; none if there is no such file.
std::map<std::string, std::string> changed_digests(std::string_view family, isa::CompilerRelease release);

// The generators.

/// For a family whose instructions are functions of one thread's or warp's operands.
std::vector<RecordedCase> form_cases(isa::Family family);
std::vector<RecordedCase> async_cases();
std::vector<RecordedCase> matrix_cases();
std::vector<RecordedCase> mbarrier_cases();
std::vector<RecordedCase> tensor_copy_cases();
std::vector<RecordedCase> texture_cases();
std::vector<RecordedCase> wgmma_cases();
std::vector<RecordedCase> wmma_cases();

}  // namespace ptxrun::testing
