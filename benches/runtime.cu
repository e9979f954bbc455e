// Prints the best time, in seconds, of a saxpy of argv[1] elements through the Runtime API.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "../examples/saxpy.cu"

int main(int, char **argv) {
  int n = atoi(argv[1]);
  float *x, *y;
  cudaMalloc(&x, n * sizeof(float));
  cudaMalloc(&y, n * sizeof(float));
  cudaMemset(x, 0, n * sizeof(float));
  double best = 1e9;
  for (int run = 0; run < 200; run++) {
    auto start = std::chrono::steady_clock::now();
    saxpy<<<(n + 255) / 256, 256>>>(n, 2, x, y);
    if (cudaDeviceSynchronize()) return 1;
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  printf("%g\n", best);
}
