#include "interp/launch/inputs/input_file.h"

#include <ar.h>
#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "grammar/lexer.h"
#include "interp/launch/inputs/fatbin.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun {
namespace {

bool is_binary(std::string_view content) {
  return content.starts_with(ELFMAG) || content.starts_with(ARMAG) || content.starts_with(fatbin::kMagic);
}

bool is_cuda_source(const std::string& name, std::string_view text) {
  if (syntax::Lexer(without_file_marks(text)).next().starts_with('.') || is_utf16(text)) return false;
  if (is_one_of(extension_of(name), {".cu", ".cuh"})) return true;
  // PTX may be meant for the preprocessor, and a listing or a comment may quote its source.
  return !contains(text, ".target") && !contains(text, "\n.version") &&
         (contains(text, "__global__") || contains(text, "__device__") || contains(text, "#include"));
}

InputFile::Kind kind_of_input(const std::string& name, std::string_view content) {
  if (content.starts_with("!<thin>\n"))
    throw BadInput(fmt::format("{} is a thin archive, which only names its object files; give those", name));
  if (is_binary(content)) return InputFile::Kind::kBinary;
  return is_cuda_source(name, content) ? InputFile::Kind::kCudaSource : InputFile::Kind::kPtx;
}

/// Null if it cannot be done.
std::shared_ptr<void> map_file(const std::filesystem::path& path, size_t size) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (start == MAP_FAILED) return nullptr;
  return {start, [size](void* mapped) { munmap(mapped, size); }};
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path) : name_(path.string()) {
  constexpr uintmax_t kLargeBytes = uintmax_t{1} << 20;
  std::error_code is_not_regular;
  const uintmax_t size = std::filesystem::file_size(path, is_not_regular);
  is_on_disk_ = path != "-" && !is_not_regular;
  if (is_on_disk_ && size >= kLargeBytes) mapping_ = map_file(path, size);
  if (mapping_ != nullptr) mapped_ = {static_cast<const char*>(mapping_.get()), size};
  if (!is_binary(mapped_)) {
    mapping_ = nullptr;
    text_ = read_source_file(path);
  }
  kind_ = kind_of_input(name_, content());
}

InputFile::InputFile(std::string name, std::string content)
    : name_(std::move(name)), text_(std::move(content)), kind_(kind_of_input(name_, text_)) {}

}  // namespace ptxrun
