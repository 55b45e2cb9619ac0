// Values as messages between a process and its fork, which lay them out alike. A structure that is not flat needs a
// members_of() in its own namespace.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <type_traits>

#include "support/bytes.h"

namespace ptxrun::wire {

template <class T, class Plain>
concept Is = std::is_same_v<std::remove_const_t<T>, Plain>;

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
