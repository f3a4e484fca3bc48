#include "kernels/cuts.hpp"

#include <algorithm>

#include "kernels/simd.hpp"

namespace bosket::kernel {
namespace {

using Doubles = Vec<double>;

// The columns that one vector holds.
struct Columns {
  const SmallNode& node;
  Index first;

  Doubles operator[](Index row) const { return load(node.keys + row * node.stride + first); }

  std::pair<Doubles, Doubles> range() const {
    Doubles least = (*this)[0], greatest = least;
    for (Index row = 1; row < node.rows; ++row)
      least = min(least, (*this)[row]), greatest = max(greatest, (*this)[row]);
    return {least, greatest};
  }

  // The best gain of cuts that put the keys up to a limit on the left.
  template <int Cuts>
  Doubles gain(const Doubles (&limits)[Cuts], Doubles greatest) const {
    Doubles left[Cuts] = {}, excess[Cuts] = {}, best = splat(-infinity);
    for (Index row = 0; row < node.rows; ++row) {
      const Doubles own = (*this)[row], w = splat(node.weights[row]), e = splat(node.excesses[row]);
      unrolled<Cuts>([&](int at) {
        const auto is_left = own <= limits[at];
        left[at] = is_left ? left[at] + w : left[at];
        excess[at] = is_left ? excess[at] + e : excess[at];
      });
    }
    unrolled<Cuts>([&](int at) {
      const Doubles right = weight_of_rest(node.weight, left[at]);
      const Doubles own = excess[at] * excess[at] / (left[at] * right) * node.weight;
      best = limits[at] < greatest ? max(best, own) : best;
    });
    return best;
  }
};

Doubles load_ranks(const std::int32_t* from) {
  Vec<std::int32_t, lanes<double>> ranks;
  std::memcpy(&ranks, from, sizeof ranks);
  return __builtin_convertvector(ranks, Doubles);
}

}  // namespace

// Every row's key is tried as the last one on the left, which takes rows^2 steps but no sorting and
// no branch.
void best_gains(const SmallNode& node, double* out) {
  constexpr int cuts = 4;
  for (Columns keys{node, 0}; keys.first < node.stride; keys.first += lanes<double>) {
    const Doubles greatest = keys.range().second;
    Doubles best = splat(-infinity);
    for (Index first = 0; first < node.rows; first += cuts) {
      Doubles limits[cuts];
      unrolled<cuts>([&](int at) { limits[at] = keys[std::min(first + at, node.rows - 1)]; });
      best = max(best, keys.gain(limits, greatest));
    }
    store(out + keys.first, best);
  }
}

void random_gains(const SmallNode& node, const double* shares, double* out) {
  for (Columns values{node, 0}; values.first < node.stride; values.first += lanes<double>) {
    const auto [least, greatest] = values.range();
    const Doubles limits[] = {threshold_at(load(shares + values.first), least, greatest)};
    store(out + values.first, values.gain(limits, greatest));
  }
}

void rank_ranges(const std::int32_t* ranks, Index rows, RankRanges& ranges) {
  for (Index first = 0; first < column_batch; first += lanes<double>) {
    const Doubles missing = load(&ranges.missing[first]);
    Doubles least = splat(infinity), greatest = {}, last_known = {};
    for (Index row = 0; row < rows; ++row) {
      const Doubles own = load_ranks(ranks + row * column_batch + first);
      least = min(least, own), greatest = max(greatest, own);
      last_known = max(last_known, own < missing ? own : 0);
    }
    store(&ranges.least[first], least);
    store(&ranges.greatest[first], greatest);
    store(&ranges.last_known[first], last_known);
  }
}

void sum_sides(const std::int32_t* ranks, const LabelStatistics& terms, const ByColumn& last_left,
               const ByColumn* last_known, double* sums) {
  const Index rows = terms.rows, width = terms.width;
  std::fill_n(sums, 3 * width * column_batch, 0.0);
  for (Index first = 0; first < column_batch; first += lanes<double>) {
    const Doubles left = load(&last_left[first]);
    const Doubles known = last_known ? load(&(*last_known)[first]) : splat(infinity);
    const auto add_rows = [=, samples = terms.samples](auto per_row, auto add) {
      const Sample* term = samples;
      for (Index row = 0; row < rows; ++row) {
        const Doubles own = load_ranks(ranks + row * column_batch + first);
        for (Index k = 0; k < per_row; ++k, ++term) {
          const Doubles weight = splat(term->weight), rest = own <= left ? 0 : weight;
          add(0, k, term->label, weight - rest);
          add(1, k, term->label, own <= known ? rest : 0);
          if (last_known) add(2, k, term->label, own <= known ? 0 : rest);
        }
      }
    };
    const auto add_to = [=](Index side, Index, Index label, Doubles more) {
      double* to = sums + (side * width + label) * column_batch + first;
      store(to, load(to) + more);
    };
    if (terms.per_row != 2 || width != 2) {
      with_small(terms.per_row, [&](auto per_row) { add_rows(per_row, add_to); });
      continue;
    }
    // A sum and its weight, in registers, where an addition need not wait for the last store.
    Doubles own[3][2] = {};
    add_rows(std::integral_constant<Index, 2>(),
             [&](Index side, Index k, Index, Doubles more) { own[side][k] += more; });
    unrolled<6>([&](int at) { add_to(at / 2, 0, at % 2, own[at / 2][at % 2]); });
  }
}

}  // namespace bosket::kernel
