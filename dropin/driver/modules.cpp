#include "dropin/driver/modules.h"

#include <algorithm>

#include "dropin/driver/checks/launch_checks.h"
#include "dropin/driver/departures.h"
#include "dropin/driver/memory.h"
#include "dropin/driver/metering.h"
#include "dropin/driver/order/accesses.h"
#include "dropin/driver/queues.h"
#include "dropin/driver/settings.h"
#include "dropin/driver/textures.h"

using namespace ptxrun;
using namespace ptxrun::dropin;

namespace {

ops::Options options_for(const Sources& sources) {
  ops::Options options = Settings::from_environment().lowering;
  options.profile.compiler.contracts &= sources.optimizes;
  return options;
}

CUmodule load(Sources sources, const JitOptions& options) {
  return Handles<CUmod_st>::add(
      std::make_shared<CUmod_st>(current_context(), compile_for_device(std::move(sources), options)));
}

}  // namespace

CUmod_st::CUmod_st(CUctx_st& owner, std::shared_ptr<const Compiled> code, std::shared_ptr<CUmod_st> first)
    : context(&owner),
      compiled(std::move(code)),
      options(options_for(compiled->sources)),
      sibling(std::move(first)),
      loaded(compiled->program, device_memory(), metered(options),
             sibling != nullptr ? &sibling->loaded.image() : nullptr) {
  note_for_coverage(compiled->sources);
  loaded.image().assign_to(owner.device);
  mention_departures(notes_on_initializers(loaded.program(), options.profile.compiler));
}

CUmod_st::~CUmod_st() {
  forget_sanitizers_of(*this);
  for (const CUdeviceptr address : exposed_) release(*allocation_at(address));
}

CUfunction CUmod_st::function_for(const ir::Function& kernel) {
  CUfunction& function = functions[&kernel];
  if (function == nullptr) function = Handles<CUfunc_st>::add({shared_from_this(), kernel, std::string(kernel.name)});
  return function;
}

const ir::Variable* CUmod_st::find_variable(const char* name, CUdeviceptr* address, size_t* size) {
  require(name != nullptr);
  for (const auto& file : compiled->program->modules()) {
    for (const ir::Variable& variable : file->variables) {
      if (variable.name != name || (variable.space != ir::Space::kGlobal && variable.space != ir::Space::kConst))
        continue;
      const ir::Variable& defined = compiled->program->definition(variable);
      offer(address, expose(defined));
      offer(size, defined.size);
      return &defined;
    }
  }
  require(compiled->program->function_named(name) == nullptr);
  return nullptr;
}

CUdeviceptr CUmod_st::expose(const ir::Variable& variable) {
  if (variable.is_managed && sibling != nullptr) return sibling->expose(variable);
  const CUdeviceptr address = loaded.image().generic_address_of(variable);
  if (variable.size == 0 || allocation_at(address) != nullptr) return address;
  adopt({Allocation::Kind::kVariable, address, variable.size, context}).is_managed_variable = variable.is_managed;
  note_exposure(address);
  return exposed_.emplace_back(address);
}

namespace ptxrun::dropin {

const ir::Function& kernel_named(const Compiled& compiled, const char* name) {
  require(required(name) != '\0');
  const ir::Function* const kernel = compiled.program->function_named(name);
  if (kernel == nullptr && !compiled.sources.why_missing.empty()) {
    complain("there is no PTX for kernel " + std::string(name) + ", perhaps because " + compiled.sources.why_missing);
    report_unchecked("there is no PTX for kernel " + std::string(name));
  }
  require(kernel != nullptr && kernel->is_kernel, CUDA_ERROR_NOT_FOUND);
  return *kernel;
}

void unload(CUmod_st& module) {
  for (const auto& [kernel, function] : module.functions) Handles<CUfunc_st>::remove(function);
  for (const auto& [name, texture] : module.textures) Handles<CUtexref_st>::remove(texture);
  for (const auto& [name, surface] : module.surfaces) Handles<CUsurfref_st>::remove(surface);
  module.functions.clear();
  Handles<CUmod_st>::remove(&module);
}

void unload_modules_of(const CUctx_st& context) {
  for (CUmodule module : Handles<CUmod_st>::those([&](const CUmod_st& each) { return each.context == &context; }))
    unload(*module);
}

}  // namespace ptxrun::dropin

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* keys, void** values) {
  return in_context([&] {
    require(module != nullptr && image != nullptr);
    const JitOptions options(count, keys, values);
    *module = load(read_sources(image, options), options);
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}
CUresult cuModuleLoadFatBinary(CUmodule* module, const void* fatbin) { return cuModuleLoadData(module, fatbin); }

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return in_context([&] {
    require(module != nullptr);
    *module = load(read_sources_from_file(path, {}), {});
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return in_context([&] {
    require(object_of(module).library == nullptr, CUDA_ERROR_NOT_PERMITTED);
    synchronize(*module->context);
    unload(object_of(module));
  });
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return after_init([&] { give(mode, loads_lazily() ? CU_MODULE_LAZY_LOADING : CU_MODULE_EAGER_LOADING); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return in_context([&] { give(function, object_of(module).function_for(kernel_named(*module->compiled, name))); });
}

CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  return in_context([&] { give(count, object_of(module).compiled->program->kernels().size()); });
}

CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned count, CUmodule module) {
  return in_context([&] {
    const auto kernels = object_of(module).compiled->program->kernels();
    require(functions != nullptr);
    for (size_t i = 0; i < std::min<size_t>(count, kernels.size()); ++i)
      functions[i] = module->function_for(*kernels[i]);
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* size, CUmodule module, const char* name) {
  return in_context([&] {
    require(address != nullptr || size != nullptr);
    require(object_of(module).find_variable(name, address, size) != nullptr, CUDA_ERROR_NOT_FOUND);
  });
}
