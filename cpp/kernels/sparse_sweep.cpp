#include "kernels/sparse_sweep.hpp"

#include <algorithm>

#include "kernels/simd.hpp"

namespace bosket::kernel {
namespace {

using Doubles = Vec<double>;
using Bits = Vec<std::int64_t>;

// A vector holds the sums of a few rows down by a few across, so that an entry of either block
// finds several of its pairs in each vector that it touches.
constexpr int high = lanes<double> > 2 ? 2 : 1, wide = lanes<double> / high;
constexpr int vectors_down = sweep_height / high, vectors_across = sweep_width / wide;
constexpr int pitch = vectors_across + 1;  // odd, or a column's vectors evict each other

Doubles kept(Doubles values, Bits mask) { return Doubles(Bits(values) & mask); }

template <bool squares>
class Sweep {
 public:
  Sweep() {
    for (int lane = 0; lane < lanes<double>; ++lane)
      lanes_[lane / wide][lane] = lanes_[high + lane % wide][lane] = -1;
  }

  void run(const BlockEntry* a, const BlockEntry* b) {
    while (true) {
      while (a->column != b->column) add_lower(a, b);
      if (a->column == INT32_MAX) return;
      add_shared(a, b);
    }
  }

  void write(Index height, Index width, bool root, double* out, Index stride) const {
    for (Index row = 0; row < height; row += high) {
      for (Index left = 0; left < width; left += lanes<double>) {
        const Doubles* sums = &sums_[row / high * pitch + left / wide];
        unrolled<high>([&](auto down) {
          const Doubles line = [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
            return __builtin_shufflevector(
                sums[0], sums[high - 1],
                (Lane / wide * lanes<double> + decltype(down)::value * wide + Lane % wide)...);
          }(std::make_integer_sequence<int, lanes<double>>());
          if (row + down < height)
            store(out + (row + down) * stride + left, root ? sqrt(line) : line, width - left);
        });
      }
    }
  }

 private:
  static Doubles term(Doubles gap) { return squares ? gap * gap : abs(gap); }

  // Takes the entry with the lower column, which the other block lacks. Which that is cannot be
  // foreseen, so the two cases differ only in their addresses, where the counts allow it.
  void add_lower(const BlockEntry*& a, const BlockEntry*& b) {
    const Index is_a = a->column < b->column;
    const auto either = [&](Index of_a, Index of_b) { return of_b ^ ((of_a ^ of_b) & -is_a); };
    const BlockEntry* const both[] = {b, a};
    const std::size_t row = both[is_a]->row;
    const Doubles added =
        kept(term(splat(both[is_a]->value)), lanes_[either(row % high, high + row % wide)]);
    Doubles* sum = &sums_[either(row / high * pitch, row / wide)];
    const Index step = either(1, pitch), count = is_a ? vectors_across : vectors_down;
#pragma GCC unroll 24
    for (Index at = 0; at < count; ++at, sum += step) *sum += added;
    a += is_a, b += 1 - is_a;
  }

  // Takes all the entries of a column that both blocks have.
  void add_shared(const BlockEntry*& a, const BlockEntry*& b) {
    const std::int32_t column = a->column;
    Doubles across[vectors_across];
    Bits done[vectors_down];
    unrolled<vectors_across>([&](int at) { across[at] = Doubles{}; });
    unrolled<vectors_down>([&](int at) { done[at] = Bits{}; });
    for (const BlockEntry* entry = b; entry->column == column; ++entry) {
      const std::size_t row = entry->row;
      across[row / wide] += kept(splat(entry->value), lanes_[high + row % wide]);
    }
    for (; a->column == column; ++a) {
      const std::size_t row = a->row;
      const Doubles own = splat(a->value);
      const Bits mask = lanes_[row % high];
      Doubles* sums = &sums_[row / high * pitch];
      unrolled<vectors_across>([&](int at) { sums[at] += kept(term(own - across[at]), mask); });
      done[row / high] |= mask;
    }
    for (; b->column == column; ++b) {
      const std::size_t row = b->row;
      const Doubles added = kept(term(splat(b->value)), lanes_[high + row % wide]);
      Doubles* sums = &sums_[row / wide];
      unrolled<vectors_down>([&](int at) { sums[at * pitch] += kept(added, ~done[at]); });
    }
  }

  Doubles sums_[vectors_down * pitch] = {};
  Bits lanes_[high + wide] = {};  // those of each row down, and then of each row across
};

}  // namespace

[[gnu::flatten]] void sweep_blocks(Distance kind, SweptBlock down, SweptBlock across, double* out,
                                   Index stride) {
  const auto measure = [&](auto&& sweep) {
    sweep.run(down.entries, across.entries);
    sweep.write(down.rows, across.rows, kind == Distance::euclidean, out, stride);
  };
  kind == Distance::manhattan ? measure(Sweep<false>()) : measure(Sweep<true>());
}

}  // namespace bosket::kernel
