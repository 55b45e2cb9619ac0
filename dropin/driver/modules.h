// Code in a context, and libraries of code for every context.
#pragma once

#include "dropin/driver/contexts.h"
#include "dropin/driver/jit.h"
#include "interp/loaded_program.h"

namespace ptxrun::dropin {
constexpr uint64_t kMaxThreads = 1024;  ///< The most in one block.

/// The attributes that the program has set.
using FunctionAttributes = std::map<CUfunction_attribute, int>;

/// What cuFuncSetBlockShape and its kin leave for cuLaunchGrid.
struct StagedLaunch {
  Dim3 block = {};
  unsigned shared_bytes = 0;
  Bytes parameters = {};
};
}  // namespace ptxrun::dropin

struct CUmod_st : std::enable_shared_from_this<CUmod_st> {
  CUmod_st(CUctx_st& owner, std::shared_ptr<const ptxrun::dropin::Compiled> code,
           std::shared_ptr<CUmod_st> first = nullptr);
  ~CUmod_st();
  CUmod_st(const CUmod_st&) = delete;
  CUmod_st& operator=(const CUmod_st&) = delete;

  CUfunction function_for(const ptxrun::ir::Function& kernel);
  /// Null if there is none. Then `address` and `size`, which may be null, are left alone.
  const ptxrun::ir::Variable* find_variable(const char* name, CUdeviceptr* address, size_t* size);

  CUcontext context;
  std::shared_ptr<const ptxrun::dropin::Compiled> compiled;
  ptxrun::ops::Options options;
  /// The module of the same library, in another context, whose managed variables it shares. It may be null.
  std::shared_ptr<CUmod_st> sibling;
  ptxrun::LoadedProgram loaded;
  CUlibrary library = nullptr;
  std::map<const ptxrun::ir::Function*, CUfunction> functions;
  std::map<std::string, CUtexref> textures;
  std::map<std::string, CUsurfref> surfaces;
  std::string stored_as;  ///< Its key in the folder of tallies, once a launch has been counted.

 private:
  CUdeviceptr expose(const ptxrun::ir::Variable& variable);

  std::vector<CUdeviceptr> exposed_;
};

struct CUfunc_st {
  std::shared_ptr<CUmod_st> module;
  const ptxrun::ir::Function& kernel;
  std::string name;
  CUkernel in_library = nullptr;
  ptxrun::dropin::FunctionAttributes attributes = {};  ///< These outrank those of the library's kernel.
  ptxrun::dropin::StagedLaunch staged = {};
  bool has_run = false;

  const ptxrun::machine::Kernel& code() const { return module->loaded.lowered(kernel); }
};

struct CUkern_st {
  CUlibrary library;
  const ptxrun::ir::Function& kernel;
  std::string name;
  std::map<CUdevice, ptxrun::dropin::FunctionAttributes> attributes = {};
};

namespace ptxrun::dropin {

/// Refuses a name that is not a kernel's.
const ir::Function& kernel_named(const Compiled& compiled, const char* name);
void unload(CUmod_st& module);
void unload_modules_of(const CUctx_st& context);

/// The handle may be a CUkernel, and then this is its function in the context, or else in the current one.
CUfunc_st& function_of(CUfunction handle, CUcontext context = nullptr);
int attribute_of(const CUfunc_st& function, CUfunction_attribute attribute);

}  // namespace ptxrun::dropin
