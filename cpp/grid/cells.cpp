#include "grid/cells.hpp"

#include "base/rounding.hpp"
#include "graph/concurrent_union_find.hpp"

namespace bosket {
namespace {

// Sorted cells are a trie of their coordinates. A search enters only the branches that exist, so a
// box of 3^d places costs no more than the cells near it.
class BoxSearch {
 public:
  explicit BoxSearch(Cells cells) : cells_(cells) {}

  // Calls visit(cell), in order, for the cells with 0 <= coordinate - low(axis) < side on all axes.
  template <class Low, class Visit>
  void for_each(const Low& low, Index side, const Visit& visit) {
    const auto enter = [&](Index axis, Index begin, Index end) {
      begin = cells_.first_not(begin, end, [&](auto cell) { return cell[axis] < low(axis); });
      pending_.push_back({axis, begin, end});
    };
    const auto inside = [&](Index cell) {
      for (Index axis = 0; axis < cells_.dimensions; ++axis) {
        const Index offset = cells_[cell][axis] - low(axis);
        if (offset < 0 || offset >= side) return false;
      }
      return true;
    };
    enter(0, 0, cells_.count);
    while (!pending_.empty()) {
      if (++steps_ % light_block == 0) checkpoint();
      const auto [axis, begin, end] = pending_.back();
      if (begin == end || cells_[begin][axis] >= low(axis) + side) {
        pending_.pop_back();
      } else if (axis + 1 == cells_.dimensions || begin + 1 == end) {
        if (inside(pending_.back().begin++)) visit(begin);
      } else {
        const Coordinate here = cells_[begin][axis];
        const Index next =
            cells_.first_not(begin + 1, end, [&](auto cell) { return cell[axis] == here; });
        pending_.back().begin = next;
        enter(axis + 1, begin, next);
      }
    }
  }

 private:
  struct Branch {  // cells that agree on the axes before this one
    Index axis, begin, end;
  };

  Cells cells_;
  std::vector<Branch> pending_;
  Index steps_ = 0;
};

Index search_block(Cells cells) { return block_for(64 * cells.dimensions); }

void join_faces(Cells cells, Index cell, std::vector<Coordinate>& next,
                ConcurrentUnionFind& groups) {
  next.assign(cells[cell].begin(), cells[cell].end());
  for (Coordinate& coordinate : next) {
    ++coordinate;
    if (const CellId other = cells.find(next); other != no_cell) groups.join(cell, other);
    --coordinate;
  }
}

}  // namespace

Buffer<CellId> find_cells(Cells cells, Cells wanted) {
  Buffer<CellId> places(wanted.count);
  parallel_each(wanted.count, [&](Index at) { places[at] = cells.find(wanted[at]); });
  return places;
}

Buffer<Label> connect_cells(Cells cells, bool corners) {
  Stage stage("joining cells", cells.count);
  ConcurrentUnionFind groups(cells.count);
  parallel_blocks(cells.count, search_block(cells), [&](Index begin, Index end) {
    BoxSearch search(cells);
    std::vector<Coordinate> scratch;
    for (Index cell = begin; cell < end; ++cell) {
      if (corners) {
        search.for_each([&](Index axis) { return Index{cells[cell][axis]} - 1; }, 3,
                        [&](Index other) { groups.join(cell, other); });
      } else {
        join_faces(cells, cell, scratch, groups);
      }
    }
    stage.advance(end - begin);
  });
  Buffer<Label> labels(cells.count);
  Label count = 0;
  serial_each(cells.count, [&](Index cell) {
    const RowId first = groups.find(cell);
    labels[cell] = first == cell ? count++ : labels[first];
  });
  return labels;
}

Buffer<CellId> heaviest_neighbors(Cells cells, std::span<const double> weights, Cells wanted) {
  Buffer<CellId> found(wanted.count);
  parallel_blocks(wanted.count, search_block(cells), [&](Index begin, Index end) {
    BoxSearch search(cells);
    for (Index at = begin; at < end; ++at) {
      CellId best = no_cell;
      search.for_each([&](Index axis) { return Index{wanted[at][axis]} - 1; }, 3,
                      [&](Index cell) {
                        // Sums of real weights that differ only by their rounding are tied.
                        if (best == no_cell || weights[cell] > weights[best] * (1 + tie_tolerance))
                          best = cell;
                      });
      found[at] = best;
    }
  });
  return found;
}

Buffer<double> filter_cells(Cells cells, std::span<const double> values, Filter filter,
                            Cells wanted) {
  Stage stage("wavelet transform", wanted.count);
  Buffer<double> filtered(wanted.count);
  parallel_blocks(wanted.count, search_block(cells), [&](Index begin, Index end) {
    BoxSearch search(cells);
    for (Index at = begin; at < end; ++at) {
      const auto low = [&](Index axis) { return filter.step * wanted[at][axis] + filter.first; };
      CompensatedSum sum;
      search.for_each(low, std::ssize(filter.taps), [&](Index cell) {
        double term = values[cell];
        for (Index axis = 0; axis < cells.dimensions; ++axis) {
          term *= filter.taps[cells[cell][axis] - low(axis)];
        }
        sum += term;
      });
      filtered[at] = sum.value();
    }
    stage.advance(end - begin);
  });
  return filtered;
}

}  // namespace bosket
