// The elements of arrays and textures, which the two APIs describe differently.
#pragma once

#include <cuda.h>
#include <driver_types.h>

namespace ptxrun::runtime {

struct Format {
  CUarray_format type;
  unsigned channels;
};

Format format_of(const cudaChannelFormatDesc& channels);
Format format_of(CUarray array);
cudaChannelFormatDesc channels_of(Format format);
size_t element_bytes(CUarray array);

}  // namespace ptxrun::runtime
