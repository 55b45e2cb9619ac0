// The names of results, and descriptions made from those names.
#include <algorithm>
#include <cctype>
#include <string>

#include "dropin/driver/handles.h"

using namespace ptxrun::dropin;

namespace {

const char* name_of(CUresult error) {
  switch (error) {
#define PTXRUN_RESULT(result) \
  case result: return #result;
#include "generated/driver_results.inc"
#undef PTXRUN_RESULT
  }
  return nullptr;
}

std::string description_of(CUresult error) {
  if (error == CUDA_SUCCESS) return "no error";
  if (error == CUDA_ERROR_INVALID_VALUE) return "invalid argument";
  std::string words = name_of(error) + std::string_view("CUDA_ERROR_").size();
  std::ranges::transform(words, words.begin(),
                         [](char c) { return c == '_' ? ' ' : static_cast<char>(std::tolower(c)); });
  return words;
}

}  // namespace

// It takes no lock, so that it answers while a kernel runs.
CUresult cuGetErrorName(CUresult error, const char** name) {
  if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *name = name_of(error);
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  if (const CUresult result = cuGetErrorName(error, text); result != CUDA_SUCCESS) return result;
  return at_any_time([&] {
    *text = the<std::map<CUresult, std::string>>().try_emplace(error, description_of(error)).first->second.c_str();
  });
}
