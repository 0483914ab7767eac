// The generator by hand for NVIDIA GPUs. It prints the best of five runs, after one to warm up.
// benchmarks/threephoton.py builds and runs it.
#include <cstdint>

#define INLINE __device__ __forceinline__
#define UNROLLED _Pragma("unroll")

using Real = double;
using Word = uint32_t;

INLINE Real square_root(Real x) { return sqrt(x); }
INLINE Real logarithm(Real x) { return log(x); }
INLINE Real to_uniform(Word word) { return (word + 0.5) * 0x1p-32; }
INLINE void sincos_turns(Real turns, Real& sine, Real& cosine) { sincospi(2 * turns, &sine, &cosine); }
INLINE void multiply_wide(Word a, Word b, Word& high, Word& low) {
    high = __umulhi(a, b);
    low = a * b;
}

#include "threephoton_event.h"

constexpr int THREADS = 128, WARP = 32, BLOCKS_PER_PROCESSOR = 16;

__global__ void __launch_bounds__(THREADS, 4) generate(Job job, Factors factors, double* totals) {
    const uint32_t first = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
    double sums[SUMS] = {};
    for (uint64_t event = first; event < job.events; event += stride) {
        Momentum photons[3];
        double m[TERMS];
        draw_photons(job.seed, Word(event), Word(event >> 32), photons);
        if (!passes_cuts(photons)) continue;
        helicity_sums(photons, m);
        sums[SELECTED] += 1;
        add_event(m, factors, sums);
    }
    UNROLLED for (int sum = 0; sum < SUMS; ++sum) {
        for (int distance = WARP / 2; distance > 0; distance /= 2)
            sums[sum] += __shfl_down_sync(0xFFFFFFFF, sums[sum], distance);
        if (threadIdx.x % WARP == 0) atomicAdd(&totals[sum], sums[sum]);
    }
}

static void require(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
    std::exit(1);
}

int main(int argc, char** argv) {
    const Job job = read_job(argc, argv);
    int processors;
    double totals[SUMS], *device_totals;
    cudaEvent_t start, stop;
    require(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    require(cudaMalloc(&device_totals, sizeof totals));
    require(cudaEventCreate(&start));
    require(cudaEventCreate(&stop));

    float best_ms = INFINITY;
    for (int run = 0; run <= 5; ++run) {
        require(cudaMemset(device_totals, 0, sizeof totals));
        require(cudaEventRecord(start));
        generate<<<processors * BLOCKS_PER_PROCESSOR, THREADS>>>(job, peak_factors(), device_totals);
        require(cudaGetLastError());
        require(cudaEventRecord(stop));
        require(cudaEventSynchronize(stop));
        float ms;
        require(cudaEventElapsedTime(&ms, start, stop));
        if (run > 0) best_ms = std::fmin(best_ms, ms);
    }
    require(cudaMemcpy(totals, device_totals, sizeof totals, cudaMemcpyDeviceToHost));
    print_result(job, totals, 1e-3 * best_ms);
}
