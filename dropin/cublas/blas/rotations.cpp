// Givens rotations, plain and modified: constructing them, and applying them to two vectors.
#include <array>
#include <cmath>

#include "dropin/cublas/blas/call.h"
#include "dropin/cublas/blas/vector_types.h"

namespace ptxrun::cublas {
namespace {

/// A 2 by 2 matrix, by columns.
template <class T>
using Rotation = std::array<T, 4>;

template <class T>
void rotate(Device& device, const Matrix& x, const Matrix& y, const Rotation<T>& h) {
  const Dense<T> xs = device.load<T>(x), ys = device.load<T>(y);
  device.store<T>(x, h[0] * xs + h[2] * ys);
  device.store<T>(y, h[1] * xs + h[3] * ys);
}

void rot(const Call& call, Index n, Pointer x, Index incx, Pointer y, Index incy, Pointer c, Pointer s) {
  if (n <= 0) return;
  call.launch([xs = vector("x", x, n, incx), ys = vector("y", y, n, incy), cosine = call.factor("c", c),
               sine = call.factor("s", s)](Device& device) {
    with_field(xs.at.type, [&]<class T> {
      const T diagonal = device.get<double>(cosine), corner = device.get<T>(sine);
      rotate<T>(device, xs, ys, {diagonal, -conjugate(corner), corner, diagonal});
    });
  });
}

/// The first of a modified rotation's five parameters. It tells which of the other four are implied.
enum Form : int8_t { kIdentity = -2, kGeneral = -1, kUnitDiagonal = 0, kUnitCorners = 1 };

bool is_stored(Form form, size_t element) {
  const bool is_diagonal = element == 0 || element == 3;
  return form == kGeneral || form == (is_diagonal ? kUnitCorners : kUnitDiagonal);
}

constexpr Rotation<double> kImplied = {1, -1, 1, 1};

void rotm(const Call& call, Index n, Pointer x, Index incx, Pointer y, Index incy, Pointer parameters) {
  if (n <= 0) return;
  std::array<Factor, 5> given;
  for (size_t i = 0; i < given.size(); ++i) given[i] = call.factor("param", parameters + static_cast<Index>(i));
  call.launch([xs = vector("x", x, n, incx), ys = vector("y", y, n, incy), given](Device& device) {
    const double flag = device.get<double>(given[0]);
    if (flag == static_cast<double>(kIdentity)) return;
    const Form form = flag < 0 ? kGeneral : flag == 0 ? kUnitDiagonal : kUnitCorners;
    Rotation<double> h = kImplied;
    for (size_t i = 0; i < h.size(); ++i) {
      if (is_stored(form, i)) h[i] = device.get<double>(given[i + 1]);
    }
    rotate(device, xs, ys, h);
  });
}

/// In the host's pointer mode these run at once, even during a capture, since they touch nothing of the device's.
template <size_t kCount, class Body>
void on_scalars(const Call& call, const std::array<Pointer, kCount>& pointers, const Body& body) {
  std::array<Matrix, kCount> scalars;
  for (size_t i = 0; i < kCount; ++i) {
    require(!pointers[i].is_null(), "the pointer to a scalar is null");
    scalars[i] = vector("a scalar", pointers[i], 1);
    scalars[i].at.is_on_host = !call.has_scalars_on_device();
  }
  if (call.has_scalars_on_device()) return call.launch([=](Device& device) { body(device, scalars); });
  Device host;
  body(host, scalars);
}

void rotg(const Call& call, Pointer pa, Pointer pb, Pointer pc, Pointer ps) {
  on_scalars<4>(call, {pa, pb, pc, ps}, [](Device& device, const std::array<Matrix, 4>& at) {
    const Complex a = device.load<Complex>(at[0])(0), b = device.load<Complex>(at[1])(0);
    const double length = std::hypot(std::abs(a), std::abs(b));
    Complex r = b, c = 0, s = 1;
    if (!is_complex(at[0].at.type)) {
      const bool is_a_larger = std::abs(a) > std::abs(b);
      r = std::copysign(length, (is_a_larger ? a : b).real());
      c = length == 0 ? 1 : a.real() / r.real();
      s = length == 0 ? 0 : b.real() / r.real();
      // From this number alone, c and s can be recovered.
      device.put(at[1], is_a_larger || length == 0 ? s : c == 0.0 ? 1 : 1 / c.real());
    } else if (a != 0.0) {
      const Complex phase = a / std::abs(a);
      r = phase * length;
      c = std::abs(a) / length;
      s = phase * std::conj(b) / length;
    }
    device.put(at[0], r);
    device.put(at[2], c);
    device.put(at[3], s);
  });
}

struct ModifiedRotation {
  double d1, d2, x1;
  Form form = kGeneral;
  Rotation<double> h = {};
};

/// The rotation that zeroes the second component of (sqrt(d1) x1, sqrt(d2) y1), with the new d1, d2 and x1.
ModifiedRotation modified_rotation(double d1, double d2, double x1, double y1) {
  if (d1 < 0) return {0, 0, 0};
  const double p1 = d1 * x1, p2 = d2 * y1;
  if (p2 == 0) return {d1, d2, x1, kIdentity};
  const bool keeps_order = std::abs(p1 * x1) > std::abs(p2 * y1);
  const Rotation<double> h =
      keeps_order ? Rotation<double>{1, -y1 / x1, p2 / p1, 1} : Rotation<double>{p1 / p2, -1, 1, x1 / y1};
  const double determinant = h[0] * h[3] - h[1] * h[2];
  if (keeps_order ? determinant <= 0 : p2 * y1 < 0) return {0, 0, 0};
  ModifiedRotation result =
      keeps_order ? ModifiedRotation{d1 / determinant, d2 / determinant, x1 * determinant, kUnitDiagonal, h}
                  : ModifiedRotation{d2 / determinant, d1 / determinant, y1 * determinant, kUnitCorners, h};
  // Each d is brought within a factor of 2^24 of 1, and its row of the rotation makes up for that.
  for (const size_t row : {0, 1}) {
    double& d = row == 0 ? result.d1 : result.d2;
    while (d != 0 && std::isfinite(d) && (std::abs(d) <= 0x1p-24 || std::abs(d) >= 0x1p24)) {
      const double scale = std::abs(d) < 1 ? 0x1p-12 : 0x1p12;
      result.form = kGeneral;
      d /= scale * scale;
      result.h[row] *= scale;
      result.h[row + 2] *= scale;
      if (row == 0) result.x1 *= scale;
    }
  }
  return result;
}

void rotmg(const Call& call, Pointer d1, Pointer d2, Pointer x1, Pointer y1, Pointer parameters) {
  on_scalars<9>(call, {d1, d2, x1, y1, parameters, parameters + 1, parameters + 2, parameters + 3, parameters + 4},
                [](Device& device, const std::array<Matrix, 9>& at) {
                  const auto get = [&](size_t i) { return device.load<double>(at[i])(0); };
                  const ModifiedRotation result = modified_rotation(get(0), get(1), get(2), get(3));
                  device.put(at[0], result.d1);
                  device.put(at[1], result.d2);
                  device.put(at[2], result.x1);
                  device.put(at[4], static_cast<double>(result.form));
                  for (size_t i = 0; i < result.h.size(); ++i) {
                    if (is_stored(result.form, i)) device.put(at[5 + i], result.h[i]);
                  }
                });
}

void rot_ex(const Call& call, Index n, void* x, cudaDataType x_type, Index incx, void* y, cudaDataType y_type,
            Index incy, const void* c, const void* s, cudaDataType scalar_type, cudaDataType execution) {
  require_types(execution == execution_type_of(x_type) && y_type == x_type &&
                is_among(scalar_type, {x_type, real_type_of(x_type)}));
  rot(call, n, {x, x_type}, incx, {y, y_type}, incy, {c, real_type_of(scalar_type)}, {s, scalar_type});
}

/// The remaining Ex routines take one real type throughout.
void require_one_real_type(std::initializer_list<cudaDataType> types, cudaDataType execution) {
  for (const cudaDataType type : types)
    require_types(type == *types.begin() && !is_complex(type) && execution == execution_type_of(type));
}

void rotm_ex(const Call& call, Index n, void* x, cudaDataType x_type, Index incx, void* y, cudaDataType y_type,
             Index incy, const void* parameters, cudaDataType type, cudaDataType execution) {
  require_one_real_type({x_type, y_type, type}, execution);
  rotm(call, n, {x, type}, incx, {y, type}, incy, {parameters, type});
}

void rotg_ex(const Call& call, void* a, void* b, cudaDataType ab_type, void* c, void* s, cudaDataType type,
             cudaDataType execution) {
  require_one_real_type({ab_type, type}, execution);
  rotg(call, {a, type}, {b, type}, {c, type}, {s, type});
}

void rotmg_ex(const Call& call, void* d1, cudaDataType d1_type, void* d2, cudaDataType d2_type, void* x1,
              cudaDataType x1_type, const void* y1, cudaDataType y1_type, void* parameters, cudaDataType type,
              cudaDataType execution) {
  require_one_real_type({d1_type, d2_type, x1_type, y1_type, type}, execution);
  rotmg(call, {d1, type}, {d2, type}, {x1, type}, {y1, type}, {parameters, type});
}

}  // namespace

PTXRUN_EXPORT_SDCZ(rot_v2, rot)
PTXRUN_EXPORT(Csrot_v2, rot)
PTXRUN_EXPORT(Zdrot_v2, rot)
PTXRUN_EXPORT(RotEx, rot_ex)
PTXRUN_EXPORT_SD(rotm_v2, rotm)
PTXRUN_EXPORT(RotmEx, rotm_ex)
PTXRUN_EXPORT_ONE_SDCZ(, rotg_v2, rotg)
PTXRUN_EXPORT_ONE(RotgEx, rotg_ex)
PTXRUN_EXPORT_ONE(Srotmg_v2, rotmg)
PTXRUN_EXPORT_ONE(Drotmg_v2, rotmg)
PTXRUN_EXPORT_ONE(RotmgEx, rotmg_ex)

}  // namespace ptxrun::cublas
