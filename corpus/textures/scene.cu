// The texture and surface functions of CUDA C++, as nvcc compiles them: nvcc -ptx -arch=sm_90 scene.cu
struct Scene {
  cudaTextureObject_t ground;  // A mipmap.
  cudaTextureObject_t sky;     // A cube.
  cudaTextureObject_t fog;     // A volume.
  cudaTextureObject_t palette;
};

extern "C" __global__ void scene(Scene scene, cudaSurfaceObject_t picture) {
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const float u = x * 0.3f;
  const float v = y * 0.7f;
  float4 colour;
  colour.x = tex2DGrad<float4>(scene.ground, u, v, {u * 0.25f, 0.1f}, {0.05f, v * 0.25f}).y;
  colour.y = texCubemap<float>(scene.sky, u, -v, 0.5f);
  colour.z = tex3D<float>(scene.fog, u, v, 1.2f);
  colour.w = tex1Dfetch<short>(scene.palette, x + y * 4);
  surf2Dwrite(colour, picture, x * sizeof colour, y);
}
