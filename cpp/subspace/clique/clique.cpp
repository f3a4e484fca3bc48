#include "subspace/clique/clique.hpp"

#include <ranges>

#include "graph/concurrent_union_find.hpp"
#include "subspace/row_set.hpp"

namespace bosket {
namespace {

using Unit = std::span<const Item>;
using Group = std::vector<Index>;  // units of one level

// Units of one dimensionality, in ascending order.
struct Level {
  Index dims;
  std::vector<Item> items;
  std::vector<Index> counts;

  Index size() const { return std::ssize(items) / dims; }
  Unit operator[](Index unit) const { return Unit(items).subspan(unit * dims, dims); }

  // -1 if it is not here.
  Index find(Unit unit) const {
    const auto numbers = std::views::iota(RowId{0}, static_cast<RowId>(size()));
    const auto before = [&](RowId at) {
      return std::ranges::lexicographical_compare((*this)[at], unit);
    };
    const Index at = std::ranges::partition_point(numbers, before) - numbers.begin();
    return at < size() && std::ranges::equal((*this)[at], unit) ? at : -1;
  }

  // Where the unit of the next level lands when it loses one of its columns.
  Index find_projection(Unit unit, Index lost, std::vector<Item>& scratch) const {
    scratch.assign(unit.begin(), unit.end());
    scratch.erase(scratch.begin() + lost);
    return find(scratch);
  }

  template <class Keep>
  Level those(Keep keep) const {
    Level kept{dims};
    serial_each(size(), [&](Index unit) {
      if (!keep(unit)) return;
      std::ranges::copy((*this)[unit], std::back_inserter(kept.items));
      kept.counts.push_back(counts[unit]);
    });
    return kept;
  }

  Index rows_in(const Group& group) const {
    Index total = 0;
    for (const Index unit : group) total += counts[unit];
    return total;
  }
};

struct Cluster {
  const Level* level;
  Group units;
  Index size;
  double log_ratio;
  bool maximal;
  bool labelled = false;
};

// The bits that it takes to give some coverages as their mean and their differences from it.
double code_length(std::span<const Index> coverages) {
  if (coverages.empty()) return 0;
  const auto bits = [](Index value) { return value ? std::log2(std::abs(value)) : 0.0; };
  const Index mean = divide_up(std::reduce(coverages.begin(), coverages.end()), coverages.size());
  CompensatedSum length{bits(mean)};
  for (const Index coverage : coverages) length += bits(coverage - mean);
  return length.value();
}

class Search {
 public:
  Search(const IntervalTable& cells, const CliqueOptions& options)
      : cells_(cells), options_(options), rows_of_(cells.columns * options.intervals) {}

  std::optional<CliqueResult> run() {
    std::vector<Level> levels = {dense_intervals()};
    Index budget = options_.max_candidates;
    while (levels.back().size() > 0 && levels.back().dims < options_.max_dims) {
      std::optional<Level> candidates = join(levels.back(), budget);
      if (!candidates) return std::nullopt;
      budget -= candidates->size();
      count_rows(*candidates);
      Level dense =
          candidates->those([&](Index unit) { return is_dense(candidates->counts[unit]); });
      levels.push_back(options_.prune ? pruned(dense) : std::move(dense));
    }

    std::vector<Cluster> clusters;
    levels.push_back({levels.back().dims + 1});
    for (Index at = 0; at + 1 < std::ssize(levels); ++at) {
      add_clusters(levels[at], levels[at + 1], clusters);
    }
    std::ranges::stable_sort(clusters, std::greater(), &Cluster::log_ratio);
    choose_labelled(clusters);
    std::ranges::stable_partition(clusters, &Cluster::labelled);
    return flattened(clusters);
  }

 private:
  Index column_of(Item item) const { return item / options_.intervals; }
  bool is_dense(Index count) const { return 1.0 * count / cells_.rows > options_.threshold; }

  Level dense_intervals() {
    Level all{1, std::vector<Item>(rows_of_.size()), std::vector<Index>(rows_of_.size())};
    std::iota(all.items.begin(), all.items.end(), 0);
    parallel_for(cells_.columns, [&](Index column) {
      const Item first = column * options_.intervals;
      for (int at = 0; at < options_.intervals; ++at) rows_of_[first + at] = RowSet(cells_.rows);
      serial_each(cells_.rows, [&](Index row) {
        const Interval interval = cells_(row, column);
        if (interval < options_.intervals) rows_of_[first + interval].insert(row);
      });
      for (Item item = first; item < first + options_.intervals; ++item) {
        all.counts[item] = rows_of_[item].size();
        if (!is_dense(all.counts[item])) rows_of_[item] = {};
      }
    });
    return all.those([&](Index unit) { return is_dense(all.counts[unit]); });
  }

  // The units of one more column whose projections are all dense; nothing if they exceed `budget`.
  std::optional<Level> join(const Level& level, Index budget) const {
    const Index dims = level.dims;
    Level next{dims + 1};
    std::vector<Item> unit, scratch;
    for (Index a = 0; a < level.size(); ++a) {
      checkpoint();
      unit.assign(level[a].begin(), level[a].end());
      unit.push_back(0);
      for (Index b = a + 1; b < level.size(); ++b) {
        if (!std::ranges::equal(level[a].first(dims - 1), level[b].first(dims - 1))) break;
        unit.back() = level[b].back();
        bool possible = column_of(unit[dims - 1]) != column_of(unit[dims]);
        for (Index lost = 0; possible && lost < dims - 1; ++lost) {
          possible = level.find_projection(unit, lost, scratch) >= 0;
        }
        if (possible) std::ranges::copy(unit, std::back_inserter(next.items));
      }
      if (next.size() > budget) return std::nullopt;
    }
    return next;
  }

  void find_rows(Unit unit, RowSet& rows) const {
    rows = rows_of_[unit[0]];
    for (const Item item : unit.subspan(1)) rows &= rows_of_[item];
  }

  // Consecutive candidates mostly differ in their last item, and share the rows of the others.
  void count_rows(Level& level) const {
    level.counts.resize(level.size());
    Stage stage("counting units", level.size());
    const Index block = std::clamp<Index>((1 << 25) / cells_.rows, 8, 256);
    parallel_blocks(level.size(), block, [&](Index begin, Index end) {
      RowSet stem_rows;
      Unit stem;
      for (Index unit = begin; unit < end; ++unit) {
        if (const Unit own = level[unit].first(level.dims - 1); !std::ranges::equal(own, stem)) {
          find_rows(stem = own, stem_rows);
        }
        level.counts[unit] = stem_rows.common(rows_of_[level[unit].back()]);
      }
      stage.advance(end - begin);
    });
  }

  // The units of each subspace, in the order of its columns.
  std::vector<Group> subspaces(const Level& level) const {
    const auto column = [&](Item item) { return column_of(item); };
    const auto before = [&](Index a, Index b) {
      return std::ranges::lexicographical_compare(level[a], level[b], {}, column, column);
    };
    Group units(level.size());
    std::iota(units.begin(), units.end(), 0);
    std::ranges::stable_sort(units, before);
    std::vector<Group> groups;
    for (const Index unit : units) {
      if (groups.empty() || before(groups.back()[0], unit)) groups.emplace_back();
      groups.back().push_back(unit);
    }
    return groups;
  }

  // Keeps the subspaces that cover most rows, up to the cut that describes the coverages briefest.
  // A cut never parts equal coverages, as only the order of the columns could choose among them.
  Level pruned(const Level& level) const {
    const std::vector<Group> groups = subspaces(level);
    std::vector<Index> coverages;
    for (const Group& group : groups) coverages.push_back(level.rows_in(group));
    std::ranges::sort(coverages, std::greater());
    std::vector<double> lengths(coverages.size(), infinity);
    parallel_for(std::ssize(coverages), [&, all = std::span(coverages)](Index last) {
      if (last + 1 < std::ssize(all) && all[last] == all[last + 1]) return;
      lengths[last] = code_length(all.first(last + 1)) + code_length(all.subspan(last + 1));
    });
    const Index last = std::ranges::min_element(lengths) - lengths.begin();
    std::vector<bool> kept(level.size());
    for (const Group& group : groups) {
      const bool covers_enough = level.rows_in(group) >= coverages[last];
      for (const Index unit : group) kept[unit] = covers_enough;
    }
    return level.those([&](Index unit) { return kept[unit]; });
  }

  // The groups of units that are connected by faces.
  void add_clusters(const Level& level, const Level& above, std::vector<Cluster>& clusters) const {
    ConcurrentUnionFind touching(level.size());
    parallel_each(level.size(), [&](Index unit) {
      std::vector<Item> neighbor(level[unit].begin(), level[unit].end());
      for (Item& item : neighbor) {
        const Index other = ++item % options_.intervals ? level.find(neighbor) : -1;
        if (other >= 0) touching.join(unit, other);
        --item;
      }
    });
    std::vector<bool> extends(level.size());  // by root
    std::vector<Item> scratch;
    serial_each(above.size() * above.dims, [&](Index at) {
      const Index unit = level.find_projection(above[at / above.dims], at % above.dims, scratch);
      extends[touching.find(unit)] = true;
    });

    std::vector<Group> members(level.size());
    for (Index unit = 0; unit < level.size(); ++unit) members[touching.find(unit)].push_back(unit);
    for (const Group& subspace : subspaces(level)) {
      for (const Index root : subspace) {
        if (members[root].empty()) continue;
        const Index size = level.rows_in(members[root]);
        const double volume = members[root].size() / std::pow(options_.intervals, level.dims);
        clusters.push_back(
            {&level, std::move(members[root]), size, log_ratio(size, volume), !extends[root]});
      }
    }
  }

  // The log-likelihood ratio of so many rows in that share of a subspace, against uniform rows.
  double log_ratio(double size, double volume) const {
    const double rows = cells_.rows, expected = rows * volume, rest = rows - size;
    if (size <= expected) return 0;
    return size * std::log(size / expected) +
           (rest ? rest * std::log(rest / (rows - expected)) : 0);
  }

  // A cluster is labelled if chance does not explain it, and most of its rows are still free.
  void choose_labelled(std::vector<Cluster>& clusters) const {
    const double by_chance = 2 * std::log(rows_of_.size());
    RowSet taken(cells_.rows), unit_rows;
    Index free = cells_.rows;
    for (Cluster& cluster : clusters) {
      if (cluster.log_ratio <= by_chance) break;
      if (2 * free <= cluster.size) continue;
      Index lost = 0;
      for (const Index unit : cluster.units) {
        if (2 * lost >= cluster.size) break;
        checkpoint();
        find_rows((*cluster.level)[unit], unit_rows);
        lost += unit_rows.common(taken);
      }
      if (2 * lost >= cluster.size) continue;
      cluster.labelled = true;
      free -= cluster.size - lost;
      for (const Index unit : cluster.units) {
        checkpoint();
        find_rows((*cluster.level)[unit], unit_rows);
        taken |= unit_rows;
      }
    }
  }

  static CliqueResult flattened(const std::vector<Cluster>& clusters) {
    CliqueResult result{.starts = {0}};
    for (const Cluster& cluster : clusters) {
      for (const Index unit : cluster.units) {
        std::ranges::copy((*cluster.level)[unit], std::back_inserter(result.items));
      }
      result.starts.push_back(std::ssize(result.items));
      result.n_dims.push_back(cluster.level->dims);
      result.sizes.push_back(cluster.size);
      result.maximal.push_back(cluster.maximal);
      result.labelled += cluster.labelled;
    }
    return result;
  }

  const IntervalTable& cells_;
  const CliqueOptions& options_;
  std::vector<RowSet> rows_of_;  // by item, if it is dense
};

}  // namespace

std::optional<CliqueResult> clique(const IntervalTable& cells, const CliqueOptions& options) {
  return Search(cells, options).run();
}

}  // namespace bosket
