#include "subspace/proclus/proclus.hpp"

#include <map>

#include "kernels/table.hpp"
#include "runtime/sampling.hpp"
#include "subspace/column_table.hpp"

namespace bosket {
namespace {

// The paper's constants: rows sampled and candidates for each cluster, and the share of an average
// cluster below which a medoid is bad.
constexpr Index sample_factor = 30, candidate_factor = 10;
constexpr double least_share = 0.1;
constexpr int most_refinements = 5;

constexpr Index block_rows = 2048;
using BlockValues = std::array<double, block_rows>;
constexpr double no_key = std::numeric_limits<double>::quiet_NaN();

using Medoids = Buffer<RowId>;
using Spreads = std::vector<double>;  // by column, the mean of |x - medoid| over some rows
using Localities = std::map<std::pair<RowId, double>, Spreads>;  // by medoid and squared radius

// For each of several groups of rows, their number and a sum for each column.
struct Totals {
  std::vector<Index> sizes;
  std::vector<CompensatedSum> sums;

  Spreads means(Index group) const {
    Spreads values(sums.size() / sizes.size());
    for (Index at = group * values.size(); double& value : values) {
      value = sums[at++].value() / std::max<Index>(sizes[group], 1);
    }
    return values;
  }
};

struct Clustering {
  Medoids medoids;
  std::vector<Subspace> dims;
  Buffer<double> labels;  // as keys for the kernels
  std::vector<Index> sizes;
  double cost = infinity;
};

class Search {
 public:
  Search(const DenseRows& table, const ProclusOptions& options)
      : table_(table), columns_(table), options_(options), k_(options.clusters) {}

  // The restart of the least cost.
  Clustering best_climb(Random random) const {
    Stage stage("restarts", options_.restarts);
    std::vector<Clustering> found(options_.restarts);
    parallel_for(options_.restarts, [&](Index restart) {
      found[restart] = refine(climb(random.stream(restart)));
      stage.advance();
    });
    return std::move(*std::ranges::min_element(found, {}, &Clustering::cost));
  }

  // The clustering of these rows by the medoids that a sample gave.
  Clustering extend(const Medoids& medoids, const std::vector<Subspace>& dims) const {
    return refine(assign(medoids, dims));
  }

 private:
  // Replaces the bad medoids of the best clustering for as long as that gains anything.
  Clustering climb(Random random) const {
    Localities known;
    const Medoids candidates = far_apart_rows(random);
    Medoids medoids = sample_distinct(candidates.size(), k_, random);
    for (RowId& medoid : medoids) medoid = candidates[medoid];
    Clustering best;
    for (Index idle = 0; idle < options_.patience; ++idle) {
      Clustering trial = assign(medoids, choose_dims(locality_spreads(medoids, known)));
      if (trial.cost < best.cost) best = std::move(trial), idle = -1;
      medoids = with_bad_replaced(best, candidates, random);
    }
    return best;
  }

  // Chooses the columns from the clusters instead of the localities, until they stay the same.
  Clustering refine(Clustering found) const {
    for (int round = 0; round < most_refinements; ++round) {
      std::vector<Subspace> dims = choose_dims(cluster_spreads(found));
      if (dims == found.dims) break;
      found = assign(found.medoids, std::move(dims));
    }
    return found;
  }

  double squared_distance(RowId a, RowId b) const {
    double total = 0;
    for (const Index column : options_.columns) {
      const double gap = table_(a, column) - table_(b, column);
      total += gap * gap;
    }
    return total;
  }

  // Farthest-first traversal of a sample.
  Medoids far_apart_rows(Random& random) const {
    const Buffer<RowId> sample =
        sample_distinct(table_.rows, std::min(table_.rows, sample_factor * k_), random);
    std::vector<double> gaps(sample.size(), infinity);
    Medoids chosen;
    while (std::ssize(chosen) < std::min(table_.rows, candidate_factor * k_)) {
      checkpoint();
      const Index farthest = std::ranges::max_element(gaps) - gaps.begin();
      // Copies of a candidate serve only to make up the number of medoids.
      if (gaps[farthest] == 0 && std::ssize(chosen) >= k_) break;
      chosen.push_back(sample[farthest]);
      for (Index at = 0; at < std::ssize(sample); ++at) {
        gaps[at] = std::min(gaps[at], squared_distance(sample[at], chosen.back()));
      }
      gaps[farthest] = -1;
    }
    return chosen;
  }

  Medoids with_bad_replaced(const Clustering& best, Medoids unused, Random& random) const {
    Medoids medoids = best.medoids;
    for (const RowId medoid : medoids) std::erase(unused, medoid);
    const Index smallest = std::ranges::min_element(best.sizes) - best.sizes.begin();
    // The paper's rule alone never parts two medoids that share a large cluster.
    const Index bad = random.uniform() < 0.5 ? smallest : random.below(k_);
    for (Index at = 0; at < k_ && !unused.empty(); ++at) {
      if (at != bad && best.sizes[at] >= least_share * table_.rows / k_) continue;
      const auto drawn = unused.begin() + random.below(unused.size());
      medoids[at] = *drawn;
      unused.erase(drawn);
    }
    return medoids;
  }

  Matrix points_of(RowIds rows) const {
    Matrix points(rows.size(), table_.columns);
    kernels().gather_rows(table_, rows, points.data());
    return points;
  }

  // One pass. add(block, totals) adds a block of rows to `groups` groups.
  template <class Add>
  Totals total_over_rows(Index groups, const Add& add) const {
    const auto part = [&](Index begin, Index end) {
      Totals totals{std::vector<Index>(groups),
                    std::vector<CompensatedSum>(groups * table_.columns)};
      for (; begin < end; begin += block_rows) {
        checkpoint();
        add(columns_.block(begin, std::min(end, begin + block_rows)), totals);
      }
      return totals;
    };
    return parallel_reduce(table_.rows, 2 * block_rows, part, [](Totals& all, const Totals& some) {
      add_each(all.sizes, some.sizes);
      add_each(all.sums, some.sums);
    });
  }

  void add_chosen(const kernel::ColumnBlock& block, const Subspace& dims, const Matrix& points,
                  Index group, bool absolute, kernel::Choice choice, Totals& totals) const {
    totals.sizes[group] += kernels().sum_chosen(block, dims, &points(group, 0), absolute, choice,
                                                &totals.sums[group * table_.columns]);
  }

  static kernel::Choice members(const Clustering& of, const kernel::ColumnBlock& block,
                                double label) {
    return {&of.labels[block.begin], label, label};
  }

  // A medoid's locality is the ball that reaches the nearest other medoid. Most rounds change few.
  std::vector<Spreads> locality_spreads(const Medoids& medoids, Localities& known) const {
    std::vector<double> radii(k_, infinity), new_radii;
    Medoids new_centers;
    for (Index at = 0; at < k_; ++at) {
      checkpoint();
      for (const RowId other : medoids) {
        if (other == medoids[at]) continue;
        radii[at] = std::min(radii[at], squared_distance(medoids[at], other));
      }
      if (known.contains({medoids[at], radii[at]})) continue;
      new_centers.push_back(medoids[at]);
      new_radii.push_back(radii[at]);
    }

    const Matrix points = points_of(new_centers);
    const Totals totals = total_over_rows(points.rows(), [&](const auto& block, Totals& part) {
      alignas(64) BlockValues squares;
      for (Index at = 0; at < points.rows(); ++at) {
        kernels().sum_gaps(block, options_.columns, &points(at, 0), true, squares.data());
        std::fill(squares.begin() + block.count, squares.end(), no_key);
        add_chosen(block, options_.columns, points, at, true, {squares.data(), 0, new_radii[at]},
                   part);
      }
    });
    for (Index at = 0; at < points.rows(); ++at) {
      known[{new_centers[at], new_radii[at]}] = totals.means(at);
    }
    std::vector<Spreads> spreads;
    for (Index at = 0; at < k_; ++at) spreads.push_back(known[{medoids[at], radii[at]}]);
    return spreads;
  }

  // Over each cluster's rows, or for comparison over all rows.
  std::vector<Spreads> cluster_spreads(const Clustering& found) const {
    const Matrix points = points_of(found.medoids);
    const Totals totals = total_over_rows(k_, [&](const auto& block, Totals& part) {
      for (Index at = 0; at < k_; ++at) {
        add_chosen(block, options_.columns, points, at, true, members(found, block, at), part);
      }
    });
    std::vector<Spreads> spreads;
    for (Index at = 0; at < k_; ++at) spreads.push_back(totals.means(at));
    return spreads;
  }

  // Each medoid gets its two columns of least standardised spread, and the rest go to the least.
  std::vector<Subspace> choose_dims(const std::vector<Spreads>& spreads) const {
    using Offer = std::tuple<double, Index, std::int32_t>;
    const Index width = std::ssize(options_.columns), own = std::min<Index>(2, width);
    std::vector<Offer> granted, open;
    for (Index at = 0; at < k_; ++at) {
      double total = 0, squares = 0;
      for (const Index column : options_.columns) total += spreads[at][column];
      const auto excess = [&](Index column) { return spreads[at][column] - total / width; };
      for (const Index column : options_.columns) squares += excess(column) * excess(column);
      std::vector<Offer> offers;
      for (const std::int32_t column : options_.columns) {
        const double score = squares > 0 ? excess(column) / std::sqrt(squares) : 0;
        offers.emplace_back(score, at, column);
      }
      std::ranges::sort(offers);
      granted.insert(granted.end(), offers.begin(), offers.begin() + own);
      open.insert(open.end(), offers.begin() + own, offers.end());
    }
    std::ranges::sort(open);
    granted.insert(granted.end(), open.begin(), open.begin() + (options_.total_dims - own * k_));
    std::vector<Subspace> dims(k_);
    for (const auto& [score, at, column] : granted) dims[at].push_back(column);
    for (Subspace& subspace : dims) std::ranges::sort(subspace);
    return dims;
  }

  // Gives each row to its nearest medoid, and prices the result.
  Clustering assign(const Medoids& medoids, std::vector<Subspace> dims) const {
    Clustering found{medoids, std::move(dims), Buffer<double>(columns_.stride())};
    Matrix points = points_of(medoids);
    const Totals offsets = total_over_rows(k_, [&](const auto& block, Totals& part) {
      alignas(64) BlockValues sums, least;
      least.fill(infinity);
      double* labels = &found.labels[block.begin];
      for (Index at = 0; at < k_; ++at) {
        kernels().sum_gaps(block, found.dims[at], &points(at, 0), false, sums.data());
        kernels().keep_nearer(sums.data(), found.dims[at].size(), at, block.count, least.data(),
                              labels);
      }
      std::fill(labels + block.count, labels + round_up(block.count, kernel::column_padding),
                no_key);
      for (Index at = 0; at < k_; ++at) {
        add_chosen(block, found.dims[at], points, at, false, members(found, block, at), part);
      }
    });

    for (Index at = 0; at < k_; ++at) {
      points.row(at) += Vector::Map(offsets.means(at).data(), table_.columns);
    }
    const Totals gaps = total_over_rows(k_, [&](const auto& block, Totals& part) {
      for (Index at = 0; at < k_; ++at) {
        add_chosen(block, found.dims[at], points, at, true, members(found, block, at), part);
      }
    });
    CompensatedSum cost;
    for (Index at = 0; at < k_; ++at) {
      for (const Index dim : found.dims[at]) {
        cost += gaps.sums[at * table_.columns + dim].value() / found.dims[at].size();
      }
    }
    found.sizes = gaps.sizes;
    found.cost = cost.value() / table_.rows;
    return found;
  }

  const DenseRows table_;
  const ColumnTable columns_;
  const ProclusOptions& options_;
  const Index k_;
};

}  // namespace

ProclusResult proclus(const DenseRows& table, const ProclusOptions& options, Random random) {
  const Search all(table, options);
  if (table.rows <= options.sample_size) {
    const Clustering found = all.best_climb(random);
    return {found.medoids, found.dims, found.cost};
  }
  const Buffer<RowId> drawn = sample_distinct(table.rows, options.sample_size, random);
  Matrix points(options.sample_size, table.columns);
  kernels().gather_rows(table, drawn, points.data());
  const Search sample(rows_of(points), options);
  const Clustering best = sample.best_climb(random);
  Medoids medoids = best.medoids;
  for (RowId& medoid : medoids) medoid = drawn[medoid];
  const Clustering found = all.extend(medoids, best.dims);
  return {found.medoids, found.dims, found.cost};
}

Matrix segmental_distances(const DenseRows& table, const Matrix& centers,
                           const std::vector<Subspace>& dims) {
  Matrix distances(table.rows, centers.rows());
  parallel_each(table.rows, block_for(centers.size()), [&](Index row) {
    for (Index at = 0; at < centers.rows(); ++at) {
      double total = 0;
      for (const Index dim : dims[at]) total += std::abs(table(row, dim) - centers(at, dim));
      distances(row, at) = total / dims[at].size();
    }
  });
  return distances;
}

}  // namespace bosket
