#include <fmt/format.h>

#include <cstdlib>
#include <set>

#include "dropin/builds/commands.h"
#include "dropin/builds/response_files.h"
#include "interp/isa/profile.h"
#include "support/environment.h"
#include "support/text.h"

namespace ptxrun::builds {
namespace {

/// What nvcc's options say of the device code. Architectures are such as "90a".
struct DeviceOptions {
  bool has_line_info = false;
  bool has_host_debug_info = false;
  std::string host_compiler;
  bool has_one_target = false;
  bool optimizes_at_link_time = false;
  std::string arch;
  bool has_code = false;
  std::set<std::string> gencode_architectures;

  void read(const Words& words, bool is_from_file = false);
};

/// Their values are options of other tools, which must not be taken for nvcc's.
bool forwards_options(std::string_view option) {
  return option.starts_with("-X") || (option.starts_with("--") && option.ends_with("-options")) ||
         is_one_of(option, {"-run-args", "--run-args"});
}

/// "90a" of "compute_90a", "sm_90a" or "arch=compute_90a,code=sm_90a".
std::string architecture_in(std::string_view value) {
  if (const size_t at = value.find("arch="); at != std::string_view::npos) value.remove_prefix(at);
  value = split_once(value, '_').second;
  return std::string(value.substr(0, value.find_first_not_of("0123456789af")));
}

void DeviceOptions::read(const Words& words, bool is_from_file) {
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view option = split_once(words[i], '=').first;
    const auto value = [&]() -> std::string_view {
      if (contains(words[i], "=")) return split_once(words[i], '=').second;
      return ++i < words.size() ? std::string_view(words[i]) : "";
    };
    if (is_one_of(option, {"-lineinfo", "--generate-line-info", "-G", "--device-debug"})) {
      has_line_info = true;
    } else if (is_one_of(option, {"-g", "--debug"})) {
      has_host_debug_info = true;
    } else if (is_one_of(option, {"-ccbin", "--compiler-bindir"})) {
      host_compiler = value();
    } else if (is_one_of(option,
                         {"-ptx", "--ptx", "-cubin", "--cubin", "-ltoir", "--ltoir", "-optix-ir", "--optix-ir"})) {
      has_one_target = true;
    } else if (is_one_of(option, {"-dlto", "--dlink-time-opt", "-lto", "--lto"})) {
      optimizes_at_link_time = true;
    } else if (is_one_of(option, {"-arch", "--gpu-architecture"})) {
      arch = value();
    } else if (is_one_of(option, {"-code", "--gpu-code"})) {
      has_code = true;
    } else if (is_one_of(option, {"-gencode", "--generate-code"})) {
      gencode_architectures.insert(architecture_in(value()));
    } else if (is_one_of(option, {"-optf", "--options-file"}) && !is_from_file) {
      for (const std::string_view file : split(value(), ',')) read(words_in_file(file), true);
    } else if (forwards_options(option)) {
      value();
    }
  }
}

/// -dlto allows no -gencode, but -arch keeps the PTX of a target that it names.
void name_native_target(Words& words, const std::string& target) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (is_one_of(words[i], {"-arch=native", "--gpu-architecture=native"})) words[i] = "-arch=" + target;
    if (i > 0 && words[i] == "native" && is_one_of(words[i - 1], {"-arch", "--gpu-architecture"})) words[i] = target;
  }
}

Words words_in_variable(const char* name) {
  const char* const text = std::getenv(name);
  return split_words(text != nullptr ? text : "");
}

}  // namespace

Words adapt_nvcc(Words words) {
  DeviceOptions options;
  options.host_compiler = environment_value("NVCC_CCBIN");
  for (const Words& part : {words_in_variable("NVCC_PREPEND_FLAGS"), words, words_in_variable("NVCC_APPEND_FLAGS")})
    options.read(part);

  // The PTX that -lineinfo leaves in a cubin has lost some of its lines, so the PTX itself is asked for too. That costs
  // nothing, since nvcc makes it on the way to machine code, and it ignores a target that is named twice.
  const char* const gpu_name = std::getenv("PTXRUN_GPU");
  const isa::Profile* const chosen = isa::find_profile(gpu_name != nullptr ? gpu_name : "");
  const unsigned device = (chosen != nullptr ? *chosen : isa::default_profile()).architecture.sm;
  std::set<std::string> architectures = options.gencode_architectures;
  if (options.has_code) architectures.insert(architecture_in(options.arch));
  if (is_one_of(options.arch, {"native", "all"})) architectures.insert(std::to_string(device));
  if (options.arch == "all-major") architectures.insert(std::to_string(device < 80 ? device : device / 10 * 10));
  Words added;
  for (const std::string& each : architectures) {
    const auto sm = parse_number<unsigned>(each.substr(0, each.find_first_of("af")));
    if (sm && !options.has_one_target && !options.optimizes_at_link_time)
      added.push_back(fmt::format("-gencode=arch=compute_{0},code=compute_{0}", each));
  }
  if (options.optimizes_at_link_time) name_native_target(words, fmt::format("sm_{}", device));
  if (!options.has_line_info) added.emplace_back("-lineinfo");
  // Line tables alone, which tell where a kernel was launched. A level of the user's comes later, and so it wins.
  // NVIDIA's own host compiler has no such options.
  if (!contains(options.host_compiler, "nvc++")) {
    if (!options.has_host_debug_info) added.emplace_back("-Xcompiler=-g1");
    // A function that ends with a launch would jump to it, and be gone from the stack.
    added.emplace_back("-Xcompiler=-fno-optimize-sibling-calls");
  }
  if (!options.has_one_target) setenv(kPtxIsEmbedded, "1", 1);
  words.insert(words.begin(), added.begin(), added.end());
  return words;
}

}  // namespace ptxrun::builds
