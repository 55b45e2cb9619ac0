#include <fmt/format.h>

#include "cli/cases.h"
#include "cli/output.h"
#include "launch/npy.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxrun::cli {

ExitStatus run(const Flags& flags) {
  const std::vector<NamedCase> cases = cases_of(flags);
  if (cases.size() != 1) throw BadInput("run takes one launch; replay and diff take many");
  const Case& described = cases.front().launch;
  const Launch launch = prepare(described);

  // Mistakes in these should not wait for a long run to end.
  for (const std::string& name : described.print) buffer_named(launch, name);
  std::vector<std::pair<size_t, std::filesystem::path>> saves;
  for (const std::string& save : flags.save) {
    const auto [name, file] = split_once(save, '=');
    if (file.empty()) throw BadInput(fmt::format("--save takes NAME=FILE, not '{}'", save));
    saves.emplace_back(buffer_named(launch, name), file);
  }
  if (!flags.save_case.empty()) write_case(described, flags.save_case, InputFiles::kReferTo);

  const Outcome outcome = interpreter_for(flags).run(launch);
  if (!outcome.finished()) return show_outcome(flags, outcome, {});
  for (const auto& [index, file] : saves) {
    const Bytes& data = outcome.buffers[index];
    write_file(file,
               file.extension() == ".npy" ? encode_npy(data, launch.buffers[index].type) : std::string(as_text(data)));
  }
  std::vector<Shown> shown;
  for (const std::string& name : described.print) {
    const size_t index = buffer_named(launch, name);
    shown.push_back({name, launch.buffers[index].type, outcome.buffers[index]});
  }
  return show_outcome(flags, outcome, shown);
}

}  // namespace ptxrun::cli
