#include "kernels/nearest_center.hpp"

#include <algorithm>
#include <array>

#include "kernels/center_screen.hpp"

namespace bosket::kernel {
namespace {

using namespace center_keys;

template <class T>
[[gnu::always_inline]] inline Vec<T> gather(const T* from, const std::int32_t* places,
                                            Index stride = 1) {
  Vec<T> values;
  unrolled<width>([&](int lane) { values[lane] = from[places[lane] * stride]; });
  return values;
}

// A comparison sets every bit of a true lane, which spells NaN.
Mask lanes_where(Ints comparison) {
  return at_most(Floats(comparison), Floats{}) ^ first_bits(width);
}

// The numbers of some lanes, and then zeros.
Ints lanes_of(Mask members) {
#if defined(__AVX512F__)
  return Ints(_mm512_maskz_compress_epi32(members, __m512i(lane_numbers<std::int32_t>())));
#else
  alignas(64) static constexpr auto table = [] {
    std::array<std::array<std::int32_t, width>, 1 << width> lists = {};
    for (unsigned mask = 0; mask < lists.size(); ++mask) {
      for (int lane = 0, count = 0; lane < width; ++lane) {
        if (mask >> lane & 1) lists[mask][count++] = lane;
      }
    }
    return lists;
  }();
  return load(table[members].data());
#endif
}

// Row numbers within a block, with room to pad the last vector.
struct RowList {
  Index count = 0;
  alignas(64) std::int32_t rows[center_block + width];

  void append(Index first, Mask members) {
    store(rows + count, lanes_of(members) + int(first));
    count += std::popcount(members);
  }
};

// One call's work. `Dimensions` is an Index, or a constant for very short rows.
template <class Dimensions>
class YinyangBlock {
 public:
  YinyangBlock(const CenterSlots& centers, const BoundedRows& rows, Dimensions dimensions)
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
      for (Index group = 0; group < centers_.groups; ++group)
        visit_group(group, screened(group, within_reach_of(group)));
    }
    conclude(active, out);
  }

 private:
  static constexpr bool transposed = !std::is_same_v<Dimensions, Index>;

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

  RowList within_reach_of(Index group) const {
    return active_rows_where([&](Index first) {
      return at_most(load(lower(group) + first), load(rows_.upper + first)) &
             ~began_in(group, first);
    });
  }

  // Drops the rows whose quantised copies rule the group out, and notes that bound. Once most rows
  // have got through, the clusters are too tight for six bits.
  RowList screened(Index group, RowList list) {
    if (transposed || !rows_.quantized.width || list.count == 0) return list;
    if (passed_ > 8 * rows_.count && 2 * passed_ > screened_) return list;
    std::fill_n(list.rows + list.count, width, list.rows[list.count - 1]);
    RowList kept;
    float* bounds = lower(group);
    for (Index at = 0; at < list.count; at += width) {
      const std::int32_t* rows = list.rows + at;
      const Index count = std::min<Index>(width, list.count - at);
      const Floats least = screen_group(centers_, rows_, group, rows, count);
      for (int lane = 0; lane < count; ++lane) {
        bounds[rows[lane]] = least[lane];
        kept.rows[kept.count] = rows[lane];
        kept.count += least[lane] <= rows_.upper[rows[lane]];
      }
    }
    screened_ += list.count, passed_ += kept.count;
    return kept;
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
    for (Index slot = group * centers_.group_size; slot < end; slot += slot_run) {
      const float* panel = centers_.panels + slot * dimensions_;
      using Sums = Floats[run_vectors][Rows];
      const auto for_each_sum = [](auto body) __attribute__((always_inline)) {
        unrolled<run_vectors * Rows>([&](int at) { body(at % run_vectors, at / run_vectors); });
      };
      const auto add_stretch = [&](Index first, Sums& sums) __attribute__((always_inline)) {
        const Index last = std::min<Index>(first + product_stretch, dimensions_);
        for (Index dimension = first; dimension < last; ++dimension) {
          for_each_sum([&](int v, int r) {
            const Floats values = load(panel + dimension * slot_run + v * width);
            sums[v][r] = multiply_add(splat(rows[r][dimension]), values, sums[v][r]);
          });
        }
      };
      Sums totals;
      for_each_sum([&](int v, int r) {
        totals[v][r] = load(centers_.squares + slot + v * width) * shrink + row_squares[r];
      });
      add_stretch(0, totals);
      for (Index first = product_stretch; first < dimensions_; first += product_stretch) {
        Sums sums = {};
        add_stretch(first, sums);
        for_each_sum([&](int v, int r) { totals[v][r] += sums[v][r]; });
      }
      for_each_sum([&](int v, int r) {
        least[r].insert((Ints(totals[v][r]) & ~place_mask_) | (places + v * width));
      });
      places += int{slot_run};
    }
    unrolled<Rows>([&](int r) { out[r] = least[r]; });
  }

  // Very short rows are transposed, to have a row in each lane from the start. The slots are read
  // as a grid: the least lies in the least line and the least column, and the next in another line
  // or another column. That takes two minima for each slot, where a key would take six steps. A tie
  // may name an earlier slot than those tied, but it leaves the row undecided.
  [[gnu::always_inline]] TwoLeast score_transposed(Index group, const std::int32_t* list) const {
    constexpr int columns = 4;
    Floats coordinates[Dimensions::value];
    unrolled<Dimensions::value>(
        [&](int at) { coordinates[at] = gather(rows_.rows + at, list, dimensions_); });
    const Floats row_squares = gather(rows_.squares, list);
    TwoLeast of_lines, of_columns;
    Ints by_column[columns], place = {};
    std::fill_n(by_column, columns, splat(INT32_MAX));
    for (Index at = 0; at < centers_.group_size; at += columns, place += columns) {
      Ints line = splat(INT32_MAX);
      score_rows<columns>(
          centers_, group * centers_.group_size + at, row_squares, dimensions_,
          [&](Index dimension) { return coordinates[dimension]; },
          [&](int c, Ints bounds) {
            line = c == 0 ? bounds : min(line, bounds);
            by_column[c] = min(by_column[c], bounds);
          });
      of_lines.insert((line & ~place_mask_) | place);
    }
    unrolled<columns>([&](int c) { of_columns.insert((by_column[c] & ~place_mask_) | c); });
    return {of_lines.first | (of_columns.first & (columns - 1)),
            min(of_lines.second, of_columns.second)};
  }

  // The two least keys of a group for up to a vector of rows, with a row in each lane.
  [[gnu::always_inline]] TwoLeast score(Index group, const std::int32_t* list, Index count) const {
    if constexpr (transposed) return score_transposed(group, list);
    if (centers_.dot_products) return score_by_dot_products(list);
    constexpr int at_once = 8 / run_vectors;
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

  [[gnu::noinline, gnu::flatten]] TwoLeast score_by_dot_products(const std::int32_t* list) const {
    constexpr int at_once = std::min(width, 8);
    const float shrink = 1 - centers_.error.relative;
    const Floats row_squares = gather(rows_.squares, list) * shrink - centers_.error.absolute;
    TwoLeast least;
    least.insert(Ints(splat(vacant_square)));
    for (int slot = 0; slot < centers_.dot_products; ++slot) {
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

  // Long rows have larger errors, which repay a look at the centre's own square.
  Floats upper_bound(Ints keys, const std::int32_t* rows, const std::int32_t* slots) const {
    const Floats row_squares = gather(rows_.squares, rows);
    if constexpr (transposed) return upper_bound_of(keys, row_squares, centers_.error);
    const Floats squares = row_squares + gather(centers_.squares, slots);
    const Floats error = squares * centers_.error.relative + centers_.error.absolute;
    return squares < float32_limit * float32_limit ? Floats(max(keys, Ints{})) + 2 * error
                                                   : unbounded;
  }

  // Scores the listed rows against a group. Afterwards a row's bound for the group covers all its
  // centres, and `rest_` has the bound without the row's best centre so far.
  [[gnu::flatten]] void visit_group(Index group, RowList list) {
    if (list.count == 0) return;
    std::fill_n(list.rows + list.count, width, list.rows[list.count - 1]);
    for (Index at = 0; at < list.count; at += width) {
      const std::int32_t* rows = list.rows + at;
      const Index count = std::min<Index>(width, list.count - at);
      for (Index next = at + width; !transposed && next < std::min(at + 2 * width, list.count);
           ++next) {
        prefetch_row(rows_.rows + Index{list.rows[next]} * dimensions_, dimensions_);
      }
      const TwoLeast least = score(group, rows, count);

      const auto lower_bound_of = [&](Ints keys) {
        return Floats(max(keys, Ints{}) & ~place_mask_);
      };
      alignas(64) std::int32_t slots[width];
      // Lanes past the list were not scored, and their keys name no slot.
      const Ints places =
          min(least.first & place_mask_, splat(static_cast<int>(centers_.group_size) - 1));
      store(slots, places + static_cast<int>(group * centers_.group_size));
      const Floats upper = sqrt(upper_bound(least.first | place_mask_, rows, slots)) * up;
      const Floats first = sqrt(lower_bound_of(least.first)) * down;
      const Floats second = sqrt(lower_bound_of(least.second)) * down;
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

  // An undecided row keeps the bounds that cover every centre, so they hold whichever it is given.
  void conclude(const RowList& active, Reassigned& out) {
    for (Index at = 0; at < active.count; ++at) {
      *best_bound_[active.rows[at]] = rest_[active.rows[at]];
    }
    RowList moved;
    out.undecided_count = 0;
    for (Index first = 0; first < rows_.count; first += width) {
      const Mask visited = active_[first / width];
      const Mask undecided = visited & at_most(least_lower(first), load(rows_.upper + first));
      const Mask changed = lanes_where(load(rows_.slots + first) != load(before_ + first));
      moved.append(first, changed & ~undecided);
      for (const int lane : Members(undecided)) {
        *best_bound_[first + lane] = best_[first + lane];
        out.undecided[out.undecided_count++] = static_cast<std::int32_t>(first + lane);
      }
    }
    std::copy_n(moved.rows, out.moved_count = moved.count, out.moved);
  }

  const CenterSlots centers_;
  const BoundedRows rows_;
  const Dimensions dimensions_;
  const Index padded_;
  const int place_mask_;
  Index screened_ = 0, passed_ = 0;  // pairs of a row and a group

  Mask active_[center_block / width];
  alignas(64) std::int32_t before_[center_block];
  alignas(64) float best_[center_block];
  float rest_[center_block];
  float* best_bound_[center_block];
};

template <class Dimensions>
void reassign_to_few(const CenterSlots centers, const BoundedRows rows, Dimensions dimensions,
                     Reassigned& out) {
  constexpr int place_mask = most_few_centers - 1;
  RowList moved, undecided;
  for (Index first = 0; first < rows.count; first += width) {
    const Floats squares = load(rows.squares + first);
    const float* run = rows.rows + (first & -slot_run) * dimensions + first % slot_run;
    TwoLeast least;
    for (int slot = 0; slot < centers.few; slot += 2) {  // a vacant slot makes up the last pair
      score_rows<2>(
          centers, slot, squares, dimensions, [=](Index at) { return load(run + at * slot_run); },
          [&](int c, Ints bounds) { least.insert((bounds & ~place_mask) | (slot + c)); });
    }
    const Floats upper_bound = upper_bound_of(least.first | place_mask, squares, centers.error);
    const Floats rival = Floats(max(least.second, Ints{}) & ~place_mask);
    const Mask unsure = at_most(rival * down, upper_bound);
    const Ints slots = min(least.first & place_mask, splat(static_cast<int>(centers.few) - 1));
    const Mask present = first_bits(std::min<Index>(width, rows.count - first));
    const Mask changed = lanes_where(slots != load(rows.slots + first));
    store(rows.slots + first, slots);
    moved.append(first, present & changed & ~unsure);
    undecided.append(first, present & unsure);
  }
  std::copy_n(moved.rows, out.moved_count = moved.count, out.moved);
  std::copy_n(undecided.rows, out.undecided_count = undecided.count, out.undecided);
}

}  // namespace

void reassign_block(const CenterSlots& centers, const BoundedRows& rows, Reassigned& out) {
  with_dimensions(centers.dimensions, [&](auto dimensions) {
    if (centers.few) return reassign_to_few(centers, rows, dimensions, out);
    YinyangBlock(centers, rows, dimensions).reassign(out);
  });
}

LeastKeys least_keys(double* products, const double* offsets, const double* factors, Index stride) {
  Vec<double> firsts = splat(infinity), seconds = firsts, places = {};
  Vec<double> numbers = lane_numbers<double>();
  for (Index at = 0; at < stride; at += lanes<double>, numbers += lanes<double>) {
    const Vec<double> keys = load(offsets + at) - load(factors + at) * load(products + at);
    store(products + at, keys);
    places = keys < firsts ? numbers : places;
    seconds = min(seconds, max(firsts, keys));
    firsts = min(firsts, keys);
  }
  const Vec<double> least = least_lane(firsts);
  const Vec<double> place = least_lane(firsts == least ? places : splat(infinity));
  const Vec<double> others = least_lane(((firsts == least) & (places == place)) ? seconds : firsts);
  return {static_cast<Index>(place[0]), least[0], others[0]};
}

}  // namespace bosket::kernel
