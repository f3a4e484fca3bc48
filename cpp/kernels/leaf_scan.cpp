#include "kernels/leaf_scan.hpp"

#include "kernels/simd.hpp"

namespace bosket::kernel {
namespace {

template <Norm norm, class V>
V extend(V total, V difference) {
  if constexpr (norm == Norm::l1) return total + abs(difference);
  if constexpr (norm == Norm::maximum) return max(total, abs(difference));
  if constexpr (std::is_same_v<V, Vec<float>>) return multiply_add(difference, difference, total);
  return total + difference * difference;
}

template <Norm norm, class V>
V start(V difference) {
  return norm == Norm::l2 ? difference * difference : abs(difference);
}

template <class Body>
auto with_norm(Norm norm, Body body) {
  if (norm == Norm::l2) return body(std::integral_constant<Norm, Norm::l2>());
  if (norm == Norm::l1) return body(std::integral_constant<Norm, Norm::l1>());
  return body(std::integral_constant<Norm, Norm::maximum>());
}

// Records one query's reduced distances to the targets from `first` on.
template <class T, int Vectors>
[[gnu::always_inline]] inline Mask record(const LeafScan<T>& scan, int query, int first,
                                          const Vec<T> (&totals)[Vectors]) {
  const auto within = [&](T bound) {
    Mask found = 0;
    unrolled<Vectors>([&](int v) { found |= at_most(totals[v], splat(bound)) << v * lanes<T>; });
    return (found << first) & scan.targets.members;
  };
  const bool opening = first <= lowest(scan.targets.members);
  const Mask near = within(scan.bounds[query]);
  scan.near[query] = opening ? near : scan.near[query] | near;
  if (scan.sure) scan.sure[query] = within(scan.inner) | (opening ? 0 : scan.sure[query]);
  if (scan.reduced) {
    T* out = scan.reduced + query * mask_width + first;
    unrolled<Vectors>([&](int v) { store(out + v * lanes<T>, totals[v]); });
  }
  return Mask{near != 0} << query;
}

// Calls strip(first) for each run of `Width` targets that has a member.
template <int Width, class Strip>
Mask for_each_strip(Mask targets, Strip strip) {
  Mask found = 0;
  while (targets) {
    const int first = lowest(targets) / Width * Width;
    found |= strip(first);
    targets &= ~(first_bits(Width) << first);
  }
  return found;
}

// Two or three dimensions: the targets stay in registers while the queries pass by.
template <Norm norm, int Dimensions>
Mask scan_held(const LeafScan<double> scan) {
  constexpr int vectors = vector_registers / 8;
  return for_each_strip<vectors * lanes<double>>(scan.targets.members, [&](int first) {
    Vec<double> targets[Dimensions][vectors];
    unrolled<Dimensions>([&](int dimension) {
      const double* from = scan.targets.panel.coordinate(dimension) + first;
      unrolled<vectors>([&](int v) { targets[dimension][v] = load(from + v * lanes<double>); });
    });
    Mask found = 0;
    for (const int query : Members(scan.queries.members)) {
      Vec<double> totals[vectors];
      unrolled<Dimensions>([&](int dimension) {
        const double value = scan.queries.panel.coordinate(dimension)[query];
        unrolled<vectors>([&](int v) {
          const Vec<double> difference = value - targets[dimension][v];
          totals[v] = dimension ? extend<norm>(totals[v], difference) : start<norm>(difference);
        });
      });
      found |= record(scan, query, first, totals);
    }
    return found;
  });
}

// Any dimension: takes the lowest `Queries` of `waiting` through one strip of targets.
template <Norm norm, int Queries, int Vectors, class T>
[[gnu::flatten]] Mask scan_block(const LeafScan<T>& scan, Mask& waiting, int first) {
  int queries[Queries];
  unrolled<Queries>([&](int q) { queries[q] = pop_lowest(waiting); });
  Vec<T> totals[Queries][Vectors];
  unrolled<Queries>([&](int q) { unrolled<Vectors>([&](int v) { totals[q][v] = Vec<T>{}; }); });
  const T* values = scan.queries.panel.data;
  const T* from = scan.targets.panel.data + first;
  for (Index left = scan.dimensions; left > 0; --left) {
    Vec<T> targets[Vectors];
    unrolled<Vectors>([&](int v) { targets[v] = load(from + v * lanes<T>); });
    unrolled<Queries>([&](int q) {
      const Vec<T> value = splat(values[queries[q]]);
      unrolled<Vectors>(
          [&](int v) { totals[q][v] = extend<norm>(totals[q][v], value - targets[v]); });
    });
    values += scan.queries.panel.stride;
    from += scan.targets.panel.stride;
  }
  Mask found = 0;
  unrolled<Queries>([&](int q) { found |= record(scan, queries[q], first, totals[q]); });
  return found;
}

template <Norm norm, class T>
Mask scan_streamed(const LeafScan<T> scan) {
  constexpr int vectors = vector_registers / 8;
  return for_each_strip<vectors * lanes<T>>(scan.targets.members, [&](int first) {
    Mask found = 0, waiting = scan.queries.members;
    int left = std::popcount(waiting);
    for (; left >= 4; left -= 4) found |= scan_block<norm, 4, vectors>(scan, waiting, first);
    for (; left >= 1; left -= 1) found |= scan_block<norm, 1, vectors>(scan, waiting, first);
    return found;
  });
}

// One point to a lane. Each distance sinks through a sorted column of registers.
template <Norm norm, int Ranks>
void select_kth(Index dimensions, Panel<double> points, Index count, Index k, double* out) {
  for (Index first = 0; first < count; first += lanes<double>) {
    Vec<double> least[Ranks];
    unrolled<Ranks>([&](int rank) { least[rank] = splat(infinity); });
    for (Index other = 0; other < count; ++other) {
      Vec<double> total{};
      for (Index dimension = 0; dimension < dimensions; ++dimension) {
        const double* values = points.coordinate(dimension);
        total = extend<norm>(total, load(values + first) - values[other]);
      }
      unrolled<Ranks>([&](int rank) {
        const Vec<double> held = least[rank];
        least[rank] = min(held, total);
        total = max(held, total);
      });
    }
    unrolled<Ranks>([&](int rank) {
      if (rank == k - 1) store(out + first, least[rank]);
    });
  }
}

// Each lane takes the one before it.
Vec<double> shifted(Vec<double> before, Vec<double> vector) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
    return __builtin_shufflevector(before, vector, (lanes<double> - 1 + Lane)...);
  }(std::make_integer_sequence<int, lanes<double>>());
}

// A ranking stays in registers. Each rank that the newcomer precedes takes the later of it and the
// rank before.
template <int Ranks>
[[gnu::flatten]] void insert_ranked(const NearPairs pairs, Ranking* rankings) {
  constexpr int vectors = Ranks / lanes<double>;
  for (const int query : Members(pairs.queries)) {
    Ranking& ranking = rankings[query];
    Vec<double> distances[vectors], keys[vectors];
    unrolled<vectors>([&](int v) {
      distances[v] = load(ranking.distances + v * lanes<double>);
      keys[v] = load(ranking.keys + v * lanes<double>);
    });
    for (const int target : Members(pairs.near[query])) {
      const double reduced = pairs.reduced[query * mask_width + target];
      const Vec<double> distance = splat(pairs.takes_root ? __builtin_sqrt(reduced) : reduced);
      const Vec<double> key =
          splat(Ranking::key_of(pairs.target_rows[target], pairs.first_position + target));
      Vec<double> last_distances = distance, last_keys = key;
      unrolled<vectors>([&](int v) {
        const auto stays = (distances[v] == distance ? keys[v] : distances[v]) <
                           (distances[v] == distance ? key : distance);
        const Vec<double> later_distances = max(distances[v], distance);
        const Vec<double> later_keys = stays ? key : keys[v];
        distances[v] = min(distances[v], shifted(last_distances, later_distances));
        keys[v] = stays ? keys[v] : shifted(last_keys, later_keys);
        last_distances = later_distances, last_keys = later_keys;
      });
    }
    unrolled<vectors>([&](int v) {
      store(ranking.distances + v * lanes<double>, distances[v]);
      store(ranking.keys + v * lanes<double>, keys[v]);
    });
  }
}

}  // namespace

void insert_nearest(const NearPairs& pairs, Index k, Ranking* rankings) {
  k <= 8 ? insert_ranked<8>(pairs, rankings) : insert_ranked<most_ranks>(pairs, rankings);
}

Mask near_box(Norm norm, Index dimensions, LeafPoints<double> points, const double* bounds,
              const double* low, const double* high) {
  constexpr int vectors = 4;
  const Mask near = with_norm(norm, [&](auto fixed_norm) {
    return for_each_strip<vectors * lanes<double>>(points.members, [&](int first) {
      Vec<double> totals[vectors] = {};
      for (Index dimension = 0; dimension < dimensions; ++dimension) {
        const Vec<double> least = splat(low[dimension]), greatest = splat(high[dimension]);
        unrolled<vectors>([&](int v) {
          const auto values = load(points.panel.coordinate(dimension) + first + v * lanes<double>);
          totals[v] = extend<fixed_norm()>(totals[v], values - min(max(values, least), greatest));
        });
      }
      Mask found = 0;
      unrolled<vectors>([&](int v) {
        const int shift = first + v * lanes<double>;
        found |= at_most(totals[v], load(bounds + shift)) << shift;
      });
      return found;
    });
  });
  return near & points.members;
}

void kth_in_leaf(Norm norm, Index dimensions, Panel<double> points, Index count, Index k,
                 double* out) {
  with_norm(norm, [&](auto fixed_norm) {
    if (k <= 4) return select_kth<fixed_norm(), 4>(dimensions, points, count, k, out);
    if (k <= 8) return select_kth<fixed_norm(), 8>(dimensions, points, count, k, out);
    select_kth<fixed_norm(), most_ranks>(dimensions, points, count, k, out);
  });
}

Mask scan_leaf(const LeafScan<double>& scan) {
  return with_norm(scan.norm, [&](auto norm) {
    if (scan.dimensions == 2) return scan_held<norm(), 2>(scan);
    if (scan.dimensions == 3) return scan_held<norm(), 3>(scan);
    return scan_streamed<norm()>(scan);
  });
}

Mask scan_float32(const LeafScan<float>& scan) {
  return with_norm(scan.norm, [&](auto norm) { return scan_streamed<norm()>(scan); });
}

}  // namespace bosket::kernel
