#include "fuzz/program_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "gpu/verdict/older_version.h"
#include "interp/launch/spelling.h"
#include "interp/launch/toml_file.h"
#include "support/files.h"

namespace ptxrun::fuzz {
namespace {

std::string name_by_content(const std::string& suggested, std::string_view content) {
  StableHash hash;
  hash.add(as_bytes(content));
  return fmt::format("input.{:016x}{}", hash.value(), extension_of(suggested));
}

}  // namespace

ProgramSource::ProgramSource(std::vector<RealKernel> kernels, const InterpreterOptions& options)
    : kernels_(std::move(kernels)) {
  std::vector<mutate::Original> originals;
  originals.reserve(kernels_.size());
  for (const RealKernel& kernel : kernels_) originals.push_back(kernel.original);
  mutator_ = std::make_unique<mutate::Mutator>(std::move(originals), options);
  std::erase_if(kernels_, [&](const RealKernel& kernel) {
    return std::ranges::count(mutator_->skipped(), kernel.original.name, &mutate::Skipped::name) > 0;
  });
}

Program ProgramSource::random_program(uint64_t seed, uint64_t number) const {
  // A program that needs a later version gives way to one of another seed. If none will do, the compiler rejects it.
  constexpr int kMostDraws = 32;
  StableRandom other_seeds(seed);
  for (int draw = 1;; ++draw) {
    Generated generated = generate(draw == 1 ? seed : other_seeds.next(), number, *gpu_);
    Launch launch = generated.prepared();
    if (draw == kMostDraws) return {number, std::move(launch), std::move(generated)};
    if (std::optional<Launch> lowered = with_version_at_most(std::move(launch), newest_version_)) {
      lower_version(generated.header, newest_version_);
      return {number, std::move(*lowered), std::move(generated)};
    }
  }
}

Program ProgramSource::program(uint64_t seed, uint64_t number) const {
  if (mutator_ == nullptr) return random_program(seed, number);
  mutate::Mutant mutant = mutator_->mutant(seed, number);
  const auto kernel =
      std::ranges::find_if(kernels_, [&](const RealKernel& each) { return each.original.name == mutant.original; });
  return {number, std::move(mutant.launch), {}, static_cast<size_t>(kernel - kernels_.begin())};
}

void ProgramSource::write(const Program& program, const std::filesystem::path& folder) const {
  if (program.generated) {
    program.generated->write_to(folder);
    return;
  }
  Case stored = spell(program.launch, [&](const std::string& suggested, std::string_view content) {
    std::string name = name_by_content(suggested, content);
    if (!exists(folder / name)) write_file(folder / name, content);
    return name;
  });
  for (const PtxFile& file : program.launch.files) {
    const size_t index = stored.ptx.size();
    stored.ptx.push_back(fmt::format("{}{}.ptx", program.number, index == 0 ? "" : fmt::format(".{}", index)));
    write_file(folder / stored.ptx.back(), file.text);
  }
  stored.print = kernels_[*program.original].print;
  const std::string name = name_of_original(program);
  write_file(folder / fmt::format("{}.toml", program.number),
             fmt::format("{}# {} of {}\n", to_toml(stored), program.is_original ? "A copy" : "A mutant",
                         fits_in_toml(name) ? toml_string(name) : "a case whose name is not UTF-8"));
}

std::string ProgramSource::name_of_original(const Program& program) const {
  return program.original ? kernels_[*program.original].original.name : "";
}

std::vector<mutate::Skipped> ProgramSource::skipped() const {
  return mutator_ != nullptr ? mutator_->skipped() : std::vector<mutate::Skipped>();
}

uint64_t ProgramSource::digest() const {
  StableHash hash;
  for (const RealKernel& kernel : kernels_) {
    for (const PtxFile& file : kernel.original.launch.files) hash.add(as_bytes(file.text));
    hash.add(as_bytes(to_toml(spell(kernel.original.launch, name_by_content))));
  }
  return hash.value();
}

}  // namespace ptxrun::fuzz
