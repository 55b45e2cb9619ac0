#include "api/cpp/common.h"

#include "grammar/diagnostics.h"
#include "support/errors.h"

namespace ptxrun::library {

std::vector<InputFile> read_inputs(std::span<const detail::Source> sources) {
  std::vector<InputFile> files;
  for (const detail::Source& source : sources) {
    const std::string name = text_of(source.name);
    files.push_back(source.text.data != nullptr ? InputFile(name, text_of(source.text)) : InputFile(name));
  }
  return files;
}

Status status_of(const std::exception& error) {
  if (const auto* invalid = dynamic_cast<const InvalidPtx*>(&error))
    return invalid->is_beyond_ptxrun() ? Status::kCannotRunHere : Status::kBadInput;
  return dynamic_cast<const BadInput*>(&error) != nullptr ? Status::kBadInput : Status::kCannotRunHere;
}

std::pair<Status, std::string> status_and_message(const std::optional<Fault>& fault,
                                                  std::span<const sanitize::Report> reports) {
  if (fault && fault->kind == FaultKind::kUnimplemented) return {Status::kCannotRunHere, to_string(*fault)};
  std::string findings;
  const size_t shown = std::min<size_t>(reports.size(), sanitize::kUsualMaxReports);
  for (const sanitize::Report& report : reports.first(shown)) findings += to_string(report);
  if (shown < reports.size()) findings += "and " + std::to_string(reports.size() - shown) + " more\n";
  if (fault) findings += to_string(*fault);
  return {findings.empty() ? Status::kFine : Status::kFinding, findings};
}

}  // namespace ptxrun::library
