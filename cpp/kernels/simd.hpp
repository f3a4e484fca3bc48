// The widest vector of the instruction set being compiled. Only kernel sources include this.
#pragma once

#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif
#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "base/mask.hpp"

namespace bosket::kernel {

#if defined(__AVX512F__)
inline constexpr int vector_bytes = 64, vector_registers = 32;
#elif defined(__AVX2__)
inline constexpr int vector_bytes = 32, vector_registers = 16;
#elif defined(__aarch64__)
inline constexpr int vector_bytes = 16, vector_registers = 32;
#else
inline constexpr int vector_bytes = 16, vector_registers = 16;
#endif

template <class T, int Lanes>
struct VectorOf {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};
template <class T, int Lanes = vector_bytes / sizeof(T)>
using Vec = typename VectorOf<T, Lanes>::type;

template <class T>
inline constexpr int lanes = vector_bytes / sizeof(T);

// Calls body(0) to body(Count - 1) in straight-line code, so that arrays of vectors indexed by the
// argument live in registers.
template <int Count, class Body>
[[gnu::always_inline]] inline void unrolled(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
    (body(std::integral_constant<int, I>()), ...);
  }(std::make_integer_sequence<int, Count>());
}

// Calls body(dimensions), as a compile-time constant where a loop over so few would not pay.
template <class Body>
auto with_dimensions(Index dimensions, Body body) {
  if (dimensions == 2) return body(std::integral_constant<Index, 2>());
  if (dimensions == 3) return body(std::integral_constant<Index, 3>());
  return body(dimensions);
}

#ifdef __SANITIZE_ADDRESS__
// AddressSanitizer marks a Buffer's overhang as poisoned by the user, unlike any other bad memory.
[[gnu::no_sanitize_address]] inline bool ends_in_overhang(const void* end) {
  std::size_t scale, offset;
  __asan_get_shadow_mapping(&scale, &offset);
  const auto* shadow =
      reinterpret_cast<std::uint8_t*>(((std::uintptr_t(end) - 1) >> scale) + offset);
  return shadow[shadow[0] > 0 && shadow[0] < 8] == 0xf7;
}
#endif
template <class T>
[[gnu::no_sanitize("address", "thread"), gnu::noinline]] Vec<T> load_unchecked(const T* from) {
  Vec<T> vector;
  for (int lane = 0; lane < lanes<T>; ++lane) vector[lane] = from[lane];
  return vector;
}

template <class T>
Vec<T> load(const T* from) {
#ifdef __SANITIZE_ADDRESS__
  if (ends_in_overhang(from + lanes<T>)) return load_unchecked(from);
#elif defined(__SANITIZE_THREAD__)
  return load_unchecked(from);  // surplus lanes may be another task's
#endif
  Vec<T> vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

// Asks for the start of a row that will be read soon. The processor follows a long one by itself.
template <class T>
[[gnu::always_inline]] inline void prefetch_row(const T* row, Index columns) {
  constexpr Index line = 64 / sizeof(T);
  for (Index at = 0; at < columns && at < 4 * line; at += line) __builtin_prefetch(row + at);
}

// Float32 or float64 values as float64.
template <int Lanes = lanes<double>, class T>
auto load_doubles(const T* from) {
  Vec<double, Lanes> vector;
  unrolled<Lanes>([&](int lane) { vector[lane] = from[lane]; });
  return vector;
}

template <class T>
void store(T* to, Vec<T> vector) {
  std::memcpy(to, &vector, sizeof vector);
}

// Stores the first `count` lanes, or all if there are fewer.
template <class T>
void store(T* to, Vec<T> vector, Index count) {
  if (count >= lanes<T>) return store(to, vector);
  for (Index lane = 0; lane < count; ++lane) to[lane] = vector[lane];
}

template <class T>
Vec<T> splat(T value) {
  return value - Vec<T>{};
}

// 0, 1, 2 and so on.
template <class T>
Vec<T> lane_numbers() {
  Vec<T> numbers;
  unrolled<lanes<T>>([&](int lane) { numbers[lane] = lane; });
  return numbers;
}

template <class V>
V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
V max(V a, V b) {
  return a > b ? a : b;
}

// The even or the odd lanes of a, and then those of b.
template <int Parity, class V>
V alternate_lanes(V a, V b) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
    return __builtin_shufflevector(a, b, (2 * Lane + Parity)...);
  }(std::make_integer_sequence<int, sizeof(V) / sizeof(a[0])>());
}

// Exchanges vectors and lanes. Each round moves one bit of a value's place.
[[gnu::always_inline]] inline void transpose(Vec<double> (&square)[lanes<double>]) {
  constexpr int half = lanes<double> / 2;
  unrolled<std::bit_width<unsigned>(half)>([&](int) __attribute__((always_inline)) {
    Vec<double> dealt[lanes<double>];
    unrolled<half>([&](int at) {
      dealt[at] = alternate_lanes<0>(square[2 * at], square[2 * at + 1]);
      dealt[half + at] = alternate_lanes<1>(square[2 * at], square[2 * at + 1]);
    });
    unrolled<lanes<double>>([&](int at) { square[at] = dealt[at]; });
  });
}

// The sum of the lanes, by halves.
template <class V>
auto sum_lanes(V a) {
  unrolled<std::bit_width(sizeof(V) / sizeof(a[0]) / 2)>(
      [&](int) { a = alternate_lanes<0>(a, a) + alternate_lanes<1>(a, a); });
  return a[0];
}

// The least lane, in every lane.
template <int Stride = lanes<double> / 2>
Vec<double> least_lane(Vec<double> a) {
  a = min(a, [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
    return __builtin_shufflevector(a, a, (Lane ^ Stride)...);
  }(std::make_integer_sequence<int, lanes<double>>()));
  if constexpr (Stride > 1) return least_lane<Stride / 2>(a);
  return a;
}

inline Vec<float> abs(Vec<float> a) { return Vec<float>(Vec<std::int32_t>(a) & INT32_MAX); }
inline Vec<double> abs(Vec<double> a) { return Vec<double>(Vec<std::int64_t>(a) & INT64_MAX); }

// multiply_add is fused where the processor can, so it is for filters and sums, never for a
// distance that is compared. at_most has a bit for each lane where a <= b.
#if defined(__AVX512F__)
inline Vec<float> multiply_add(Vec<float> a, Vec<float> b, Vec<float> c) {
  return _mm512_fmadd_ps(a, b, c);
}
inline Vec<double> multiply_add(Vec<double> a, Vec<double> b, Vec<double> c) {
  return _mm512_fmadd_pd(a, b, c);
}
inline Mask at_most(Vec<float> a, Vec<float> b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
inline Mask at_most(Vec<double> a, Vec<double> b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
inline Vec<float> sqrt(Vec<float> a) { return _mm512_maskz_sqrt_ps(0xffff, a); }
inline Vec<double> sqrt(Vec<double> a) { return _mm512_maskz_sqrt_pd(0xff, a); }
#elif defined(__AVX2__)
inline Vec<float> multiply_add(Vec<float> a, Vec<float> b, Vec<float> c) {
  return _mm256_fmadd_ps(a, b, c);
}
inline Vec<double> multiply_add(Vec<double> a, Vec<double> b, Vec<double> c) {
  return _mm256_fmadd_pd(a, b, c);
}
inline Mask at_most(Vec<float> a, Vec<float> b) { return _mm256_movemask_ps(__m256(a <= b)); }
inline Mask at_most(Vec<double> a, Vec<double> b) { return _mm256_movemask_pd(__m256d(a <= b)); }
inline Vec<float> sqrt(Vec<float> a) { return _mm256_sqrt_ps(a); }
inline Vec<double> sqrt(Vec<double> a) { return _mm256_sqrt_pd(a); }
#elif defined(__x86_64__)
inline Vec<float> multiply_add(Vec<float> a, Vec<float> b, Vec<float> c) { return a * b + c; }
inline Vec<double> multiply_add(Vec<double> a, Vec<double> b, Vec<double> c) { return a * b + c; }
inline Mask at_most(Vec<float> a, Vec<float> b) { return _mm_movemask_ps(__m128(a <= b)); }
inline Mask at_most(Vec<double> a, Vec<double> b) { return _mm_movemask_pd(__m128d(a <= b)); }
inline Vec<float> sqrt(Vec<float> a) { return _mm_sqrt_ps(a); }
inline Vec<double> sqrt(Vec<double> a) { return _mm_sqrt_pd(a); }
#elif defined(__aarch64__)
inline Vec<float> multiply_add(Vec<float> a, Vec<float> b, Vec<float> c) {
  return vfmaq_f32(c, a, b);
}
inline Vec<double> multiply_add(Vec<double> a, Vec<double> b, Vec<double> c) {
  return vfmaq_f64(c, a, b);
}
inline Mask at_most(Vec<float> a, Vec<float> b) {
  return vaddvq_u32(vcleq_f32(a, b) & uint32x4_t{1, 2, 4, 8});
}
inline Mask at_most(Vec<double> a, Vec<double> b) {
  return vaddvq_u64(vcleq_f64(a, b) & uint64x2_t{1, 2});
}
inline Vec<float> sqrt(Vec<float> a) { return vsqrtq_f32(a); }
inline Vec<double> sqrt(Vec<double> a) { return vsqrtq_f64(a); }
#else
#error "bosket runs on x86-64 and aarch64"
#endif

// The products of the lanes, each even one added to the next.
inline Vec<std::int32_t> paired_products(Vec<std::int16_t> a, Vec<std::int16_t> b) {
#if defined(__AVX512F__)
  return Vec<std::int32_t>(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Vec<std::int32_t>(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#elif defined(__x86_64__)
  return Vec<std::int32_t>(_mm_madd_epi16(__m128i(a), __m128i(b)));
#else
  return vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
#endif
}

}  // namespace bosket::kernel
