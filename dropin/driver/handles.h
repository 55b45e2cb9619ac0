#pragma once

#include <pthread.h>

#include <map>
#include <memory>
#include <vector>

#include "dropin/driver/api.h"

namespace ptxrun::dropin {

/// The process's only T. Like every static here, it is never destroyed.
template <class T>
T& the() {
  static T only;
  return only;
}

/// The calling thread's T. It outlasts the program's thread_local objects and statics, whose destructors make calls.
template <class T>
T& of_this_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    require(pthread_key_create(&made, [](void* own) { delete static_cast<T*>(own); }) == 0,
            CUDA_ERROR_OPERATING_SYSTEM);
    return made;
  }();
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new T());
  return *static_cast<T*>(pthread_getspecific(key));
}

/// The live objects of one type. A handle is the address of one; work in a stream may keep it for longer.
template <class T>
class Handles {
 public:
  static T* add(std::shared_ptr<T> object) { return all().emplace(object.get(), object).first->second.get(); }
  static T* add(T object) { return add(std::make_shared<T>(std::move(object))); }

  static bool has(const T* handle) { return all().contains(handle); }
  static const std::shared_ptr<T>& share(const T* handle, CUresult otherwise = CUDA_ERROR_INVALID_HANDLE) {
    require(has(handle), otherwise);
    return all().at(handle);
  }

  static void remove(const T* handle, CUresult otherwise = CUDA_ERROR_INVALID_HANDLE) {
    require(!all().extract(handle).empty(), otherwise);
  }
  template <class Predicate>
  static std::vector<T*> those(const Predicate& predicate) {
    std::vector<T*> found;
    for (const auto& [handle, object] : all()) {
      if (predicate(*object)) found.push_back(object.get());
    }
    return found;
  }
  static void remove_those_of(const CUctx_st& context) {
    for (const T* object : those([&](const T& each) { return each.context == &context; })) all().erase(object);
  }

 private:
  static auto& all() { return the<std::map<const T*, std::shared_ptr<T>>>(); }
};

template <class T>
T& object_of(T* handle, CUresult otherwise = CUDA_ERROR_INVALID_HANDLE) {
  return *Handles<T>::share(handle, otherwise);
}

/// Different for every context, stream, allocation and graph.
inline uint64_t new_id() {
  static uint64_t last = 0;
  return ++last;
}

}  // namespace ptxrun::dropin
