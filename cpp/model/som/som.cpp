#include "model/som/som.hpp"

#include <numbers>

#include "centers/assignment.hpp"
#include "kernels/table.hpp"

namespace bosket {
namespace {

// The Gaussian neighbourhood, as the product of a factor down the lattice and one across.
class Neighborhood {
 public:
  Neighborhood(const Lattice& lattice, double width)
      : shift_(lattice.hexagonal), down_(lattice.rows), across_(2 * lattice.columns) {
    const auto fade = [&](double gap) { return std::exp(-0.5 * (gap / width) * (gap / width)); };
    const double row_height = lattice.hexagonal ? std::numbers::sqrt3 / 2 : 1;
    for (Index at = 0; at < std::ssize(down_); ++at) down_[at] = fade(at * row_height);
    for (Index at = 0; at < std::ssize(across_); at += 2 - shift_) across_[at] = fade(at * 0.5);
  }

  double down(Index row, Index other_row) const { return down_[std::abs(row - other_row)]; }
  double across(Index row, Index column, Index other_row, Index other_column) const {
    return across_[std::abs(2 * (column - other_column) + shift_ * (row % 2 - other_row % 2))];
  }

 private:
  Index shift_;
  std::vector<double> down_;
  std::vector<double> across_;  // by half steps
};

// For each neuron, the sum of all neurons' values times the neighbourhood: across, then down.
Matrix smooth(const Matrix& values, const Lattice& lattice, const Neighborhood& near) {
  Matrix smoothed = Matrix::Zero(values.rows(), values.cols());
  const Index shifts = lattice.hexagonal ? 2 : 1;
  parallel_for(lattice.columns * shifts, [&](Index task) {
    const Index column = task / shifts, first_row = task % shifts;
    Eigen::RowVectorXd line(values.cols());
    for (Index source = 0; source < lattice.rows; ++source) {
      if (lattice.size() * values.cols() > light_block) checkpoint();
      line.setZero();
      for (Index at = 0; at < lattice.columns; ++at) {
        line +=
            near.across(first_row, column, source, at) * values.row(source * lattice.columns + at);
      }
      for (Index row = first_row; row < lattice.rows; row += shifts) {
        smoothed.row(row * lattice.columns + column) += near.down(row, source) * line;
      }
    }
  });
  return smoothed;
}

// Measured from a point among the rows, the sums lose no digits to a column's offset.
struct VoronoiSums {
  Eigen::RowVectorXd origin;  // the mean of the rows of the first neuron that wins the most
  Matrix sums;  // for each neuron, the sum of the offsets of the rows it wins, then their weight
};

VoronoiSums voronoi_sums(const Observations& data, const Assignment& winners, Index neurons) {
  const Index dimensions = data.dimensions();
  const ClusterSums sums(data, neurons, winners.labels().data());
  Matrix won(neurons, dimensions + 1);
  won << sums.means(), Vector::Ones(neurons);
  const Label heaviest =
      std::ranges::max(row_range(0, neurons), {}, [&](Label at) { return sums.weight(at); });
  const Eigen::RowVectorXd origin = won.row(heaviest).head(dimensions);
  for (Label neuron = 0; neuron < neurons; ++neuron) {
    won.row(neuron).head(dimensions) -= origin;
    won.row(neuron) *= sums.weight(neuron);
  }
  return {origin, won / sums.weight(heaviest)};
}

}  // namespace

Matrix train_batch(const Observations& data, const Lattice& lattice, Matrix neurons,
                   std::span<const double> widths) {
  Stage stage("epochs", std::ssize(widths));
  Assignment winners(data, neurons);
  for (const double width : widths) {
    winners.update(neurons);
    const VoronoiSums won = voronoi_sums(data, winners, lattice.size());
    const Matrix sums = smooth(won.sums, lattice, {lattice, width});
    for (Index at = 0; at < lattice.size(); ++at) {
      // A neuron that every winner's neighbourhood has all but left stays where it is.
      const double weight = sums(at, neurons.cols());
      if (weight > 1e-100)
        neurons.row(at) = won.origin + sums.row(at).head(neurons.cols()) / weight;
    }
    stage.advance();
  }
  return neurons;
}

Matrix train_online(const Observations& data, const Lattice& lattice, const Matrix& neurons,
                    OnlineSchedule schedule) {
  const Index count = lattice.size(), dimensions = neurons.cols(), stride = round_up(count, 16);
  Matrix panel = Matrix::Zero(dimensions, stride);
  panel.leftCols(count) = neurons.transpose();
  Buffer<double> pulls(count);

  Stage stage("rows", data.size());
  for (RowId row = 0; row < data.size(); ++row, stage.advance()) {
    checkpoint();
    const Matrix point = data.take({&row, 1});
    const Index winner =
        kernels().nearest_in_panel(point.data(), dimensions, {panel.data(), stride}, count);
    const Index top = winner / lattice.columns, left = winner % lattice.columns;

    const double decay = 1 / (1 + schedule.seen / schedule.half_life), weight = data.weights[row];
    const Neighborhood near(
        lattice, schedule.last_width + (schedule.first_width - schedule.last_width) * decay);
    double* pull = pulls.data();
    for (Index down = 0; down < lattice.rows; ++down) {
      for (Index across = 0; across < lattice.columns; ++across, ++pull) {
        *pull = schedule.rate * decay * near.down(down, top) * near.across(down, across, top, left);
        if (weight != 1) *pull = 1 - std::pow(1 - *pull, weight);
      }
    }
    kernels().pull_points(point.data(), pulls.data(), {panel.data(), dimensions, count, stride});
    schedule.seen += weight;
  }
  return panel.leftCols(count).transpose();
}

}  // namespace bosket
