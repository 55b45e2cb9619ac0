#include "interp/launch/npz.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <zip.h>

#include <array>
#include <deque>
#include <memory>

#include "interp/launch/npy.h"
#include "support/errors.h"

namespace ptxrun {
namespace {

constexpr std::string_view kMemberSuffix = ".npy";

/// It is loaded on first use, because it and its own dependencies would slow every start.
void* libzip() {
  static void* const kHandle = [] {
    // A wheel carries its own. Debian 12 numbers it differently from everyone else.
    for (const char* name : {"$ORIGIN/../lib/carried/libzip.so", "libzip.so.5", "libzip.so.4"}) {
      if (void* const handle = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return handle;
    }
    throw CannotRunHere(".npz files need libzip, which is not installed; .npy files do not");
  }();
  return kHandle;
}

#define PTXRUN_ZIP(name) reinterpret_cast<decltype(&(name))>(dlsym(libzip(), #name))

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

Archive open_archive(const std::filesystem::path& path) {
  int code = 0;
  Archive archive(PTXRUN_ZIP(zip_open)(path.c_str(), ZIP_RDONLY, &code), PTXRUN_ZIP(zip_discard));
  if (archive != nullptr) return archive;
  zip_error_t error;
  PTXRUN_ZIP(zip_error_init_with_code)(&error, code);
  const std::string reason = PTXRUN_ZIP(zip_error_strerror)(&error);
  PTXRUN_ZIP(zip_error_fini)(&error);
  throw BadInput(code == ZIP_ER_NOZIP ? "it is not a .npz file, or it was cut short" : reason);
}

/// Passes on what `read` gives, and says whether it came to the end.
template <class Read, class Take>
bool read_to_end(const Read& read, const Take& take) {
  std::array<std::byte, size_t{1} << 16> chunk;
  zip_int64_t size = 0;
  while ((size = read(chunk.data(), chunk.size())) > 0) take(std::span(chunk).first(static_cast<size_t>(size)));
  return size == 0;
}

Bytes read_member(zip_t* archive, zip_uint64_t index) {
  zip_stat_t status;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(PTXRUN_ZIP(zip_fopen_index)(archive, index, 0),
                                                               PTXRUN_ZIP(zip_fclose));
  if (file == nullptr || PTXRUN_ZIP(zip_stat_index)(archive, index, 0, &status) != 0)
    throw BadInput(PTXRUN_ZIP(zip_strerror)(archive));
  if (status.size > kMaxBufferBytes) throw BadInput("a buffer cannot be larger than 80 GiB");
  Bytes content;
  content.reserve(status.size);
  const auto append = [&](std::span<const std::byte> part) {
    if (content.size() + part.size() > status.size) throw BadInput("it is damaged: an array is longer than it claims");
    content.insert(content.end(), part.begin(), part.end());
  };
  if (!read_to_end(std::bind_front(PTXRUN_ZIP(zip_fread), file.get()), append))
    throw BadInput(fmt::format("it is damaged: {}", PTXRUN_ZIP(zip_file_strerror)(file.get())));
  return content;
}

void add_member(zip_t* archive, const ArrayView& array, const std::string& header) {
  const auto fragment = [](std::span<const std::byte> bytes) {
    return zip_buffer_fragment_t{reinterpret_cast<zip_uint8_t*>(const_cast<std::byte*>(bytes.data())), bytes.size()};
  };
  const std::array fragments = {fragment(as_bytes(header)), fragment(array.data)};
  zip_source_t* const source = PTXRUN_ZIP(zip_source_buffer_fragment)(archive, fragments.data(), fragments.size(), 0);
  const std::string name = fmt::format("{}{}", array.name, kMemberSuffix);
  const zip_int64_t index = PTXRUN_ZIP(zip_file_add)(archive, name.c_str(), source, ZIP_FL_ENC_GUESS);
  if (index < 0) {
    PTXRUN_ZIP(zip_source_free)(source);
    throw BadInput(fmt::format("cannot store {}: {}", name, PTXRUN_ZIP(zip_strerror)(archive)));
  }
  PTXRUN_ZIP(zip_set_file_compression)(archive, static_cast<zip_uint64_t>(index), ZIP_CM_STORE, 0);
}

}  // namespace

void require_libzip() { libzip(); }

Array read_npz(const std::filesystem::path& path, const ArrayRequest& request) {
  const Archive archive = open_archive(path);
  std::vector<std::string> names(static_cast<size_t>(PTXRUN_ZIP(zip_get_num_entries)(archive.get(), 0)));
  for (size_t i = 0; i < names.size(); ++i) {
    const char* const name = PTXRUN_ZIP(zip_get_name)(archive.get(), i, 0);
    names[i] = name != nullptr ? name : "";
    if (names[i].ends_with(kMemberSuffix)) names[i].resize(names[i].size() - kMemberSuffix.size());
  }
  const size_t index = request.choose_among(names);
  try {
    return decode_npy(read_member(archive.get(), index), request.type);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("array '{}': {}", names[index], error.what()));
  }
}

void write_npz(OutputFile& file, std::span<const ArrayView> arrays) {
  // It is put together in memory, because a kill would leave libzip's own temporary file behind.
  const ZipSource memory(PTXRUN_ZIP(zip_source_buffer_create)(nullptr, 0, 0, nullptr), PTXRUN_ZIP(zip_source_free));
  std::deque<std::string> headers;
  Archive archive(PTXRUN_ZIP(zip_open_from_source)(memory.get(), ZIP_TRUNCATE, nullptr), PTXRUN_ZIP(zip_discard));
  if (archive == nullptr) throw std::bad_alloc();
  PTXRUN_ZIP(zip_source_keep)(memory.get());
  for (const ArrayView& array : arrays) add_member(archive.get(), array, headers.emplace_back(npy_header(array)));
  if (PTXRUN_ZIP(zip_close)(archive.get()) != 0) throw BadInput(PTXRUN_ZIP(zip_strerror)(archive.get()));
  std::ignore = archive.release();
  const auto write = [&](std::span<const std::byte> part) { file.write(as_text(part)); };
  if (PTXRUN_ZIP(zip_source_open)(memory.get()) != 0 ||
      !read_to_end(std::bind_front(PTXRUN_ZIP(zip_source_read), memory.get()), write))
    throw std::bad_alloc();
}

}  // namespace ptxrun
