// Addresses differ between devices and runs. A portable one names a buffer and an offset, and is the same on all.
#pragma once

#include "interp/launch/launch.h"

namespace ptxrun {

/// In hexadecimal a portable address is `b`, five digits of the buffer's number, and ten of the offset.
constexpr uint32_t kPortableOffsetBits = 40;
constexpr size_t kMostBuffers = size_t{1} << 20;
constexpr int64_t kFarthestAddend = (int64_t{1} << (kPortableOffsetBits - 1)) - 1;

constexpr uint64_t portable_address(size_t buffer, int64_t addend) {
  return (uint64_t{0xB} << 60 | uint64_t{buffer} << kPortableOffsetBits) + static_cast<uint64_t>(addend);
}

/// Writes each pointer in the launch's buffers into their data, as an outcome shows it if the kernel leaves it alone.
void write_portable_pointers(Launch& launch);

size_t size_of(const DeviceObject& object);

/// Where a launch's buffers lie on one device.
class BufferAddresses {
 public:
  /// The launch's buffers may change or move afterward.
  BufferAddresses(const Launch& launch, std::vector<uint64_t> addresses);

  const std::vector<uint64_t>& addresses() const { return addresses_; }
  /// Whether the buffer needs more than a copy of its data in memory of its own.
  static bool is_special(const Buffer& buffer) {
    return !buffer.pointers.empty() || !buffer.objects.empty() || !buffer.variable.empty();
  }
  /// Writes a buffer's pointers and objects, as the device needs them, into its data or a copy.
  void fill_in(size_t buffer, std::span<std::byte> contents, const std::function<Bytes(const DeviceObject&)>& make);

  /// If the launch has portable addresses, this takes the device's objects out of the outcome again, and converts each
  /// aligned word that the kernel left pointing into a buffer or at its end.
  void make_portable(Outcome& outcome) const;

 private:
  struct WrittenObject {
    size_t buffer = 0;
    size_t offset = 0;
    Bytes bytes;
    Bytes replaced;
  };

  uint64_t target_of(const Pointer& pointer) const {
    return addresses_[pointer.buffer] + static_cast<uint64_t>(pointer.addend);
  }

  /// Returns nothing unless the word points into a buffer or at its end.
  std::optional<uint64_t> portable_form_of(uint64_t word) const;

  const Launch& launch_;
  std::vector<uint64_t> addresses_;
  std::vector<WrittenObject> objects_;
  std::map<uint64_t, std::pair<size_t, size_t>> by_address_;  ///< Each buffer's number and size.
  /// Initial data that only looks like an address, by its buffer and offset.
  std::map<std::pair<const Buffer*, size_t>, uint64_t> false_pointers_;
};

}  // namespace ptxrun
