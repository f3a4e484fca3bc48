#include "metric/dense.hpp"

#include "kernels/table.hpp"
#include "runtime/parallel.hpp"

namespace bosket {

Matrix whiten(DenseRows rows, std::span<const double> origin, const Matrix& transform) {
  const Index columns = rows.columns;
  Matrix panel = Matrix::Zero(columns, round_up(columns, 8)), whitened(rows.rows, columns);
  panel.leftCols(columns) = transform;
  const Index block = round_up(block_for(columns * columns), 8);
  parallel_blocks(rows.rows, block, [&](Index begin, Index end) {
    Matrix centred(end - begin, columns);
    kernels().gather_rows(rows, row_range(begin, end), centred.data());
    centred.rowwise() -= Eigen::RowVectorXd::Map(origin.data(), columns);
    kernels().distance_tile({.kind = Distance::dot,
                             .dimensions = columns,
                             .rows = centred.data(),
                             .row_count = end - begin,
                             .columns = {panel.data(), panel.cols()},
                             .column_count = columns,
                             .out = &whitened(begin, 0),
                             .out_stride = columns});
  });
  return whitened;
}

}  // namespace bosket
