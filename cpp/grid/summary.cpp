#include "grid/summary.hpp"

namespace bosket {
namespace {

double range_or_one(const Summary& summary) {
  return summary.maximum > summary.minimum ? summary.maximum - summary.minimum : 1;
}

void widen(Summary& summary, double low, double high) {
  summary.minimum = std::min(summary.minimum, low);
  summary.maximum = std::max(summary.maximum, high);
}

}  // namespace

Summary summarize_range(DenseRows rows, Weights weights, Index column, double low, double high) {
  // Folds the values in the range into a Total with add(total, value, weight), block by block.
  const auto fold = [&]<class Total>(Total start, const auto& add, const auto& merge) {
    const auto part = [&](Index begin, Index end) {
      return rows.values.visit([&](const auto* values) {
        Total total = start;
        for (Index row = begin; row < end; ++row) {
          const double value = values[row * rows.columns + column];
          if (value >= low && value <= high && weights[row] > 0) add(total, value, weights[row]);
        }
        return total;
      });
    };
    return parallel_reduce(rows.rows, light_block, part, merge);
  };
  Summary summary = fold(
      Summary(), [](Summary& total, double value, double) { widen(total, value, value); },
      [](Summary& total, const Summary& part) { widen(total, part.minimum, part.maximum); });

  struct Powers {
    double weight = 0, first = 0, second = 0;
  };
  const double range = range_or_one(summary);
  const Powers sums = fold(
      Powers(),
      [&](Powers& total, double value, double weight) {
        const double place = (value - summary.minimum) / range;
        total.weight += weight;
        total.first += weight * place;
        total.second += weight * place * place;
      },
      [](Powers& total, const Powers& part) {
        total = {total.weight + part.weight, total.first + part.first, total.second + part.second};
      });
  const double mean = sums.first / sums.weight;
  summary.rise = mean * range;
  summary.second = std::max(sums.second / sums.weight - mean * mean, 0.0);
  return summary;
}

// A column is one task, so that each cell sees its rows in order on any number of threads.
std::vector<Summary> summarize_cells(DenseRows rows, Weights weights,
                                     std::span<const CellId> cell_of_row,
                                     std::span<const double> cell_weights) {
  const Index count = std::ssize(cell_weights);
  std::vector<Summary> summaries(rows.columns * count);
  Stage stage("summarising cells", rows.columns);
  parallel_for(rows.columns, [&](Index column) {
    Summary* cells = summaries.data() + column * count;
    const auto each_row = [&](const auto& add) {
      rows.values.visit([&](const auto* values) {
        serial_each(rows.rows, [&](Index row) {
          if (cell_of_row[row] == no_cell || weights[row] == 0) return;
          add(cells[cell_of_row[row]], values[row * rows.columns + column], weights[row]);
        });
      });
    };
    each_row([](Summary& cell, double value, double) { widen(cell, value, value); });
    each_row([](Summary& cell, double value, double weight) {
      cell.rise += weight * (value - cell.minimum);
    });
    for (Index cell = 0; cell < count; ++cell) cells[cell].rise /= cell_weights[cell];
    each_row([](Summary& cell, double value, double weight) {
      const double offset = (value - cell.minimum - cell.rise) / range_or_one(cell);
      const double square = weight * offset * offset;
      cell.second += square;
      cell.third += square * offset;
      cell.fourth += square * offset * offset;
    });
    for (Index cell = 0; cell < count; ++cell) {
      for (const auto moment : {&Summary::second, &Summary::third, &Summary::fourth}) {
        cells[cell].*moment /= cell_weights[cell];
      }
    }
    stage.advance();
  });
  return summaries;
}

}  // namespace bosket
