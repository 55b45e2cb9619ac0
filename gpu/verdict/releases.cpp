#include "gpu/verdict/releases.h"

#include <fmt/format.h>

#include "gpu/ptxas.h"
#include "grammar/diagnostics.h"
#include "grammar/lexer.h"
#include "interp/compile.h"

namespace ptxrun {
namespace {

/// The "8.7" of "Unsupported .version 9.0; current version is '8.7'"; empty for any other message.
std::string newest_version_in(std::string_view message) {
  constexpr std::string_view kMarker = "current version is '";
  const size_t at = message.find(kMarker);
  return at == std::string_view::npos ? "" : std::string(split_once(message.substr(at + kMarker.size()), '\'').first);
}

void lower_version(std::string& text, const std::string& newest) {
  syntax::Lexer lexer(text);
  for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
    if (token != ".version") continue;
    const std::string_view stated = lexer.next();
    if (parse_number<double>(stated) > parse_number<double>(newest))
      text.replace(static_cast<size_t>(stated.data() - text.data()), stated.size(), newest);
    return;
  }
}

bool is_valid(const Launch& launch) try { return compile(launch.files) != nullptr; } catch (const InvalidPtx&) {
  return false;
}

}  // namespace

ReleaseJudgement judge_release(const Launch& launch, const std::function<Judgement(const Launch&)>& judge) {
  ReleaseJudgement result{std::make_unique<Launch>(launch), {}};
  result.judgement = judge(*result.launch);
  if (result.judgement.verdict != Verdict::kRejection) return result;
  const std::string newest = newest_version_in(result.judgement.actual.message);
  result.is_too_old = !newest.empty() || contains(result.judgement.actual.message, "for option 'gpu-name'");
  if (newest.empty()) return result;

  auto lowered = std::make_unique<Launch>(launch);
  for (PtxFile& file : lowered->files) lower_version(file.text, newest);
  if (!is_valid(*lowered)) return result;
  result.judgement = judge(*lowered);
  result.launch = std::move(lowered);
  result.is_too_old = result.judgement.verdict == Verdict::kRejection;
  return result;
}

std::string name_of_release(const std::string& ptxas, const DeviceInfo& device) {
  if (ptxas.empty())
    return device.cuda_version.empty() ? "driver" : fmt::format("driver (CUDA {})", device.cuda_version);
  const std::string version = version_of_ptxas(ptxas);
  const std::string_view build = split_once(version, 'V').second;
  return build.empty() ? ptxas : fmt::format("ptxas {}", trim(build));
}

}  // namespace ptxrun
