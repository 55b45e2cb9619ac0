// Loading and linking PTX.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "dropin/driver/state.h"
#include "interp/machine/profile.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

using namespace ptxrun;
using namespace ptxrun::dropin;

namespace {

/// Where a compilation's errors go: the caller's buffer if it gave one.
class ErrorLog {
 public:
  ErrorLog(unsigned count, const CUjit_option* keys, void** values) {
    for (unsigned i = 0; i < count; ++i) {
      if (keys[i] == CU_JIT_ERROR_LOG_BUFFER) buffer_ = static_cast<char*>(values[i]);
      if (keys[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
        size_ = static_cast<unsigned>(std::bit_cast<size_t>(values[i]));
    }
    if (buffer_ != nullptr && size_ > 0) *buffer_ = '\0';
  }

  void write(const char* text) const {
    if (buffer_ == nullptr) return complain(text);
    std::snprintf(buffer_, size_, "%s", text);
  }

 private:
  char* buffer_ = nullptr;
  size_t size_ = 0;
};

/// The driver fuses nothing at level 0.
bool optimizes(unsigned count, const CUjit_option* keys, void* const* values) {
  const CUjit_option* const level = std::find(keys, keys + count, CU_JIT_OPTIMIZATION_LEVEL);
  return level == keys + count || static_cast<unsigned>(std::bit_cast<size_t>(values[level - keys])) != 0;
}

/// Null if the driver would refuse the PTX.
std::unique_ptr<ir::Program> compile_for_device(std::span<const PtxFile> files, const ErrorLog& log) {
  try {
    auto program = compile(files);
    for (const auto& module : program->modules()) {
      if (machine::kHopper.architecture.includes(module->target.architecture)) continue;
      log.write(fmt::format("{} is for {}, and this device is sm_90", module->source->name(),
                            module->target.architecture.name())
                    .c_str());
      return nullptr;
    }
    return program;
  } catch (const InvalidPtx& error) {
    log.write(error.what());
    return nullptr;
  }
}

ops::Options options_from_environment() {
  const auto is_set_to = [](const char* name, std::string_view chosen, std::string_view usual) {
    const char* const value = std::getenv(name);
    if (value != nullptr && value != chosen && value != usual)
      throw BadInput(fmt::format("{} must be {} or {}", name, usual, chosen));
    return value != nullptr && value == chosen;
  };
  const char* const seed = std::getenv("PTXRUN_SCHEDULE");
  const auto schedule = parse_number<uint64_t>(seed != nullptr ? seed : "0");
  if (!schedule) throw BadInput("PTXRUN_SCHEDULE must be a whole number");
  return {.contract = !is_set_to("PTXRUN_CONTRACTION", "off", "on"),
          .async = is_set_to("PTXRUN_ASYNC", "late", "early") ? ops::AsyncSchedule::kLate : ops::AsyncSchedule::kEarly,
          .schedule = *schedule,
          .observed = is_set_to("PTXRUN_SANITIZE", "on", "off")};
}

CUresult load(State& state, CUmodule* module, std::span<const PtxFile> files, const ErrorLog& log, bool optimize) {
  if (module == nullptr) return CUDA_ERROR_INVALID_VALUE;
  auto program = compile_for_device(files, log);
  if (program == nullptr) return CUDA_ERROR_INVALID_PTX;
  ops::Options options = options_from_environment();
  options.contract &= optimize;
  state.modules.push_back({std::make_unique<LoadedProgram>(std::move(program), state.memory, options), {}});
  if (options.observed) {
    auto& sanitizer = state.modules.back().sanitizer = std::make_unique<sanitize::Sanitizer>(false);
    sanitizer->reports.on_new = [](const sanitize::Report& report) { complain(to_string(report)); };
  }
  return give(module, &state.modules.back());
}

CUresult call_on(CUmodule module, const std::function<CUresult(State&)>& body) {
  return call(Needs::kContext, [&](State& state) {
    return find_handle(state.modules, module) != nullptr ? body(state) : CUDA_ERROR_INVALID_HANDLE;
  });
}

// A linked image is one of these marks, then each file's name and text, then an empty name: all of them ending in NUL.
constexpr std::string_view kLinkedImage = "ptxrun linked image 1";
constexpr std::string_view kLinkedImageAtLevel0 = "ptxrun linked image 1, level 0";

std::vector<PtxFile> files_in(const char* image) {
  if (image != kLinkedImage && image != kLinkedImageAtLevel0) return {{"<module>", image}};
  const auto next = [&image] { return image += std::strlen(image) + 1; };
  std::vector<PtxFile> files;
  while (*next() != '\0') files.push_back({image, next()});
  return files;
}

}  // namespace

struct CUlinkState_st {
  ErrorLog log;
  bool optimize;
  std::vector<PtxFile> files;
  std::string image;
};

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* keys, void** values) {
  return call(Needs::kContext, [&](State& state) {
    if (image == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const auto* const text = static_cast<const char*>(image);
    return load(state, module, files_in(text), ErrorLog(count, keys, values),
                optimizes(count, keys, values) && text != kLinkedImageAtLevel0);
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return call(Needs::kContext, [&](State& state) {
    if (path == nullptr) return CUDA_ERROR_INVALID_VALUE;
    if (!std::filesystem::exists(path)) return CUDA_ERROR_FILE_NOT_FOUND;
    return load(state, module, std::vector<PtxFile>{{path, read_file(path)}}, ErrorLog(0, nullptr, nullptr), true);
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return call_on(module, [&](State& state) {
    state.modules.remove_if([&](const CUmod_st& each) { return &each == module; });
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return call_on(module, [&](State& /*state*/) {
    if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const ir::Function* kernel = module->program->program().function_named(name);
    if (kernel == nullptr || !kernel->is_kernel) return CUDA_ERROR_NOT_FOUND;
    const CUfunc_st made{.program = module->program.get(),
                         .kernel = kernel,
                         .max_dynamic_shared_bytes = {},
                         .sanitizer = module->sanitizer.get()};
    return give(function, &module->functions.try_emplace(kernel, made).first->second);
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* size, CUmodule module, const char* name) {
  return call_on(module, [&](State& /*state*/) {
    if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const ir::Program& program = module->program->program();
    for (const auto& file : program.modules()) {
      for (const ir::Variable& variable : file->variables) {
        if (variable.name != name || (variable.space != ir::Space::kGlobal && variable.space != ir::Space::kConst))
          continue;
        give(address, module->program->image().generic_address_of(variable));
        give(size, program.definition(variable).size);
        return CUDA_SUCCESS;
      }
    }
    return CUDA_ERROR_NOT_FOUND;
  });
}

CUresult cuLinkCreate(unsigned count, CUjit_option* keys, void** values, CUlinkState* link) {
  return call(Needs::kContext, [&](State& /*state*/) {
    if (link == nullptr) return CUDA_ERROR_INVALID_VALUE;
    return give(link, new CUlinkState_st{{count, keys, values}, optimizes(count, keys, values), {}, {}});
  });
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void* data, size_t size, const char* name,
                       unsigned /*count*/, CUjit_option* /*keys*/, void** /*values*/) {
  return call(Needs::kContext, [&](State& /*state*/) {
    if (link == nullptr || data == nullptr) return CUDA_ERROR_INVALID_VALUE;
    if (type != CU_JIT_INPUT_PTX) throw CannotRunHere("cuLinkAddData takes only PTX");
    const auto* const text = static_cast<const char*>(data);
    link->files.push_back(
        {name != nullptr && *name != '\0' ? name : "<module>", std::string(text, strnlen(text, size))});
    return CUDA_SUCCESS;
  });
}

CUresult cuLinkComplete(CUlinkState link, void** image, size_t* size) {
  return call(Needs::kContext, [&](State& /*state*/) {
    if (link == nullptr) return CUDA_ERROR_INVALID_VALUE;
    if (compile_for_device(link->files, link->log) == nullptr) return CUDA_ERROR_INVALID_PTX;
    link->image = std::string(link->optimize ? kLinkedImage : kLinkedImageAtLevel0) + '\0';
    for (const PtxFile& file : link->files) link->image += file.name + '\0' + file.text + '\0';
    link->image += '\0';
    give(size, link->image.size());
    return give(image, link->image.data());
  });
}

CUresult cuLinkDestroy(CUlinkState link) {
  delete link;
  return link != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}
