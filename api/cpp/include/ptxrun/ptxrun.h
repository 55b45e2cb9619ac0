// Runs PTX kernels from C++17, with no GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace ptxrun {
inline namespace v1 {

struct Extent {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;
};

struct Config {
  Extent grid = {};
  Extent block = {};
  uint32_t shared_bytes = 0;  ///< Dynamic shared memory.
  bool sanitize = false;      ///< Races, uninitialized values, leaks and misused barriers become findings.
  uint64_t max_steps = 0;     ///< Warp instructions; 0 for no limit.
};

/// The numbers are the command's exit statuses.
enum class Status : uint8_t { kFine, kFinding, kBadInput, kCannotRunHere };

/// what() is the message that the command would print.
struct Error : std::runtime_error {
  Error(Status why, const std::string& message) : runtime_error(message), status(why) {}
  Status status;
};

// Only plain data enters the library, so that a program may use any compiler and standard library.
namespace detail {

struct View {
  const void* data;
  size_t size;
};

/// What the text of a Source with no name is.
enum Setting : uint8_t { kGpu, kCompiler };

struct Source {
  View name;  ///< With no data, the size is a Setting. Settings come after the PTX.
  View text;  ///< With no data, the name is a file's.
};

enum class Kind : uint8_t { kBytes, kBuffer, kInteger, kFloat };

struct Value {
  View bytes;
  Kind kind;
  void* result;  ///< Where a buffer goes afterward, if anywhere.
};

struct Request {
  const Source* sources;
  size_t source_count;
  View kernel;
  Config config;
  const Value* arguments;
  size_t argument_count;
  void (*answer)(void* context, View text);  ///< Gets what was printed, or what went wrong.
  void* context;
};

[[gnu::visibility("default")]] Status run(const Request& request) noexcept;

inline View view_of(const std::string& text) { return {text.data(), text.size()}; }

template <class T>
Value value_of(const T& value) {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_array_v<T>,
                "pass a number, a plain structure or a std::vector");
  constexpr Kind kKind = std::is_floating_point_v<T> ? Kind::kFloat
                         : std::is_integral_v<T>     ? Kind::kInteger
                                                     : Kind::kBytes;
  return {{&value, sizeof value}, kKind, nullptr};
}
template <class T>
Value value_of(const std::vector<T>& buffer) {
  static_assert(std::is_trivially_copyable_v<T>, "a buffer holds numbers or plain structures");
  return {{buffer.data(), buffer.size() * sizeof(T)}, Kind::kBuffer, nullptr};
}
template <class T>
Value value_of(std::vector<T>& buffer) {
  return {value_of(std::as_const(buffer)).bytes, Kind::kBuffer, buffer.data()};
}

}  // namespace detail

/// PTX to be linked. Each launch reads it anew, and runs on a fresh device.
class Ptx {
 public:
  Ptx& add_file(std::string path) {
    parts_.push_back({std::move(path), {}, true});
    return *this;
  }
  /// `name` stands for it in messages.
  Ptx& add_text(std::string text, std::string name = "<text>") {
    parts_.push_back({std::move(name), std::move(text), false});
    return *this;
  }

  /// Emulates this GPU, as in "a100" or "sm_89", whatever PTXRUN_GPU says.
  Ptx& use_gpu(std::string name) {
    gpu_ = std::move(name);
    return *this;
  }

  /// Models this release of NVIDIA's compiler, as in "13.0", whatever PTXRUN_COMPILER says.
  Ptx& use_compiler(std::string version) {
    compiler_ = std::move(version);
    return *this;
  }

  /// Runs a kernel to its end, and returns what it printed. A std::vector is passed as the address of a copy, which
  /// is copied back unless the vector is const; anything else is passed by value. Throws Error, and then changes
  /// nothing.
  template <class... Arguments>
  std::string launch(const std::string& kernel, const Config& config, Arguments&&... arguments) const {
    std::vector<detail::Source> sources;
    sources.reserve(parts_.size() + 2);
    for (const Part& part : parts_)
      sources.push_back({detail::view_of(part.name), part.is_file ? detail::View{} : detail::view_of(part.text)});
    if (!gpu_.empty()) sources.push_back({{nullptr, detail::kGpu}, detail::view_of(gpu_)});
    if (!compiler_.empty()) sources.push_back({{nullptr, detail::kCompiler}, detail::view_of(compiler_)});
    const std::vector<detail::Value> values = {detail::value_of(arguments)...};
    const auto keep = [](void* kept, detail::View text) {
      static_cast<std::string*>(kept)->assign(static_cast<const char*>(text.data), text.size);
    };
    std::string answer;
    const Status status = detail::run(
        {sources.data(), sources.size(), detail::view_of(kernel), config, values.data(), values.size(), keep, &answer});
    if (status != Status::kFine) throw Error(status, answer);
    return answer;
  }

 private:
  struct Part {
    std::string name;
    std::string text;
    bool is_file;
  };

  std::vector<Part> parts_;
  std::string gpu_;
  std::string compiler_;
};

}  // namespace v1
}  // namespace ptxrun
