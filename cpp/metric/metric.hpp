// What every algorithm knows of the data: rows, and the distances between them.
#pragma once

#include <cmath>
#include <memory>
#include <typeinfo>

#include "base/random.hpp"
#include "base/rounding.hpp"
#include "kernels/leaf_scan.hpp"
#include "runtime/parallel.hpp"

namespace bosket {

using kernel::Norm;

class Metric;

// A request for the distances from some rows of a metric to some rows of `other`.
struct Tile {
  RowIds rows;
  const Metric& other;
  RowIds columns;
  double* out;  // row-major
  Index stride;
  // Optional, one for each of `rows`. A distance above its limit may be given as infinity.
  const double* limits = nullptr;
  // Whether the last bits are free, as they are where distances go into an index's value.
  bool for_sums = false;

  // Writes distance(row, column) for each pair.
  template <class Function>
  void fill(Function distance) const {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t column = 0; column < columns.size(); ++column) {
        out[row * stride + column] = distance(rows[row], columns[column]);
      }
    }
  }
};

// Reduced distances (kernels/leaf_scan.hpp) that enclose a distance: pairs up to `inner` are within
// it, and pairs past `outer` are not.
struct ReducedBounds {
  double inner;
  double outer;
};

// Coordinates whose norm brackets a metric, so that trees and float32 filters can serve it.
class Embedding {
 public:
  virtual Norm norm() const = 0;
  virtual Index dimensions() const = 0;

  // Writes the coordinates of the given rows, row-major.
  virtual void embed(RowIds rows, double* out) const = 0;

  virtual ReducedBounds reduced_bounds(double distance) const = 0;

  // Whether the distance is the reduced distance itself or its square root, bit for bit. Bands then
  // have no width.
  enum class Fit { loose, equal, root };
  virtual Fit fit() const { return Fit::loose; }

 protected:
  ~Embedding() = default;
};

struct SparseEntry {
  std::int32_t column;
  double value;
};

// Sparse coordinates whose squared Euclidean distance bounds a metric from below, so that an
// inverted index can serve it.
class SparseEmbedding {
 public:
  // Replaces `out` by an entry for each column in which the row is not zero, in order.
  virtual void embed(RowId row, std::vector<SparseEntry>& out) const = 0;

  // Pairs within a distance are within this, but for rounding in proportion to their squares.
  virtual double outer(double distance) const = 0;

  // The distance from a row that is not zero to those that share no column with it, if it is fixed.
  virtual std::optional<double> disjoint_distance() const = 0;

 protected:
  ~SparseEmbedding() = default;
};

// A set of rows with a distance. `other` is the set itself, or one that `accepts` allows: new rows
// look at the training rows that way.
class Metric {
 public:
  virtual ~Metric() = default;

  virtual Index size() const = 0;
  // What two metrics of one class must share: a kind, a parameter and a width.
  using Signature = std::tuple<int, double, Index>;
  virtual Signature signature() const { return {}; }
  virtual bool accepts(const Metric& other) const {
    return typeid(other) == typeid(*this) && other.signature() == signature();
  }

  virtual double distance(RowId row, const Metric& other, RowId column) const = 0;

  // The same bits as `distance`, faster. Meant for up to a few hundred columns.
  virtual void tile(const Tile& tile) const {
    tile.fill([&, pairs = 0](RowId row, RowId column) mutable {
      if (++pairs % 32 == 0) checkpoint();  // one pair may take a power in each of many columns
      return distance(row, tile.other, column);
    });
  }

  // A metric has one of the two at most.
  virtual const Embedding* embedding() const { return nullptr; }
  virtual const SparseEmbedding* sparse_embedding() const { return nullptr; }
  bool is_embedded() const { return embedding() || sparse_embedding(); }

  // A hash of the row as it was given, if the metric is embedded.
  virtual std::uint64_t fingerprint(RowId) const { return 0; }
};

// The terms are added, so that none waits for another.
inline std::uint64_t fingerprint_of(const DenseRows& table, Index row) {
  return table.values.visit([&](const auto* values) {
    std::uint64_t hash = 0, key = 0;
    for (const double value : std::span(values + row * table.columns, table.columns)) {
      hash += Random::mix(std::bit_cast<std::uint64_t>(value + 0.0) + (key += 0x9e3779b97f4a7c15));
    }
    return hash;
  });
}

// The length that a reduced distance stands for, and back.
inline double length_of(Norm norm, double reduced) {
  return norm == Norm::l2 ? std::sqrt(reduced) : reduced;
}
inline double reduce(Norm norm, double length) {
  return norm == Norm::l2 ? length * std::abs(length) : length;
}

}  // namespace bosket
