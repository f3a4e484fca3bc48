// DIANA without a matrix. Each row keeps the sum of its distances within its cluster, and the
// farthest row it has seen. A split then measures only the rows that move against the others, and
// the whole hierarchy takes quadratic time.
#include <stdexcept>

#include "hierarchy/divisive/divide.hpp"
#include "metric/tiles.hpp"

namespace bosket {
namespace {

class Diana {
 public:
  explicit Diana(const Metric& metric) : metric_(metric), rows_(metric.size()) {
    sum_distances(row_range(0, metric.size()));
  }

  Split split(std::span<RowId> rows, Stage& stage) {
    const double height = diameter(rows);
    if (height == 0) return {0, 0};
    // Sums from which far larger distances have been taken away may have lost digits.
    if (height < 0x1p-20 * rows_[rows[0]].summed_at) sum_distances(rows);

    const RowId seed =
        *std::ranges::max_element(rows, {}, [&](RowId row) { return rows_[row].total.value(); });
    for (const RowId row : rows) rows_[row].to_splinter = CompensatedSum();
    Index moved = 0;
    for (RowId next = seed; next != none; stage.advance(std::ssize(rows)))
      next = move(next, ++moved, rows);

    std::ranges::stable_partition(rows, [&](RowId row) { return !rows_[row].moved; });
    for (const RowId row : rows) {
      Row& own = rows_[row];
      own.total = own.moved ? own.to_splinter : without(own.total, own.to_splinter);
      if (own.farthest != none && rows_[own.farthest].moved != own.moved) own.farthest = none;
    }
    for (const RowId row : rows) rows_[row].moved = false;
    return {height, std::ssize(rows) - moved};
  }

 private:
  static constexpr RowId none = -1;

  struct Row {
    CompensatedSum total;  // within its cluster
    CompensatedSum to_splinter;
    double farthest_distance = 0;
    RowId farthest = none;  // `none` once it has left the cluster
    bool moved = false;
    double summed_at = infinity;  // the diameter of the cluster in which `total` was last summed
  };

  static CompensatedSum without(CompensatedSum total, const CompensatedSum& part) {
    return total -= part;
  }

  // Measures all pairs of a cluster.
  void sum_distances(RowIds rows) {
    for (const RowId row : rows) rows_[row] = {.farthest = row};
    const auto meet = [&](RowId row, RowId other, double distance) {
      Row& own = rows_[row];
      own.total += distance;
      if (distance <= own.farthest_distance) return;
      own.farthest_distance = distance;
      own.farthest = other;
    };
    for_each_tile(metric_, rows, metric_, rows, {TileOrder::pair_once}, [&](PairTile& tile) {
      const double* distances = tile.measure();
      for (const RowId row : tile.request.rows) {
        for (const RowId other : tile.request.columns) {
          if (tile.top != tile.left) meet(row, other, *distances);
          meet(other, row, *distances++);
        }
      }
    });
    double widest = 0;
    for (const RowId row : rows) widest = std::max(widest, rows_[row].farthest_distance);
    if (widest == infinity) throw std::invalid_argument("DIANA needs finite distances.");
    for (const RowId row : rows) rows_[row].summed_at = widest;
  }

  // A row whose farthest has left the cluster looks again, but only if it might set the record.
  double diameter(RowIds rows) {
    const auto reach = [&](RowId row) { return rows_[row].farthest_distance; };
    double widest = 0;
    std::vector<RowId> stale;
    for (const RowId row : rows) {
      if (rows_[row].farthest != none) {
        widest = std::max(widest, reach(row));
      } else {
        stale.push_back(row);
      }
    }
    std::ranges::sort(stale, std::greater(), reach);
    for (const RowId row : stale) {
      if (reach(row) <= widest) break;
      const auto [negated, farthest] =
          one_to_many(metric_, row, rows, [&](Index at, std::span<const double> distances) {
            const auto most = std::ranges::max_element(distances);
            return std::pair(-*most, rows[at + (most - distances.begin())]);
          });
      rows_[row].farthest_distance = -negated;
      rows_[row].farthest = farthest;
      widest = std::max(widest, -negated);
    }
    return widest;
  }

  // Moves a row to the splinter group, and returns the row that gains most by following, if any.
  RowId move(RowId row, Index splinter_size, RowIds rows) {
    rows_[row].moved = true;
    const auto inside = static_cast<double>(splinter_size);
    const auto fellows = static_cast<double>(std::ssize(rows) - splinter_size - 1);
    const std::pair no_gain(0.0, none);
    return one_to_many(metric_, row, rows,
                       [&](Index at, std::span<const double> distances) {
                         auto best = no_gain;
                         for (const double distance : distances) {
                           Row& own = rows_[rows[at]];
                           own.to_splinter += distance;
                           const double loss =
                               own.to_splinter.value() / inside -
                               without(own.total, own.to_splinter).value() / fellows;
                           if (loss < best.first && !own.moved && fellows > 0)
                             best = {loss, rows[at]};
                           ++at;
                         }
                         return best;
                       })
        .second;
  }

  const Metric& metric_;
  std::vector<Row> rows_;
};

}  // namespace

Edges diana(const Metric& metric) {
  Diana method(metric);
  Stage stage("splitting", metric.size() * metric.size());
  return divide(metric.size(), [&](std::span<RowId> rows) { return method.split(rows, stage); });
}

}  // namespace bosket
