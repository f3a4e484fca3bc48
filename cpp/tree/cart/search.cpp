#include "tree/cart/search.hpp"

#include "tree/split/entropy.hpp"
#include "tree/split/gain_bound.hpp"

namespace bosket {
namespace {

using kernel::weight_of_rest;

// With more than two classes no order of the levels is sure to hold the best cut.
constexpr Index most_levels_for_all_subsets = 8;

constexpr Index most_classes_sorted_by = 8;

// At most. More bins give tighter bounds, and so fewer rows to look at one by one.
constexpr Index bins_for_bounds = 1024, bins_for_search = 16384;

// Deep in a forest's trees no set of many levels beats its penalty, and columns of noise would take
// over. Cuts in the levels' own order owe nothing to the target, so they compete as a number's do.
bool also_cuts_in_order(const CartOptions& options, Index levels) {
  return options.columns_drawn && !options.random_cuts && levels > 3;
}

// Of the first `count` measures, those by which levels are sorted: at most the heaviest classes.
std::vector<Index> leading_measures(const CartNode& node, Index count) {
  std::vector<Index> measures(count);
  std::iota(measures.begin(), measures.end(), 0);
  if (node.numeric || count <= most_classes_sorted_by) return measures;
  std::ranges::stable_sort(measures, {},
                           [&](Index k) { return -std::nearbyint(node.means[k] / node.grid); });
  measures.resize(most_classes_sorted_by);
  return measures;
}

// The sum of squares between the two sides. `measures` is a constant where the width is fixed.
template <bool numeric, class Count>
auto variance_gain(const CartNode& node, Count measures) {
  const double per_output = 1.0 / node.outputs;
  return [=, weight = node.weight, means = node.means.data()](const auto& left) {
    double own = left[numeric ? measures : 0];
    if (!numeric) {
      for (Index k = 1; k < measures; ++k) own += left[k];
      if (std::is_same_v<Count, Index>) own *= per_output;
    }
    // The excesses of two classes mirror each other.
    constexpr bool mirrored = std::is_same_v<Count, std::integral_constant<Index, 2>>;
    double squares = 0;
    for (Index k = 0; k < (mirrored ? 1 : measures); ++k) {
      const double excess = left[k] - own * means[k];
      squares += excess * excess;
    }
    return squares / (own * weight_of_rest(weight, own)) * ((1 + mirrored) * weight);
  };
}

// Entropy and Poisson deviance both come to sums of s log(s / w), for a sum s over a weight w.
auto logarithmic_gain(const CartNode& node) {
  const auto part = [&node](double sum, double weight) {
    if (!node.numeric) return x_log_x(sum);
    return sum > 0 ? sum * std::log(sum / weight) : -infinity;  // a mean of zero is no model
  };
  const auto side = [&node, part](auto sum_at, double weight) {
    double total = node.numeric ? 0 : -node.outputs * x_log_x(weight);
    for (Index k = 0; k < node.measures; ++k) {
      if (node.totals[k] > 0) total += part(sum_at(k), weight);
    }
    return total;
  };
  const double whole = side([&](Index k) { return node.totals[k]; }, node.weight);
  return [&node, side, whole](std::span<double> left) {
    const auto on_right = [&](Index k) {
      const double rest = node.totals[k] - left[k];
      return rest > 1e-13 * node.totals[k] ? rest : 0;
    };
    const double own = node.weight_of(left.data());
    return side([&](Index k) { return left[k]; }, own) +
           side(on_right, weight_of_rest(node.weight, own)) - whole;
  };
}

// Whether a constrained column may be cut with these sums on the left.
bool allows_means(const CartNode& node, int direction, std::span<double> left) {
  const Index k = node.numeric ? 0 : 1;
  const double own = node.weight_of(left.data());
  return node.allows(direction, node.origin + left[k] / own,
                     node.origin + (node.totals[k] - left[k]) / weight_of_rest(node.weight, own));
}

}  // namespace

Cut CartSearch::scan(const Histogram& histogram, CutRange cuts, double incumbent, int direction) {
  const CartNode& node = *node_;
  if (options_->min_leaf_rows > 1) {
    const auto rows_of = [&](const double* sums) { return sums[histogram.width - 1]; };
    cuts = with_sides_of(options_->min_leaf_rows, rows_of, histogram, cuts);
  }
  if (node.min_leaf_weight > 0) {
    const auto weight_of = [&](const double* sums) {
      return histogram.width < node.terms.width ? sums[0] : node.weight_of(sums);
    };
    cuts = with_sides_of(node.min_leaf_weight, weight_of, histogram, cuts);
  }
  if (by_rows_) {
    const auto order = std::span(order_).first(histogram.ranks ? 0 : histogram.count);
    return row_scan_.best_cut(node, options_->criterion, order, cuts, incumbent, direction);
  }
  const auto scan_with = [&](auto left, auto gain_of) {
    return best_cut(histogram, cuts, left, gain_of, incumbent, node.slack);
  };
  const auto of_classes = [&]<Index count>(std::integral_constant<Index, count> classes) {
    return scan_with(std::array<double, count>(), variance_gain<false>(node, classes));
  };
  if (options_->criterion == Criterion::variance && node.outputs == 1 && !direction) {
    constexpr std::integral_constant<Index, 1> one;
    if (node.numeric) return scan_with(std::array<double, 2>(), variance_gain<true>(node, one));
    const Index fixed = node.measures < tuning::any_classes ? node.measures : 0;
    if (fixed == 2) return of_classes(std::integral_constant<Index, 2>());
    if (fixed == 3) return of_classes(std::integral_constant<Index, 3>());
    if (fixed == 4) return of_classes(std::integral_constant<Index, 4>());
  }
  const Index used = node.measures + node.numeric;
  const std::span left(room_for(left_, used), used);
  const auto scan_allowed = [&](auto gain_of) {
    return scan_with(left, [&](std::span<double> sums) {
      return !direction || allows_means(node, direction, sums) ? gain_of(sums) : -infinity;
    });
  };
  if (options_->criterion != Criterion::variance) return scan_allowed(logarithmic_gain(node));
  return node.numeric ? scan_allowed(variance_gain<true>(node, node.measures))
                      : scan_allowed(variance_gain<false>(node, node.measures));
}

// The bins in `order_`, without their ranks.
Histogram CartSearch::reordered(const Histogram& histogram) {
  double* sums = room_for(reordered_, histogram.count * histogram.width);
  for (Index at = 0; at < histogram.count; ++at) {
    std::copy_n(histogram[order_[at]], histogram.width, sums + at * histogram.width);
  }
  return {nullptr, sums, histogram.count, histogram.width};
}

// Missing values are tried on the right, alone too, and then on the left.
CartSplit CartSearch::split_ordered(const RankedColumn& column, const Histogram& histogram,
                                    double drawn) {
  const bool has_missing = histogram.has_missing(column);
  const Index known = histogram.count - has_missing;
  const CutRange cuts = {0, drawn < infinity ? 1 : histogram.count - 1};

  // Parting the known values from the missing ones cannot break a constraint.
  const int direction = column.type.direction;
  const Index constrained = direction ? std::min(cuts.end, known - 1) : cuts.end;
  Cut cut = scan(histogram, {cuts.begin, constrained}, -infinity, direction);
  if (constrained < cuts.end) {
    const Cut alone = scan(histogram, {constrained, cuts.end}, cut.gain + node_->slack);
    if (alone.at >= 0) cut = alone;
  }
  Branch missing = has_missing ? 1 : -1;
  if (has_missing && known > 1) {
    order_.resize(histogram.count);
    std::iota(order_.begin(), order_.end(), -1);
    order_[0] = known;
    const CutRange shifted = {cuts.begin + 1, std::min(cuts.end + 1, known)};
    if (const Cut other = scan(reordered(histogram), shifted, cut.gain + node_->slack, direction);
        other.at >= 0) {
      cut = {other.at - 1, other.gain};
      missing = 0;
    }
  }
  if (cut.at < 0) return {};
  return {.gain = cut.gain,
          .merit = cut.gain,
          .missing = missing,
          .direction = cut.at + 1 < known ? direction : 0,
          .last_left = histogram.ranks[cut.at],
          .first_right = histogram.ranks[cut.at + 1],
          .drawn = drawn};
}

// Missing is one more level. Levels sorted by their mean hold the best of all subsets for
// two classes or one number (Breiman and others, theorem 4.5). Otherwise every subset of a few
// levels is tried, and many are sorted by each class or output in turn.
CartSplit CartSearch::split_nominal(const RankedColumn& column, const Histogram& histogram,
                                    Random random) {
  const CartNode& node = *node_;
  const Index count = histogram.count;
  CartSplit split;
  const auto try_order = [&](CutRange cuts) {
    const Cut cut = scan(reordered(histogram), cuts, split.gain + node.slack);
    if (cut.at < 0) return;
    split.gain = cut.gain;
    split.levels.resize(count);
    for (Index at = 0; at < count; ++at) {
      split.levels[order_[at]] = {histogram.ranks[order_[at]], at > cut.at};
    }
  };
  const auto sort_by = [&](auto key_of) {
    keyed_.resize(count);
    for (Index bin = 0; bin < count; ++bin) keyed_[bin] = {key_of(bin), bin};
    std::ranges::sort(keyed_);
    for (Index at = 0; at < count; ++at) order_[at] = keyed_[at].second;
  };

  order_.resize(count);
  const Index orders = !node.numeric && node.outputs == 1 && node.measures == 2 ? 1 : node.measures;
  if (options_->random_cuts) {
    sort_by([&](Index) { return random.uniform(); });
    const Index at = random.below(count - 1);
    try_order({at, at + 1});
  } else if (orders > 1 && count <= most_levels_for_all_subsets) {
    for (unsigned subset = 1; subset < 1u << (count - 1); ++subset) {
      Index left = 0, right = count;
      for (Index bin = 0; bin < count; ++bin) {
        order_[subset >> bin & 1 ? left++ : --right] = bin;
      }
      try_order({left - 1, left});
    }
  } else {
    for (const Index k : leading_measures(node, orders)) {
      if (count * histogram.width > 4096) checkpoint();
      // On a grid far above rounding, so that equal means keep the order of their levels.
      sort_by([&](Index bin) {
        return std::nearbyint(histogram[bin][k] / node.weight_of(histogram[bin]) / node.grid);
      });
      try_order({0, count - 1});
    }
  }
  if (split.levels.empty()) return {};

  // Chance gives the best set about a chi-square of these degrees of freedom. Among the many
  // small nodes of a forest it has many tries, so there the penalty is a deviation higher.
  const double freedom = options_->random_cuts ? 0 : count - 2;
  const double by_chance =
      freedom + (also_cuts_in_order(*options_, count) ? std::sqrt(2 * freedom) : 0);
  split.merit = split.gain - options_->category_penalty * by_chance * node.chance_gain;
  if (split.levels[0].branch == 1) {  // the lowest level goes left
    for (CartSplit::Level& level : split.levels) level.branch ^= 1;
  }
  if (histogram.has_missing(column)) {
    split.missing = split.levels.back().branch;
    split.levels.pop_back();
  }
  return split;
}

// The zero bin of a sparse column by histogram subtraction: statistics for the stored rows, and for
// one row that holds zero and stands for all the rest.
// Poisson's test for a sum of zero, medians and a light remainder need all rows.
LabelStatistics CartSearch::condensed(const RankedColumn& column) {
  const CartNode& node = *node_;
  const auto [samples, rows, per_row, width] = node.terms;
  if (1.0 * std::ssize(column.stored_rows) / rows >= tuning::zero_bin_stored) return node.terms;

  condensed_.clear();
  Index with_zero = 0;  // the rows of a node ascend, as the stored ones do
  for (const RowId row : column.stored_rows) {
    const Index at = std::min<Index>(node.positions[row], rows - 1);
    if (samples[at * per_row].row != row) continue;
    with_zero += with_zero == at;
    for (const Sample& term : std::span(samples + at * per_row, per_row))
      condensed_.push_back(term);
  }
  if (condensed_.empty()) return {.width = width};
  if (with_zero == rows ||
      1.0 * std::ssize(condensed_) / (rows * per_row) >= tuning::zero_bin_share)
    return node.terms;
  if (options_->criterion == Criterion::poisson || !node.targets.empty()) return node.terms;

  double* rest = room_for(left_, width);
  std::copy_n(node.totals.data(), node.measures, rest);
  if (node.numeric) rest[node.measures] = node.weight;
  if (options_->min_leaf_rows > 1) rest[width - 1] = rows;
  for (const Sample& term : condensed_) rest[term.label] -= term.weight;
  if (node.weight_of(rest) < 0.01 * node.weight) return node.terms;
  for (std::int32_t label = 0; label < width; ++label) {
    condensed_.push_back({samples[with_zero * per_row].row, label, rest[label]});
  }
  return statistics_of(condensed_, width);
}

// Whether sums for each class and value would be many for each row.
bool CartSearch::has_many_classes(const RankedColumn& column) const {
  const Index rows = node_->sizes.rows;
  return rows > 0 && !column.type.nominal && !column.sparse && !options_->random_cuts &&
         1.0 * node_->measures * std::min(rows, column.by_column.count) / rows >=
             tuning::many_classes;
}

bool CartSearch::has_bins(const RankedColumn& column) const {
  return !has_many_classes(column) && repays_bounds(*node_, *options_) && !column.type.nominal &&
         !column.sparse && !column.has_missing && !column.type.direction &&
         column.by_column.count >= std::min(node_->terms.rows / 2, 8 * bins_for_bounds);
}

// Calls visit(bin, what a cut within it or at its edges gains at most).
template <class Visit>
void CartSearch::for_each_bound(const Histogram& bins, const double& low_enough, Visit visit) {
  const Index classes = node_->measures;
  const GainBound upper(std::span(node_->totals).first(classes),
                        options_->criterion == Criterion::entropy);
  double* left = room_for(left_, classes);
  std::fill_n(left, classes, 0.0);
  for (Index bin = 0; bin < bins.count; ++bin) {
    visit(bin, upper(left, bins[bin], low_enough));
    for (Index k = 0; k < classes; ++k) left[k] += bins[bin][k];
  }
}

GainBounds CartSearch::bound_gain(const RankedTable& table, Index column, const CartNode& node,
                                  const CartOptions& options) {
  node_ = &node;
  options_ = &options;
  by_rows_ = false;
  if (!has_bins(table[column])) return {};
  const Histogram bins = coarse_(table, column, node.terms, bins_for_bounds, /*to_refine=*/false);
  if (bins.count == 0) return {};
  const double lower = scan(bins, {0, bins.count - 1}, -infinity).gain;
  double highest = lower;
  for_each_bound(bins, highest, [&](Index, double own) { highest = std::max(highest, own); });
  return {lower, highest};
}

// A histogram with the same best cut as the full one. Coarse bins stay whole where no cut can
// match the best one between bins. A bound covers a bin's edges, so the bins on both sides of the
// winning cut are refined, and have true ranks.
Histogram CartSearch::branch_and_bound(const RankedTable& table, Index column) {
  const Histogram bins = coarse_(table, column, node_->terms, bins_for_search, /*to_refine=*/true);
  if (bins.count == 0) return build_histogram_(table, column, node_->terms);
  const double incumbent = scan(bins, {0, bins.count - 1}, -infinity).gain - node_->wide_gap();
  promising_.clear();
  for_each_bound(bins, incumbent, [&](Index bin, double upper) {
    if (!(upper < incumbent)) promising_.push_back(bin);
  });
  return coarse_.refine(table, column, node_->terms, promising_, build_histogram_);
}

void CartSearch::operator()(const RankedTable& table, RowIds columns, const CartNode& node,
                            const CartOptions& options, Random random, CartSplit* splits) {
  node_ = &node;
  options_ = &options;
  const RankedColumn& first = table[columns[0]];  // the columns of a batch are alike in this
  const bool without_classes = has_many_classes(first);
  by_rows_ = without_classes || !node.targets.empty();
  const LabelStatistics terms = first.sparse      ? condensed(first)
                                : without_classes ? node.sizes
                                                  : node.terms;
  if (terms.rows == 0) return void(*splits = {});
  if (options.random_cuts) random_cuts_.draw(table, columns, terms, random);
  for (Index lane = 0; lane < std::ssize(columns); ++lane)
    splits[lane] = split_on(table, columns[lane], terms, lane, random);
}

CartSplit CartSearch::split_on(const RankedTable& table, Index column, const LabelStatistics& terms,
                               Index lane, Random random) {
  const CartNode& node = *node_;
  const RankedColumn& own = table[column];
  const bool is_drawn = options_->random_cuts && !own.type.nominal;
  const Histogram histogram = is_drawn        ? random_cuts_.histogram(lane)
                              : has_bins(own) ? branch_and_bound(table, column)
                                              : build_histogram_(table, column, terms);
  if (histogram.count < 2) return {};
  if (by_rows_) row_scan_.group(node, table.ranks(column, terms, unpacked_), histogram);
  const double drawn = is_drawn ? random_cuts_.threshold(lane) : infinity;
  CartSplit split = own.type.nominal
                        ? split_nominal(own, histogram, stream_of_column(random, column))
                        : split_ordered(own, histogram, drawn);
  if (own.type.nominal && also_cuts_in_order(*options_, histogram.count)) {
    CartSplit in_order = split_ordered(own, histogram, drawn);
    if (in_order.merit > split.merit + node.slack) split = std::move(in_order);
  }
  if (split.gain > -infinity) split.column = column;
  return split;
}

}  // namespace bosket
