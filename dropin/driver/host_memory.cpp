#include "dropin/driver/host_memory.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <set>

#include "dropin/driver/handles.h"
#include "interp/sanitize/taint/poison.h"
#include "interp/sanitize/taint/taint_shadow.h"
#include "support/text.h"

namespace ptxrun::dropin {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

struct PrivateFiles : std::set<uint64_t> {};

std::byte* mapped(void* result) {
  require(result != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
  return static_cast<std::byte*>(result);
}

Pages owning(void* result, size_t size) {
  return {mapped(result), [size](std::byte* pages) { munmap(pages, size); }};
}

}  // namespace

Pages new_pages(size_t size) {
  size += static_cast<size_t>(getpagesize());
  return owning(mmap(nullptr, size, kReadWrite, kAnonymous, -1, 0), size);
}

Pages new_poisoned_pages(size_t size) {
  constexpr size_t kFileBytes = 4 << 20;
  static const std::shared_ptr<SharedFile> poison = [] {
    auto file = SharedFile::create(kFileBytes);
    sanitize::fill_with_poison({file->map().get(), kFileBytes});
    return file;
  }();
  Pages pages = new_pages(size);
  for (size_t done = 0; done < size; done += kFileBytes)
    poison->map_copy_over(pages.get() + done, std::min(kFileBytes, size - done));
  return pages;
}

Pages reserve_pages(size_t size) { return owning(mmap(nullptr, size, PROT_NONE, kAnonymous, -1, 0), size); }

SharedFile::SharedFile(int descriptor) : descriptor_(descriptor) {
  if (descriptor < 0 && errno == EMFILE)
    refuse(CUDA_ERROR_OPERATING_SYSTEM, "each piece of shareable or virtual memory is an open file; raise ulimit -n");
  struct stat status{};
  require(fstat(descriptor, &status) == 0, CUDA_ERROR_OPERATING_SYSTEM);
  size_ = static_cast<size_t>(status.st_size);
  inode_ = status.st_ino;
}

SharedFile::~SharedFile() {
  the<PrivateFiles>().erase(inode_);
  close(descriptor_);
}

std::shared_ptr<SharedFile> SharedFile::create(size_t size, const std::string& tag) {
  auto file = std::make_shared<SharedFile>(memfd_create(("ptxrun=" + tag).c_str(), MFD_CLOEXEC));
  require(ftruncate(file->descriptor_, static_cast<off_t>(size)) == 0, CUDA_ERROR_OUT_OF_MEMORY);
  file->size_ = size;
  file->is_exposed_ = false;
  the<PrivateFiles>().insert(file->inode_);
  return file;
}

bool SharedFile::is_private(uint64_t identity) { return the<PrivateFiles>().contains(identity); }

std::string SharedFile::tag() const {
  // The link reads "/memfd:ptxrun=TAG (deleted)".
  const std::string link = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", descriptor_));
  return std::string(split_once(split_once(link, '=').second, ' ').first);
}

std::shared_ptr<SharedFile> SharedFile::import(int descriptor) {
  return std::make_shared<SharedFile>(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
}

void SharedFile::expose() const {
  is_exposed_ = true;
  if (shadow != nullptr) shadow->expose();
}

int SharedFile::export_descriptor() const {
  expose();
  the<PrivateFiles>().erase(inode_);
  const int copy = dup(descriptor_);
  require(copy >= 0, CUDA_ERROR_OPERATING_SYSTEM);
  return copy;
}

SharedFile::Name SharedFile::name() const {
  expose();
  the<PrivateFiles>().erase(inode_);
  return {getpid(), descriptor_, inode_};
}

std::shared_ptr<SharedFile> SharedFile::open(const Name& name) {
  require(name.process != getpid(), CUDA_ERROR_INVALID_CONTEXT);
  const std::string path = fmt::format("/proc/{}/fd/{}", name.process, name.descriptor);
  // Since the memory was freed, the descriptor may have come to stand for any other file.
  struct stat status{};
  require(stat(path.c_str(), &status) == 0 && status.st_ino == name.inode);
  return std::make_shared<SharedFile>(::open(path.c_str(), O_RDWR | O_CLOEXEC));
}

Pages SharedFile::map() const {
  expose();
  return owning(mmap(nullptr, size_, kReadWrite, MAP_SHARED, descriptor_, 0), size_);
}

void SharedFile::map_copy_over(std::byte* pages, size_t size) const {
  mapped(mmap(pages, size, kReadWrite, MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED, descriptor_, 0));
}

Pages SharedFile::map_over(const Pages& reserved, size_t offset, size_t size) const {
  return {mapped(mmap(reserved.get() + offset, size, kReadWrite, MAP_SHARED | MAP_FIXED, descriptor_, 0)),
          [reserved, size](std::byte* pages) { mapped(mmap(pages, size, PROT_NONE, kAnonymous | MAP_FIXED, -1, 0)); }};
}

}  // namespace ptxrun::dropin
