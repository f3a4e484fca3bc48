#include "metric/sparse_merge.hpp"

#include "kernels/table.hpp"
#include "linalg/matrix.hpp"
#include "metric/postings.hpp"

namespace bosket {
namespace {

constexpr Index panel_width = kernel::sparse_panel_width;

RowIds panel_rows(RowIds rows, Index first) {
  return rows.subspan(first, std::min(panel_width, std::ssize(rows) - first));
}

// The columns that any of the rows stores, ascending, and then INT32_MAX.
std::vector<std::int32_t> names_of(const SparseRows& table, RowIds rows) {
  std::vector<std::int32_t> names = {INT32_MAX};
  for (const RowId row : rows)
    table.for_each(row, [&](std::int32_t name, double) { names.push_back(name); });
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

// A pair costs a lane's step for each column that any row of its panel stores.
void merge_with_panels(Distance kind, const SparseRows& table, const SparseRows& others,
                       const Tile& tile) {
  std::vector<double> panel;
  for (Index first = 0; first < std::ssize(tile.columns); first += panel_width, checkpoint()) {
    const RowIds own = panel_rows(tile.columns, first);
    const std::vector<std::int32_t> names = names_of(others, own);
    panel.assign(names.size() * panel_width, 0);
    for (Index lane = 0; lane < std::ssize(own); ++lane) {
      others.for_each(own[lane], [&](std::int32_t name, double value) {
        panel[(std::ranges::lower_bound(names, name) - names.begin()) * panel_width + lane] = value;
      });
    }
    kernels().sparse_distance_tile({kind, table, tile.rows, names.data(), panel.data(),
                                    std::ssize(own), tile.out + first, tile.stride});
  }
}

// The entries of some rows, in the order of their columns. A pair costs a scalar step for each
// entry of its own, whatever the other rows store.
class Sweep {
 public:
  Sweep(const SparseRows& table, RowIds rows) : sums_(rows.size()), shared_(rows.size()) {
    Postings postings(table, rows);
    postings.fill(table, rows, infinity, 1);
    std::vector columns(postings.columns().begin(), postings.columns().end());
    std::ranges::sort(columns, {}, &Postings::Column::name);
    for (const Postings::Column& column : columns) {
      names_.insert(names_.end(), column.count, column.name);
      postings.for_each(column, [&](RowId position, double value) {
        positions_.push_back(position);
        values_.push_back(value);
      });
    }
    names_.insert(names_.end(), unroll, INT32_MAX);
  }

  // For each of those rows, the sum of term(a - b) over its columns and the given row's, in order.
  template <class Term>
  const Eigen::ArrayXd& sum_gaps(const SparseRows& table, RowId row, Term term) {
    const std::int32_t* names = names_.data();
    const RowId* positions = positions_.data();
    const double* values = values_.data();
    double* sums = sums_.setZero().data();
    const Index width = sums_.size();
    Index next = 0;
    const auto add_next = [&] {
      sums[positions[next]] += term(values[next]);
      ++next;
    };
    const auto add_before = [&](std::int32_t name) {
      while (names[next + unroll - 1] < name) {
        for (int step = 0; step < unroll; ++step) add_next();
      }
      while (names[next] < name) add_next();
    };
    table.for_each(row, [&](std::int32_t name, double own) {
      add_before(name);
      Index count = 0;
      for (; names[next + count] == name; ++count)
        shared_[count] = sums[positions[next + count]] + term(own - values[next + count]);
#pragma GCC unroll 4
      for (Index at = 0; at < width; ++at) sums[at] += term(own);
      for (Index at = 0; at < count; ++at) sums[positions[next++]] = shared_[at];
    });
    add_before(INT32_MAX);
    return sums_;
  }

 private:
  static constexpr int unroll = 8;

  std::vector<std::int32_t> names_;
  std::vector<RowId> positions_;
  std::vector<double> values_;
  Eigen::ArrayXd sums_, shared_;
};

void merge_by_sweeps(Distance kind, const SparseRows& table, const SparseRows& others,
                     const Tile& tile) {
  Sweep sweep(others, tile.columns);
  for (Index at = 0; at < std::ssize(tile.rows); ++at) {
    if (at % 32 == 31) checkpoint();
    Eigen::Map<Eigen::ArrayXd> out(tile.out + at * tile.stride, std::ssize(tile.columns));
    const auto sums = [&](auto term) -> auto& {
      return sweep.sum_gaps(table, tile.rows[at], term);
    };
    const auto square = [](double gap) { return gap * gap; };
    if (kind == Distance::euclidean) {
      out = sums(square).sqrt();
    } else if (kind == Distance::sqeuclidean) {
      out = sums(square);
    } else {
      out = sums([](double gap) { return std::abs(gap); });
    }
  }
}

// A panel repays its zeros if each of its columns holds about five entries.
bool share_few_columns(const SparseRows& table, RowIds rows) {
  Index entries = 0;
  for (const RowId row : rows) entries += table.starts[row + 1] - table.starts[row];
  return entries < 5 * std::ssize(Postings(table, rows).columns());
}

}  // namespace

void merge_sparse_rows(Distance kind, const SparseRows& table, const SparseRows& others,
                       const Tile& tile) {
  const bool sums_gaps = kind != Distance::chebyshev && kind != Distance::canberra;
  const bool sweeps = sums_gaps && share_few_columns(others, panel_rows(tile.columns, 0));
  (sweeps ? merge_by_sweeps : merge_with_panels)(kind, table, others, tile);
}

}  // namespace bosket
