#include "dropin/driver/jit.h"

#include <fmt/format.h>

#include "dropin/driver/checks/findings.h"
#include "dropin/driver/inspection.h"
#include "dropin/driver/settings.h"
#include "interp/compile.h"
#include "interp/launch/gpu_choice.h"
#include "support/files.h"

namespace ptxrun::dropin {

JitOptions::JitOptions(unsigned count, const CUjit_option* keys, void** values) {
  require(count == 0 || (keys != nullptr && values != nullptr));
  Log notes;
  for (unsigned i = 0; i < count; ++i) {
    const auto number = static_cast<unsigned>(std::bit_cast<size_t>(values[i]));
    Log& log = keys[i] == CU_JIT_INFO_LOG_BUFFER || keys[i] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES ? notes : errors_;
    switch (keys[i]) {
      case CU_JIT_INFO_LOG_BUFFER:
      case CU_JIT_ERROR_LOG_BUFFER: log.buffer = static_cast<char*>(values[i]); break;
      case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
      case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: log = {log.buffer, number, &values[i]}; break;
      case CU_JIT_WALL_TIME: values[i] = nullptr; break;
      case CU_JIT_OPTIMIZATION_LEVEL: optimizes_ = number != 0; break;
      default: require(keys[i] < CU_JIT_NUM_OPTIONS);
    }
  }
  for (const Log& log : {notes, errors_}) log.write("");
}

void JitOptions::Log::write(std::string_view text) const {
  if (buffer == nullptr || capacity == 0) return;
  const size_t written = text.copy(buffer, capacity - 1);
  buffer[written] = '\0';
  *length = std::bit_cast<void*>(written);
}

void JitOptions::fail(CUresult result, std::string_view why) const {
  if (result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
    report_unchecked("a module has no PTX that ptxrun can load, so its kernels did not run");
  if (errors_.buffer == nullptr) refuse(result, why);
  errors_.write(why);
  // No GPU would have said this, so the caller may not expect to show it.
  if (result == CUDA_ERROR_NO_BINARY_FOR_GPU) complain(why);
  throw ApiError{result};
}

namespace {

Sources read_with(const std::function<Sources()>& read, std::string_view name, const JitOptions& options) {
  try {
    return read();
  } catch (const BadInput& error) {
    options.fail(CUDA_ERROR_INVALID_IMAGE, fmt::format("cannot read {}: {}", name, error.what()));
  }
}

CUresult result_for_invalid(std::span<const PtxFile> files, const InvalidPtx& error) {
  if (std::ranges::none_of(files, [](const PtxFile& file) { return contains(file.text, ".version"); }))
    return CUDA_ERROR_INVALID_IMAGE;
  const bool lacks_version = error.is_beyond_ptxrun() || error.errors.front().cause == ErrorCause::kUnknownVersion;
  return lacks_version ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION : CUDA_ERROR_INVALID_PTX;
}

std::shared_ptr<const Compiled> compile_with(decltype(compile)* compiler, Sources sources, const JitOptions& options) {
  if (sources.files.empty() && !sources.why_missing.empty())
    options.fail(CUDA_ERROR_NO_BINARY_FOR_GPU, sources.why_missing);
  // A library may have hundreds of modules that were all built alike.
  if (!sources.mismatch.empty()) complain_once(sources.mismatch);
  sources.optimizes &= options.optimizes();
  link_grid_groups(sources);
  try {
    std::shared_ptr<const ir::Program> program = compiler(sources.files);
    for (const auto& module : program->modules()) {
      if (device_profile().loads(module->target.architecture)) continue;
      // To a GPU, a cubin is machine code, whatever PTX it keeps.
      options.fail(sources.has_text ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_NO_BINARY_FOR_GPU,
                   explain_wrong_gpu(module->source->name(), module->target.architecture, device_profile()));
    }
    return std::make_shared<const Compiled>(Compiled{std::move(sources), std::move(program)});
  } catch (const InvalidPtx& error) {
    options.fail(result_for_invalid(sources.files, error), error.what());
  }
}

}  // namespace

Sources read_sources(const void* image, const JitOptions& options) {
  return read_with([&] { return sources_at(image); }, "a module", options);
}

Sources read_sources(std::string_view image, const std::string& name, const JitOptions& options) {
  return read_with([&] { return sources_in(image, name); }, name, options);
}

Sources read_sources_from_file(const char* path, const JitOptions& options) {
  require(std::filesystem::is_regular_file(&required(path)), CUDA_ERROR_FILE_NOT_FOUND);
  return read_with([&] { return sources_in(read_file(std::filesystem::absolute(path)), path); }, path, options);
}

std::shared_ptr<const Compiled> compile_for_device(Sources sources, const JitOptions& options) {
  if (!loads_lazily() || is_inspecting()) return compile_whole(std::move(sources), options);
  auto* const compiler = sources.has_text ? compile_with_cache : compile_on_demand;
  return compile_with(compiler, std::move(sources), options);
}

std::shared_ptr<const Compiled> compile_whole(Sources sources, const JitOptions& options) {
  return compile_with(compile, std::move(sources), options);
}

}  // namespace ptxrun::dropin
