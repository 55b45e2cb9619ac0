#include "api/cpp/common.h"

#include "grammar/diagnostics.h"
#include "interp/launch/ptx_files.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun::library {

std::vector<PtxFile> read_modules(std::span<const detail::Source> sources, std::string_view kernel) {
  std::vector<PtxFile> files;
  for (const detail::Source& source : sources) {
    const std::string name = text_of(source.name);
    files.push_back({name, source.text.data != nullptr ? text_of(source.text) : read_source_file(name)});
  }
  return modules_for_kernel(std::move(files), kernel);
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
  for (const sanitize::Report& report : reports) findings += to_string(report);
  if (fault) findings += to_string(*fault);
  return {findings.empty() ? Status::kFine : Status::kFinding, findings};
}

}  // namespace ptxrun::library
