#include "bench/launcher.h"

#include "interp/compile.h"
#include "support/files.h"

namespace ptxrun::bench {

std::string text_of(std::string_view name) { return read_file(std::filesystem::path(PTXRUN_BENCH_DIR) / name); }

std::shared_ptr<const ir::Program> program_in(std::string_view name) {
  const PtxFile file{std::string(name), text_of(name)};
  return compile({&file, 1});
}

Timed interpret(const std::shared_ptr<const ir::Program>& program, const Workload& workload,
                const std::vector<Word>& input, const ops::Options& options,
                std::vector<machine::Observer*> observers) {
  constexpr auto kBuffer = machine::GlobalMemory::Kind::kBuffer;
  machine::GlobalMemory memory;
  const machine::OwnedAllocation in(memory, workload.input_words * sizeof(Word), kBuffer, "the input");
  const machine::OwnedAllocation out(memory, workload.output_words * sizeof(Word), kBuffer, "the output");
  std::ranges::copy(std::as_bytes(std::span(input)), in.bytes().begin());
  // Touching the output now keeps its page faults out of the timing.
  std::ranges::fill(out.bytes(), std::byte{0});

  const std::array arguments = {bytes_holding(in.address()), bytes_holding(out.address()), bytes_holding(workload.n)};
  KernelCall call{.grid = workload.grid, .block = workload.block, .arguments = arguments};
  call.observers = std::move(observers);
  LoadedProgram loaded(program, memory, options);
  Timed timed{seconds_for([&] { loaded.launch(*program->function_named(workload.kernel), call); }),
              std::vector<Word>(workload.output_words)};
  std::memcpy(timed.output.data(), out.bytes().data(), out.bytes().size());
  return timed;
}

}  // namespace ptxrun::bench

int main(int argc, char** argv) try {
  ptxrun::bench::run(argc > 1 ? argv[1] : "");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
