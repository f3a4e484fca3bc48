#include "tree/c45.hpp"

#include "tree/ceiling.hpp"
#include "tree/descent.hpp"

namespace bosket {
namespace {

constexpr double slack = c45_slack;

// What a column offers at a node.
struct Offer {
  bool usable = false;
  double gain = 0;
  double ratio = 0;
  Rank below = 0, above = 0;  // the neighbours of a numeric cut
};

struct Scratch {
  Tally tally;
  std::vector<double> totals, left, run;
};

class Grower {
 public:
  Grower(const RankedTable& table, Index classes, Samples samples, const C45Options& options)
      : table_(table), options_(options), averaged_(table.size()), present_(table.size()) {
    std::vector<double> totals(classes);
    sum_by_slot(samples, totals);
    const double weight = sum_of(totals.data(), classes);
    // A column with nearly as many levels as there are rows would lift the average gain too high.
    for (Index at = 0; at < table.size(); ++at) {
      const ColumnType type = table[at].type;
      averaged_[at] = type.numeric() || type.levels < 0.3 * weight - slack;
    }
    if (std::ranges::count(averaged_, true) == 0) averaged_.flip();

    if (std::ssize(samples) == table.rows()) return;
    for_each_column(table.size(), std::ssize(samples), scratch_, [&](Index at, Scratch& own) {
      const Groups groups = own.tally(table, at, terms_of(samples, classes)).known(table[at]);
      for (Index i = 0; i < groups.count; ++i) {
        present_[at].push_back(table[at].values[groups.ranks[i]]);
      }
    });
  }

  void develop(Sapling& sapling, NodeId node, Samples rows, Index depth) {
    sapling.count_classes(node, rows);
    const double weight = sapling.weight(node);
    if (depth == options_.max_depth || 2 * options_.min_leaf_weight - weight > slack) return;
    if (weight * (1 - std::ranges::max(sapling.values(node))) < slack) return;

    std::vector<Offer>& offers = offers_.local();
    offers.resize(table_.size());
    for_each_column(table_.size(), std::ssize(rows), scratch_, [&](Index at, Scratch& own) {
      const Groups groups =
          own.tally(table_, at, terms_of(rows, sapling.width())).known(table_[at]);
      pool(groups, own.totals);
      offers[at] = table_[at].type.numeric() ? numeric_offer(groups, weight, own)
                                             : nominal_offer(groups, weight, own);
    });
    const Index column = choose(offers);
    if (column < 0) return;
    const Offer& offer = offers[column];
    Test test = table_[column].type.numeric()
                    ? Test{.column = column, .threshold = threshold(column, offer)}
                    : test_of_each_level(table_, column);
    test.missing = every_branch;
    sapling.statistics(node)[0] = offer.gain;
    sapling.statistics(node)[1] = offer.ratio;
    sapling.split(node, test);
  }

 private:
  // Rows that lack the value count as one more branch. `branches` is the sum of their x log x.
  static double gain_ratio(double gain, double weight, double known, double branches) {
    const double split_information = x_log_x(weight) - branches - x_log_x(weight - known);
    return std::abs(split_information) < slack ? 0 : gain * weight / split_information;
  }

  Offer nominal_offer(const Groups& groups, double weight, const Scratch& own) const {
    Index large_enough = 0;
    double known = 0, branches = 0;
    for (Index group = 0; group < groups.count; ++group) {
      const double size = sum_of(groups[group], groups.width);
      large_enough += options_.min_leaf_weight - size < slack;
      known += size;
      branches += x_log_x(size);
    }
    if (large_enough < 2) return {};
    const double gained = information_gained(groups, own.totals);
    const double gain = std::abs(gained * known / weight) < slack ? 0 : gained / weight;
    return {.usable = true, .gain = gain, .ratio = gain_ratio(gain, weight, known, branches)};
  }

  static Cut most_informative(const Groups& groups, CutRange cuts, double weight, Scratch& own) {
    // Most cuts are far from the best, and a ceiling rules out a run of them at the price of one.
    const Index run = 4 * static_cast<Index>(std::bit_width<std::size_t>(groups.count));
    const Ceiling ceiling(own.totals, /*entropy=*/true);
    Index next_run = cuts.begin + run;
    const auto pass_over = [&](Index at, auto& left, double bar) -> Index {
      if (at < next_run || at + run > cuts.end) return 0;
      next_run = at + run;
      pool({nullptr, groups[at], run, groups.width}, own.run);
      const double low_enough = (bar - 1e-10) * weight;
      if (!(ceiling(left.data(), own.run.data(), low_enough) < low_enough)) return 0;
      for (Index k = 0; k < std::ssize(left); ++k) left[k] += own.run[k];
      return run;
    };
    const double* totals = own.totals.data();
    const auto gain_of = [=, before = information(totals, groups.width)](const auto& left) {
      const Index classes = std::ssize(left);
      const double right = information(classes, [&](Index k) { return totals[k] - left[k]; });
      return (before - information(classes, [&](Index k) { return left[k]; }) - right) / weight;
    };
    const auto scan_with = [&](auto left) {
      return best_cut(groups, cuts, left, gain_of, /*bar=*/slack, slack, pass_over);
    };
    own.left.resize(groups.width);
    return groups.width == 2 ? scan_with(std::array<double, 2>()) : scan_with(std::span(own.left));
  }

  Offer numeric_offer(const Groups& groups, double weight, Scratch& own) const {
    const Index classes = groups.width;
    const double* totals = own.totals.data();
    const double known = sum_of(totals, classes), tenth = 0.1 * known / classes;
    const double least =
        tenth - options_.min_leaf_weight < slack ? options_.min_leaf_weight : std::min(tenth, 25.0);
    const auto size_of = [=](const double* sums) { return sum_of(sums, classes); };
    const CutRange cuts = with_sides_of(least - slack, size_of, groups, {0, groups.count - 1});
    if (cuts.size() == 0) return {};

    const Cut cut = most_informative(groups, cuts, weight, own);
    // Minimum description length: the gain pays for saying which of the cuts was taken.
    const double gain = cut.gain - std::log2(cuts.size()) / weight;
    if (gain < slack) return {};
    const double left = sum_of(groups.sums, (cut.at + 1) * classes);
    return {.usable = true,
            .gain = gain,
            .ratio = gain_ratio(gain, weight, known, x_log_x(left) + x_log_x(known - left)),
            .below = groups.ranks[cut.at],
            .above = groups.ranks[cut.at + 1]};
  }

  // The best ratio among the columns of at least average gain.
  Index choose(std::span<const Offer> offers) const {
    double gains = 0, count = 0;
    for (Index at = 0; at < table_.size(); ++at) {
      if (!offers[at].usable || !averaged_[at]) continue;
      gains += offers[at].gain;
      ++count;
    }
    Index best = -1;
    for (Index at = 0; count > 0 && at < table_.size(); ++at) {
      if (!offers[at].usable || offers[at].gain < gains / count - 1e-3) continue;
      if (offers[at].ratio - (best < 0 ? 0 : offers[best].ratio) > slack) best = at;
    }
    return best;
  }

  // The largest value of the whole training set that is not above the middle of the cut.
  double threshold(Index column, const Offer& offer) const {
    const Buffer<double>& values = table_[column].values;
    const Buffer<double>& present = present_[column].empty() ? values : present_[column];
    const double middle = decimal_midpoint(values[offer.below], values[offer.above]);
    return std::ranges::upper_bound(present, middle)[-1];
  }

  const RankedTable& table_;
  const C45Options& options_;
  std::vector<bool> averaged_;
  std::vector<Buffer<double>> present_;  // the samples' values, if the table has other rows too
  PerThread<Scratch> scratch_;
  PerThread<std::vector<Offer>> offers_;
};

}  // namespace

Learner c45(const C45Options& options) {
  return {
      [options](const RankedTable& table, const Target& target, Buffer<Sample>& samples, Random) {
        Grower grower(table, target.width, samples, options);
        Sapling sapling(target.width, /*recorded=*/2);
        grow_downwards(table, sapling, samples, std::bind_front(&Grower::develop, &grower));
        collapse(sapling);
        if (options.prune) prune_by_errors(table, sapling, samples, options);
        return sapling.finish(/*empty=*/slack);
      }};
}

}  // namespace bosket
