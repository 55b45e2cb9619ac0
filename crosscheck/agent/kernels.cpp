#include "crosscheck/agent/kernels.h"

#include "dropin/fatbin_wrapper.h"
#include "support/files.h"

namespace ptxrun::agent {
namespace {

/// Null for a CUkernel.
CUmodule module_of(CUfunction handle) {
  CUmodule module = nullptr;
  return cuFuncGetModule(&module, handle) == CUDA_SUCCESS ? module : nullptr;
}

}  // namespace

CUfunction function_of(CUfunction handle) {
  return module_of(handle) != nullptr ? handle : PTXRUN_ASK(cuKernelGetFunction, reinterpret_cast<CUkernel>(handle));
}

void Kernels::load(const void* handle, const void* image) {
  const std::scoped_lock lock(mutex_);
  const bool may_be_linked = !linked_.empty() && !dropin::begins_with(image, dropin::FatbinWrapper::kMagic);
  const auto inputs = may_be_linked ? linked_.find(std::hash<std::string_view>()(image_at(image))) : linked_.end();
  auto code = inputs != linked_.end() ? inputs->second : std::make_shared<CodeImage>();
  if (inputs == linked_.end()) code->add(image);
  loaded_[handle] = std::make_shared<Loaded>(Loaded{std::move(code)});
}

void Kernels::load_file(const void* handle, const char* path) {
  auto code = std::make_shared<CodeImage>();
  code->add_file(read_file(path));
  const std::scoped_lock lock(mutex_);
  loaded_[handle] = std::make_shared<Loaded>(Loaded{std::move(code)});
}

void Kernels::unload(const void* handle) {
  const std::scoped_lock lock(mutex_);
  by_handle_.clear();
  if (const auto found = loaded_.find(handle); found != loaded_.end())
    std::erase_if(loaded_, [gone = found->second](const auto& entry) { return entry.second == gone; });
}

void Kernels::share(CUmodule module, CUlibrary library) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = loaded_.find(library); found != loaded_.end()) loaded_[module] = found->second;
}

void Kernels::name(CUkernel kernel, CUlibrary library, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = loaded_.find(library); found != loaded_.end()) found->second->handles[name] = kernel;
}

std::shared_ptr<Kernels::Loaded> Kernels::library_with(CUfunction function, const std::string& name) const {
  for (const auto& [handle, loaded] : loaded_) {
    CUfunction found = nullptr;
    if (const auto kernel = loaded->handles.find(name); kernel != loaded->handles.end())
      cuKernelGetFunction(&found, kernel->second);
    if (found == function) return loaded;
  }
  return std::make_shared<Loaded>();
}

void Kernels::forget_handles() {
  const std::scoped_lock lock(mutex_);
  by_handle_.clear();
}

void Kernels::add_to_link(CUlinkState link, CUjitInputType type, std::string content) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<CodeImage>& inputs = links_[link];
  if (inputs == nullptr) inputs = std::make_shared<CodeImage>();
  if (type == CU_JIT_INPUT_PTX || type == CU_JIT_INPUT_CUBIN || type == CU_JIT_INPUT_FATBINARY)
    inputs->add_file(std::move(content));
}

void Kernels::complete_link(CUlinkState link, const void* cubin) {
  const std::scoped_lock lock(mutex_);
  if (const auto inputs = links_.find(link); inputs != links_.end())
    linked_[std::hash<std::string_view>()(image_at(cubin))] = inputs->second;
}

void Kernels::destroy_link(CUlinkState link) {
  const std::scoped_lock lock(mutex_);
  links_.erase(link);
}

Kernel& Kernels::kernel_of(CUfunction handle) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = by_handle_.find(handle); known != by_handle_.end()) return *known->second;
  const CUmodule module = module_of(handle);
  auto* const of_library = reinterpret_cast<CUkernel>(handle);
  const void* const owner = module != nullptr ? static_cast<void*>(module) : PTXRUN_ASK(cuKernelGetLibrary, of_library);
  const std::string name =
      module != nullptr ? PTXRUN_ASK(cuFuncGetName, handle) : PTXRUN_ASK(cuKernelGetName, of_library);
  if (!loaded_.contains(owner)) loaded_.emplace(owner, library_with(handle, name));
  const std::shared_ptr<Loaded>& loaded = loaded_[owner];
  Kernel*& kernel = loaded->kernels[name];
  if (kernel == nullptr) kernel = &all_.emplace_back(Kernel{name, loaded->image});
  return *(by_handle_[handle] = kernel);
}

}  // namespace ptxrun::agent
