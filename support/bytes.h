// Raw memory. Host and GPU are both little-endian, so values are copied as they lie.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace ptxrun {

static_assert(std::endian::native == std::endian::little);

using Bytes = std::vector<std::byte>;
__extension__ using Uint128 = unsigned __int128;
__extension__ using Int128 = __int128;

/// `alignment` is a power of two.
constexpr uint64_t align_up(uint64_t value, uint64_t alignment) { return (value + alignment - 1) & ~(alignment - 1); }

/// The lowest `count` bits set, for a count up to 64.
constexpr uint64_t low_bits(uint32_t count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

/// Reads the lowest `width` bits as a signed number.
constexpr int64_t sign_extend(uint64_t bits, uint32_t width) {
  return static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
}

template <class T>
T load_as(const std::byte* from) {
  T value;
  std::memcpy(static_cast<void*>(&value), from, sizeof value);
  return value;
}

template <class T>
void store_as(std::byte* to, T value) {
  std::memcpy(to, static_cast<const void*>(&value), sizeof value);
}

template <class T>
Bytes bytes_holding(const T& value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {bytes.begin(), bytes.end()};
}

inline std::span<const std::byte> as_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Up to 16 bytes as one number.
inline Uint128 load_bits(std::span<const std::byte> from) {
  Uint128 bits = 0;
  std::memcpy(&bits, from.data(), from.size());
  return bits;
}

inline void store_bits(std::span<std::byte> to, Uint128 bits) { std::memcpy(to.data(), &bits, to.size()); }

inline void append_bits(Bytes& to, Uint128 bits, size_t size) {
  to.resize(to.size() + size);
  store_bits(std::span(to).last(size), bits);
}

}  // namespace ptxrun
