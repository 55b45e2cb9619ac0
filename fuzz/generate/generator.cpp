#include "fuzz/generate/generator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "fuzz/generate/builder.h"
#include "support/files.h"

namespace ptxrun::fuzz {
namespace {

void fill_in(std::string& text, std::string_view placeholder, uint32_t value) {
  if (const size_t at = text.find(placeholder); at != std::string::npos)
    text.replace(at, placeholder.size(), std::to_string(value));
}

// clang-format off
/// The oldest has the first version with 64-bit addresses, and flushes subnormal numbers unasked.
constexpr auto kOldTargets = std::to_array<isa::Target>({
    {23, {13}}, {23, {20}}, {31, {35}}, {43, {53}}, {50, {61}}, {60, {70}}, {65, {75}}, {70, {80}}, {78, {90}}, {87, {50}},
});
// clang-format on
/// So many programs in a row have the same old target, if any, since each target in a batch costs another module.
constexpr uint64_t kProgramsPerTarget = 64;

/// PTX 8.7 is the first version that has all the forms of sm_90a, and 8.8 adds wider accesses for sm_100. A later one
/// would shut out drivers that are in use.
isa::Target target_for(uint64_t seed, uint64_t index, isa::Architecture architecture) {
  const isa::Target old = Random(seed_of(~seed, index / kProgramsPerTarget)).pick(kOldTargets);
  if (Random(seed_of(~seed, ~index)).percent(10) && old.architecture.sm <= architecture.sm) return old;
  return {std::max(architecture.sm < 100 ? 87U : 88U, isa::first_version_with(architecture)), architecture};
}

/// Bounds on threads feed the compiler's analysis of ranges, and bounds on registers make it spill.
std::string directives_for(ProgramState& program) {
  if (program.random.percent(15)) return fmt::format(".maxntid {} ", program.mix.threads);
  const bool may_limit = !program.needs_target_suffix && !program.needs_many_registers && program.callees.empty();
  return may_limit && program.random.percent(5) ? ".maxnreg 32 " : "";
}

}  // namespace

std::filesystem::path Generated::write_to(const std::filesystem::path& folder) const {
  Case stored = launch;
  stored.folder = folder;
  std::filesystem::path file = folder / launch.ptx.front();
  write_file(file, text());
  write_case(stored, file.replace_extension(".toml"), InputFiles::kReferTo);
  return file;
}

Generated generate(uint64_t seed, uint64_t index, const isa::Profile& gpu) {
  ProgramState program(seed, index, target_for(seed, index, gpu.architecture));
  program.parameters = {".param .u64 in", ".param .u64 out"};
  program.arguments.resize(2);
  Builder kernel(program);
  kernel.statements(program.mix.statements);
  kernel.finish();
  kernel.emit("ret");
  std::string body = kernel.text();
  fill_in(body, Builder::kInputStride, program.input_stride());
  fill_in(body, Builder::kOutputStride, program.output_stride());
  program.arguments[0] = program.input_argument();
  program.arguments[1] = program.output_argument();

  Generated generated;
  generated.header =
      fmt::format(".version {}\n.target sm_{}{}\n.address_size 64\n\n", isa::version_text(program.target.version),
                  program.target.architecture.sm, program.needs_target_suffix ? "a" : "");
  generated.definitions =
      fmt::format("{}// Program {} of seed {}.\n.visible .entry {}({}) {}{}", program.declarations, index, seed,
                  program.kernel, fmt::join(program.parameters, ", "), directives_for(program), body);
  generated.has_convention = !program.mix.has_several_results;
  Case& launch = generated.launch;
  launch.ptx = {fmt::format("{}.ptx", index)};
  launch.kernel = program.kernel;
  launch.grid.x = program.mix.blocks;
  launch.block.x = program.mix.threads;
  launch.shared_bytes = program.shared_bytes;
  launch.arguments = std::move(program.arguments);
  if (program.mix.has_cluster) launch.cluster = launch.grid;
  if (gpu.id != isa::default_profile().id) launch.input_options.gpu = &gpu;
  return generated;
}

}  // namespace ptxrun::fuzz
