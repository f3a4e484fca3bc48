#include "metric/sparse.hpp"

#include <bit>
#include <functional>

#include "kernels/table.hpp"
#include "linalg/matrix.hpp"
#include "metric/postings.hpp"
#include "metric/sparse_merge.hpp"
#include "runtime/tuning.hpp"

namespace bosket {
namespace {

// Those in which a row's length does not count, and that are 1 where no column is shared.
bool is_normalized(Distance kind) {
  return kind == Distance::cosine || kind == Distance::jaccard || kind == Distance::dice;
}

// These follow from the shared columns bit for bit.
bool is_shared_exactly(Distance kind) { return is_normalized(kind) || kind == Distance::hamming; }

// These follow from them by a difference, which may cancel.
bool is_expanded(Distance kind) {
  return kind == Distance::euclidean || kind == Distance::sqeuclidean ||
         kind == Distance::manhattan;
}

// Most distances are a sum over columns, which is total(a) + total(b) less what the columns stored
// in both rows save. Calls body(own, shared) with the two terms; `shared` is that saving, or the
// product where the distance is built on it.
template <class Body>
[[gnu::always_inline]] inline void with_terms(Distance kind, const Body& body) {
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

// The value or 0, without a branch.
double kept_if(bool keep, double value) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & -std::uint64_t{keep});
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
  return a.values.visit([&](const auto* a_values) {
    return b.values.visit([&](const auto* b_values) {
      const auto pairs = [&](auto visit) {
        Index i = a.starts[row], j = b.starts[column];
        const Index i_end = a.starts[row + 1], j_end = b.starts[column + 1];
        while (i < i_end && j < j_end) {
          const bool in_a = a.indices[i] <= b.indices[j], in_b = b.indices[j] <= a.indices[i];
          visit(kept_if(in_a, a_values[i]), kept_if(in_b, b_values[j]));
          i += in_a;
          j += in_b;
        }
        for (; i < i_end; ++i) visit(a_values[i], 0.0);
        for (; j < j_end; ++j) visit(0.0, b_values[j]);
      };
      return formula_(a.columns, std::cref(pairs));  // a copy would stall on its own stores
    });
  });
}

void SparseMetric::tile(const Tile& tile) const {
  const Distance kind = formula_.kind;
  const auto& other = static_cast<const SparseMetric&>(tile.other);
  if (!is_shared_exactly(kind) && !(is_expanded(kind) && (tile.limits || tile.for_sums))) {
    const bool has_kernel =
        is_expanded(kind) || kind == Distance::chebyshev || kind == Distance::canberra;
    if (!has_kernel || std::ssize(tile.rows) < tuning::merged_panels) return Metric::tile(tile);
    return merge_sparse_rows(kind, table_, other.table_, tile);
  }
  if (tile.columns.empty()) return;
  const Postings postings = Postings::in_one_panel(other.table_, tile.columns);
  const Index width = std::ssize(tile.columns);
  Eigen::ArrayXd sums(postings.panel_width()), padded = Eigen::ArrayXd::Ones(sums.size());
  for (Index at = 0; at < width; ++at) padded[at] = other.totals_[tile.columns[at]];
  const auto shared = sums.head(width), totals = padded.head(width);
  const double saving = kind == Distance::manhattan ? 1 : 2;
  const double share = 1 - expansion_error(table_.columns);

  for (Index at = 0; at < std::ssize(tile.rows); ++at) {
    if (at % 32 == 31) checkpoint();
    const RowId row = tile.rows[at];
    with_terms(kind, [&](auto, auto term) { postings.sum_shared(table_, row, term, sums.data()); });
    const double own = totals_[row];
    const auto both = totals + own;
    Eigen::Map<Eigen::ArrayXd> out(tile.out + at * tile.stride, width);
    if (kind == Distance::cosine) {
      kernels().cosine_distances(sums.data(), own, totals.data(), width, out.data());
    } else if (kind == Distance::jaccard) {
      out = (both - 2 * shared) / (both - shared).max(1.0);
    } else if (kind == Distance::dice) {
      out = (both - 2 * shared) / both.max(1.0);
    } else if (kind == Distance::hamming) {
      out = (both - shared) / static_cast<double>(table_.columns);
    } else if (tile.for_sums) {
      // The difference serves where it loses at most five bits.
      out = both - saving * shared;
      const auto margins = out - both / 32 - underflow_error;
      const bool cancels = margins.minCoeff() < 0;
      if (cancels) sums.head(width) = margins;
      if (kind == Distance::euclidean) out = out.sqrt();
      for (Index to = 0; cancels && to < width; ++to) {
        if (sums[to] < 0) out[to] = distance(row, other, tile.columns[to]);
      }
    } else {
      const double limit = tile.limits[at] * (kind == Distance::euclidean ? tile.limits[at] : 1);
      for (Index to = 0; to < width; ++to) {
        const double least = (own + totals[to]) * share - saving * sums[to] - underflow_error;
        out[to] = least > limit ? infinity : distance(row, other, tile.columns[to]);
      }
    }
  }
}

const SparseEmbedding* SparseMetric::sparse_embedding() const {
  return is_shared_exactly(formula_.kind) || is_expanded(formula_.kind) ? this : nullptr;
}

std::uint64_t SparseMetric::fingerprint(RowId row) const {
  std::uint64_t hash = 0;
  table_.for_each(row, [&](std::uint64_t column, double value) {
    if (value == 0) return;
    hash += Random::mix(std::bit_cast<std::uint64_t>(value) + column * 0x9e3779b97f4a7c15);
  });
  return hash;
}

// A coordinate's square is the column's term against zero. So Manhattan's distance takes roots, as
// (sqrt |a| - sqrt |b|)^2 <= |a - b|, and those that count columns take ones.
void SparseMetric::embed(RowId row, std::vector<SparseEntry>& out) const {
  const Distance kind = formula_.kind;
  const double scale = is_normalized(kind) ? 1 / std::sqrt(totals_[row]) : 1;
  const bool counts = is_shared_exactly(kind) && kind != Distance::cosine;
  out.clear();
  table_.for_each(row, [&](std::int32_t column, double value) {
    if (value == 0) return;
    if (kind == Distance::manhattan) value = std::sqrt(std::abs(value));
    out.push_back({column, counts ? scale : scale * value});
  });
}

// Between unit vectors |a - b|^2 = 2 (1 - cos). Dice's coefficient is at most the cosine, and
// Jaccard's distance d is Dice's d / (2 - d).
double SparseMetric::outer(double distance) const {
  switch (formula_.kind) {
    case Distance::euclidean:
      return distance * distance;
    case Distance::cosine:
    case Distance::dice:
      return 2 * distance;
    case Distance::jaccard:
      return distance < 1 ? 2 * distance / (2 - distance) : 2;
    case Distance::hamming:
      return distance * static_cast<double>(table_.columns);
    default:
      return distance;
  }
}

std::optional<double> SparseMetric::disjoint_distance() const {
  return is_normalized(formula_.kind) ? std::optional(1.0) : std::nullopt;
}

}  // namespace bosket
