#include "neighbors/descent.hpp"

#include "neighbors/proxy.hpp"
#include "runtime/sort.hpp"

namespace bosket {
namespace {

constexpr Index trees = 6, leaf_size = 96, probe_count = 128;

// A proxy distance above a row number, so that pairs have one total order.
using Key = std::uint64_t;
constexpr Key no_key = ~Key{0};
Key key_of(float distance, RowId row) {
  return Key{std::bit_cast<std::uint32_t>(distance)} << 32 | Key(row) << 1;
}
RowId row_of(Key key) { return static_cast<RowId>(static_cast<std::uint32_t>(key) >> 1); }
float distance_of(Key key) { return std::bit_cast<float>(static_cast<std::uint32_t>(key >> 32)); }
// The lowest bit marks a neighbour that has met the row's others.
bool is_joined(Key key) { return key & 1; }

// For each row, the least keys that it has been offered, ascending. They do not depend on the order
// of the offers, so threads may make them in any.
class Lists {
 public:
  Lists(Index rows, Index length)
      : length_(length), keys_(parallel_fill(rows * length, no_key)), gates_(rows) {}

  Index length() const { return length_; }
  std::span<Key> operator[](Index row) { return {&keys_[row * length_], std::size_t(length_)}; }

  // No greater distance can enter the row's list.
  float limit(RowId row) const { return gates_[row].limit.load(std::memory_order_relaxed); }

  [[gnu::always_inline]] void prefetch(RowId row) const {
    __builtin_prefetch(&gates_[row]);
    for (Index at = 0; at < length_; at += 8) __builtin_prefetch(&keys_[row * length_ + at]);
  }

  void offer(RowId row, std::span<const Key> keys) {
    Gate& gate = gates_[row];
    while (gate.busy.exchange(true, std::memory_order_acquire)) continue;
    const std::span<Key> list = (*this)[row];
    for (const Key key : keys) {
      Index at = 0;  // by a bisection without branches
      for (Index left = length_; left > 1; left -= left / 2)
        at += (list[at + left / 2 - 1] < key) * (left / 2);
      at += list[at] < key;
      if (at == length_ || list[at] >> 1 == key >> 1) continue;
      std::copy_backward(list.begin() + at, list.end() - 1, list.end());
      list[at] = key;
    }
    if (list.back() != no_key)
      gate.limit.store(distance_of(list.back()), std::memory_order_relaxed);
    gate.busy.store(false, std::memory_order_release);
  }

 private:
  struct Gate {
    std::atomic<float> limit = std::numeric_limits<float>::infinity();
    std::atomic<bool> busy = false;
  };
  Index length_;
  Buffer<Key> keys_;
  std::vector<Gate> gates_;
};

struct Scratch {
  Buffer<float> distances;
  Buffer<Key> keys;
  std::vector<RowId> group, joined;
};

// Offers the rows of a group to each other, but for pairs of which neither is among the first
// `fresh`.
void join(const Proxy& proxy, RowIds group, Index fresh, Lists& lists, Scratch& scratch) {
  for (const RowId row : group) lists.prefetch(row);
  const auto distance = proxy.between(group.first(fresh), group, scratch.distances, /*upper=*/true);
  const Index size = std::ssize(group);
  Key* keys = room_for(scratch.keys, size);
  for (Index own = 0; own < size; ++own) {
    const float limit = lists.limit(group[own]);
    std::size_t count = 0;
    // A mask of those within the limit spares both a branch and a store for each of the rest.
    const auto consider = [&](Index begin, Index end, auto distance_to) {
      for (; begin < end; begin += 64) {
        Mask near = 0;
        for (Index other = std::min(end, begin + 64); other-- > begin;)
          near += near + (distance_to(other) <= limit);
        for (const int at : Members(near))
          keys[count++] = key_of(distance_to(begin + at), group[begin + at]);
      }
    };
    consider(0, std::min(own, fresh), [&](Index other) { return distance(other, own); });
    if (own < fresh) consider(own + 1, size, [&](Index other) { return distance(own, other); });
    if (count) lists.offer(group[own], {keys, count});
  }
}

// Reorders the rows as a random projection tree does, and calls visit(rows) for each leaf. One pass
// over the rows serves two levels, each of which halves them along the line through two of them.
template <class Visit>
void for_each_leaf(const Proxy& proxy, std::span<RowId> rows, Index most, Random random,
                   const Visit& visit) {
  const Index size = std::ssize(rows);
  if (size <= most) return visit(rows);
  const Index parts = size > 2 * most ? 4 : 2;
  RowId pivots[4];
  for (RowId& pivot : pivots) pivot = rows[random.below(size)];
  struct Projected {
    float along[2];
    RowId row;
  };
  Buffer<Projected> projected(size);
  parallel_blocks(size, 1024, [&](Index begin, Index end) {
    Buffer<float> scratch;
    const auto distance = proxy.between(rows.subspan(begin, end - begin), pivots, scratch);
    for (Index at = 0; at < end - begin; ++at) {
      projected[begin + at] = {
          {distance(at, 0) - distance(at, 1), distance(at, 2) - distance(at, 3)}, rows[begin + at]};
    }
  });
  const auto halve = [&](int line, Index begin, Index middle, Index end) {
    const auto first = projected.begin();
    std::ranges::nth_element(first + begin, first + middle, first + end, {}, [=](const auto& each) {
      return std::pair(each.along[line], each.row);
    });
  };
  halve(0, 0, size / 2, size);
  if (parts == 4) halve(1, 0, size / 4, size / 2), halve(1, size / 2, 3 * size / 4, size);
  std::ranges::transform(std::exchange(projected, {}), rows.begin(), &Projected::row);
  parallel_for(parts, [&](Index part) {
    const Index begin = part * size / parts, end = (part + 1) * size / parts;
    for_each_leaf(proxy, rows.subspan(begin, end - begin), most, random.stream(part), visit);
  });
}

// Fills the lists from the leaves of a forest. Returns the rows with near ones close together.
Buffer<RowId> start_from_forest(const Proxy& proxy, Lists& lists, Random random) {
  std::vector<Buffer<RowId>> orders(trees, row_range(0, proxy.size()));
  PerThread<Scratch> scratch;
  const Index most = std::max(leaf_size, 2 * lists.length() + 2);  // any leaf fills its lists
  for (Index tree = 0; tree < trees; ++tree) {
    for_each_leaf(proxy, orders[tree], most, random.stream(tree), [&](RowIds leaf) {
      join(proxy, leaf, std::ssize(leaf), lists, scratch.local());
    });
  }
  return std::move(orders[0]);
}

// One round: a row's neighbours, and a sample of the rows that list it, are measured against each
// other. Returns the share of the lists' entries that had not been through a round before.
double local_join(const Proxy& proxy, RowIds order, Lists& lists, Random random) {
  const Index rows = proxy.size(), length = lists.length();
  Buffer<std::uint32_t> forward(rows * length), reverse(rows * length);  // the keys' lower halves
  const auto take = [&](Index begin, Index end) {
    Index fresh = 0;
    for (Index row = begin, at = row * length; row < end; ++row) {
      for (Key& key : lists[row]) {
        fresh += !is_joined(key);
        forward[at++] = static_cast<std::uint32_t>(key);
        key |= 1;
      }
    }
    return fresh;
  };
  const Index fresh_entries = parallel_reduce(rows, block_for(length), take, add_up);
  const auto starts = counting_sort(
      rows * length, rows, [&](Index at) { return row_of(forward[at]); },
      [&](Index at, Index place) { reverse[place] = at / length << 1 | is_joined(forward[at]); });

  PerThread<Scratch> scratches;
  parallel_each(rows, divide_up(4096, length * length), [&](Index at) {
    const RowId row = order[at];
    Scratch& scratch = scratches.local();
    const std::span own(&forward[row * length], length);
    const std::span listing(reverse.data() + starts[row], reverse.data() + starts[row + 1]);
    scratch.group.clear(), scratch.joined.clear();
    const auto add = [&](Key key) {
      (is_joined(key) ? scratch.joined : scratch.group).push_back(row_of(key));
    };
    std::ranges::for_each(own, add);
    Random draws = random.stream(row);
    for (Index drawn = 0; drawn < std::min(length, std::ssize(listing)); ++drawn) {
      std::swap(listing[drawn], listing[drawn + draws.below(std::ssize(listing) - drawn)]);
      int mutual = 0;
      for (const std::uint32_t key : own) mutual += key >> 1 == listing[drawn] >> 1;
      if (!mutual) add(listing[drawn]);
    }
    const Index fresh = std::ssize(scratch.group);
    scratch.group.insert(scratch.group.end(), scratch.joined.begin(), scratch.joined.end());
    if (fresh) join(proxy, scratch.group, fresh, lists, scratch);
  });
  return static_cast<double>(fresh_entries) / static_cast<double>(rows * length);
}

// Some rows, whose true neighbours are found by measuring them against all.
class Probes {
 public:
  Probes(const Proxy& proxy, Index k, Random random) : k_(k), nearest_(probe_count, k) {
    for (RowId& row : rows_) row = random.below(proxy.size());
    PerThread<Scratch> scratches;
    parallel_blocks(proxy.size(), 128, [&](Index begin, Index end) {
      const Buffer<RowId> block = row_range(begin, end);
      const auto distance = proxy.between(block, rows_, scratches.local().distances);
      for (RowId probe = 0; probe < probe_count; ++probe) {
        for (Index at = 0; at < end - begin; ++at) {
          if (distance(at, probe) > nearest_.limit(probe) || block[at] == rows_[probe]) continue;
          const Key key = key_of(distance(at, probe), block[at]);
          nearest_.offer(probe, {&key, 1});
        }
      }
    });
  }

  // The share of the probes whose neighbours the proxy can rank.
  double resolved(const Proxy& proxy) {
    double count = 0;
    for (Index probe = 0; probe < probe_count; ++probe)
      count += proxy.resolves(rows_[probe], row_of(nearest_[probe].back()));
    return count / probe_count;
  }

  struct Recall {
    double mean, standard_error;
  };
  // A neighbour as near as the k-th counts as true.
  Recall recall(Lists& lists) {
    double sum = 0, squares = 0;
    for (Index probe = 0; probe < probe_count; ++probe) {
      const auto is_true = [&](Key key) { return distance_of(key) <= nearest_.limit(probe); };
      const double share =
          std::ranges::count_if(lists[rows_[probe]].first(k_), is_true) / (1. * k_);
      sum += share, squares += share * share;
    }
    const double mean = sum / probe_count;
    return {mean, std::sqrt(std::max(squares / probe_count - mean * mean, 0.0) / probe_count)};
  }

 private:
  Index k_;
  std::array<RowId, probe_count> rows_;
  Lists nearest_;
};

// The first k of each list, at the metric's distances and in their order.
Neighbors measured(const Metric& metric, RowIds order, Lists& lists, Index k) {
  Neighbors found{Buffer<RowId>(metric.size() * k), Buffer<double>(metric.size() * k)};
  parallel_blocks(metric.size(), divide_up(1024, k), [&](Index begin, Index end) {
    std::vector<std::pair<double, RowId>> sorted(k);
    for (const RowId& row : order.subspan(begin, end - begin)) {
      const std::span rows(&found.rows[row * k], k);
      double* distances = &found.distances[row * k];
      std::ranges::transform(lists[row].first(k), rows.begin(), row_of);
      metric.tile({rows, metric, {&row, 1}, distances, 1});
      for (Index at = 0; at < k; ++at) sorted[at] = {distances[at], rows[at]};
      std::ranges::sort(sorted);
      for (Index at = 0; at < k; ++at) std::tie(distances[at], rows[at]) = sorted[at];
    }
  });
  return found;
}

}  // namespace

std::optional<ApproximateNeighbors> descend(const Metric& metric, const DescentOptions& options,
                                            Random random) {
  // A row meets a few times length^2 others in all, where the exact search meets every row.
  const auto pays = [&](Index length) { return 8 * length * length < metric.size(); };
  Index length = std::max<Index>(options.k + options.k / 3, 16);
  // A k-d tree in few dimensions, and an inverted index on texts, are quicker as well as exact.
  const bool has_index =
      metric.sparse_embedding() || (metric.embedding() && metric.embedding()->dimensions() <= 8);
  if (has_index || !pays(length)) return {};
  Stage stage("approximate neighbours", 100);
  std::unique_ptr<Proxy> chosen;
  std::optional<Probes> probes;
  const auto choose = [&](std::unique_ptr<Proxy> candidate) {
    chosen = std::move(candidate);
    probes.emplace(*chosen, options.k, Random(random.bits()));
  };
  if (options.is_euclidean) choose(std::make_unique<QuantizedProxy>(metric));
  if (!chosen || probes->resolved(*chosen) < (1 + options.recall) / 2)
    choose(std::make_unique<Proxy>(metric));
  const Proxy& proxy = *chosen;

  Lists lists(proxy.size(), length);
  const Buffer<RowId> order = start_from_forest(proxy, lists, Random(random.bits()));
  for (double before = 0;;) {
    const double fresh = local_join(proxy, order, lists, Random(random.bits()));
    const auto [recall, error] = probes->recall(lists);
    stage.advance(std::lround(100 * recall) - std::lround(100 * std::exchange(before, recall)));
    if (recall - 3 * error >= options.recall)
      return ApproximateNeighbors{measured(metric, order, lists, options.k), recall};
    if (fresh > 0.1) continue;

    // The lists have settled short of the recall. Longer ones lead further.
    if (!pays(length += length / 2)) return {};
    Lists longer(proxy.size(), length);
    parallel_each(proxy.size(), block_for(length * length),
                  [&](Index row) { longer.offer(row, lists[row]); });
    lists = std::move(longer);
    start_from_forest(proxy, lists, Random(random.bits()));
  }
}

}  // namespace bosket
