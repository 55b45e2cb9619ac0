// Python's public calls for frames need the GIL. Frameworks give that up around a launch, and to take it here could
// deadlock with a thread that holds it and waits for the driver. A thread's frames stand still while it is in one of
// our calls, so they are read in place, and only functions that change nothing are called.
#include "dropin/driver/checks/python_frames.h"

#include <dlfcn.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <optional>
#include <unordered_map>

#include "support/bytes.h"
#include "support/text.h"

namespace ptxrun::dropin {
namespace {

using PythonObject = const std::byte*;

/// Offsets in one release's structures, which its bug-fix releases keep.
struct PythonLayout {
  std::string_view release;
  size_t top_frame;                       ///< In the thread's state.
  std::optional<size_t> through_c_frame;  ///< If that leads to a structure of the C stack first, the offset there.
  size_t caller;                          ///< In a frame, as the next two are.
  size_t code;
  size_t instruction;  ///< Zero where a frame is an object that can tell its line.
  size_t file_name;    ///< In a code object, as the next is. The function's name follows it.
  size_t bytecode;
};

constexpr auto kPythonLayouts = std::to_array<PythonLayout>({{"3.10.", 24, {}, 24, 32, 0, 104, 0},
                                                             {"3.11.", 56, 8, 48, 32, 56, 112, 184},
                                                             {"3.12.", 56, 0, 8, 0, 56, 112, 192},
                                                             {"3.13.", 72, {}, 8, 0, 56, 112, 200},
                                                             {"3.14.", 72, {}, 8, 0, 56, 112, 208}});

PythonObject object_at(PythonObject holder, size_t offset) { return load_as<PythonObject>(holder + offset); }
PythonObject python_type_of(PythonObject object) { return object_at(object, sizeof(size_t)); }

template <class Pointer>
Pointer python_symbol(const char* name) {
  return reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
}

struct Python {
  const PythonLayout& layout;
  PythonObject code_type = python_symbol<PythonObject>("PyCode_Type");
  int (*is_running)() = python_symbol<decltype(is_running)>("Py_IsInitialized");
  PythonObject (*own_thread)() = python_symbol<decltype(own_thread)>("PyGILState_GetThisThreadState");
  ssize_t (*copy_text)(PythonObject, wchar_t*, ssize_t) = python_symbol<decltype(copy_text)>("PyUnicode_AsWideChar");
  int (*line_of_frame)(PythonObject) = python_symbol<decltype(line_of_frame)>("PyFrame_GetLineNumber");
  int (*line_in_code)(PythonObject, int) = python_symbol<decltype(line_in_code)>("PyCode_Addr2Line");

  std::wstring text_of(PythonObject string) const {
    std::array<wchar_t, 1024> text;  // A signal handler may have little stack.
    return {text.data(), static_cast<size_t>(std::max<ssize_t>(copy_text(string, text.data(), text.size()), 0))};
  }
  int line_of(PythonObject frame, PythonObject code) const {
    if (layout.instruction == 0) return line_of_frame(frame);
    return line_in_code(code, static_cast<int>(object_at(frame, layout.instruction) - (code + layout.bytecode)));
  }
};

const Python* find_python() {
  auto* const version = python_symbol<const char* (*)()>("Py_GetVersion");
  if (version == nullptr) {
    dlerror();
    return nullptr;
  }
  const auto is_it = [text = std::string_view(version())](const auto& each) { return text.starts_with(each.release); };
  const auto* const layout = std::ranges::find_if(kPythonLayouts, is_it);
  // Without the GIL, each object has a larger header.
  const bool has_usual_objects =
      python_type_of(python_symbol<PythonObject>("PyCode_Type")) == python_symbol<PythonObject>("PyType_Type");
  return layout != kPythonLayouts.end() && has_usual_objects ? new Python{*layout} : nullptr;
}

/// It is found as this library loads, since dlsym waits for any other thread that is loading one.
const Python* const kPython = find_python();

/// Python keeps each byte of a path that is not UTF-8 as a lone surrogate.
std::string utf8_of(std::wstring_view text) {
  std::string bytes;
  for (const wchar_t each : text) {
    if (each < 0x80 || (each >= 0xDC80 && each <= 0xDCFF)) {
      bytes += static_cast<char>(each);
      continue;
    }
    const int more = each < 0x800 ? 1 : each < 0x10000 ? 2 : 3;
    bytes += static_cast<char>(0xFF80 >> more | each >> 6 * more);
    for (int i = more; i-- > 0;) bytes += static_cast<char>(0x80 | (each >> 6 * i & 0x3F));
  }
  return bytes;
}

enum class PythonAuthor : uint8_t { kUser, kFramework, kGenerator, kUnknown };

PythonAuthor author_of_python_file(const std::string& path) {
  const auto matches = [&](std::initializer_list<const char*> patterns) {
    return std::ranges::any_of(patterns, [&](const char* each) { return fnmatch(each, path.c_str(), 0) == 0; });
  };
  if (path == "<string>") return PythonAuthor::kUnknown;
  // Inductor names its files by a hash, wherever its cache is.
  static const std::string kInductors = R"(*/??/c)" + std::string(51, '?') + ".py";
  if (matches({kInductors.c_str()})) return PythonAuthor::kGenerator;
  const bool is_pythons = matches({"*/lib*/python3*/*"}) && !contains(path, "-packages/");
  const bool is_installed = matches({"*-packages/torch/*", "*-packages/functorch/*", "*-packages/tinygrad/*",
                                     "*-packages/cuda/*", "*-packages/cupy*/*", "*-packages/pycuda/*",
                                     "*-packages/numpy/*", "*/ptxrun_exec/*", "<frozen *", "<eval_with_key>*"});
  const bool is_checked_out = matches({"*/triton/runtime/*", "*/triton/compiler/*", "*/triton/backends/*",
                                       "*/tinygrad/tinygrad/*", "*/pytorch/torch/*", "*/numba_cuda/numba/*"});
  return is_pythons || is_installed || is_checked_out || is_in_toolkit(path) ? PythonAuthor::kFramework
                                                                             : PythonAuthor::kUser;
}

const SourceFrame* source_frame_of_python(PythonObject frame, PythonObject code) {
  static std::map<std::tuple<int, std::wstring, std::wstring>, SourceFrame> known;
  const size_t names = kPython->layout.file_name;
  const auto [entry, is_new] =
      known.try_emplace({kPython->line_of(frame, code), kPython->text_of(object_at(code, names)),
                         kPython->text_of(object_at(code, names + sizeof(PythonObject)))});
  const auto& [line, file, function] = entry->first;
  if (is_new)
    entry->second = {function != L"<module>" ? utf8_of(function) : "", utf8_of(file),
                     static_cast<uint32_t>(std::max(line, 0))};
  return &entry->second;
}

}  // namespace

const SourceFrame* users_python_frame() {
  // As Python ends, it frees the frames of threads that are still running.
  const PythonObject thread = kPython != nullptr && kPython->is_running() != 0 ? kPython->own_thread() : nullptr;
  if (thread == nullptr) return nullptr;
  const PythonLayout& layout = kPython->layout;
  PythonObject frame = object_at(thread, layout.top_frame);
  if (layout.through_c_frame) frame = object_at(frame, *layout.through_c_frame);
  const SourceFrame* generated = nullptr;
  for (; frame != nullptr; frame = object_at(frame, layout.caller)) {
    // Since 3.14, the low bits of a reference are flags. A frame by which C entered Python may have no code.
    const auto code = std::bit_cast<PythonObject>(load_as<uintptr_t>(frame + layout.code) & ~uintptr_t{3});
    if (code == nullptr || python_type_of(code) != kPython->code_type) continue;
    static std::unordered_map<std::wstring, PythonAuthor> authors = {{L"<shim>", PythonAuthor::kFramework}};
    const auto [entry, is_new] = authors.try_emplace(kPython->text_of(object_at(code, layout.file_name)));
    if (is_new) entry->second = author_of_python_file(utf8_of(entry->first));
    if (entry->second == PythonAuthor::kUser) return source_frame_of_python(frame, code);
    // Text that was given to `exec` is a framework's, unless it is all that there is, as with `python -c`.
    const bool is_better = generated == nullptr
                               ? entry->second != PythonAuthor::kFramework
                               : entry->second == PythonAuthor::kGenerator && generated->file == "<string>";
    if (is_better) generated = source_frame_of_python(frame, code);
  }
  return generated;
}

}  // namespace ptxrun::dropin
