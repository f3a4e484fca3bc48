#include "kernels/nearest_center.hpp"

#include <algorithm>

#include "kernels/rows.hpp"
#include "kernels/simd.hpp"

namespace bosket::kernel {
namespace {

using Floats = Vec<float>;
using Ints = Vec<std::int32_t>;
constexpr int width = lanes<float>;

constexpr float unbounded = std::numeric_limits<float>::infinity();

// Factors that push a float32 result past its own rounding, and past that of the float64 formula.
constexpr float up = 1 + 0x1p-21f;
constexpr float down = 1 - 0x1p-21f;

// A key is a lower bound on a squared distance whose last bits are replaced by the slot's place in
// its group. Keys order as integers, so one minimum finds both the value and the slot. (Negative
// ones order wrongly among themselves, but two of them leave the row doubtful in any case.)
struct TwoLeast {
  Ints first = splat(INT32_MAX);
  Ints second = splat(INT32_MAX);

  void insert(Ints keys) {
    second = min(second, max(first, keys));
    first = min(first, keys);
  }
};

// A tournament over the lanes of `Count` rows, all played at once: each row keeps width / Count
// lanes of the result.
template <int Count>
[[gnu::always_inline]] inline TwoLeast across_lanes(const TwoLeast* rows) {
  if constexpr (Count == 1) {
    return *rows;
  } else {
    const TwoLeast a = across_lanes<Count / 2>(rows), b = across_lanes<Count / 2>(rows + Count / 2);
    TwoLeast merged{
        alternate_lanes<0>(a.first, b.first),
        min(alternate_lanes<0>(a.second, b.second), alternate_lanes<1>(a.second, b.second))};
    merged.insert(alternate_lanes<1>(a.first, b.first));
    return merged;
  }
}

// The sums over the lanes of `Count` rows, likewise.
template <int Count>
[[gnu::always_inline]] inline Floats across_lanes(const Floats* rows) {
  if constexpr (Count == 1) {
    return *rows;
  } else {
    const Floats a = across_lanes<Count / 2>(rows), b = across_lanes<Count / 2>(rows + Count / 2);
    return alternate_lanes<0>(a, b) + alternate_lanes<1>(a, b);
  }
}

template <class T>
[[gnu::always_inline]] inline Vec<T> gather(const T* from, const std::int32_t* places) {
  Vec<T> values;
  unrolled<width>([&](int lane) { values[lane] = from[places[lane]]; });
  return values;
}

// A comparison sets every bit of a true lane, which spells NaN.
Mask lanes_where(Ints comparison) {
  return at_most(Floats(comparison), Floats{}) ^ first_bits(width);
}

// Row numbers within a block, with room to pad the last vector.
struct RowList {
  Index count = 0;
  alignas(64) std::int32_t rows[center_block + width];

  void append(Index first, Mask members) {
#if defined(__AVX512F__)
    const Ints numbers = lane_numbers<std::int32_t>() + int(first);
    store(rows + count, Ints(_mm512_maskz_compress_epi32(members, __m512i(numbers))));
    count += std::popcount(members);
#else
    if (!members) return;
    unrolled<width>([&](int lane) {
      rows[count] = static_cast<std::int32_t>(first + lane);
      count += members >> lane & 1;
    });
#endif
  }
};

// One call's work. `Dimensions` is an Index, or a constant for very short rows.
template <class Dimensions>
class Block {
 public:
  Block(const CenterSlots& centers, const BoundedRows& rows, Dimensions dimensions)
      : centers_(centers),
        rows_(rows),
        dimensions_(dimensions),
        padded_(round_up(rows.count, slot_run)),
        place_mask_(static_cast<int>(std::bit_ceil<std::size_t>(centers.group_size)) - 1) {}

  void reassign(Reassigned& out) {
    // A row's own group comes first: it tightens the upper bound, which then rules out most others.
    const RowList active = loosen_bounds();
    if (centers_.groups == 1) {
      visit_group(0, active);
    } else {
      for (Index group = 0; group < centers_.groups; ++group) visit_group(group, owned_by(group));
      for (Index group = 0; group < centers_.groups; ++group) visit_group(group, tempted_by(group));
    }
    conclude(out);
  }

 private:
  float* lower(Index group) const { return rows_.lower + group * padded_; }

  Floats least_lower(Index first) const {
    Floats least = load(lower(0) + first);
    for (Index group = 1; group < centers_.groups; ++group) {
      least = min(least, load(lower(group) + first));
    }
    return least;
  }

  template <class Test>
  RowList active_rows_where(Test test) const {
    RowList list;
    for (Index first = 0; first < rows_.count; first += width) {
      list.append(first, active_[first / width] & test(first));
    }
    return list;
  }

  // Widens the bounds by the centres' drift and lists the rows where they now overlap.
  RowList loosen_bounds() {
    for (Index group = 0; group < centers_.groups; ++group) {
      const float drift = centers_.group_drifts[group];
      float* bounds = lower(group);
      for (Index first = 0; first < rows_.count; first += width) {
        store(bounds + first, (load(bounds + first) - drift) * down);
      }
    }
    for (Index first = 0; first < rows_.count; first += width) {
      const Floats drifts = gather(centers_.drifts, rows_.slots + first);
      const Floats upper = (load(rows_.upper + first) + drifts) * up;
      store(rows_.upper + first, upper);
      store(before_ + first, load(rows_.slots + first));
      store(best_ + first, splat(unbounded));
      active_[first / width] = at_most(least_lower(first), upper) &
                               first_bits(std::min<Index>(width, rows_.count - first));
    }
    return active_rows_where([](Index) { return ~Mask{0}; });
  }

  Mask began_in(Index group, Index first) const {
    const auto places =
        Vec<std::uint32_t>(load(before_ + first) - int(group * centers_.group_size));
    return lanes_where(places < static_cast<std::uint32_t>(centers_.group_size));
  }

  RowList owned_by(Index group) const {
    return active_rows_where([&](Index first) { return began_in(group, first); });
  }

  RowList tempted_by(Index group) const {
    return active_rows_where([&](Index first) {
      return at_most(load(lower(group) + first), load(rows_.upper + first)) &
             ~began_in(group, first);
    });
  }

  // The two least keys of a group for `Rows` rows, lane by lane.
  template <int Rows>
  [[gnu::always_inline]] void score(Index group, const std::int32_t* list, TwoLeast* out) const {
    const float shrink = 1 - centers_.error.relative;
    const float* rows[Rows];
    Floats row_squares[Rows];
    TwoLeast least[Rows];
    unrolled<Rows>([&](int r) {
      rows[r] = rows_.rows + Index{list[r]} * dimensions_;
      row_squares[r] = splat(rows_.squares[list[r]] * shrink - centers_.error.absolute);
    });
    Ints places = lane_numbers<std::int32_t>();
    const Index end = (group + 1) * centers_.group_size;
    for (Index slot = group * centers_.group_size; slot < end; slot += width, places += width) {
      const float* panel = centers_.panels + (slot & -slot_run) * dimensions_ + slot % slot_run;
      const Floats center_squares = load(centers_.squares + slot) * shrink;
      Floats totals[Rows];
      unrolled<Rows>([&](int r) { totals[r] = center_squares + row_squares[r]; });
      const auto add_stretch = [&](Index first,
                                   Floats(&sums)[Rows]) __attribute__((always_inline)) {
        const Index last = std::min<Index>(first + product_stretch, dimensions_);
        for (Index dimension = first; dimension < last; ++dimension) {
          const Floats values = load(panel + dimension * slot_run);
          unrolled<Rows>(
              [&](int r) { sums[r] = multiply_add(splat(rows[r][dimension]), values, sums[r]); });
        }
      };
      add_stretch(0, totals);
      for (Index first = product_stretch; first < dimensions_; first += product_stretch) {
        Floats sums[Rows] = {};
        add_stretch(first, sums);
        unrolled<Rows>([&](int r) { totals[r] += sums[r]; });
      }
      unrolled<Rows>([&](int r) { least[r].insert((Ints(totals[r]) & ~place_mask_) | places); });
    }
    unrolled<Rows>([&](int r) { out[r] = least[r]; });
  }

  // The same for up to a vector of rows, with a row in each lane.
  [[gnu::always_inline]] TwoLeast score(Index group, const std::int32_t* list, Index count) const {
    constexpr int at_once = std::is_same_v<Dimensions, Index> ? std::min(width, 8) : width / 4;
    TwoLeast by_row[width];
    for (int r = 0; r < count; r += at_once) score<at_once>(group, list + r, by_row + r);
    return across_lanes<width>(by_row);
  }

  // The products of `Rows` rows with a centre, each still spread over the lanes.
  template <int Rows>
  [[gnu::always_inline]] void multiply(const float* center, const std::int32_t* list,
                                       Floats* out) const {
    const float* rows[Rows];
    unrolled<Rows>([&](int r) { rows[r] = rows_.rows + Index{list[r]} * dimensions_; });
    // The first vector overlaps the next, and counts only up to where that begins.
    const int head = static_cast<int>((dimensions_ - 1) % width + 1);
    const Floats first = lane_numbers<std::int32_t>() < head ? load(center) : 0;
    Floats sums[Rows];
    unrolled<Rows>([&](int r) { sums[r] = load(rows[r]) * first; });
    for (Index at = head; at < dimensions_; at += width) {
      const Floats values = load(center + at);
      unrolled<Rows>([&](int r) { sums[r] = multiply_add(load(rows[r] + at), values, sums[r]); });
    }
    unrolled<Rows>([&](int r) { out[r] = sums[r]; });
  }

  [[gnu::noinline, gnu::flatten]] TwoLeast score_lengthwise(const std::int32_t* list) const {
    constexpr int at_once = std::min(width, 8);
    const float shrink = 1 - centers_.error.relative;
    const Floats row_squares = gather(rows_.squares, list) * shrink - centers_.error.absolute;
    TwoLeast least;
    least.insert(Ints(splat(vacant_square)));
    for (int slot = 0; slot < centers_.lengthwise; ++slot) {
      Floats products[width];
      for (int r = 0; r < width; r += at_once) {
        multiply<at_once>(centers_.panels + slot * dimensions_, list + r, products + r);
      }
      const Floats totals =
          row_squares + centers_.squares[slot] * shrink + across_lanes<width>(products);
      least.insert((Ints(totals) & ~place_mask_) | slot);
    }
    return least;
  }

  // Scores the listed rows against a group. Afterwards a row's bound for the group covers all its
  // centres, and `rest_` has the bound without the row's best centre so far.
  void visit_group(Index group, RowList list) {
    if (list.count == 0) return;
    std::fill_n(list.rows + list.count, width, list.rows[list.count - 1]);
    for (Index at = 0; at < list.count; at += width) {
      const std::int32_t* rows = list.rows + at;
      const Index count = std::min<Index>(width, list.count - at);
      const TwoLeast least = std::is_same_v<Dimensions, Index> && centers_.lengthwise
                                 ? score_lengthwise(rows)
                                 : score(group, rows, count);

      const auto floor_of = [&](Ints keys) { return Floats(max(keys, Ints{}) & ~place_mask_); };
      alignas(64) std::int32_t slots[width];
      // Lanes past the list were not scored, and their keys name no slot.
      const Ints places =
          min(least.first & place_mask_, splat(static_cast<int>(centers_.group_size) - 1));
      store(slots, places + static_cast<int>(group * centers_.group_size));
      const Floats squares = gather(rows_.squares, rows) + gather(centers_.squares, slots);
      const Floats error = squares * centers_.error.relative + centers_.error.absolute;
      const Floats ceiling = Floats(max(least.first, Ints{}) | place_mask_) + 2 * error;
      const Floats upper = squares < sketch_limit * sketch_limit ? sqrt(ceiling) * up : unbounded;
      const Floats first = sqrt(floor_of(least.first)) * down;
      const Floats second = sqrt(floor_of(least.second)) * down;
      float* bounds = lower(group);
      for (int lane = 0; lane < count; ++lane) {
        const std::int32_t row = rows[lane];
        bounds[row] = first[lane];
        if (first[lane] >= best_[row]) continue;
        best_[row] = first[lane];
        rest_[row] = second[lane];
        best_bound_[row] = bounds + row;
        rows_.upper[row] = upper[lane];
        rows_.slots[row] = slots[lane];
      }
    }
  }

  // A doubtful row keeps the bounds that cover every centre, so they hold whichever it is given.
  void conclude(Reassigned& out) {
    const RowList active = active_rows_where([](Index) { return ~Mask{0}; });
    for (Index at = 0; at < active.count; ++at) {
      *best_bound_[active.rows[at]] = rest_[active.rows[at]];
    }
    out.moved_count = out.doubtful_count = 0;
    for (Index first = 0; first < rows_.count; first += width) {
      const Mask visited = active_[first / width];
      const Mask doubtful = visited & at_most(least_lower(first), load(rows_.upper + first));
      const Mask moved = lanes_where(load(rows_.slots + first) != load(before_ + first));
      for (const int lane : Members(moved & ~doubtful)) {
        out.moved[out.moved_count++] = static_cast<std::int32_t>(first + lane);
      }
      for (const int lane : Members(doubtful)) {
        *best_bound_[first + lane] = best_[first + lane];
        out.doubtful[out.doubtful_count++] = static_cast<std::int32_t>(first + lane);
      }
    }
  }

  const CenterSlots centers_;
  const BoundedRows rows_;
  const Dimensions dimensions_;
  const Index padded_;
  const int place_mask_;

  Mask active_[center_block / width];
  alignas(64) std::int32_t before_[center_block];
  alignas(64) float best_[center_block];
  float rest_[center_block];
  float* best_bound_[center_block];
};

// The two least keys over all centres, for a vector of rows.
template <class Dimensions>
[[gnu::always_inline]] inline TwoLeast score_few(const CenterSlots& centers, const float* rows,
                                                 Floats row_squares, Dimensions dimensions) {
  const float shrink = 1 - centers.error.relative;
  const Floats start = row_squares * shrink - centers.error.absolute;
  TwoLeast least;
  for (int slot = 0; slot < centers.few; slot += 2) {  // a vacant slot makes up the last pair
    const float* panel = centers.panels + (slot & -slot_run) * dimensions + slot % slot_run;
    Floats totals[2];
    unrolled<2>([&](int c) { totals[c] = start + centers.squares[slot + c] * shrink; });
    for (Index dimension = 0; dimension < dimensions; ++dimension) {
      const Floats values = load(rows + dimension * slot_run);
      unrolled<2>([&](int c) {
        totals[c] = multiply_add(splat(panel[dimension * slot_run + c]), values, totals[c]);
      });
    }
    unrolled<2>(
        [&](int c) { least.insert((Ints(totals[c]) & -int(most_few_centers)) | (slot + c)); });
  }
  return least;
}

template <class Dimensions>
void reassign_to_few(const CenterSlots centers, const BoundedRows rows, Dimensions dimensions,
                     Reassigned& out) {
  constexpr int place_mask = most_few_centers - 1;
  const auto [relative, absolute] = centers.error;
  RowList moved, doubtful;
  for (Index first = 0; first < rows.count; first += width) {
    const Floats squares = load(rows.squares + first);
    const float* run = rows.rows + (first & -slot_run) * dimensions + first % slot_run;
    const TwoLeast least = score_few(centers, run, squares, dimensions);

    // The key is short of the squared distance s by at most twice the error, in which the centre's
    // square is at most 2 |x|^2 + 2 s.
    const Floats key = Floats(max(least.first, Ints{}) | place_mask);
    const Floats ceiling = (key + 7 * relative * squares + 3 * absolute) * (up + 5 * relative);
    const Floats rival = Floats(max(least.second, Ints{}) & ~place_mask);
    const Mask unsure = at_most(rival * down, ceiling) |
                        at_most(splat(sketch_limit * sketch_limit / 16), max(squares, ceiling));
    const Ints slots = min(least.first & place_mask, splat(static_cast<int>(centers.few) - 1));
    const Mask present = first_bits(std::min<Index>(width, rows.count - first));
    const Mask changed = lanes_where(slots != load(rows.slots + first));
    store(rows.slots + first, slots);
    moved.append(first, present & changed & ~unsure);
    doubtful.append(first, present & unsure);
  }
  std::copy_n(moved.rows, out.moved_count = moved.count, out.moved);
  std::copy_n(doubtful.rows, out.doubtful_count = doubtful.count, out.doubtful);
}

}  // namespace

void reassign_block(const CenterSlots& centers, const BoundedRows& rows, Reassigned& out) {
  with_dimensions(centers.dimensions, [&](auto dimensions) {
    if (centers.few) return reassign_to_few(centers, rows, dimensions, out);
    Block(centers, rows, dimensions).reassign(out);
  });
}

void sparse_products(const SparseRows& table, Index row, const double* centers, Index stride,
                     double* out) {
  std::fill_n(out, stride, 0.0);
  table.for_each(row, [&](Index column, double value) {
    const double* from = centers + column * stride;
    for (Index at = 0; at < stride; at += lanes<double>) {
      store(out + at, multiply_add(splat(value), load(from + at), load(out + at)));
    }
  });
}

}  // namespace bosket::kernel
