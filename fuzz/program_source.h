#pragma once

#include "fuzz/generate/generator.h"
#include "fuzz/mutate/mutator.h"

namespace ptxrun::fuzz {

/// A launch to test: a random program, a mutant of a real kernel, or that original itself.
struct Program {
  uint64_t number = 0;
  Launch launch;
  /// Only a random program has this. It can share a module, and has just one right result, bit for bit.
  std::optional<Generated> generated = {};
  std::optional<size_t> original = {};  ///< An index among the source's originals.
  bool is_original = false;
};

/// A case to mutate.
struct RealKernel {
  mutate::Original original;
  std::vector<std::string> print;
};

/// Gives a campaign its programs. Make it before forking.
class ProgramSource {
 public:
  /// Random programs for this GPU, and for a compiler that knows PTX up to `newest_version` unless that is empty.
  ProgramSource(const isa::Profile& gpu, std::string newest_version)
      : gpu_(&gpu), newest_version_(std::move(newest_version)) {}
  /// Mutants of those kernels that can be used. Their names must differ.
  ProgramSource(std::vector<RealKernel> kernels, const InterpreterOptions& options);

  Program program(uint64_t seed, uint64_t number) const;
  Program original(size_t index) const { return {index, kernels_[index].original.launch, {}, index, true}; }
  /// Writes the case `NUMBER.toml` and its files. Mutants in one folder share their inputs.
  void write(const Program& program, const std::filesystem::path& folder) const;

  size_t originals() const { return kernels_.size(); }
  /// Empty for a random program.
  std::string name_of_original(const Program& program) const;
  std::vector<mutate::Skipped> skipped() const;
  /// Tells sets of originals apart by their contents, wherever their files lie.
  uint64_t digest() const;

 private:
  Program random_program(uint64_t seed, uint64_t number) const;

  const isa::Profile* gpu_ = nullptr;
  std::string newest_version_;
  std::vector<RealKernel> kernels_;
  std::unique_ptr<mutate::Mutator> mutator_;
};

}  // namespace ptxrun::fuzz
