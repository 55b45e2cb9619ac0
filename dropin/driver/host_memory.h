// Host pages that back device memory. These functions throw ApiError where the system call fails.
#pragma once

#include <cstring>
#include <memory>
#include <string>

namespace ptxrun::sanitize {
class TaintShadow;
}

namespace ptxrun::dropin {

using Pages = std::shared_ptr<std::byte>;

/// Zeroed, and followed by a page that nothing else will use.
Pages new_pages(size_t size);
/// Like new_pages, but they hold the sanitizer's poison. They take no memory until they are written.
Pages new_poisoned_pages(size_t size);
/// Inaccessible pages, for SharedFile::map_over.
Pages reserve_pages(size_t size);

/// Memory that other processes can map too.
class SharedFile {
 public:
  /// Takes over the descriptor.
  explicit SharedFile(int descriptor);
  ~SharedFile();
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;

  /// The tag is a word that any process which is given the file can read.
  static std::shared_ptr<SharedFile> create(size_t size, const std::string& tag = "");
  /// Whether this process has made the file with that identity, and has given it to no other.
  static bool is_private(uint64_t identity);
  /// Duplicates the descriptor, which stays the caller's.
  static std::shared_ptr<SharedFile> import(int descriptor);
  int export_descriptor() const;
  std::string tag() const;

  /// Fills in one of the API's opaque handles. That is valid as long as the file lives in the process that made it.
  template <class Handle>
  void name_in(Handle& handle) const {
    static_assert(sizeof(Name) <= sizeof handle);
    const Name own = name();
    handle = {};
    std::memcpy(&handle, &own, sizeof own);
  }
  template <class Handle>
  static std::shared_ptr<SharedFile> named_in(const Handle& handle) {
    Name found{};
    std::memcpy(&found, &handle, sizeof found);
    return open(found);
  }

  size_t size() const { return size_; }
  uint64_t identity() const { return inode_; }
  Pages map() const;
  /// Maps the file over reserved pages, which become inaccessible again when the result is destroyed.
  Pages map_over(const Pages& reserved, size_t offset, size_t size) const;
  /// Maps it copy-on-write over pages that the caller owns.
  void map_copy_over(std::byte* pages, size_t size) const;
  /// Whether it may be written by other ways than the mappings of map_over in this process.
  bool is_exposed() const { return is_exposed_; }

  std::shared_ptr<sanitize::TaintShadow> shadow;  ///< Those mappings share it.

 private:
  struct Name {
    int process;
    int descriptor;
    uint64_t inode;
  };
  Name name() const;
  void expose() const;
  static std::shared_ptr<SharedFile> open(const Name& name);

  int descriptor_;
  size_t size_ = 0;
  uint64_t inode_ = 0;
  mutable bool is_exposed_ = true;
};

}  // namespace ptxrun::dropin
