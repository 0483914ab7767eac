// The CUDA yardstick's kernel as a library, so that it is timed and metered as the others are:
// one launch at a time, in a process whose context is already open.
#include "../yardsticks/threephoton_gpu.cu"

extern "C" void run(uint64_t events, uint64_t seed, double* selected_and_weight) {
    static int processors;
    static double* totals;
    if (!totals) {
        require(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
        require(cudaMalloc(&totals, SUMS * sizeof(double)));
    }
    static_assert(SELECTED == 0 && WEIGHT == 1);
    require(cudaMemset(totals, 0, SUMS * sizeof(double)));
    const Job job = {events, seed};
    generate<<<processors * BLOCKS_PER_PROCESSOR, THREADS>>>(job, peak_factors(), totals);
    require(cudaGetLastError());
    require(cudaMemcpy(selected_and_weight, totals, 2 * sizeof(double), cudaMemcpyDeviceToHost));
}
