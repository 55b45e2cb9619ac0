#include "interp/launch/inputs/cuda_compiler.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "interp/launch/gpu_choice.h"
#include "interp/launch/inputs/nvrtc.h"
#include "support/child_process.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxrun {
namespace {

namespace fs = std::filesystem;

/// Each toolkit's folder, in the order of preference. NVIDIA's wheels are laid out like toolkits.
std::vector<fs::path> toolkits_for(const InputOptions& options) {
  std::vector<fs::path> toolkits;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::string folder = environment_value(variable); !folder.empty()) toolkits.emplace_back(folder);
  }
  const bool is_named = !toolkits.empty();
  for (const fs::path& packages : options.package_folders)
    toolkits.insert(toolkits.end(), {packages / "nvidia/cu13", packages / "nvidia/cuda_nvrtc"});
  if (!is_named) toolkits.emplace_back("/usr/local/cuda");
  return toolkits;
}

/// nvcc comes before any NVRTC, which cannot read host code.
std::string find_compiler(const InputOptions& options) {
  std::vector<fs::path> candidates;
  const std::string programs = environment_value("PATH");
  for (const std::string_view folder : split(programs, ':')) candidates.push_back(fs::path(folder) / "nvcc");
  const std::vector<fs::path> toolkits = toolkits_for(options);
  for (const fs::path& toolkit : toolkits) candidates.push_back(toolkit / "bin/nvcc");
  std::vector<fs::path> libraries;
  for (const fs::path& toolkit : toolkits) libraries.insert(libraries.end(), {toolkit / "lib", toolkit / "lib64"});
  const std::string loaded_from = environment_value("LD_LIBRARY_PATH");
  for (const std::string_view folder : split(loaded_from, ':')) libraries.emplace_back(folder);
  for (const fs::path& folder : libraries)
    candidates.insert(candidates.end(), {folder / "libnvrtc.so.13", folder / "libnvrtc.so.12"});
  std::error_code unreadable;
  const auto found =
      std::ranges::find_if(candidates, [&](const fs::path& each) { return fs::is_regular_file(each, unreadable); });
  return found != candidates.end() ? fs::absolute(*found).string() : "";
}

bool has_any_of(std::span<const std::string> flags, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(flags,
                             [&](const std::string& flag) { return is_one_of(split_once(flag, '=').first, names); });
}

bool names_target(std::span<const std::string> flags) {
  return has_any_of(flags, {"-arch", "--gpu-architecture", "-gencode", "--generate-code"});
}

/// The preprocessor's chains of #include begin with the text that ptxrun wrote, which the user has never seen.
std::string without_own_includes(std::string_view diagnostics, const std::string& own_path) {
  std::string rest;
  for (const std::string_view line : split(diagnostics, '\n')) {
    if (!contains(line, "from " + own_path + ":") && !contains(line, "from <command-line>")) rest.append(line) += '\n';
  }
  return std::string(trim(rest));
}

}  // namespace

CudaCompiler::CudaCompiler(const InputOptions& options, std::string_view source)
    : options_(options), path_(options.compiler.empty() ? environment_value("PTXRUN_NVCC") : options.compiler) {
  if (contains(path_, "/")) path_ = fs::absolute(path_);
  if (path_.empty()) path_ = find_compiler(options);
  if (path_.empty()) {
    throw NoCompiler(fmt::format(
        "{} is CUDA source, and there is no nvcc or NVRTC to compile it. Put nvcc on PATH, name it in PTXRUN_NVCC, or "
        "install it where ptxrun is: pip install 'cuda-toolkit[nvcc,cccl]==13.*'",
        source));
  }
  is_nvrtc_ = fs::path(path_).filename().string().starts_with("libnvrtc");
}

CudaCompiler::Result CudaCompiler::compile(std::string_view text, const std::string& name,
                                           std::vector<std::string> flags) const {
  flags.insert(flags.end(), options_.flags.begin(), options_.flags.end());
  // The GPU of this machine, if it has one, is not the one that will run the code.
  std::erase_if(flags,
                [](const std::string& flag) { return is_one_of(flag, {"-arch=native", "--gpu-architecture=native"}); });
  // nvcc refuses or warns about a default beside the user's own choice.
  if (!has_any_of(flags, {"-G", "--device-debug", "-lineinfo", "--generate-line-info"}))
    flags.emplace_back("-lineinfo");
  std::optional<Result> first;
  for (const isa::Profile* gpu : gpus_to_try(options_.gpu)) {
    const Attempt attempt = compile_for(*gpu, text, name, flags);
    const Result& result = attempt;
    if (!first) first = result;
    if (!attempt.needs_other_target && !result.ptx.empty()) return result;
    if (names_target(flags) || first->ptx.empty()) break;
  }
  return *first;
}

CudaCompiler::Attempt CudaCompiler::compile_for(const isa::Profile& gpu, std::string_view text, const std::string& name,
                                                std::vector<std::string> flags) const {
  if (!names_target(flags))
    flags.push_back(fmt::format("-arch=compute_{}", split_once(gpu.architecture.name(), '_').second));
  const MemoryFile input;
  const MemoryFile output;
  const MemoryFile log;
  write_file(input.path(), text);
  // nvcc puts the path of its main file in the names of static functions, which must be the same on each run. It also
  // hands paths to a shell, so it never gets the user's.
  constexpr const char* kMainFile = "/dev/null";
  std::vector<std::string> words = {path_};
  words.insert(words.end(), flags.begin(), flags.end());
  words.insert(words.end(), {"-ptx", "-x", "cu", kMainFile, "-include", input.path(), "-o", output.path()});

  ChildProcess child({&input, &output, &log}, [&](Channel parent) {
    dup2(log.descriptor(), STDOUT_FILENO);
    dup2(log.descriptor(), STDERR_FILENO);
    if (!options_.folder.empty() && chdir(options_.folder.c_str()) != 0)
      return parent.send(fmt::format("{}: {}", options_.folder.string(), std::strerror(errno)));
    if (is_nvrtc_) {
      try {
        return write_file(output.path(), compile_with_nvrtc(path_, std::string(text), flags));
      } catch (const std::exception& error) {
        return parent.send(error.what());
      }
    }
    // A server that the compiler starts, as sccache does, must not keep the channel open.
    fcntl(parent.descriptor(), F_SETFD, FD_CLOEXEC);
    execvp(words.front().c_str(), argv_of(words).data());
    parent.send(std::strerror(errno));
  });
  if (const auto error = child.channel().receive()) throw NoCompiler(fmt::format("cannot run {}: {}", path_, *error));
  const int status = child.wait();

  Attempt result{{output.take(), without_own_includes(log.take(), input.path())}};
  result.needs_other_target = status != 0 && contains(result.diagnostics, ".target");
  // nvcc has ptxas check the PTX once it is written. Our own check finds the same errors, and says more about them.
  if (status != 0 && !contains(result.diagnostics, "ptxas " + output.path())) result.ptx.clear();
  if (status != 0 && !result.ptx.empty()) result.diagnostics.erase(result.diagnostics.find("ptxas " + output.path()));
  if (result.ptx.empty() && result.diagnostics.empty())
    result.diagnostics = fmt::format("{} wrote no PTX, and ended with {}", path_, describe_exit(status));
  replace_all(result.diagnostics, fmt::format("compilation of \"{}\"", is_nvrtc_ ? kNvrtcProgramName : kMainFile),
              fmt::format("compilation of \"{}\"", name));
  return result;
}

}  // namespace ptxrun
