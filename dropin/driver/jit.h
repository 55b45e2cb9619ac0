// What stands for the driver's compiler: checking and linking PTX.
#pragma once

#include "dropin/driver/api.h"
#include "dropin/driver/images.h"
#include "interp/ir/link.h"

namespace ptxrun::dropin {

/// The caller's CUjit_option array, which also has the buffers for logs.
class JitOptions {
 public:
  JitOptions() = default;
  JitOptions(unsigned count, const CUjit_option* keys, void** values);

  bool optimizes() const { return optimizes_; }
  /// Explains the error in the caller's log if it gave one, and otherwise on standard error.
  [[noreturn]] void fail(CUresult result, std::string_view why) const;

 private:
  struct Log {
    char* buffer = nullptr;
    size_t capacity = 0;
    void** length = nullptr;

    void write(std::string_view text) const;
  };

  Log errors_;
  bool optimizes_ = true;
};

struct Compiled {
  Sources sources;
  std::shared_ptr<const ir::Program> program;
};

// These refuse a damaged image.
Sources read_sources(const void* image, const JitOptions& options);
Sources read_sources(std::string_view image, const std::string& name, const JitOptions& options);
Sources read_sources_from_file(const char* path, const JitOptions& options);

/// Adds PTX for the grid group functions if a file names them, since NVIDIA's library has only machine code.
void link_grid_groups(Sources& sources);
/// Refuses what the GPU's driver would, and code with no PTX.
std::shared_ptr<const Compiled> compile_for_device(Sources sources, const JitOptions& options);
/// Like compile_for_device, but it leaves no function to be checked on first use.
std::shared_ptr<const Compiled> compile_whole(Sources sources, const JitOptions& options);

}  // namespace ptxrun::dropin
