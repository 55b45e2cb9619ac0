// A kernel that needs all that a capture can hold: a tree of separate allocations, a table in constant memory, a
// variable, pointers into the middle of a buffer, and textures in a structure and in memory.
#include <vector>

#include "tests/dropin/programs/expect.cuh"

struct Node {
  Node* children[2];
  cudaTextureObject_t palette;
  int key;
};

struct Query {
  cudaTextureObject_t keys;
  Node* root;
  int count;
};

__constant__ int weights[4];
__device__ Node* last_leaf;

namespace forest {

__global__ void count_down(int* numbers) { numbers[threadIdx.x] = 4096 - threadIdx.x / 2; }

__global__ void search(Query query, int* begin, int* end) {
  if (begin + threadIdx.x >= end) return;
  const int key = tex1Dfetch<int>(query.keys, threadIdx.x);
  Node* node = query.root;
  int sum = 0;
  for (int depth = 0;; ++depth) {
    sum += weights[depth] * __popc(node->key);
    Node* const next = node->children[key > node->key];
    if (next == nullptr) break;
    node = next;
  }
  begin[threadIdx.x] = sum + tex2D<unsigned char>(node->palette, 1, 1);
  if (threadIdx.x == query.count - 1) last_leaf = node;
}

}  // namespace forest

template <class T>
T* upload(const std::vector<T>& values) {
  T* copy = nullptr;
  EXPECT_OK(cudaMalloc(&copy, values.size() * sizeof(T)));
  EXPECT_OK(cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return copy;
}

cudaTextureObject_t texture_of(const cudaResourceDesc& resource) {
  const cudaTextureDesc sampler{};
  cudaTextureObject_t texture = 0;
  EXPECT_OK(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  return texture;
}

Node* leaf(int key, unsigned char colour) {
  const unsigned char texels[] = {0, 0, 0, colour};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<unsigned char>();
  cudaResourceDesc resource{cudaResourceTypeArray};
  EXPECT_OK(cudaMallocArray(&resource.res.array.array, &format, 2, 2));
  EXPECT_OK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, texels, 2, 2, 2, cudaMemcpyHostToDevice));
  return upload<Node>({{{}, texture_of(resource), key}});
}

int main() {
  const int table[] = {1000, 100, 10, 0};
  EXPECT_OK(cudaMemcpyToSymbol(weights, table, sizeof table));
  Node* const right = upload<Node>({{{leaf(9, 2), leaf(15, 3)}, 0, 11}});
  Node* const root = upload<Node>({{{leaf(3, 1), right}, 0, 8}});
  cudaResourceDesc keys{cudaResourceTypeLinear};
  keys.res.linear = {upload<int>({2, 10, 14}), cudaCreateChannelDesc<int>(), 3 * sizeof(int)};

  std::vector<int> results(4);
  int* const numbers = upload(results);
  forest::count_down<<<1, 2>>>(numbers);
  forest::count_down<<<1, 4>>>(numbers);
  forest::search<<<1, 32>>>({texture_of(keys), root, 3}, numbers + 1, numbers + 4);
  EXPECT_OK(cudaMemcpy(results.data(), numbers, 4 * sizeof(int), cudaMemcpyDeviceToHost));
  EXPECT(results == std::vector{4096, 1201, 1322, 1343});
  std::puts("searched");
}
