// Two loops that memory bounds, as one would write them in C.
#include <stdint.h>

void triad(int64_t n, double *restrict a, const double *b, const double *c, double factor) {
#pragma omp parallel for simd
    for (int64_t i = 0; i < n; ++i) a[i] = b[i] + factor * c[i];
}

double sum(int64_t n, const double *x) {
    double total = 0;
#pragma omp parallel for simd reduction(+ : total)
    for (int64_t i = 0; i < n; ++i) total += x[i];
    return total;
}
