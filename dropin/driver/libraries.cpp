// A library becomes a module in each context that uses it.
#include "dropin/driver/metering.h"
#include "dropin/driver/modules.h"
#include "dropin/driver/settings.h"
#include "interp/globals.h"

using namespace ptxrun;
using namespace ptxrun::dropin;

struct CUlib_st {
  Sources sources = {};  ///< Its first use compiles them.
  std::shared_ptr<const Compiled> code = {};
  std::map<const ir::Function*, CUkernel> kernels = {};
  std::map<uint64_t, CUmodule> modules = {};  ///< By the context's id, which a reset changes.

  const std::shared_ptr<const Compiled>& compiled() {
    if (code == nullptr) code = compile_for_device(sources, {});
    return code;
  }

  CUkernel kernel_for(const ir::Function& function) {
    CUkernel& kernel = kernels[&function];
    if (kernel == nullptr) kernel = Handles<CUkern_st>::add({this, function, std::string(function.name)});
    return kernel;
  }

  /// Managed variables have one copy, which lasts as long as any context has the library's module.
  std::shared_ptr<CUmod_st> holder_of_managed_variables() {
    const auto loaded = Handles<CUmod_st>::those([&](const CUmod_st& each) { return each.library == this; });
    if (loaded.empty() || std::ranges::none_of(static_variables_of(*compiled()->program), &ir::Variable::is_managed))
      return nullptr;
    return loaded.front()->sibling != nullptr ? loaded.front()->sibling : loaded.front()->shared_from_this();
  }

  CUmod_st& module(CUctx_st& context = current_context()) {
    CUmodule& module = modules[context.id];
    if (module == nullptr)
      module = Handles<CUmod_st>::add(std::make_shared<CUmod_st>(context, compiled(), holder_of_managed_variables()));
    module->library = this;
    return *module;
  }
};

namespace {

/// With options it is compiled at once, since the caller's log buffer may be gone later.
CUlibrary new_library(Sources sources, const JitOptions& options, unsigned option_count) {
  note_for_coverage(sources);
  if (option_count == 0 && loads_lazily()) return Handles<CUlib_st>::add({.sources = std::move(sources)});
  return Handles<CUlib_st>::add({.code = compile_for_device(std::move(sources), options)});
}

}  // namespace

CUfunc_st& ptxrun::dropin::function_of(CUfunction handle, CUcontext context) {
  const auto kernel = reinterpret_cast<CUkernel>(handle);
  if (!Handles<CUkern_st>::has(kernel)) return object_of(handle);
  CUfunc_st& function =
      *kernel->library->module(context != nullptr ? *context : current_context()).function_for(kernel->kernel);
  function.in_library = kernel;
  return function;
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* keys, void** values, unsigned count,
                           CUlibraryOption* /*own_keys*/, void** /*own_values*/, unsigned /*own_count*/) {
  return after_init([&] {
    require(library != nullptr && image != nullptr);
    const JitOptions options(count, keys, values);
    *library = new_library(read_sources(image, options), options, count);
  });
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option* keys, void** values, unsigned count,
                               CUlibraryOption* /*own_keys*/, void** /*own_values*/, unsigned /*own_count*/) {
  return after_init([&] {
    require(library != nullptr);
    const JitOptions options(count, keys, values);
    *library = new_library(read_sources_from_file(path, options), options, count);
  });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return after_init([&] {
    // Work in streams keeps what it needs.
    for (const auto& [function, kernel] : object_of(library).kernels) Handles<CUkern_st>::remove(kernel);
    for (CUmodule module : Handles<CUmod_st>::those([&](const CUmod_st& each) { return each.library == library; }))
      unload(*module);
    Handles<CUlib_st>::remove(library);
  });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return after_init([&] { give(kernel, object_of(library).kernel_for(kernel_named(*library->compiled(), name))); });
}

CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary library) {
  return after_init([&] { give(count, object_of(library).compiled()->program->kernels().size()); });
}

CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned count, CUlibrary library) {
  return after_init([&] {
    const auto all = object_of(library).compiled()->program->kernels();
    require(kernels != nullptr);
    for (size_t i = 0; i < std::min<size_t>(count, all.size()); ++i) kernels[i] = library->kernel_for(*all[i]);
  });
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return in_context([&] { give(module, &object_of(library).module()); });
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary library, const char* name) {
  return in_context([&] {
    require(address != nullptr || size != nullptr);
    require(object_of(library).module().find_variable(name, address, size) != nullptr, CUDA_ERROR_NOT_FOUND);
  });
}

CUresult cuLibraryGetManaged(CUdeviceptr* address, size_t* size, CUlibrary library, const char* name) {
  return in_context([&] {
    const ir::Variable* const variable = object_of(library).module().find_variable(name, address, size);
    require(variable != nullptr && variable->is_managed, CUDA_ERROR_NOT_FOUND);
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return in_context([&] { give(function, &function_of(reinterpret_cast<CUfunction>(&object_of(kernel)))); });
}

CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  return after_init([&] { give(library, object_of(kernel).library); });
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return after_init([&] { give(name, object_of(kernel, CUDA_ERROR_INVALID_VALUE).name.c_str()); });
}
