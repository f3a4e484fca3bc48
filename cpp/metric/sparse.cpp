#include "metric/sparse.hpp"

#include <bit>

namespace bosket {
namespace {

// The entries of a few rows, looked up by column: a chained hash table whose size follows the
// entries and not the number of columns.
class InvertedIndex {
 public:
  InvertedIndex(const SparseRows& table, RowIds rows) {
    Index count = 0;
    for (const RowId row : rows) count += table.starts[row + 1] - table.starts[row];
    entries_.reserve(count);
    shift_ = 64 - std::bit_width<std::size_t>(4 * count + 1);
    heads_.assign(Index{1} << (64 - shift_), none);
    for (std::int32_t position = 0; position < std::ssize(rows); ++position) {
      table.for_each(rows[position], [&](std::int32_t column, double value) {
        Index& head = heads_[bucket(column)];
        entries_.push_back({column, position, value, head});
        head = std::ssize(entries_) - 1;
      });
    }
  }

  // Calls visit(position, value) for each row that stores the column.
  template <class Visit>
  void for_each(std::int32_t column, Visit visit) const {
    for (Index at = heads_[bucket(column)]; at != none; at = entries_[at].next) {
      if (entries_[at].column == column) visit(entries_[at].position, entries_[at].value);
    }
  }

 private:
  struct Entry {
    std::int32_t column;
    std::int32_t position;
    double value;
    Index next;
  };
  static constexpr Index none = -1;

  Index bucket(std::uint64_t column) const { return column * 0x9e3779b97f4a7c15 >> shift_; }

  int shift_;
  Buffer<Index> heads_;
  Buffer<Entry> entries_;
};

// Most distances are a sum over columns, which is total(a) + total(b) less what the columns stored
// in both rows save. Calls body(own, shared) with the two terms; `shared` is that saving, or the
// product where the distance is built on it.
template <class Body>
void with_terms(Distance kind, Body body) {
  const auto present = [](double a) -> double { return a != 0; };
  if (kind == Distance::manhattan) {
    body([](double a) { return std::abs(a); },
         [](double a, double b) { return std::abs(a) + std::abs(b) - std::abs(a - b); });
  } else if (kind == Distance::hamming) {
    body(present, [&](double a, double b) { return present(a) + present(b) - (a != b); });
  } else if (kind == Distance::jaccard || kind == Distance::dice) {
    body(present, [&](double a, double b) { return present(a) * present(b); });
  } else {
    body([](double a) { return a * a; }, [](double a, double b) { return a * b; });
  }
}

}  // namespace

SparseMetric::SparseMetric(SparseRows table, Formula formula)
    : table_(table), formula_(formula), totals_(table.rows) {
  with_terms(formula.kind, [&](auto own, auto) {
    parallel_each(table.rows, 1024, [&](Index row) {
      double total = 0;
      table.for_each(row, [&](Index, double value) { total += own(value); });
      totals_[row] = total;
    });
  });
  if (formula.kind != Distance::cosine) return;
  for (Index row = 0; row < table.rows; ++row) require_direction(totals_[row], row);
}

double SparseMetric::distance(RowId row, const Metric& other, RowId column) const {
  const SparseRows &a = table_, &b = static_cast<const SparseMetric&>(other).table_;
  return formula_(a.columns, [&](auto visit) {
    Index i = a.starts[row], j = b.starts[column];
    const Index i_end = a.starts[row + 1], j_end = b.starts[column + 1];
    while (i < i_end && j < j_end) {
      const bool in_a = a.indices[i] <= b.indices[j], in_b = b.indices[j] <= a.indices[i];
      visit(a.values[i] * in_a, b.values[j] * in_b);
      i += in_a;
      j += in_b;
    }
    for (; i < i_end; ++i) visit(a.values[i], 0.0);
    for (; j < j_end; ++j) visit(0.0, b.values[j]);
  });
}

void SparseMetric::tile(const Tile& tile) const {
  const Distance kind = formula_.kind;
  // These four follow from the shared columns bit for bit; three more can be ruled out by them.
  const bool exact = kind == Distance::cosine || kind == Distance::jaccard ||
                     kind == Distance::dice || kind == Distance::hamming;
  const bool filtered =
      tile.limits &&
      (kind == Distance::euclidean || kind == Distance::sqeuclidean || kind == Distance::manhattan);
  if (!exact && !filtered) return Metric::tile(tile);

  const auto& other = static_cast<const SparseMetric&>(tile.other);
  const InvertedIndex inverted(other.table_, tile.columns);
  const double rounding = expansion_error(table_.columns);
  for (Index at = 0; at < std::ssize(tile.rows); ++at) {
    const RowId row = tile.rows[at];
    double* out = tile.out + at * tile.stride;
    std::fill_n(out, tile.columns.size(), 0.0);
    with_terms(kind, [&](auto, auto shared) {
      table_.for_each(row, [&](std::int32_t column, double a) {
        inverted.for_each(column, [&](Index position, double b) { out[position] += shared(a, b); });
      });
    });

    for (const RowId column : tile.columns) {
      const double shared = *out, both = totals_[row] + other.totals_[column];
      if (kind == Distance::cosine) {
        *out++ = cosine_distance(shared, totals_[row], other.totals_[column]);
      } else if (kind == Distance::jaccard) {
        *out++ = (both - 2 * shared) / std::max(both - shared, 1.0);
      } else if (kind == Distance::dice) {
        *out++ = (both - 2 * shared) / std::max(both, 1.0);
      } else if (kind == Distance::hamming) {
        *out++ = (both - shared) / static_cast<double>(table_.columns);
      } else {
        const double least = both * (1 - rounding) - (kind == Distance::manhattan ? 1 : 2) * shared;
        const double limit = tile.limits[at] * (kind == Distance::euclidean ? tile.limits[at] : 1);
        *out++ = least - underflow_error > limit ? infinity : distance(row, other, column);
      }
    }
  }
}

}  // namespace bosket
