#pragma once

#include <filesystem>
#include <memory>

#include "interp/launch/launch.h"

namespace ptxrun {

/// A file of code that the user gave, of a kind that its content shows.
class InputFile {
 public:
  enum class Kind : uint8_t {
    kPtx,  ///< A listing of cuobjdump too, and whatever is not recognized.
    kCudaSource,
    kBinary,  ///< A program, library, object file, fatbin or cubin.
  };

  /// "-" is standard input. A large binary is mapped, not read. Throws BadInput.
  explicit InputFile(const std::filesystem::path& path);
  InputFile(std::string name, std::string content);

  const std::string& name() const { return name_; }
  std::string_view content() const { return mapping_ != nullptr ? mapped_ : text_; }
  Kind kind() const { return kind_; }
  /// Whether another program can read it under its name.
  bool is_on_disk() const { return is_on_disk_; }
  /// Leaves this with no content.
  PtxFile take_ptx() { return {name_, std::move(text_)}; }

  /// For CUDA source, more functions and kernels that its PTX must have, by their exact names in C++.
  std::vector<std::string> kept_names;

 private:
  std::string name_;
  std::string text_;
  std::shared_ptr<void> mapping_;
  std::string_view mapped_;
  Kind kind_ = Kind::kPtx;
  bool is_on_disk_ = false;
};

}  // namespace ptxrun
