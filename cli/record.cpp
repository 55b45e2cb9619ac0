#include <fmt/format.h>

#include <iostream>

#include "cli/cases.h"
#include "cli/output.h"
#include "gpu/faced_compiler.h"
#include "gpu/recording.h"
#include "support/errors.h"

namespace ptxrun::cli {
namespace {

namespace fs = std::filesystem;

bool changes_the_launch(const Flags& flags) {
  return flags.kernel || flags.grid || flags.block || flags.cluster || flags.cooperative || flags.shared_bytes ||
         flags.seed || !flags.arguments.empty() || flags.module != 0;
}

/// The case file that the recording goes beside: the launch's own, or an unused name for a copy of it.
fs::path case_file_for(const NamedCase& named, const Launch& launch, const Flags& flags) {
  if (!named.file.empty() && flags.out.empty()) return named.file;
  const fs::path folder = flags.out.empty() ? "." : flags.out;
  fs::create_directories(folder);
  const std::string stem = named.file.empty() ? launch.kernel.substr(0, 100) : named.file.stem().string();
  fs::path file = folder / (stem + ".toml");
  for (int number = 2; fs::exists(file); ++number) file = folder / fmt::format("{}-{}.toml", stem, number);
  return file;
}

}  // namespace

ExitStatus record(const Flags& flags) {
  if (flags.all_ptxas.size() > 1) throw BadInput("a recording holds the answers of one compiler, so give --ptxas once");
  Gpu gpu = gpu_for(flags);
  ExitStatus status = kFine;
  Json written = Json::array();
  for (NamedCase& named : cases_of(for_device(flags, gpu))) {
    if (!named.file.empty() && flags.out.empty() && changes_the_launch(flags)) {
      throw BadInput("these flags change the case, so its recording needs a folder of its own: add --out DIR");
    }
    try {
      named.launch.code = read_code(named.launch);
    } catch (const WrongGpu&) {
      std::cerr << fmt::format("{}: its code is not for {}\n", named.name(), gpu.info().name);
      if (status == kFine) status = kCannotRunHere;
      continue;
    }
    if (!named.file.empty() && flags.out.empty() && named.launch.code->is_compiled) {
      throw BadInput(fmt::format(
          "{} names CUDA source, and a recording holds only for one compiler's PTX: add --out DIR, to store that too",
          named.name()));
    }
    Launch launch = prepare(named.launch);
    verify(launch);
    const Outcome outcome = gpu.run(launch, {flags.recorded_level, flags.ptxas});
    if (!outcome.finished()) std::cerr << fmt::format("{}: GPU: {}\n", named.name(), outcome.message);
    if (!outcome.finished() && outcome.status != Outcome::Status::kFaulted) {
      status = kFinding;
      continue;
    }
    const fs::path file = case_file_for(named, launch, flags);
    const fs::path recording = recording_of(file);
    // The case is written last, so that a kill cannot leave one with no recording, which replay would refuse.
    const auto write_answers = [&] { write_recording(recording, launch, outcome, faced_compiler(gpu, flags.ptxas)); };
    if (file == named.file) {
      write_answers();
    } else {
      write_case(named.launch, file, InputFiles::kCopy, write_answers);
    }
    written.push_back(recording.string());
    if (!flags.json) std::cout << "recorded " << recording.string() << '\n';
  }
  if (flags.json) print_json({{"status", name_of(status)}, {"recordings", written}});
  return status;
}

}  // namespace ptxrun::cli
