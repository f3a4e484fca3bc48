#include "grid/occupancy.hpp"

#include <cmath>

#include "runtime/tuning.hpp"

namespace bosket {
namespace {

class Ruler {
 public:
  explicit Ruler(const Axis& axis) : axis_(axis), width_((axis.high - axis.low) / axis.cells) {}

  Index column() const { return axis_.column; }
  Index cells() const { return width_ > 0 ? axis_.cells : 1; }
  bool covers(double value) const { return value >= axis_.low && value <= axis_.high; }

  Coordinate covered_cell(double value) const {
    return width_ > 0 ? std::min((value - axis_.low) / width_, axis_.cells - 1.0) : 0;
  }

  // farthest_cell for a value that is out of reach.
  Coordinate cell(double value) const {
    if (covers(value)) return covered_cell(value);
    const double place = std::floor((value - axis_.low) / width_);
    if (!(std::abs(place) < farthest_cell)) return farthest_cell;
    return value < axis_.low ? std::min(place, -1.0) : std::max<double>(place, axis_.cells);
  }

 private:
  Axis axis_;
  double width_;
};

// Numbers cells in the order of their first appearance, by open addressing.
class CellNumbers {
 public:
  explicit CellNumbers(Index dimensions) : dimensions_(dimensions), slots_(64, no_cell) {}

  Cells cells() const { return {coordinates_.data(), count_, dimensions_}; }

  CellId number(std::span<const Coordinate> cell) {
    if (2 * count_ >= std::ssize(slots_)) {
      slots_.assign(4 * slots_.size(), no_cell);
      serial_each(count_, [&](Index known) { slot(cells()[known]) = known; });
    }
    CellId& found = slot(cell);
    if (found == no_cell) {
      found = count_++;
      coordinates_.insert(coordinates_.end(), cell.begin(), cell.end());
    }
    return found;
  }

 private:
  CellId& slot(std::span<const Coordinate> cell) {
    std::uint64_t hash = 0;
    for (const Coordinate coordinate : cell) {
      hash = (hash + coordinate) * 0x9e3779b97f4a7c15;
      hash ^= hash >> 32;
    }
    for (;; ++hash) {
      CellId& found = slots_[hash & (slots_.size() - 1)];
      if (found == no_cell || std::ranges::equal(cells()[found], cell)) return found;
    }
  }

  Index dimensions_;
  Index count_ = 0;
  std::vector<CellId> slots_;
  std::vector<Coordinate> coordinates_;
};

// The number of cells in the box if an array of them is cheap beside the rows, and else 0.
Index dense_size(std::span<const Ruler> rulers, Index rows) {
  double size = 1;
  for (const Ruler& ruler : rulers) size *= ruler.cells();
  return size <= 1 << 22 && size / rows < tuning::hashed_grid ? size : 0;
}

// Each row's place in that array, or no_cell if it lies outside the box.
void place_in_box(DenseRows rows, std::span<const Ruler> rulers, Buffer<CellId>& places) {
  rows.values.visit([&](const auto* values) {
    parallel_each(rows.rows, [&](Index row) {
      Index place = 0;
      for (const Ruler& ruler : rulers) {
        const double value = values[row * rows.columns + ruler.column()];
        if (!ruler.covers(value)) {
          place = no_cell;
          break;
        }
        place = place * ruler.cells() + ruler.covered_cell(value);
      }
      places[row] = place;
    });
  });
}

}  // namespace

// Cells first get provisional numbers: those of a small box by arithmetic, and all others by
// hashing. The two sets are then merged in order.
Occupancy occupy(DenseRows rows, Weights weights, std::span<const Axis> axes) {
  const std::vector<Ruler> rulers(axes.begin(), axes.end());
  const Index dimensions = std::ssize(rulers), dense = dense_size(rulers, rows.rows);
  Buffer<CellId> numbers(rows.rows);
  if (dense > 0) place_in_box(rows, rulers, numbers);

  CellNumbers hashed(dimensions);
  std::vector<double> totals(dense);
  std::vector<Coordinate> cell(dimensions);
  Stage stage("counting rows", rows.rows);
  for (Index first = 0, block = block_for(dimensions); first < rows.rows; first += block) {
    checkpoint();
    stage.advance(block);
    for (Index row = first; row < std::min(first + block, rows.rows); ++row) {
      if (dense == 0 || numbers[row] == no_cell) {
        std::ranges::transform(rulers, cell.begin(), [&](const Ruler& ruler) {
          return ruler.cell(rows(row, ruler.column()));
        });
        const bool reached = std::ranges::find(cell, farthest_cell) == cell.end();
        numbers[row] = reached ? dense + hashed.number(cell) : no_cell;
        if (!reached) continue;
        totals.resize(dense + hashed.cells().count);
      }
      totals[numbers[row]] += weights[row];
    }
  }

  const Cells others = hashed.cells();
  Buffer<RowId> order = row_range(0, others.count);
  Index comparisons = 0;
  std::ranges::sort(order, [&](RowId a, RowId b) {
    if (++comparisons % light_block == 0) checkpoint();
    return std::ranges::lexicographical_compare(others[a], others[b]);
  });

  Occupancy result;
  const Index occupied = std::ranges::count_if(totals, [](double total) { return total > 0; });
  result.coordinates.resize(occupied * dimensions);
  result.weights.resize(occupied);
  std::vector<CellId> renumbered(totals.size(), no_cell);
  CellId count = 0;
  const auto keep = [&](Index number, std::span<const Coordinate> coordinates) {
    if (!(totals[number] > 0)) return;
    std::ranges::copy(coordinates, &result.coordinates[count * dimensions]);
    result.weights[count] = totals[number];
    renumbered[number] = count++;
  };
  auto next = order.begin();
  std::ranges::fill(cell, 0);
  for (Index place = 0; place < dense; ++place) {
    for (; next != order.end() && std::ranges::lexicographical_compare(others[*next], cell);
         ++next) {
      keep(dense + *next, others[*next]);
    }
    keep(place, cell);
    for (Index axis = dimensions - 1; axis >= 0 && ++cell[axis] == rulers[axis].cells(); --axis) {
      cell[axis] = 0;
    }
  }
  serial_each(order.end() - next, [&](Index at) { keep(dense + next[at], others[next[at]]); });

  parallel_each(rows.rows, [&](Index row) {
    if (numbers[row] != no_cell) numbers[row] = renumbered[numbers[row]];
  });
  result.cell_of_row = std::move(numbers);
  return result;
}

}  // namespace bosket
