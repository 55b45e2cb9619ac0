// Routines on vectors. They compute in double precision, and round each result once.
#include <cstring>

#include "dropin/cublas/blas/call.h"
#include "dropin/cublas/blas/vector_types.h"

namespace ptxrun::cublas {
namespace {

void scal(const Call& call, Index n, Pointer alpha, Pointer x, Index incx) {
  if (n <= 0 || incx <= 0) return;
  call.launch([factor = call.factor("alpha", alpha), xs = vector("x", x, n, incx),
               is_real = !is_complex(alpha.type)](Device& device) {
    with_field(xs.at.type, [&]<class T> {
      const T by = device.get<T>(factor);
      device.for_each_run<T>(xs, Device::kUpdate, [&](const Matrix::Run& run, T* values) {
        for (Index i = 0; i < run.count; ++i) values[i] = is_real ? values[i] * std::real(by) : values[i] * by;
      });
    });
  });
}

void axpy(const Call& call, Index n, Pointer alpha, Pointer x, Index incx, Pointer y, Index incy) {
  if (n <= 0) return;
  call.launch([factor = call.factor("alpha", alpha), xs = vector("x", x, n, incx),
               ys = vector("y", y, n, incy)](Device& device) {
    with_field(xs.at.type, [&]<class T> {
      const T by = device.get<T>(factor);
      if (by == T(0)) return;
      const Dense<T> added = device.load<T>(xs);
      device.for_each_run<T>(ys, Device::kUpdate, [&](const Matrix::Run& run, T* values) {
        for (Index i = 0; i < run.count; ++i) {
          if constexpr (std::is_same_v<T, double>) {
            values[i] = std::fma(by, added(run.row + i), values[i]);
          } else {
            values[i] += by * added(run.row + i);
          }
        }
      });
    });
  });
}

/// Copies or swaps bytes, since programs move integers with these too.
template <bool kSwaps>
void move(const Call& call, Index n, Pointer x, Index incx, Pointer y, Index incy) {
  if (n <= 0) return;
  call.launch([xs = vector("x", x, n, incx), ys = vector("y", y, n, incy)](Device& device) {
    std::byte* const from = device.open(xs, kSwaps ? Device::kUpdate : Device::kRead);
    std::byte* const to = device.open(ys, kSwaps ? Device::kUpdate : Device::kWrite);
    const auto size = static_cast<Index>(size_of(xs.at.type));
    const Index together = xs.row_step == 1 && ys.row_step == 1 ? xs.rows : 1;
    for (Index i = 0; i < xs.rows; i += together) {
      std::byte* const source = from + xs.offset_of(i, 0) * size;
      std::byte* const destination = to + ys.offset_of(i, 0) * size;
      if (kSwaps) std::swap_ranges(source, source + together * size, destination);
      if (!kSwaps) std::memmove(destination, source, static_cast<size_t>(together * size));
    }
  });
}

/// Stores `reduce(device)` in the result.
template <class Reduce>
void reduction(const Call& call, Pointer result, const Reduce& reduce) {
  call.launch(
      [reduce, place = call.results("the result", result)](Device& device) { device.put(place, reduce(device)); });
  call.wait_for_results();
}

template <bool kConjugates>
void dot(const Call& call, Index n, Pointer x, Index incx, Pointer y, Index incy, Pointer result) {
  reduction(call, result, [xs = vector("x", x, n, incx), ys = vector("y", y, n, incy)](Device& device) {
    Complex sum;
    with_field(xs.at.type, [&]<class T> {
      const Dense<T> left = device.load<T>(xs);
      T total = 0;
      device.for_each_element<T>(
          ys, [&](Index i, Index, T value) { total += (kConjugates ? conjugate(left(i)) : left(i)) * value; });
      sum = total;
    });
    return sum;
  });
}

/// For these routines, a vector whose increment is not positive is empty.
Matrix forward_vector(Pointer x, Index n, Index incx) { return vector("x", x, incx > 0 ? n : 0, incx); }

void asum(const Call& call, Index n, Pointer x, Index incx, Pointer result) {
  reduction(call, result, [xs = forward_vector(x, n, incx)](Device& device) {
    double sum = 0;
    device.for_each_element<Complex>(xs, [&](Index, Index, Complex value) { sum += magnitude_of(value); });
    return sum;
  });
}

void nrm2(const Call& call, Index n, Pointer x, Index incx, Pointer result) {
  reduction(call, result, [xs = forward_vector(x, n, incx)](Device& device) {
    // No square of a double overflows or underflows in a long double.
    long double sum = 0;
    device.for_each_element<Complex>(
        xs, [&](Index, Index, Complex value) { sum += std::norm(std::complex<long double>(value)); });
    return static_cast<double>(std::sqrt(sum));
  });
}

/// The first element of the greatest or least magnitude, counted from 1.
template <class Precedes>
void extreme(const Call& call, Index n, Pointer x, Index incx, Pointer result) {
  reduction(call, result, [xs = forward_vector(x, n, incx)](Device& device) {
    Index found = 0;
    double best = 0;
    device.for_each_element<Complex>(xs, [&](Index i, Index, Complex value) {
      if (i != 0 && !Precedes()(magnitude_of(value), best)) return;
      best = magnitude_of(value);
      found = i + 1;
    });
    return static_cast<double>(found);
  });
}

void scal_ex(const Call& call, Index n, const void* alpha, cudaDataType alpha_type, void* x, cudaDataType type,
             Index incx, cudaDataType execution) {
  require_no_fp8({alpha_type, type, execution});
  require_types(execution == execution_type_of(type) && alpha_type == execution);
  scal(call, n, {alpha, alpha_type}, {x, type}, incx);
}

void axpy_ex(const Call& call, Index n, const void* alpha, cudaDataType alpha_type, const void* x, cudaDataType x_type,
             Index incx, void* y, cudaDataType y_type, Index incy, cudaDataType execution) {
  require_no_fp8({alpha_type, x_type, y_type, execution});
  require_types(execution == execution_type_of(x_type) && alpha_type == execution && y_type == x_type);
  axpy(call, n, {alpha, alpha_type}, {x, x_type}, incx, {y, y_type}, incy);
}

template <bool kSwaps>
void move_ex(const Call& call, Index n, const void* x, cudaDataType x_type, Index incx, void* y, cudaDataType y_type,
             Index incy) {
  execution_type_of(x_type);
  require_types(y_type == x_type);
  move<kSwaps>(call, n, {x, x_type}, incx, {y, y_type}, incy);
}

template <bool kConjugates>
void dot_ex(const Call& call, Index n, const void* x, cudaDataType x_type, Index incx, const void* y,
            cudaDataType y_type, Index incy, void* result, cudaDataType result_type, cudaDataType execution) {
  require_no_fp8({x_type, y_type, result_type, execution});
  require_types(execution == execution_type_of(x_type) && y_type == x_type && result_type == x_type);
  dot<kConjugates>(call, n, {x, x_type}, incx, {y, y_type}, incy, {result, result_type});
}

void asum_ex(const Call& call, Index n, const void* x, cudaDataType type, Index incx, void* result,
             cudaDataType result_type, cudaDataType execution) {
  require_types(execution == execution_type_of(type) && result_type == real_type_of(execution));
  asum(call, n, {x, type}, incx, {result, result_type});
}

void nrm2_ex(const Call& call, Index n, const void* x, cudaDataType type, Index incx, void* result,
             cudaDataType result_type, cudaDataType execution) {
  require_no_fp8({type, result_type, execution});
  require_types(execution == real_type_of(execution_type_of(type)) && result_type == real_type_of(type));
  nrm2(call, n, {x, type}, incx, {result, result_type});
}

template <class Precedes>
void extreme_ex(const Call& call, Index n, const void* x, cudaDataType type, Index incx, Pointer result) {
  execution_type_of(type);
  extreme<Precedes>(call, n, {x, type}, incx, result);
}

}  // namespace

PTXRUN_EXPORT_SDCZ(scal_v2, scal)
PTXRUN_EXPORT(Csscal_v2, scal)
PTXRUN_EXPORT(Zdscal_v2, scal)
PTXRUN_EXPORT(ScalEx, scal_ex)
PTXRUN_EXPORT_SDCZ(axpy_v2, axpy)
PTXRUN_EXPORT(AxpyEx, axpy_ex)
PTXRUN_EXPORT_SDCZ(copy_v2, move<false>)
PTXRUN_EXPORT(CopyEx, move_ex<false>)
PTXRUN_EXPORT_SDCZ(swap_v2, move<true>)
PTXRUN_EXPORT(SwapEx, move_ex<true>)
PTXRUN_EXPORT_SD(dot_v2, dot<false>)
PTXRUN_EXPORT_CZ(dotu_v2, dot<false>)
PTXRUN_EXPORT_CZ(dotc_v2, dot<true>)
PTXRUN_EXPORT(DotEx, dot_ex<false>)
PTXRUN_EXPORT(DotcEx, dot_ex<true>)
PTXRUN_EXPORT_SD(asum_v2, asum)
PTXRUN_EXPORT(Scasum_v2, asum)
PTXRUN_EXPORT(Dzasum_v2, asum)
PTXRUN_EXPORT(AsumEx, asum_ex)
PTXRUN_EXPORT_SD(nrm2_v2, nrm2)
PTXRUN_EXPORT(Scnrm2_v2, nrm2)
PTXRUN_EXPORT(Dznrm2_v2, nrm2)
PTXRUN_EXPORT(Nrm2Ex, nrm2_ex)
#define PTXRUN_EXPORT_EXTREMES(type)                       \
  PTXRUN_EXPORT(I##type##amax_v2, extreme<std::greater<>>) \
  PTXRUN_EXPORT(I##type##amin_v2, extreme<std::less<>>)
PTXRUN_EXPORT_EXTREMES(s)
PTXRUN_EXPORT_EXTREMES(d)
PTXRUN_EXPORT_EXTREMES(c)
PTXRUN_EXPORT_EXTREMES(z)
PTXRUN_EXPORT(IamaxEx, extreme_ex<std::greater<>>)
PTXRUN_EXPORT(IaminEx, extreme_ex<std::less<>>)

}  // namespace ptxrun::cublas
