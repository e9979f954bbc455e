// Prints occupancy.tsv: the answers of the toolkit's calculator for random launches on each architecture.
//   c++ -I "$CUDA_HOME/include" occupancy.cpp -o occupancy && ./occupancy 12 >occupancy.tsv
#include <cuda_occupancy.h>

#include <cstdio>
#include <cstdlib>
#include <random>

struct Device {
  int sm, threads, shared_kib;
};

const Device devices[] = {
    {50, 2048, 64},   {52, 2048, 96},   {53, 2048, 64},   {60, 2048, 64},   {61, 2048, 96},   {62, 2048, 64},
    {70, 2048, 96},   {72, 2048, 96},   {75, 1024, 64},   {80, 2048, 164},  {86, 1536, 100},  {87, 1536, 164},
    {88, 1536, 100},  {89, 1536, 100},  {90, 2048, 228},  {100, 2048, 228}, {101, 1536, 228}, {103, 2048, 228},
    {110, 1536, 228}, {120, 1536, 100}, {121, 1536, 100},
};

int main(int, char** argv) {
  std::mt19937 random(1);
  // Small values are as likely as large ones.
  auto up_to = [&](unsigned limit) { return int(random() % (limit >> random() % 5)); };
  std::puts("sm\tthreads\tregisters\tshared\tbarriers\tblocks\tlimits");
  for (Device device : devices) {
    cudaOccDeviceProp properties;
    properties.computeMajor = device.sm / 10;
    properties.computeMinor = device.sm % 10;
    properties.maxThreadsPerBlock = 1024;
    properties.maxThreadsPerMultiprocessor = device.threads;
    properties.regsPerBlock = device.sm == 53 || device.sm == 62 ? 32768 : 65536;
    properties.regsPerMultiprocessor = 65536;
    properties.warpSize = 32;
    properties.numSms = 1;
    properties.sharedMemPerBlock = 48 * 1024;
    properties.sharedMemPerMultiprocessor = device.shared_kib * 1024;
    properties.reservedSharedMemPerBlock = device.sm >= 80 ? 1024 : 0;
    properties.sharedMemPerBlockOptin = properties.sharedMemPerMultiprocessor - properties.reservedSharedMemPerBlock;
    for (int row = 0; row < std::atoi(argv[1]); ++row) {
      int threads = 1 + up_to(1024), shared = row % 2 ? up_to(120000) : 0;
      cudaOccFuncAttributes kernel;
      kernel.maxThreadsPerBlock = 1024;
      kernel.numRegs = 1 + up_to(255);
      kernel.numBlockBarriers = up_to(17);
      kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
      kernel.maxDynamicSharedSizeBytes = shared;
      cudaOccDeviceState state;
      cudaOccResult result;
      if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &kernel, &state, threads, shared)) return 1;
      std::printf("%d\t%d\t%d\t%d\t%d\t%d\t%u\n", device.sm, threads, kernel.numRegs, shared, kernel.numBlockBarriers,
                  result.activeBlocksPerMultiprocessor, result.limitingFactors);
    }
  }
}
