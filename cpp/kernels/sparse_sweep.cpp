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
      while (a->column != b->column) a->column < b->column ? add_down(*a++) : add_across(*b++);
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

  // These two take an entry in a column that the other block lacks.
  void add_down(const BlockEntry& entry) {
    const std::size_t row = entry.row;
    const Doubles added = kept(term(splat(entry.value)), lanes_[row % high]);
    Doubles* sums = &sums_[row / high * pitch];
    unrolled<vectors_across>([&](int at) { sums[at] += added; });
  }

  void add_across(const BlockEntry& entry) {
    const std::size_t row = entry.row;
    const Doubles added = kept(term(splat(entry.value)), lanes_[high + row % wide]);
    Doubles* sums = &sums_[row / wide];
    unrolled<vectors_down>([&](int at) { sums[at * pitch] += added; });
  }

  // Takes all the entries of a column that both blocks have.
  void add_shared(const BlockEntry*& a, const BlockEntry*& b) {
    const std::int32_t column = a->column;
    const BlockEntry* const first_a = a;
    for (const BlockEntry* entry = b; entry->column == column; ++entry) {
      const std::size_t row = entry->row;
      across_[row / wide] += kept(splat(entry->value), lanes_[high + row % wide]);
    }
    for (; a->column == column; ++a) {
      const std::size_t row = a->row;
      const Doubles own = splat(a->value);
      const Bits mask = lanes_[row % high];
      Doubles* sums = &sums_[row / high * pitch];
      unrolled<vectors_across>([&](int at) { sums[at] += kept(term(own - across_[at]), mask); });
      done_[row / high] |= mask;
    }
    for (; b->column == column; ++b) {
      const std::size_t row = b->row;
      const Doubles added = kept(term(splat(b->value)), lanes_[high + row % wide]);
      Doubles* sums = &sums_[row / wide];
      unrolled<vectors_down>([&](int at) { sums[at * pitch] += kept(added, ~done_[at]); });
      across_[row / wide] = Doubles{};
    }
    for (const BlockEntry& entry : std::span(first_a, a)) done_[entry.row / high] = Bits{};
  }

  Doubles sums_[vectors_down * pitch] = {};
  Doubles across_[vectors_across] = {};  // the values in a shared column, and otherwise zeros
  Bits done_[vectors_down] = {};         // the rows down that have taken those
  Bits lanes_[high + wide] = {};         // those of each row down, and then of each row across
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
