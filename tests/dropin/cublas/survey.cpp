// cublas_survey [SECTION...]. Each section runs in its own process, so that a fault on the device spoils no other.
#include "survey.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <map>

namespace survey {
namespace {

constexpr size_t kBufferBytes = 4 << 20;

FILE* answers_file = nullptr;
const char* current_section = nullptr;
sigjmp_buf recovery_point;
std::mt19937 generator;

auto& sections() {
  static std::map<std::string, void (*)()> all;
  return all;
}

/// Calls `visit` with a value of the type of each number in an element.
auto with_number_type(cudaDataType type, const auto& visit) {
  switch (type) {
    case CUDA_R_16F:
    case CUDA_C_16F: return visit(__half());
    case CUDA_R_16BF:
    case CUDA_C_16BF: return visit(__nv_bfloat16());
    case CUDA_R_64F:
    case CUDA_C_64F: return visit(0.0);
    case CUDA_R_8I:
    case CUDA_C_8I: return visit(int8_t{0});
    case CUDA_R_32I: return visit(0);
    case CUDA_R_8F_E4M3: return visit(__nv_fp8_e4m3());
    case CUDA_R_8F_E5M2: return visit(__nv_fp8_e5m2());
    default: return visit(0.0F);
  }
}

}  // namespace

bool add_section(const char* name, void (*body)()) { return sections().emplace(name, body).second; }

void print(std::string label, const std::string& answer) {
  // A label made from source text must not depend on where its lines break.
  for (size_t at = 0; (at = label.find("( ", at)) != std::string::npos;) label.erase(at + 1, 1);
  std::fprintf(answers_file, "%s: %s = %s\n", current_section, label.c_str(), answer.c_str());
  std::fflush(answers_file);
}

char status_of(const std::function<cublasStatus_t()>& call) {
  if (sigsetjmp(recovery_point, 1) != 0) return 'X';
  return ".123456789abcdefg"[call()];
}

int draw(int least, int most) {
  return least + static_cast<int>(generator() % static_cast<unsigned>(most - least + 1));
}
void reseed(unsigned seed) { generator.seed(seed); }

std::string name_of(cudaDataType type) {
  static const std::map<cudaDataType, const char*> kNames = {
      {CUDA_R_16F, "f16"},  {CUDA_R_16BF, "bf16"},  {CUDA_R_32F, "f32"},      {CUDA_R_64F, "f64"},
      {CUDA_R_8I, "i8"},    {CUDA_R_32I, "i32"},    {CUDA_R_8F_E4M3, "e4m3"}, {CUDA_R_8F_E5M2, "e5m2"},
      {CUDA_C_16F, "cf16"}, {CUDA_C_16BF, "cbf16"}, {CUDA_C_32F, "cf32"},     {CUDA_C_64F, "cf64"},
      {CUDA_C_8I, "ci8"}};
  return kNames.at(type);
}

bool is_complex(cudaDataType type) { return name_of(type).front() == 'c'; }

Buffer::Buffer(bool is_on_device) : is_on_device_(is_on_device) {
  if (!is_on_device) {
    memory_ = static_cast<std::byte*>(std::calloc(kBufferBytes, 1));
    return;
  }
  cudaMalloc(reinterpret_cast<void**>(&memory_), kBufferBytes);
  cudaMemset(memory_, 0, kBufferBytes);
}

size_t Buffer::element_size() const {
  return with_number_type(type_, [](auto number) { return sizeof number; }) * (is_complex(type_) ? 2 : 1);
}

void Buffer::set(cudaDataType type, const std::vector<double>& numbers) {
  type_ = type;
  count_ = numbers.size();
  with_number_type(type, [&]<class T>(T) {
    std::vector<T> converted(count_);
    std::ranges::transform(numbers, converted.begin(), [](double each) { return T(each); });
    cudaMemcpy(memory_, converted.data(), count_ * sizeof(T),
               is_on_device_ ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost);
  });
}

void Buffer::fill(cudaDataType type, size_t count, int most) {
  std::vector<double> numbers(is_complex(type) ? 2 * count : count);
  for (double& each : numbers) each = draw(-most, most);
  set(type, numbers);
}

void Buffer::fill_with_units(cudaDataType type, size_t count) {
  const size_t parts = is_complex(type) ? 2 : 1;
  std::vector<double> numbers(parts * count);
  for (size_t i = 0; i < count; ++i) {
    const size_t part = static_cast<size_t>(draw(0, 1)) % parts;
    numbers[parts * i + part] = draw_from({-1, 1});
  }
  set(type, numbers);
}

std::vector<double> Buffer::get() const {
  if (cudaDeviceSynchronize() != cudaSuccess) {
    print("the device", "has had a fault");
    _exit(1);
  }
  std::vector<double> numbers(count_);
  with_number_type(type_, [&]<class T>(T) {
    std::vector<T> stored(count_);
    cudaMemcpy(stored.data(), memory_, count_ * sizeof(T),
               is_on_device_ ? cudaMemcpyDeviceToHost : cudaMemcpyHostToHost);
    std::ranges::transform(stored, numbers.begin(), [](T each) {
      if constexpr (std::is_class_v<T>) {
        return static_cast<double>(static_cast<float>(each));
      } else {
        return static_cast<double>(each);
      }
    });
  });
  return numbers;
}

std::string digest_of(std::initializer_list<const Buffer*> buffers, double step) {
  uint64_t hash = 0;
  for (const Buffer* buffer : buffers) {
    for (const double number : buffer->get()) {
      const int64_t steps = std::isfinite(number) ? std::llround(number / step)
                            : std::isnan(number)  ? INT64_MIN
                                                  : INT64_MAX;
      hash = (hash ^ (hash >> 29) ^ static_cast<uint64_t>(steps)) * 0x9e3779b97f4a7c15 + 1;
    }
  }
  const auto letter = [&](int shift) { return static_cast<char>('a' + (hash >> shift) % 26); };
  return {letter(20), letter(35), letter(50)};
}

std::string show(const std::vector<double>& numbers) {
  std::string text;
  for (const double number : numbers) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.5g ", std::isnan(number) ? NAN : number + 0.0);
    text += digits;
  }
  return text;
}

}  // namespace survey

int main(int count, char** words) {
  // NVIDIA's library explains some errors on standard output.
  survey::answers_file = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  for (const auto& [name, body] : survey::sections()) {
    if (count > 1 && std::find(words + 1, words + count, name) == words + count) continue;
    survey::current_section = name.c_str();
    if (fork() == 0) {
      for (const int each : {SIGSEGV, SIGFPE, SIGABRT})
        std::signal(each, [](int) { siglongjmp(survey::recovery_point, 1); });
      body();
      _exit(0);
    }
    int status = 0;
    wait(&status);
    if (status != 0) survey::print("the section", "ended early");
  }
}
