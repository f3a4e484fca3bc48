#include "centers/sparse_centers.hpp"

#include "kernels/table.hpp"

namespace bosket {
namespace {

// For the formula. Starting centres are rows: they are as sparse as the data, and the ones most
// often tied.
OwnedSparseRows without_zeros(const Matrix& centers) {
  OwnedSparseRows compressed;
  std::vector<SparseEntry> entries;
  for (Index center = 0; center < centers.rows(); ++center, entries.clear(), checkpoint()) {
    for (std::int32_t column = 0; column < centers.cols(); ++column) {
      if (centers(center, column) != 0) entries.push_back({column, centers(center, column)});
    }
    compressed.append(entries);
  }
  return compressed;
}

}  // namespace

SparseCenters::SparseCenters(const SparseMetric& rows, const Matrix& centers)
    : rows_(rows),
      centers_(centers),
      stride_(round_up(centers.rows(), 8)),
      transposed_(stride_ * centers.cols()),
      squares_(centers.rows()) {
  parallel_blocks(centers.cols(), round_up(block_for(stride_), 8), [&](Index begin, Index end) {
    auto part = Matrix::Map(&transposed_[begin * stride_], end - begin, stride_);
    // A few centres at a time, which the processor can read ahead.
    for (Index first = 0; first < centers.rows(); first += 8) {
      const Index count = std::min<Index>(8, centers.rows() - first);
      part.middleCols(first, count) = centers.block(first, begin, count, end - begin).transpose();
    }
    part.rightCols(stride_ - centers.rows()).setZero();
  });
  parallel_each(centers.rows(), block_for(centers.cols()),
                [&](Index center) { squares_[center] = centers.row(center).squaredNorm(); });
}

double SparseCenters::from_product(RowId row, Label center, double product) const {
  const bool cosine = rows_.formula().kind == Distance::cosine;
  const double own = rows_.total(row), magnitude = cosine ? 1 : own + squares_[center];
  const double estimate =
      cosine ? cosine_distance(product, own, squares_[center]) : magnitude - 2 * product;
  // Where few digits cancel, the estimate is good to about ten in practice, and to the stated
  // tolerance at worst.
  const double error = expansion_error(centers_.cols());
  const double least_share = std::max(error / sparse_tolerance, 0x1p-16);
  return estimate > least_share * magnitude + underflow_error ? estimate
                                                              : exact_distance(row, center);
}

template <class Use>
void SparseCenters::for_each_row(RowIds rows, Use use) const {
  Stage stage("labelling", std::ssize(rows));
  parallel_blocks(std::ssize(rows), block_for(8 * stride_), [&](Index begin, Index end) {
    Buffer<double> values(stride_);
    for (Index at = begin; at < end; ++at) {
      kernels().sparse_products(rows_.table(), rows[at], transposed_.data(), stride_,
                                values.data());
      // The next row's rare columns are far out in memory, and can arrive meanwhile.
      const SparseRows& table = rows_.table();
      const RowId next = rows[std::min(at + 1, end - 1)];
      for (Index entry = table.starts[next]; entry < table.starts[next + 1]; ++entry) {
        for (Index center = 0; center < std::min<Index>(stride_, 256); center += 8)
          __builtin_prefetch(&transposed_[table.indices[entry] * stride_ + center]);
      }
      use(at, std::span(values));
    }
    stage.advance(end - begin);
  });
}

// A centre's key is a lower bound on its distance, less what all centres share. Those within the
// rounding of the least key go to the formula.
Buffer<Label> SparseCenters::nearest(RowIds rows) const {
  const Index count = centers_.rows();
  const bool cosine = rows_.formula().kind == Distance::cosine;
  const double error = expansion_error(centers_.cols());
  Eigen::ArrayXd offsets = Eigen::ArrayXd::Constant(stride_, infinity);
  Eigen::ArrayXd factors = Eigen::ArrayXd::Zero(stride_);
  for (Label center = 0; center < count; ++center) {
    offsets[center] = cosine ? 0 : squares_[center] * (1 - error);
    factors[center] = cosine ? 1 / std::sqrt(squares_[center]) : 2;
  }

  Buffer<Label> labels(rows.size());
  for_each_row(rows, [&](Index at, std::span<double> keys) {
    auto [best, least, second] =
        kernels().least_keys(keys.data(), offsets.data(), factors.data(), stride_);
    const double own = rows_.total(rows[at]);
    const double magnitude = cosine ? std::sqrt(own) : own + squares_[best];
    const double bound = least + 2 * error * magnitude + underflow_error;
    if (second <= bound) {
      for (Label center = 0; center < count; ++center) {
        keys[center] = keys[center] <= bound ? exact_distance(rows[at], center) : infinity;
      }
      best = std::ranges::min_element(keys) - keys.begin();
    }
    labels[at] = static_cast<Label>(best);
  });
  return labels;
}

double SparseCenters::exact_distance(RowId row, Label center) const {
  checkpoint();
  if (!is_compressed_) {  // double-checked locking: std::call_once may hang after an exception
    const std::lock_guard lock(compressing_);
    if (!compressed_metric_) {
      compressed_ = without_zeros(centers_);
      compressed_metric_.emplace(compressed_.view(), rows_.formula());
    }
    is_compressed_ = true;
  }
  return rows_.distance(row, *compressed_metric_, center);
}

void SparseCenters::distances(RowIds rows, const Label* labels, double* out) const {
  for (const RowId row : rows) {
    const Label center = *labels++;
    double product = 0;
    rows_.table().for_each(
        row, [&](Index column, double value) { product += value * centers_(center, column); });
    *out++ = from_product(row, center, product);
  }
}

void SparseCenters::all_distances(double* out) const {
  for_each_row(row_range(0, rows_.size()), [&](Index row, std::span<double> products) {
    for (Label center = 0; center < centers_.rows(); ++center) {
      out[row * centers_.rows() + center] = from_product(row, center, products[center]);
    }
  });
}

}  // namespace bosket
