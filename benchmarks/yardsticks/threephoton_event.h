// e+e- -> three photons at the default parameters, for the CPU and the GPU yardstick alike.
//
// The including file first defines INLINE, UNROLLED, the types Real and Word (one value, or a
// vector of them) and these functions on them: square_root, logarithm, sincos_turns, multiply_wide
// and to_uniform. The compiler is free to fuse and to fold the parameters in.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

constexpr double ENERGY = 91.187, MIN_ENERGY = 4.559;  // GeV
constexpr double BEAM_CUT = 0.9, PAIR_CUT = 0.9396, PLANE_CUT = 0.0;

enum Term { QED, BETA_PLUS, BETA_MINUS, INTERFERENCE_REAL, INTERFERENCE_IMAG, TERMS };
enum Sum { SELECTED, WEIGHT, WEIGHT2, TERM, TERM2 = TERM + TERMS, SUMS = TERM2 + TERMS };

struct Complex {
    Real re, im;
    INLINE Complex operator+(Complex w) const { return {re + w.re, im + w.im}; }
    INLINE Complex operator-(Complex w) const { return {re - w.re, im - w.im}; }
    INLINE Complex operator*(Real x) const { return {re * x, im * x}; }
    INLINE Complex operator*(Complex w) const {
        return {re * w.re - im * w.im, re * w.im + im * w.re};
    }
    INLINE Complex conj() const { return {re, -im}; }
    INLINE Complex squared() const { return *this * *this; }
    INLINE Real norm2() const { return re * re + im * im; }
};

struct Momentum {
    Real e, x, y, z;
    INLINE Momentum operator+(Momentum q) const { return {e + q.e, x + q.x, y + q.y, z + q.z}; }
    INLINE Real dot(Momentum q) const { return x * q.x + y * q.y + z * q.z; }
};

// Philox4x32-10 with the counter (low, high, draw, 0).
INLINE void uniform4(uint64_t seed, Word low, Word high, uint32_t draw, Real u[4]) {
    Word c[4] = {low, high, Word{} + draw, Word{}};
    uint32_t key[2] = {uint32_t(seed), uint32_t(seed >> 32)};
    UNROLLED for (int round = 0; round < 10; ++round) {
        Word high0, low0, high1, low1;
        multiply_wide(c[0], 0xD2511F53, high0, low0);
        multiply_wide(c[2], 0xCD9E8D57, high1, low1);
        c[0] = high1 ^ c[1] ^ key[0];
        c[2] = high0 ^ c[3] ^ key[1];
        c[1] = low1;
        c[3] = low0;
        key[0] += 0x9E3779B9;
        key[1] += 0xBB67AE85;
    }
    UNROLLED for (int i = 0; i < 4; ++i) u[i] = to_uniform(c[i]);
}

// RAMBO, for the event whose number has these two 32-bit halves.
INLINE void draw_photons(uint64_t seed, Word low, Word high, Momentum p[3]) {
    Momentum q[3];
    UNROLLED for (int k = 0; k < 3; ++k) {
        Real u[4], sine, cosine;
        uniform4(seed, low, high, k, u);
        sincos_turns(u[1], sine, cosine);
        Real polar = 2.0 * u[0] - 1.0;
        Real energy = -logarithm(u[2] * u[3]);
        Real across = energy * square_root(1.0 - polar * polar);
        q[k] = {energy, across * sine, across * cosine, energy * polar};
    }
    Momentum total = q[0] + q[1] + q[2];
    Real mass2 = total.e * total.e - total.dot(total), mass = square_root(mass2);
    Real scale = ENERGY / mass2, boost = 1.0 / (mass + total.e);
    UNROLLED for (int k = 0; k < 3; ++k) {
        Real overlap = total.dot(q[k]), shift = boost * overlap - q[k].e;
        p[k] = {scale * (total.e * q[k].e - overlap), scale * (mass * q[k].x + shift * total.x),
                scale * (mass * q[k].y + shift * total.y), scale * (mass * q[k].z + shift * total.z)};
    }
}

INLINE auto passes_cuts(const Momentum p[3]) {
    Momentum normal = {Real{}, p[0].y * p[1].z - p[0].z * p[1].y, p[0].z * p[1].x - p[0].x * p[1].z,
                       p[0].x * p[1].y - p[0].y * p[1].x};
    auto passes = normal.x * normal.x >= PLANE_CUT * PLANE_CUT * normal.dot(normal);
    UNROLLED for (int k = 0; k < 3; ++k) {
        const Momentum &photon = p[k], &next = p[(k + 1) % 3];
        Real widest = BEAM_CUT * photon.e;
        passes &= (photon.e >= MIN_ENERGY) & (photon.x <= widest) & (-photon.x <= widest);
        passes &= photon.dot(next) <= PAIR_CUT * photon.e * next.e;
    }
    return passes;
}

// The helicity sums over 8 ENERGY^2, from spinors (lambda, f) about the z axis.
INLINE void helicity_sums(const Momentum p[3], Real m[TERMS]) {
    const Real beam = square_root(Real{} + ENERGY / 2);
    Real lambda[3];
    Complex f[3], with_electron[3], with_positron[3];
    UNROLLED for (int k = 0; k < 3; ++k) {
        lambda[k] = square_root(p[k].e + p[k].z);
        f[k] = Complex{p[k].x, p[k].y} * (1.0 / lambda[k]);
        with_electron[k] = Complex{-lambda[k] - f[k].re, -f[k].im} * beam;
        with_positron[k] = Complex{lambda[k] - f[k].re, -f[k].im} * beam;
    }
    Complex all_positive{}, all_negative{}, interference{};
    m[QED] = m[BETA_PLUS] = Real{};
    UNROLLED for (int k = 0; k < 3; ++k) {
        const int a = (k + 1) % 3, b = (k + 2) % 3;
        Complex pair = f[a] * lambda[b] - f[b] * lambda[a];
        Complex poles = (with_electron[a] * with_positron[a]) * (with_electron[b] * with_positron[b]);
        Real over_poles2 = 1.0 / poles.norm2();
        Complex qed_negative = with_electron[k].squared() * poles.conj() * over_poles2;
        Complex qed_positive = with_positron[k].squared().conj() * poles * over_poles2;
        Complex plus_negative = (pair.conj() * with_electron[k]).squared();
        Complex plus_positive = (with_positron[k].conj() * pair).squared();
        m[QED] += qed_negative.norm2() + qed_positive.norm2();
        m[BETA_PLUS] += plus_negative.norm2() + plus_positive.norm2();
        interference = interference + qed_negative * plus_negative.conj();
        interference = interference + qed_positive * plus_positive.conj();
        all_positive = all_positive + (pair * with_positron[k]).squared();
        all_negative = all_negative + (pair * with_electron[k]).squared();
    }
    m[BETA_MINUS] = all_positive.norm2() + all_negative.norm2();
    m[INTERFERENCE_REAL] = -2.0 * interference.re;
    m[INTERFERENCE_IMAG] = -2.0 * interference.im;
}

// Picobarns per unit of each helicity sum: on the Z peak, where nothing interferes, with betas of 1.
struct Factors {
    double of[TERMS];
};

inline Factors peak_factors() {
    const double alpha = 7.297353079644818e-3, alpha_z = 7.8125e-3, gev2_to_pb = 0.38937966e9;
    const double mass = 91.187, width = 2.49, w = 0.2319;
    const double flux = gev2_to_pb / (3072 * std::pow(M_PI, 3)) * 8 * ENERGY * ENERGY / 4;
    const double z2 = M_PI * alpha_z / (w * (1 - w)) / std::pow(mass, 10) / (width * width);
    const double anomalous = flux * z2 * (std::pow(1 - 2 * w, 2) + std::pow(2 * w, 2));
    return {{2 * flux * std::pow(4 * M_PI * alpha, 3), anomalous, anomalous, 0, 0}};
}

INLINE void add_event(const Real m[TERMS], const Factors& factors, Real sums[SUMS]) {
    Real weight{};
    UNROLLED for (int t = 0; t < TERMS; ++t) {
        sums[TERM + t] += m[t];
        sums[TERM2 + t] += m[t] * m[t];
        weight += factors.of[t] * m[t];
    }
    sums[WEIGHT] += weight;
    sums[WEIGHT2] += weight * weight;
}

struct Job {
    uint64_t events, seed;
};

inline Job read_job(int argc, char** argv) {
    if (argc != 3) {
        std::fprintf(stderr, "usage: %s EVENTS SEED\n", argv[0]);
        std::exit(2);
    }
    return {uint64_t(std::atof(argv[1])), std::strtoull(argv[2], nullptr, 10)};
}

inline void print_result(Job job, const double sums[SUMS], double seconds) {
    std::printf("{\"selected\": %.0f, \"cross_section_pb\": %.15g, \"ns_per_event\": %.5g}\n",
                sums[SELECTED], sums[WEIGHT] / job.events, 1e9 * seconds / job.events);
}
