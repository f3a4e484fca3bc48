#include "tree/cart/node_statistics.hpp"

#include <numbers>

#include "tree/split/entropy.hpp"

namespace bosket {

NodeStatistics::NodeStatistics(const RankedTable& table, const Target& target,
                               const CartOptions& options, TreeBuilder& builder)
    : target_(target),
      options_(options),
      builder_(builder),
      counts_rows_(options.min_leaf_rows > 1),
      penalises_levels_(options.category_penalty > 0 &&
                        std::ranges::any_of(table.columns(),
                                            [](const auto& each) { return each->type.nominal; })),
      constrained_(table.is_constrained()),
      totals_(target.width),
      label_of_(target.width) {
  node_.outputs = target.outputs;
  node_.numeric = target.numbers != nullptr;
  node_.totals.resize(target.width);
  node_.means.resize(target.width);
  if (options.criterion == Criterion::absolute_error) node_.targets.resize(target.outputs);
  if (table.is_sparse()) node_.positions.assign(table.rows(), 0);
}

bool NodeStatistics::describe(GrowingNode& node, Samples rows) {
  if (!node_.targets.empty()) return describe_medians(node, rows);
  return node_.numeric ? describe_numbers(node, rows) : describe_classes(node, rows);
}

// In the time of the rows, where those are fewer than the classes.
void NodeStatistics::count_classes(Samples rows) {
  const Index outputs = target_.outputs;
  for (const Label k : present_) totals_[k] = 0;
  present_.clear();
  if (outputs == 1 && std::ssize(rows) >= target_.width - TreeBuilder::least_sparse_width) {
    sum_by_label(rows, totals_);
    for (Label k = 0; k < target_.width; ++k) {
      if (totals_[k] > 0) present_.push_back(k);
    }
    return;
  }
  for (const Sample& sample : rows) {
    for (const Label k : std::span(target_.classes + sample.row * outputs, outputs)) {
      if (totals_[k] == 0 && sample.weight > 0) present_.push_back(k);
      totals_[k] += sample.weight;
    }
  }
  std::ranges::sort(present_);
}

bool NodeStatistics::describe_classes(GrowingNode& node, Samples rows) {
  count_classes(rows);
  const Index outputs = target_.outputs, present = std::ssize(present_);
  double total = 0;
  for (const Label k : present_) total += totals_[k];
  node.weight = total / outputs;
  if (builder_.is_sparse()) {
    node.values = builder_.make_numbers(2 * present);
    for (double* pair = node.values.data(); const Label k : present_)
      *pair++ = k, *pair++ = totals_[k] / node.weight;
  } else {
    for (Label k = 0; k < target_.width; ++k) node.values[k] = totals_[k] / node.weight;
  }
  if (constrained_) {  // its values may yet be clipped
    const bool entropy = options_.criterion == Criterion::entropy;
    for (double& impurity = node.statistics()[0] = 0; const double share : node.values) {
      impurity += entropy ? -x_log_x(share) : share * (1 - share);
    }
  }
  return present > outputs;
}

bool NodeStatistics::describe_numbers(GrowingNode& node, Samples rows) {
  const Index outputs = target_.outputs;
  if (rows.size() == 1) {  // half the nodes of a full tree
    for (Index output = 0; output < outputs; ++output)
      node.values[output] = target_.numbers[rows[0].row * outputs + output] + 0.0;
    node.weight = rows[0].weight;
    return false;
  }
  double weight = 0;
  bool varies = false;
  variance_ = impurity_ = 0;
  for (Index output = 0; output < outputs; ++output) {
    const auto value_of = [&](const Sample& sample) {
      return target_.numbers[sample.row * outputs + output];
    };
    // Measured from one of the values, a constant has an exact mean and an offset costs no digits.
    const double origin = value_of(rows[0]);
    const auto sum_over_rows = [&](auto add) {
      const auto part = [&](Index begin, Index end) {
        std::array<double, 3> sums = {};
        for (Index at = begin; at < end; ++at) add(sums, rows[at].weight, value_of(rows[at]));
        return sums;
      };
      return parallel_reduce(std::ssize(rows), light_block, part, add_each);
    };
    const auto [total, sum, spread] = sum_over_rows([=](auto& sums, double own, double value) {
      sums[0] += own, sums[1] += own * (value - origin), sums[2] += std::abs(value - origin);
    });
    weight = total;
    varies |= spread > 0;
    const double mean = node.values[output] = origin + sum / weight;
    const bool poisson = options_.criterion == Criterion::poisson;
    const auto [squares, deviance, _] = sum_over_rows([=](auto& sums, double own, double value) {
      sums[0] += own * (value - mean) * (value - mean);
      if (poisson && value != 0) sums[1] += own * value * std::log(value / mean);
    });
    variance_ += squares / weight;
    impurity_ += (poisson ? deviance : squares) / weight;
  }
  node.weight = weight;
  node.statistics()[0] = impurity_ / outputs;
  return varies;
}

bool NodeStatistics::describe_medians(GrowingNode& node, Samples rows) {
  const Index outputs = target_.outputs, count = std::ssize(rows);
  node.weight = node_.loss = 0;
  for (const Sample& sample : rows) node.weight += sample.weight;
  sorted_.resize(count);
  bool varies = false;
  for (Index output = 0; output < outputs; ++output) {
    for (RowId at = 0; at < count; ++at) {
      sorted_[at] = {target_.numbers[rows[at].row * outputs + output] + 0.0, at};
    }
    parallel_sort(sorted_, [](const auto& each) { return each.first; });
    const auto quantile = [&](double share) {
      auto next = sorted_.begin();
      for (double sum = 0; (sum += rows[next->second].weight) < share * node.weight;) ++next;
      return next->first;
    };
    const double median = node.values[output] =
        std::midpoint(quantile(0.5 - tie_tolerance), quantile(0.5 + tie_tolerance));

    auto& [deviations, ranks] = node_.targets[output];
    deviations.clear();
    ranks.resize(count);
    for (Index place = 0; place < count; ++place) {
      const auto [value, at] = sorted_[place];
      if (place == 0 || value != sorted_[place - 1].first) deviations.push_back(value - median);
      ranks[at] = static_cast<Rank>(deviations.size() - 1);
      node_.loss += rows[at].weight * std::abs(value - median);
    }
    varies |= deviations.size() > 1;
  }
  impurity_ = node_.loss / node.weight;
  node.statistics()[0] = impurity_ / outputs;
  return varies;
}

const CartNode& NodeStatistics::prepare(GrowingNode& node, Samples rows, Bounds bounds,
                                        double root_weight) {
  node_.bounds = bounds;
  node_.weight = node.weight;
  node_.min_leaf_weight = options_.min_leaf_share * root_weight * (1 - tie_tolerance);
  node_.numeric ? prepare_numbers(node.values, rows) : prepare_classes(rows);
  for (RowId at = 0; !node_.positions.empty() && at < std::ssize(rows); ++at) {
    node_.positions[rows[at].row] = at;
  }
  if (penalises_levels_) {
    double effective_weight = 0;  // of one row: unequal weights make chance differences larger
    for (const Sample& sample : rows) effective_weight += sample.weight * sample.weight;
    effective_weight = options_.frequencies ? 1 : effective_weight / node_.weight;
    node_.chance_gain = effective_weight * (node_.numeric ? impurity_ : impurity_of_classes());
  }
  return node_;
}

// For entropy, no less than the mean gain that the chi-square distribution gives a level.
double NodeStatistics::impurity_of_classes() const {
  double gini = 0, entropy = 0;
  for (Index k = 0; k < node_.measures; ++k) {
    gini += node_.means[k] * (1 - node_.means[k]);
    if (options_.criterion == Criterion::entropy) entropy -= x_log_x(node_.means[k]);
  }
  if (options_.criterion == Criterion::variance) return gini;
  return std::max(entropy, (node_.measures - node_.outputs) / (2 * std::numbers::ln2));
}

// Only the classes that occur get a label. Deep in a tree they are few, however many there are.
void NodeStatistics::prepare_classes(Samples rows) {
  const Index outputs = target_.outputs;
  std::int32_t present = 0;
  for (const Label k : present_) {
    label_of_[k] = present;
    node_.totals[present] = totals_[k];
    node_.means[present] = totals_[k] / node_.weight;
    ++present;
  }
  node_.measures = present;
  node_.slack = tie_tolerance * node_.weight;
  node_.grid = 0x1p-36;
  node_.margin = tie_tolerance;
  node_.terms = {rows.data(), std::ssize(rows), outputs + counts_rows_, present + counts_rows_};
  node_.sizes = {};
  if (outputs == 1 && present > 2 && present >= tuning::many_classes) {
    const Index per_row = 1 + counts_rows_;
    Sample* sizes = room_for(sizes_, std::ssize(rows) * per_row);
    node_.sizes = {sizes, std::ssize(rows), per_row, per_row};
    for (const Sample& sample : rows) {
      *sizes++ = {sample.row, 0, sample.weight};
      if (counts_rows_) *sizes++ = {sample.row, 1, 1};
    }
  }
  if (node_.terms.per_row == 1 && present == target_.width) return;

  Sample* terms = room_for(terms_, node_.terms.rows * node_.terms.per_row);
  node_.terms.samples = terms;
  parallel_each(std::ssize(rows),
                [=, this, per_row = node_.terms.per_row, label_of = label_of_.data()](Index at) {
                  const auto [row, first_class, weight] = rows[at];
                  Sample* term = terms + at * per_row;
                  *term++ = {row, label_of[first_class], weight};
                  for (Index output = 1; output < outputs; ++output)
                    *term++ = {row, label_of[target_.classes[row * outputs + output]], weight};
                  if (per_row > outputs) *term = {row, present, 1};
                });
}

// Variance is summed from deviations, which keeps its digits. Deviance needs the values themselves.
// For absolute error the sums only order the levels, which they do by the ranks of the values.
void NodeStatistics::prepare_numbers(std::span<const double> means, Samples rows) {
  const auto outputs = static_cast<std::int32_t>(target_.outputs);
  const bool centred = options_.criterion != Criterion::poisson, by_rank = !node_.targets.empty();
  const Index per_row = outputs + 1 + counts_rows_;
  Sample* terms = room_for(terms_, std::ssize(rows) * per_row);
  for (std::int32_t output = 0; output < outputs; ++output) {
    const double origin = node_.origin = centred ? means[output] : 0;
    const Rank* ranks = by_rank ? node_.targets[output].ranks.data() : nullptr;
    const auto fill = [=, numbers = target_.numbers + output](Index begin, Index end) {
      double total = 0;
      for (Index at = begin; at < end; ++at) {
        const auto [row, _, weight] = rows[at];
        Sample* own = terms + at * per_row;
        const double value = ranks ? ranks[at] : numbers[Index{row} * outputs] - origin;
        total += (own[output] = {row, output, weight * value}).weight;
        own[outputs] = {row, outputs, weight};
        if (per_row > outputs + 1) own[outputs + 1] = {row, outputs + 1, 1};
      }
      return total;
    };
    const double total = parallel_reduce(std::ssize(rows), light_block, fill, add_up);
    node_.totals[output] = total;
    node_.means[output] = total / node_.weight;
  }
  node_.terms = {terms, std::ssize(rows), per_row, per_row};
  node_.measures = outputs;
  node_.slack =
      tie_tolerance * (centred ? impurity_ * node_.weight : sum_of(node_.totals.data(), outputs));
  const double spread = by_rank ? impurity_ : std::sqrt(variance_);
  node_.grid = 0x1p-24 * (by_rank ? 1 : spread) + std::numeric_limits<double>::min();
  node_.margin = tie_tolerance * (std::abs(means[0]) + spread);
}

}  // namespace bosket
