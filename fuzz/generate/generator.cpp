#include "fuzz/generate/generator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/generate/builder.h"
#include "support/files.h"

namespace ptxrun::fuzz {
namespace {

void fill_in(std::string& text, std::string_view placeholder, uint32_t value) {
  if (const size_t at = text.find(placeholder); at != std::string::npos)
    text.replace(at, placeholder.size(), std::to_string(value));
}

/// Bounds on threads feed the compiler's analysis of ranges, and bounds on registers make it spill.
std::string directives_for(Draft& draft) {
  if (draft.random.percent(15)) return fmt::format(".maxntid {} ", draft.mix.threads);
  const bool may_limit = !draft.needs_sm_90a && !draft.needs_many_registers && draft.callees.empty();
  return may_limit && draft.random.percent(5) ? ".maxnreg 32 " : "";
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

Generated generate(uint64_t seed, uint64_t index) {
  Draft draft(seed, index);
  draft.parameters = {".param .u64 in", ".param .u64 out"};
  draft.arguments.resize(2);
  Builder kernel(draft);
  kernel.statements(draft.mix.statements);
  kernel.finish();
  kernel.emit("ret");
  std::string body = kernel.text();
  fill_in(body, Builder::kInputStride, draft.input_stride());
  fill_in(body, Builder::kOutputStride, draft.output_stride());
  draft.arguments[0] = draft.input_argument();
  draft.arguments[1] = draft.output_argument();

  Generated generated;
  generated.header = fmt::format(".version {}\n.target sm_90{}\n.address_size 64\n\n",
                                 isa::version_text(kTarget.version), draft.needs_sm_90a ? "a" : "");
  generated.definitions =
      fmt::format("{}// Program {} of seed {}.\n.visible .entry {}({}) {}{}", draft.declarations, index, seed,
                  draft.kernel, fmt::join(draft.parameters, ", "), directives_for(draft), body);
  generated.has_convention = !draft.mix.has_several_results;
  Case& launch = generated.launch;
  launch.ptx = {fmt::format("{}.ptx", index)};
  launch.kernel = draft.kernel;
  launch.grid.x = draft.mix.blocks;
  launch.block.x = draft.mix.threads;
  launch.shared_bytes = draft.shared_bytes;
  launch.arguments = std::move(draft.arguments);
  if (draft.mix.has_cluster) launch.cluster = launch.grid;
  return generated;
}

}  // namespace ptxrun::fuzz
