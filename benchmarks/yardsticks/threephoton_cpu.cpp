// The generator by hand for CPUs, with OpenMP threads and the widest vectors that the host has.
// benchmarks/threephoton.py builds and runs it. The number of events must be a multiple of 8.
// With -DSCALAR it takes one event at a time and calls the C library, as plain C++ would.
#include <chrono>
#include <cmath>
#include <cstdint>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#define INLINE inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#ifdef SCALAR
#define LANES 1
#define LANE(value, lane) value
using Real = double;
using Word = uint64_t;

INLINE Real square_root(Real x) { return std::sqrt(x); }
INLINE Real logarithm(Real x) { return std::log(x); }
INLINE Real to_uniform(Word word) { return (word + 0.5) * 0x1p-32; }

INLINE void multiply_wide(Word a, uint32_t b, Word& high, Word& low) {
    high = a * b >> 32;
    low = a * b & 0xFFFFFFFF;
}

INLINE void sincos_turns(Real turns, Real& sine, Real& cosine) {
    sine = std::sin(2 * M_PI * turns);
    cosine = std::cos(2 * M_PI * turns);
}
#else
#define LANE(value, lane) value[lane]
#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX2__)
#define LANES 4
#else
#define LANES 2
#endif

using Real = double __attribute__((vector_size(8 * LANES)));
using Word = uint64_t __attribute__((vector_size(8 * LANES)));  // 32 bits in each 64-bit lane

INLINE Real square_root(Real x) {
#if LANES == 8
    return _mm512_sqrt_pd(x);
#elif LANES == 4
    return _mm256_sqrt_pd(x);
#else
    return Real{std::sqrt(x[0]), std::sqrt(x[1])};
#endif
}

INLINE void multiply_wide(Word a, uint32_t b, Word& high, Word& low) {
#if LANES == 8
    Word product = Word(_mm512_mul_epu32(__m512i(a), _mm512_set1_epi64(b)));
#elif LANES == 4
    Word product = Word(_mm256_mul_epu32(__m256i(a), _mm256_set1_epi64x(b)));
#else
    Word product = a * b;
#endif
    high = product >> 32;
    low = product & 0xFFFFFFFF;
}

// Exact below 2^52, where an integer fits in a double's mantissa.
INLINE Real to_real(Word integer) { return Real(integer | Word(Real{} + 0x1p52)) - 0x1p52; }

INLINE Real to_uniform(Word word) { return (to_real(word) + 0.5) * 0x1p-32; }

// For positive normal x = 2^n m, with m within a factor sqrt(2) of 1: n ln 2 + 2 atanh((m-1)/(m+1)).
INLINE Real logarithm(Real x) {
    const Word one = Word(Real{} + 1.0), lowest = Word(Real{} + M_SQRT1_2);
    Word bits = Word(x) + (one - lowest);
    Real m = Real((bits & ((1ull << 52) - 1)) + lowest);
    Real ratio = (m - 1.0) / (m + 1.0), ratio2 = ratio * ratio, series = Real{} + 2.0 / 19;
    UNROLLED for (int power = 17; power > 0; power -= 2) series = series * ratio2 + 2.0 / power;
    return (to_real(bits >> 52) - 1023.0) * M_LN2 + ratio * series;
}

// 1/FIRST! - x2/(FIRST + 2)! + ... up to LAST.
template <int FIRST, int LAST> INLINE Real taylor(Real x2) {
    constexpr double coefficient = 1 / __builtin_tgamma(FIRST + 1);
    if constexpr (FIRST == LAST) return Real{} + coefficient;
    else return coefficient - x2 * taylor<FIRST + 2, LAST>(x2);
}

// The sine and cosine of 2 pi turns, from those of the angle past the nearest quarter turn.
INLINE void sincos_turns(Real turns, Real& sine, Real& cosine) {
    const double rounder = 0x1.8p52;
    Real rounded = 4.0 * turns + rounder, x = (4.0 * turns - (rounded - rounder)) * M_PI_2;
    Real odd = x * taylor<1, 15>(x * x), even = taylor<0, 16>(x * x);
    Word quarter = Word(rounded);
    sine = Real(Word(quarter & 1 ? even : odd) ^ ((quarter & 2) << 62));
    cosine = Real(Word(quarter & 1 ? odd : even) ^ (((quarter + 1) & 2) << 62));
}
#endif

#include "threephoton_event.h"

int main(int argc, char** argv) {
    const Job job = read_job(argc, argv);
    const Factors factors = peak_factors();
    const uint64_t chunk = 16384;
    Word lane_numbers;
    for (int lane = 0; lane < LANES; ++lane) LANE(lane_numbers, lane) = lane;
    double totals[SUMS] = {};

    const auto start = std::chrono::steady_clock::now();
#pragma omp parallel for schedule(dynamic) reduction(+ : totals)
    for (uint64_t first = 0; first < job.events; first += chunk) {
        const uint64_t end = first + chunk < job.events ? first + chunk : job.events;
        Real sums[SUMS] = {};
        for (uint64_t event = first; event < end; event += LANES) {
            Word number = event + lane_numbers;
            Momentum photons[3];
            Real m[TERMS];
            draw_photons(job.seed, number & 0xFFFFFFFF, number >> 32, photons);
            auto selected = passes_cuts(photons);
            helicity_sums(photons, m);
            UNROLLED for (Real& term : m) term = selected ? term : Real{};
            sums[SELECTED] += selected ? Real{} + 1.0 : Real{};
            add_event(m, factors, sums);
        }
        for (int sum = 0; sum < SUMS; ++sum)
            for (int lane = 0; lane < LANES; ++lane) totals[sum] += LANE(sums[sum], lane);
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    print_result(job, totals, elapsed.count());
}
