#include "dropin/runtime/formats.h"

#include <climits>

#include "dropin/runtime/driver.h"

namespace ptxrun::runtime {
namespace {

struct Encoding {
  cudaChannelFormatKind kind;
  int bits;           ///< The bits in a channel.
  unsigned channels;  ///< A count, or kOneTwoOrFour.
  CUarray_format type;

  cudaChannelFormatDesc with(unsigned count) const {
    const int last_bits = type == CU_AD_FORMAT_UNORM_INT_101010_2 ? 2 : bits;
    return {bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 3 ? last_bits : 0, kind};
  }
};

constexpr unsigned kOneTwoOrFour = 0;

constexpr Encoding kEncodings[] = {
    {cudaChannelFormatKindSigned, 8, kOneTwoOrFour, CU_AD_FORMAT_SIGNED_INT8},
    {cudaChannelFormatKindSigned, 16, kOneTwoOrFour, CU_AD_FORMAT_SIGNED_INT16},
    {cudaChannelFormatKindSigned, 32, kOneTwoOrFour, CU_AD_FORMAT_SIGNED_INT32},
    {cudaChannelFormatKindUnsigned, 8, kOneTwoOrFour, CU_AD_FORMAT_UNSIGNED_INT8},
    {cudaChannelFormatKindUnsigned, 16, kOneTwoOrFour, CU_AD_FORMAT_UNSIGNED_INT16},
    {cudaChannelFormatKindUnsigned, 32, kOneTwoOrFour, CU_AD_FORMAT_UNSIGNED_INT32},
    {cudaChannelFormatKindFloat, 16, kOneTwoOrFour, CU_AD_FORMAT_HALF},
    {cudaChannelFormatKindFloat, 32, kOneTwoOrFour, CU_AD_FORMAT_FLOAT},
    {cudaChannelFormatKindUnsignedNormalized8X1, 8, 1, CU_AD_FORMAT_UNORM_INT8X1},
    {cudaChannelFormatKindUnsignedNormalized8X2, 8, 2, CU_AD_FORMAT_UNORM_INT8X2},
    {cudaChannelFormatKindUnsignedNormalized8X4, 8, 4, CU_AD_FORMAT_UNORM_INT8X4},
    {cudaChannelFormatKindUnsignedNormalized16X1, 16, 1, CU_AD_FORMAT_UNORM_INT16X1},
    {cudaChannelFormatKindUnsignedNormalized16X2, 16, 2, CU_AD_FORMAT_UNORM_INT16X2},
    {cudaChannelFormatKindUnsignedNormalized16X4, 16, 4, CU_AD_FORMAT_UNORM_INT16X4},
    {cudaChannelFormatKindSignedNormalized8X1, 8, 1, CU_AD_FORMAT_SNORM_INT8X1},
    {cudaChannelFormatKindSignedNormalized8X2, 8, 2, CU_AD_FORMAT_SNORM_INT8X2},
    {cudaChannelFormatKindSignedNormalized8X4, 8, 4, CU_AD_FORMAT_SNORM_INT8X4},
    {cudaChannelFormatKindSignedNormalized16X1, 16, 1, CU_AD_FORMAT_SNORM_INT16X1},
    {cudaChannelFormatKindSignedNormalized16X2, 16, 2, CU_AD_FORMAT_SNORM_INT16X2},
    {cudaChannelFormatKindSignedNormalized16X4, 16, 4, CU_AD_FORMAT_SNORM_INT16X4},
    {cudaChannelFormatKindUnsignedNormalized1010102, 10, 4, CU_AD_FORMAT_UNORM_INT_101010_2},
    {cudaChannelFormatKindNV12, 8, 3, CU_AD_FORMAT_NV12},
    {cudaChannelFormatKindUnsignedBlockCompressed1, 8, 4, CU_AD_FORMAT_BC1_UNORM},
    {cudaChannelFormatKindUnsignedBlockCompressed1SRGB, 8, 4, CU_AD_FORMAT_BC1_UNORM_SRGB},
    {cudaChannelFormatKindUnsignedBlockCompressed2, 8, 4, CU_AD_FORMAT_BC2_UNORM},
    {cudaChannelFormatKindUnsignedBlockCompressed2SRGB, 8, 4, CU_AD_FORMAT_BC2_UNORM_SRGB},
    {cudaChannelFormatKindUnsignedBlockCompressed3, 8, 4, CU_AD_FORMAT_BC3_UNORM},
    {cudaChannelFormatKindUnsignedBlockCompressed3SRGB, 8, 4, CU_AD_FORMAT_BC3_UNORM_SRGB},
    {cudaChannelFormatKindUnsignedBlockCompressed7, 8, 4, CU_AD_FORMAT_BC7_UNORM},
    {cudaChannelFormatKindUnsignedBlockCompressed7SRGB, 8, 4, CU_AD_FORMAT_BC7_UNORM_SRGB},
    {cudaChannelFormatKindUnsignedBlockCompressed4, 8, 1, CU_AD_FORMAT_BC4_UNORM},
    {cudaChannelFormatKindSignedBlockCompressed4, 8, 1, CU_AD_FORMAT_BC4_SNORM},
    {cudaChannelFormatKindUnsignedBlockCompressed5, 8, 2, CU_AD_FORMAT_BC5_UNORM},
    {cudaChannelFormatKindSignedBlockCompressed5, 8, 2, CU_AD_FORMAT_BC5_SNORM},
    {cudaChannelFormatKindUnsignedBlockCompressed6H, 16, 3, CU_AD_FORMAT_BC6H_UF16},
    {cudaChannelFormatKindSignedBlockCompressed6H, 16, 3, CU_AD_FORMAT_BC6H_SF16},
};

}  // namespace

Format format_of(const cudaChannelFormatDesc& channels) {
  const unsigned count = channels.w != 0 ? 4 : channels.z != 0 ? 3 : channels.y != 0 ? 2 : 1;
  for (const Encoding& encoding : kEncodings) {
    if (encoding.channels == kOneTwoOrFour ? count == 3 : count != encoding.channels) continue;
    const auto [x, y, z, w, kind] = encoding.with(count);
    if (kind == channels.f && x == channels.x && y == channels.y && z == channels.z && w == channels.w)
      return {encoding.type, count};
  }
  throw Failure{cudaErrorInvalidChannelDescriptor};
}

Format format_of(CUarray array) {
  const CUDA_ARRAY3D_DESCRIPTOR shape = ask(cuArray3DGetDescriptor, array);
  return {shape.Format, shape.NumChannels};
}

cudaChannelFormatDesc channels_of(Format format) {
  for (const Encoding& encoding : kEncodings)
    if (encoding.type == format.type) return encoding.with(format.channels);
  throw Failure{cudaErrorInvalidChannelDescriptor};
}

size_t element_bytes(CUarray array) {
  const cudaChannelFormatDesc channels = channels_of(format_of(array));
  return (channels.x + channels.y + channels.z + channels.w) / CHAR_BIT;
}

}  // namespace ptxrun::runtime
