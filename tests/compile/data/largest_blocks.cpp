// Prints the largest block that NVIDIA's calculator allows for 1 to 255 registers, on three
// generations of GPU.
#include <cstdio>
#include <cuda_occupancy.h>

int main() {
    for (int major = 7; major <= 9; major++)
        for (int registers = 1; registers < 256; registers++) {
            cudaOccDeviceProp gpu;
            gpu.computeMajor = major;
            gpu.warpSize = 32;
            gpu.regsPerBlock = gpu.regsPerMultiprocessor = 65536;
            cudaOccFuncAttributes kernel;
            kernel.numRegs = registers;
            cudaOccPartitionedGCConfig caching = PARTITIONED_GC_OFF;
            cudaOccResult result;
            int threads = 1025, blocks = 0;
            while (blocks == 0)
                if (cudaOccMaxBlocksPerSMRegsLimit(&blocks, &caching, &result, &gpu, &kernel,
                                                   --threads))
                    return 1;
            printf("%d\n", threads);
        }
}
