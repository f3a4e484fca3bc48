#include "tree/c45/c45.hpp"

#include "tree/c45/level_branches.hpp"
#include "tree/split/entropy.hpp"
#include "tree/split/gain_bound.hpp"
#include "tree/split/threshold.hpp"

namespace bosket {
namespace {

constexpr double slack = c45_slack;

// A column's best test at a node.
struct SplitCandidate {
  bool usable = false;
  double gain = 0;
  double ratio = 0;
  Rank below = 0, above = 0;  // the neighbours of a numeric cut
};

struct Scratch {
  HistogramBuilder build_histogram;
  std::vector<double> totals, left, run;
};

class Grower {
 public:
  Grower(const RankedTable& table, Index classes, Samples samples, const C45Options& options)
      : table_(table), options_(options), averaged_(table.size()), present_(table.size()) {
    std::vector<double> totals(classes);
    sum_by_label(samples, totals);
    const double weight = sum_of(totals.data(), classes);
    // A column with nearly as many levels as there are rows would lift the average gain too high.
    for (Index at = 0; at < table.size(); ++at) {
      const ColumnType type = table[at].type;
      averaged_[at] = type.numeric() || type.levels < 0.3 * weight - slack;
    }
    if (std::ranges::count(averaged_, true) == 0) averaged_.flip();
    if (std::ssize(samples) == table.rows()) return;
    for_each_column(table.size(), std::ssize(samples), scratch_, [&](Index at, Scratch& own) {
      const Histogram histogram =
          own.build_histogram(table, at, statistics_of(samples, classes)).known(table[at]);
      for (Index i = 0; i < histogram.count; ++i) {
        present_[at].push_back(table[at].values[histogram.ranks[i]]);
      }
    });
  }

  void expand(TreeBuilder& builder, LevelBranches& branches, GrowingNode& node, Samples rows,
              Index depth) {
    node.count_classes(rows);
    node.cost = errors_as_leaf(node);
    const double weight = node.weight;
    if (depth == options_.max_depth || 2 * options_.min_leaf_weight - weight > slack) return;
    if (node.cost < slack) return;

    std::vector<SplitCandidate>& candidates = candidates_.local();
    candidates.resize(table_.size());
    for_each_column(table_.size(), std::ssize(rows), scratch_, [&](Index at, Scratch& own) {
      const Histogram histogram =
          own.build_histogram(table_, at, statistics_of(rows, std::ssize(node.values)))
              .known(table_[at]);
      pool(histogram, own.totals);
      candidates[at] = table_[at].type.numeric() ? numeric_candidate(histogram, weight, own)
                                                 : nominal_candidate(histogram, weight, own);
    });
    const Index column = choose(candidates);
    if (column < 0) return;
    const SplitCandidate& candidate = candidates[column];
    node.statistics()[0] = candidate.gain;
    node.statistics()[1] = candidate.ratio;
    if (table_[column].type.numeric()) {
      return builder.split(
          node,
          {.column = column, .missing = every_branch, .threshold = threshold(column, candidate)});
    }
    node.column = static_cast<std::int32_t>(column);
    branches.make_for(node, rows);
  }

 private:
  // Rows that lack the value count as one more branch. `branches` is the sum of their x log x.
  static double gain_ratio(double gain, double weight, double known, double branches) {
    const double split_information = x_log_x(weight) - branches - x_log_x(weight - known);
    return std::abs(split_information) < slack ? 0 : gain * weight / split_information;
  }

  SplitCandidate nominal_candidate(const Histogram& histogram, double weight,
                                   const Scratch& own) const {
    Index large_enough = 0;
    double known = 0, branches = 0;
    for (Index bin = 0; bin < histogram.count; ++bin) {
      const double size = sum_of(histogram[bin], histogram.width);
      large_enough += options_.min_leaf_weight - size < slack;
      known += size;
      branches += x_log_x(size);
    }
    if (large_enough < 2) return {};
    const double gained = information_gained(histogram, own.totals);
    const double gain = std::abs(gained * known / weight) < slack ? 0 : gained / weight;
    return {.usable = true, .gain = gain, .ratio = gain_ratio(gain, weight, known, branches)};
  }

  static Cut most_informative(const Histogram& histogram, CutRange cuts, double weight,
                              Scratch& own) {
    // Branch and bound: most cuts are far from the best, and one bound rules out a run of them.
    const Index run = 4 * static_cast<Index>(std::bit_width<std::size_t>(histogram.count));
    const GainBound bound(own.totals, /*entropy=*/true);
    Index next_run = histogram.count < tuning::cut_bounds ? cuts.end : cuts.begin + run;
    const auto pass_over = [&](Index at, auto& left, double incumbent) -> Index {
      if (at < next_run || at + run > cuts.end) return 0;
      next_run = at + run;
      pool({nullptr, histogram[at], run, histogram.width}, own.run);
      const double low_enough = (incumbent - 1e-10) * weight;
      if (!(bound(left.data(), own.run.data(), low_enough) < low_enough)) return 0;
      for (Index k = 0; k < std::ssize(left); ++k) left[k] += own.run[k];
      return run;
    };
    const double* totals = own.totals.data();
    const auto gain_of = [=, before = information(totals, histogram.width)](const auto& left) {
      const Index classes = std::ssize(left);
      const double right = information(classes, [&](Index k) { return totals[k] - left[k]; });
      return (before - information(classes, [&](Index k) { return left[k]; }) - right) / weight;
    };
    const auto scan_with = [&](auto left) {
      return best_cut(histogram, cuts, left, gain_of, /*incumbent=*/slack, slack, pass_over);
    };
    own.left.resize(histogram.width);
    return histogram.width == 2 ? scan_with(std::array<double, 2>())
                                : scan_with(std::span(own.left));
  }

  SplitCandidate numeric_candidate(const Histogram& histogram, double weight, Scratch& own) const {
    const Index classes = histogram.width;
    const double* totals = own.totals.data();
    const double known = sum_of(totals, classes), tenth = 0.1 * known / classes;
    const double least =
        tenth - options_.min_leaf_weight < slack ? options_.min_leaf_weight : std::min(tenth, 25.0);
    const auto size_of = [=](const double* sums) { return sum_of(sums, classes); };
    const CutRange cuts =
        with_sides_of(least - slack, size_of, histogram, {0, histogram.count - 1});
    if (cuts.size() == 0) return {};

    const Cut cut = most_informative(histogram, cuts, weight, own);
    // Minimum description length: the gain pays for saying which of the cuts was taken.
    const double gain = cut.gain - std::log2(cuts.size()) / weight;
    if (gain < slack) return {};
    const double left = sum_of(histogram.sums, (cut.at + 1) * classes);
    return {.usable = true,
            .gain = gain,
            .ratio = gain_ratio(gain, weight, known, x_log_x(left) + x_log_x(known - left)),
            .below = histogram.ranks[cut.at],
            .above = histogram.ranks[cut.at + 1]};
  }

  // The best ratio among the columns of at least average gain.
  Index choose(std::span<const SplitCandidate> candidates) const {
    double gains = 0, count = 0;
    for (Index at = 0; at < table_.size(); ++at) {
      if (!candidates[at].usable || !averaged_[at]) continue;
      gains += candidates[at].gain;
      ++count;
    }
    Index best = -1;
    for (Index at = 0; count > 0 && at < table_.size(); ++at) {
      if (!candidates[at].usable || candidates[at].gain < gains / count - 1e-3) continue;
      if (candidates[at].ratio - (best < 0 ? 0 : candidates[best].ratio) > slack) best = at;
    }
    return best;
  }

  // The largest value of the whole training set that is not above the middle of the cut.
  double threshold(Index column, const SplitCandidate& candidate) const {
    const Buffer<double>& values = table_[column].values;
    const Buffer<double>& present = present_[column].empty() ? values : present_[column];
    const double middle = decimal_midpoint(values[candidate.below], values[candidate.above]);
    return std::ranges::upper_bound(present, middle)[-1];
  }

  const RankedTable& table_;
  const C45Options& options_;
  std::vector<bool> averaged_;
  std::vector<Buffer<double>> present_;  // the samples' values, if the table has other rows too
  PerThread<Scratch> scratch_;
  PerThread<std::vector<SplitCandidate>> candidates_;
};

// Removes a subtree that makes no fewer errors on the training rows than a leaf would.
void collapse(GrowingNode& node) {
  node.cost = 0;
  for (const GrowingNode& child : node.children) node.cost += child.cost;
  if (node.cost >= errors_as_leaf(node) - 1e-3) node.prune();
}

}  // namespace

Learner c45(const C45Options& options) {
  return {[options](const RankedTable& table, const Target& target, Buffer<Sample>& samples,
                    Random) {
    Grower grower(table, target.width, samples, options);
    TreeBuilder builder(target.width, /*recorded=*/2);
    LevelBranches branches(table, builder);
    grow_downwards(table, builder.root(), samples,
                   std::bind_front(&Grower::expand, &grower, std::ref(builder), std::ref(branches)),
                   collapse);
    if (options.prune) prune_by_errors(table, builder, samples, options);
    branches.complete(std::ssize(samples));
    return builder.finish(/*empty=*/slack);
  }};
}

}  // namespace bosket
