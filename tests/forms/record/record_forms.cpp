// Runs the generated cases on a GPU. CONTRIBUTING.md describes the commands.
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <iostream>
#include <thread>

#include "batches.h"
#include "gpu/comparison.h"
#include "gpu/faced_compiler.h"
#include "interp/interpreter.h"
#include "interp/launch/compiler_choice.h"
#include "interp/launch/values.h"
#include "support/files.h"
#include "support/text.h"
#include "tests/forms/recorded_case.h"

namespace ptxrun::testing {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kDeadline{30};

/// What the worker processes share.
struct Progress {
  std::atomic<size_t> next;
  struct Tally {
    std::atomic<size_t> launches;
    std::atomic<size_t> differing;
    std::atomic<size_t> values;
  };
  std::array<Tally, 64> by_selection;
};

using Job = std::function<void(size_t index, Gpu& gpu, Progress& progress)>;

/// Empty for the driver's own compiler.
std::string chosen_ptxas() {
  const char* const program = std::getenv("PTXRUN_PTXAS");
  return program != nullptr ? program : "";
}

/// One process for each core, with a GPU worker of its own.
const Progress* run_in_workers(size_t count, const Job& job) {
  void* const shared = mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Progress& progress = *new (shared) Progress{};
  std::cout.flush();
  for (size_t worker = 0; worker < std::min<size_t>(std::thread::hardware_concurrency(), count); ++worker) {
    if (fork() != 0) continue;
    const char* const library = std::getenv("PTXRUN_DRIVER");
    Gpu gpu({.library = library != nullptr ? library : DriverOptions().library}, kDeadline);
    for (size_t i = 0; (i = progress.next++) < count;) job(i, gpu, progress);
    _exit(0);
  }
  while (wait(nullptr) > 0) {
  }
  return &progress;
}

void finish_job(const RecordedCase& each, const Outcome& outcome) {
  if (!outcome.finished()) std::cout << fmt::format("{}: {}\n", each.name, outcome.message);
  std::cout.flush();
}

fs::path answer_file(const fs::path& folder, std::string_view family, const RecordedCase& each) {
  StableHash hash;
  hash.add(as_bytes(each.name));
  return folder / family / fmt::format("{:016x}", hash.value());
}

std::optional<Bytes> read_answer(const fs::path& file) {
  if (!fs::exists(file)) return std::nullopt;
  const std::string content = read_file(file);
  return Bytes(as_bytes(content).begin(), as_bytes(content).end());
}

bool record(const fs::path& folder, std::string_view family) {
  const std::vector<RecordedCase> cases = recorded_cases(family);
  fs::remove_all(folder / family);
  fs::create_directories(folder / family);
  const size_t batches = (cases.size() + kBatchSize - 1) / kBatchSize;
  run_in_workers(batches, [&](size_t number, Gpu& gpu, Progress& /*progress*/) {
    const size_t first = number * kBatchSize;
    const auto batch = std::span(cases).subspan(first, std::min(kBatchSize, cases.size() - first));
    const std::vector<Outcome> outcomes = run_batch(gpu, batch, chosen_ptxas());
    for (size_t i = 0; i < batch.size(); ++i) {
      if (outcomes[i].finished() || outcomes[i].status == Outcome::Status::kFaulted)
        write_file(answer_file(folder, family, batch[i]), as_text(batch[i].answer(outcomes[i])));
      finish_job(batch[i], outcomes[i]);
    }
  });
  std::map<std::string, std::string> digests;
  for (const RecordedCase& each : cases) {
    if (const auto answer = read_answer(answer_file(folder, family, each))) digests[each.name] = digest_of(*answer);
  }
  std::string lines;
  for (const auto& [name, digest] : digests) lines += fmt::format("{} {}\n", digest, name);
  write_file(folder / fmt::format("{}.digests", family), lines);
  std::cout << fmt::format("{}: recorded {} of {} cases\n", family, digests.size(), cases.size());
  return digests.size() == cases.size();
}

bool agrees(const RecordedCase& each, const Launch& launch, const Outcome& gpu,
            std::optional<isa::CompilerRelease> compiler) {
  const Outcome ours = Interpreter(modeling(compiler)).run(launch);
  if (each.answer(ours) == each.answer(gpu)) return true;
  std::cout << each.name + '\n' + details_of(compare(launch, ours, gpu), ours, gpu);
  return false;
}

bool explain(const fs::path& folder, std::string_view family) {
  size_t differing = 0;
  for (const RecordedCase& each : recorded_cases(family)) {
    const auto answer = read_answer(answer_file(folder, family, each));
    if (!answer) continue;
    const Launch launch = each.launch(0);
    Outcome gpu{answer->empty() ? Outcome::Status::kFaulted : Outcome::Status::kFinished, "a fault"};
    std::span<const std::byte> left = *answer;
    for (size_t i = 0; i < launch.buffers.size() && gpu.finished(); ++i) {
      Bytes& data = gpu.buffers.emplace_back(launch.buffers[i].data);
      if (i < each.first_result) continue;
      const size_t size = std::min(data.size(), left.size());
      std::ranges::copy(left.first(size), data.begin());
      left = left.subspan(size);
    }
    differing += agrees(each, launch, gpu, chosen_compiler()) ? 0 : 1;
  }
  std::cout << fmt::format("{}: {} cases differ\n", family, differing);
  return differing == 0;
}

/// Draws cases from each `FAMILY[:TEXT]`, with new data each time, until it has compared `values` results.
bool compare_live(size_t values, std::span<const std::string_view> selections) {
  constexpr size_t kMostLaunches = 100'000;
  std::vector<std::vector<RecordedCase>> cases;
  for (const std::string_view selection : selections) {
    const auto [family, text] = split_once(selection, ':');
    std::erase_if(cases.emplace_back(recorded_cases(family)),
                  [text = text](const RecordedCase& each) { return !contains(each.name, text); });
    if (cases.back().empty()) throw std::invalid_argument(fmt::format("no case is in '{}'", selection));
  }
  const Progress& total = *run_in_workers(cases.size() * kMostLaunches, [&](size_t i, Gpu& gpu, Progress& progress) {
    Progress::Tally& tally = progress.by_selection.at(i % cases.size());
    if (tally.values >= values) return;
    const std::vector<RecordedCase>& selected = cases[i % cases.size()];
    const RecordedCase& each = selected[StableRandom(i).next() % selected.size()];
    const Launch launch = each.launch(1 + i);
    const Outcome outcome = gpu.run(launch);
    ++tally.launches;
    tally.differing += agrees(each, launch, outcome, compiler_of(gpu.info())) ? 0 : 1;
    for (const Buffer& buffer : std::span(launch.buffers).subspan(each.first_result))
      tally.values += element_count(buffer.type, buffer.data);
    finish_job(each, outcome);
  });
  bool all_well = true;
  for (size_t i = 0; i < selections.size(); ++i) {
    const Progress::Tally& tally = total.by_selection.at(i);
    std::cout << fmt::format("{}: {} of {} launches differ; {} values compared\n", selections[i],
                             tally.differing.load(), tally.launches.load(), tally.values.load());
    all_well &= tally.differing == 0 && tally.values >= values;
  }
  return all_well;
}

bool run_command(std::span<const std::string_view> words) {
  if (words.size() < 2 || !is_one_of(words[0], {"record", "explain", "compare"}))
    throw std::invalid_argument("expected a command and its argument");
  std::vector<std::string_view> families(words.begin() + 2, words.end());
  if (families.empty()) families = recorded_families();
  if (words[0] == "compare") return compare_live(std::stoul(std::string(words[1])), families);
  bool all_well = true;
  for (const std::string_view family : families)
    all_well &= (words[0] == "record" ? record : explain)(words[1], family);
  return all_well;
}

}  // namespace
}  // namespace ptxrun::testing

int main(int argc, char** argv) try {
  return ptxrun::testing::run_command(std::vector<std::string_view>(argv + 1, argv + argc)) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "record_forms: " << error.what()
            << "\nusage: record_forms record|explain DIR [FAMILY...] | compare VALUES [FAMILY[:TEXT]...]\n";
  return 2;
}
