#include "metric/float32_frame.hpp"

#include <algorithm>

#include "kernels/table.hpp"

namespace bosket {
namespace {

double median(std::vector<double>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

Matrix embedded_sample(const Metric& metric, Index count) {
  std::vector<RowId> rows(std::min(count, metric.size()));
  for (Index at = 0; at < std::ssize(rows); ++at) {
    rows[at] = static_cast<RowId>(at * metric.size() / std::ssize(rows));
  }
  Matrix sample(rows.size(), metric.embedding()->dimensions());
  metric.embedding()->embed(rows, sample.data());
  return sample;
}

// Medians, so that a few sentinel values do not move the frame.
Float32Frame::Float32Frame(const Matrix& sample) : origin(sample.cols()) {
  const Index step = divide_up(sample.rows(), 31);
  std::vector<double> values;
  for (Index column = 0; column < sample.cols(); ++column) {
    values.clear();
    for (Index row = 0; row < sample.rows(); row += step) values.push_back(sample(row, column));
    origin[column] = median(values);
  }
  values.clear();
  for (Index row = 0; row < sample.rows(); row += step) {
    const double reach = (sample.row(row) - origin.transpose()).cwiseAbs().maxCoeff();
    if (reach > 0) values.push_back(reach);
  }
  if (!values.empty()) scale = std::ldexp(1.0, -std::clamp(std::ilogb(median(values)), -500, 500));
}

void Float32Frame::convert(const double* embedded, Index count, float* out,
                           float* squared_lengths) const {
  kernels().to_float32(embedded, count, origin.size(), origin.data(), scale, out, squared_lengths);
}

}  // namespace bosket
