#include "dropin/driver/handles.h"
#include "dropin/driver/jit.h"
#include "interp/ir/checker.h"

using namespace ptxrun::dropin;

struct CUlinkState_st {
  JitOptions options;
  Sources sources = {};
  std::string image = {};

  void add(Sources more) {
    ptxrun::Diagnostics diagnostics;
    for (const ptxrun::PtxFile& file : more.files) ptxrun::ir::check_module(file.name, file.text, diagnostics);
    if (!diagnostics.empty()) options.fail(CUDA_ERROR_INVALID_PTX, diagnostics.text());
    sources.add(std::move(more));
  }
};

CUresult cuLinkCreate(unsigned count, CUjit_option* keys, void** values, CUlinkState* link) {
  return in_context([&] { required(link) = Handles<CUlinkState_st>::add({{count, keys, values}}); });
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void* data, size_t size, const char* name,
                       unsigned /*count*/, CUjit_option* /*keys*/, void** /*values*/) {
  return in_context([&] {
    const JitOptions& options = object_of(link).options;
    require(data != nullptr && type < CU_JIT_NUM_INPUT_TYPES);
    if (type == CU_JIT_INPUT_NVVM) refuse(CUDA_ERROR_NOT_SUPPORTED, "cuLinkAddData does not take NVVM IR");
    const std::string_view image(static_cast<const char*>(data), size);
    link->add(read_sources(image, name != nullptr && *name != '\0' ? name : "<module>", options));
  });
}

CUresult cuLinkAddFile(CUlinkState link, CUjitInputType type, const char* path, unsigned /*count*/,
                       CUjit_option* /*keys*/, void** /*values*/) {
  return in_context([&] {
    require(type < CU_JIT_INPUT_NVVM);
    object_of(link).add(read_sources_from_file(path, link->options));
  });
}

CUresult cuLinkComplete(CUlinkState link, void** image, size_t* size) {
  return in_context([&] {
    object_of(link);
    try {
      link->image = linked_image_of(compile_whole(link->sources, link->options)->sources);
    } catch (const ApiError& error) {
      // Each file was valid alone.
      throw ApiError{error.result == CUDA_ERROR_INVALID_PTX ? CUDA_ERROR_INVALID_SOURCE : error.result};
    }
    offer(size, link->image.size());
    give(image, link->image.data());
  });
}

CUresult cuLinkDestroy(CUlinkState link) {
  return after_init([&] { Handles<CUlinkState_st>::remove(link); });
}
