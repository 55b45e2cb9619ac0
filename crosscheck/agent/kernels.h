#pragma once

#include <unordered_map>

#include "crosscheck/agent/code_image.h"

namespace ptxrun::agent {

/// One kernel of one loaded image, in any context. It lasts as long as the process.
struct Kernel {
  std::string name;
  std::weak_ptr<CodeImage> image;  ///< Empty if the agent did not see it loaded.
  // The rest is the Ledger's.
  uint64_t launches = 0;
  uint64_t taken = 0;
  std::string excuse = {};  ///< Why no more of its launches are taken.
};

/// What the program's handles of modules, libraries and functions stand for.
class Kernels {
 public:
  /// `handle` is a CUmodule or a CUlibrary.
  void load(const void* handle, const void* image);
  void load_file(const void* handle, const char* path);
  void unload(const void* handle);
  /// Notes that the module is the library's, in some context.
  void share(CUmodule module, CUlibrary library);
  /// Notes a kernel that the program has asked a library for.
  void name(CUkernel kernel, CUlibrary library, const std::string& name);
  void forget_handles();

  void add_to_link(CUlinkState link, CUjitInputType type, std::string content);
  void complete_link(CUlinkState link, const void* cubin);
  void destroy_link(CUlinkState link);

  /// A launch takes a CUkernel in place of a CUfunction too. Throws Unchecked.
  Kernel& kernel_of(CUfunction handle);

 private:
  struct Loaded {
    std::shared_ptr<CodeImage> image;
    std::map<std::string, Kernel*> kernels = {};
    std::map<std::string, CUkernel> handles = {};  ///< Those that the program has, if it is a library.
  };

  /// A graph's node gives a function where the program gave a kernel, so its module may be new to us.
  std::shared_ptr<Loaded> library_with(CUfunction function, const std::string& name) const;

  std::mutex mutex_;
  std::deque<Kernel> all_;
  std::map<const void*, std::shared_ptr<Loaded>> loaded_;
  std::unordered_map<CUfunction, Kernel*> by_handle_;
  std::map<CUlinkState, std::shared_ptr<CodeImage>> links_;
  std::map<size_t, std::shared_ptr<CodeImage>> linked_;  ///< The inputs, by the hash of the cubin that they made.
};

/// The function, in the current context, that a launch's handle stands for. Throws Unchecked.
CUfunction function_of(CUfunction handle);

}  // namespace ptxrun::agent
