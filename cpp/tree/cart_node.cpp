#include "tree/cart_node.hpp"

#include <numbers>

namespace bosket {

CartSurvey::CartSurvey(const RankedTable& table, const Target& target, const CartOptions& options)
    : target_(target),
      options_(options),
      counts_rows_(options.min_leaf_rows > 1),
      penalises_levels_(options.category_penalty > 0 &&
                        std::ranges::any_of(table.columns(),
                                            [](const auto& each) { return each->type.nominal; })),
      totals_(target.width),
      slot_of_(target.width) {
  node_.outputs = target.outputs;
  node_.numeric = target.numbers != nullptr;
  node_.totals.resize(target.width);
  node_.means.resize(target.width);
  if (table.is_sparse()) node_.places.assign(table.rows(), 0);
}

bool CartSurvey::describe(Sapling& sapling, NodeId node, Samples rows) {
  return node_.numeric ? describe_numbers(sapling, node, rows)
                       : describe_classes(sapling, node, rows);
}

bool CartSurvey::describe_classes(Sapling& sapling, NodeId node, Samples rows) {
  const Index outputs = target_.outputs, width = target_.width;
  double* totals = totals_.data();
  if (outputs == 1) {
    sum_by_slot(rows, totals_);
  } else {
    std::fill_n(totals, width, 0.0);
    for (const Sample& sample : rows) {
      const Label* classes = target_.classes + sample.row * outputs;
      for (Index output = 0; output < outputs; ++output) totals[classes[output]] += sample.weight;
    }
  }
  const double weight = sapling.weight(node) = sum_of(totals, width) / outputs;
  Index present = 0;
  for (Index k = 0; k < width; ++k) {
    sapling.values(node)[k] = totals[k] / weight;
    present += totals[k] > 0;
  }
  return present > outputs;
}

bool CartSurvey::describe_numbers(Sapling& sapling, NodeId node, Samples rows) {
  const Index outputs = target_.outputs;
  double weight = 0;
  bool varies = false;
  variance_ = impurity_ = 0;
  for (Index output = 0; output < outputs; ++output) {
    const auto value_of = [&](const Sample& sample) {
      return target_.numbers[sample.row * outputs + output];
    };
    // Measured from one of the values, a constant has an exact mean and an offset costs no digits.
    const double origin = value_of(rows[0]);
    double sum = 0, squares = 0, deviance = 0;
    weight = 0;
    for (const Sample& sample : rows) {
      weight += sample.weight;
      sum += sample.weight * (value_of(sample) - origin);
      varies |= value_of(sample) != origin;
    }
    const double mean = sapling.values(node)[output] = origin + sum / weight;
    for (const Sample& sample : rows) {
      const double value = value_of(sample);
      squares += sample.weight * (value - mean) * (value - mean);
      if (options_.criterion != Criterion::poisson || value == 0) continue;
      deviance += sample.weight * value * std::log(value / mean);
    }
    variance_ += squares / weight;
    impurity_ += (options_.criterion == Criterion::poisson ? deviance : squares) / weight;
  }
  sapling.weight(node) = weight;
  sapling.statistics(node)[0] = impurity_ / outputs;
  return varies;
}

const CartNode& CartSurvey::prepare(Sapling& sapling, NodeId node, Samples rows,
                                    double root_weight) {
  node_.weight = sapling.weight(node);
  node_.min_leaf_weight = options_.min_leaf_share * root_weight * (1 - 1e-12);
  node_.numeric ? prepare_numbers(sapling.values(node), rows) : prepare_classes(rows);
  for (RowId at = 0; !node_.places.empty() && at < std::ssize(rows); ++at) {
    node_.places[rows[at].row] = at;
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
double CartSurvey::impurity_of_classes() const {
  double gini = 0, entropy = 0;
  for (Index k = 0; k < node_.measures; ++k) {
    gini += node_.means[k] * (1 - node_.means[k]);
    if (options_.criterion == Criterion::entropy) entropy -= x_log_x(node_.means[k]);
  }
  if (options_.criterion == Criterion::variance) return gini;
  return std::max(entropy, (node_.measures - node_.outputs) / (2 * std::numbers::ln2));
}

// Only the classes that occur get a slot. Deep in a tree they are few, however many there are.
void CartSurvey::prepare_classes(Samples rows) {
  const Index outputs = target_.outputs;
  std::int32_t present = 0;
  for (Index k = 0; k < target_.width; ++k) {
    slot_of_[k] = present;
    node_.totals[present] = totals_[k];
    node_.means[present] = totals_[k] / node_.weight;
    present += totals_[k] > 0;
  }
  node_.measures = present;
  node_.slack = 1e-12 * node_.weight;
  node_.grid = 0x1p-36;
  node_.terms = {rows.data(), std::ssize(rows), outputs + counts_rows_, present + counts_rows_};
  if (node_.terms.per_row == 1 && present == target_.width) return;

  Sample* term = room_for(terms_, node_.terms.rows * node_.terms.per_row);
  node_.terms.samples = term;
  for (const auto& [row, first_class, weight] : rows) {
    *term++ = {row, slot_of_[first_class], weight};
    for (Index output = 1; output < outputs; ++output) {
      *term++ = {row, slot_of_[target_.classes[row * outputs + output]], weight};
    }
    if (counts_rows_) *term++ = {row, present, 1};
  }
}

// Variance is summed from deviations, which keeps its digits. Deviance needs the values themselves.
void CartSurvey::prepare_numbers(std::span<const double> means, Samples rows) {
  const auto outputs = static_cast<std::int32_t>(target_.outputs);
  const bool centred = options_.criterion == Criterion::variance;
  const Index per_row = outputs + 1 + counts_rows_;
  Sample* terms = room_for(terms_, std::ssize(rows) * per_row);
  for (std::int32_t output = 0; output < outputs; ++output) {
    const double origin = centred ? means[output] : 0;
    double total = 0;
    Sample* term = terms + output;
    for (const Sample& sample : rows) {
      const double value = target_.numbers[sample.row * target_.outputs + output] - origin;
      *term = {sample.row, output, sample.weight * value};
      total += term->weight;
      term += per_row;
    }
    node_.totals[output] = total;
    node_.means[output] = total / node_.weight;
  }
  for (Sample* term = terms + outputs; const Sample& sample : rows) {
    term[0] = {sample.row, outputs, sample.weight};
    if (counts_rows_) term[1] = {sample.row, outputs + 1, 1};
    term += per_row;
  }
  node_.terms = {terms, std::ssize(rows), per_row, per_row};
  node_.measures = outputs;
  node_.slack = 1e-12 * (centred ? variance_ * node_.weight : sum_of(node_.totals.data(), outputs));
  node_.grid = 0x1p-24 * std::sqrt(variance_) + std::numeric_limits<double>::min();
}

}  // namespace bosket
