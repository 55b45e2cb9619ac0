// Launches and outcomes as messages between a process and its fork, which lay values out alike.
#pragma once

#include <algorithm>
#include <tuple>
#include <type_traits>

#include "gpu/driver.h"

namespace ptxrun::wire {

template <class T, class Plain>
concept Is = std::is_same_v<std::remove_const_t<T>, Plain>;

// Each names every member, so that a new one cannot be forgotten.
auto members_of(Is<PtxFile> auto& file) {
  auto& [name, text] = file;
  return std::tie(name, text);
}
auto members_of(Is<Buffer> auto& buffer) {
  auto& [name, type, data, tolerance, backs_surface, is_undefined, pointers, variable, objects] = buffer;
  return std::tie(name, type, data, tolerance, backs_surface, is_undefined, pointers, variable, objects);
}
auto members_of(Is<Binding> auto& binding) {
  auto& [name, texture] = binding;
  return std::tie(name, texture);
}
auto members_of(Is<Argument> auto& argument) {
  auto& [bytes, pointers, objects] = argument;
  return std::tie(bytes, pointers, objects);
}
/// The files travel apart, as a ModuleImage.
auto members_of(Is<Launch> auto& launch) {
  auto& [files, kernel, grid, block, shared, arguments, buffers, cluster, cooperative, bindings, globals, portable] =
      launch;
  return std::tie(kernel, grid, block, shared, arguments, buffers, cluster, cooperative, bindings, globals, portable);
}
/// A GPU has no Fault to tell of.
auto members_of(Is<Outcome> auto& outcome) {
  auto& [status, message, fault, buffers, printed, device, globals, stage, crash_site] = outcome;
  return std::tie(status, message, buffers, printed, device, globals, stage, crash_site);
}
auto members_of(Is<ModuleImage> auto& image) {
  auto& [files, cubins, level, max_registers] = image;
  return std::tie(files, cubins, level, max_registers);
}
auto members_of(Is<DeviceInfo> auto& info) {
  auto& [name, cuda_version, sm] = info;
  return std::tie(name, cuda_version, sm);
}

template <class T>
concept List = requires(T list) { list.begin(); };
template <class T>
concept Flat = std::is_trivially_copyable_v<T> && !List<T>;
template <class T>
concept Optional = requires(T optional) { optional.has_value(); };
using BytesByName = std::map<std::string, Bytes>;

template <class T>
void put(std::string& message, const T& value) {
  if constexpr (Flat<T>) {
    message += as_text(std::as_bytes(std::span(&value, 1)));
  } else if constexpr (Optional<T>) {
    put(message, value.has_value());
    if (value) put(message, *value);
  } else if constexpr (!List<T>) {
    std::apply([&](const auto&... members) { (put(message, members), ...); }, members_of(value));
  } else {
    put(message, value.size());
    if constexpr (Is<T, BytesByName>) {
      for (const auto& [name, bytes] : value) put(message, name), put(message, bytes);
    } else if constexpr (Flat<typename T::value_type>) {
      message += as_text(std::as_bytes(std::span(value)));
    } else {
      for (const auto& element : value) put(message, element);
    }
  }
}

/// Takes a value off the front of `message`.
template <class T>
T take(std::string_view& message) {
  T value{};
  const auto fill = [&](std::span<std::byte> bytes) {
    std::ranges::copy(as_bytes(message.substr(0, bytes.size())), bytes.begin());
    message.remove_prefix(bytes.size());
  };
  const auto assign = [&]<class Part>(Part& part) { part = take<Part>(message); };
  if constexpr (Flat<T>) {
    fill(std::as_writable_bytes(std::span(&value, 1)));
  } else if constexpr (Optional<T>) {
    if (take<bool>(message)) value = take<typename T::value_type>(message);
  } else if constexpr (!List<T>) {
    std::apply([&](auto&... members) { (assign(members), ...); }, members_of(value));
  } else if constexpr (Is<T, BytesByName>) {
    for (auto left = take<size_t>(message); left > 0; --left) assign(value[take<std::string>(message)]);
  } else {
    value.resize(take<size_t>(message));
    if constexpr (Flat<typename T::value_type>) {
      fill(std::as_writable_bytes(std::span(value)));
    } else {
      for (auto& element : value) assign(element);
    }
  }
  return value;
}

std::string pack(const auto&... values) {
  std::string message;
  (put(message, values), ...);
  return message;
}

}  // namespace ptxrun::wire
