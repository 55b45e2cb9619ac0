// A snapshot holds all memory that the kernel can reach by following pointers from its arguments and variables, with
// each pointer as a buffer and an offset. This is the part that is the same for the interpreter's memory and a GPU's.
#pragma once

#include <deque>
#include <set>

#include "dropin/capture/kernel_needs.h"
#include "dropin/capture/snapshot.h"
#include "dropin/capture/stored_ptx.h"

namespace ptxrun::capture {

/// What becomes one buffer: a variable, an allocation, or allocations that are mapped end to end.
struct Extent {
  uint64_t begin = 0;
  uint64_t end = 0;
  const ir::Variable* variable = nullptr;  ///< Null unless it is a variable of the launched program.
};

/// Where a buffer's bytes came from.
struct Origin {
  Extent extent = {};
  std::optional<texture::Descriptor> array = {};  ///< In place of an extent, for the texels of an array.
};

class SnapshotTaker {
 public:
  virtual ~SnapshotTaker() = default;

 protected:
  /// Eight bytes whose value is an address in `target`, or the handle of a `texture` whose texels are there.
  struct Reference {
    size_t offset = 0;
    Extent target = {};
    std::optional<texture::Descriptor> texture = {};
  };

  /// Each buffer starts early enough that its addresses stay the same modulo `alignment`.
  SnapshotTaker(const ir::Program& program, const ir::Function& kernel, uint64_t alignment);

  /// Fills in `launch_`, but for its files.
  void take_launch(const KernelCall& call);
  Pointer pointer_to(const Extent& extent, uint64_t address, const std::string& name_if_new);
  /// `memory` holds its texels, unless they are in an array.
  TextureArgument texture_for(texture::Descriptor descriptor, const Extent& memory, const std::string& name);
  /// The address of the first byte of the extent's buffer.
  uint64_t start_of(const Extent& extent) const;
  void warn(std::string message);

  /// The first at or after `from`. `argument` is the number of the argument that the bytes are, if they are one.
  virtual std::optional<Reference> next_reference(std::span<const std::byte> bytes, size_t from,
                                                  std::optional<size_t> argument) = 0;
  virtual std::optional<isa::TensorMap> tensor_map_in(std::span<const std::byte, isa::TensorMap::kBytes> bytes) = 0;
  virtual Bytes texels_of(const texture::Descriptor& array) = 0;
  /// Adds the extent's bytes to the buffer's data.
  virtual void read(const Extent& extent, Buffer& buffer) = 0;
  /// Is called for each variable that the kernel may use.
  virtual void add_variable(const ir::Variable& variable) = 0;

  KernelNeeds needs_;
  StoredPtx ptx_;
  Launch launch_;
  std::vector<Origin> origins_;  ///< By buffer.
  std::vector<std::string> warnings_;

 private:
  void add_argument(const Bytes& bytes);
  void scan_buffer(size_t number);
  template <class Holder, class NameAt>
  void scan(Bytes& bytes, Holder& holder, std::optional<size_t> argument, const NameAt& name_at);
  Buffer copy_of(const Extent& extent, const std::string& name);
  void add_buffer(Buffer buffer, const Origin& origin);
  std::string unused(std::string name);

  const ir::Function& kernel_;
  uint64_t alignment_;
  std::set<std::string> names_;
  std::map<std::pair<uint64_t, const ir::Variable*>, size_t> numbers_;  ///< Each buffer's, by its extent.
  std::map<std::pair<uint64_t, uint64_t>, size_t> arrays_;              ///< Their buffers, by address and size.
  std::deque<size_t> unscanned_;
};

}  // namespace ptxrun::capture
