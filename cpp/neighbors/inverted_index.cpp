#include "neighbors/inverted_index.hpp"

#include "kernels/table.hpp"
#include "runtime/tuning.hpp"

namespace bosket {
namespace {

// A batch is refined from its nearest on. So a large one saves distances, which are dear between
// long rows, and a small one saves sorting.
constexpr Index smallest_batch = 128, largest_batch = 1024;

OwnedSparseRows embed_all(const Metric& metric) {
  OwnedSparseRows embedded;
  std::vector<SparseEntry> entries;
  for (RowId row = 0; row < metric.size(); ++row) {
    if (row % 256 == 0) checkpoint();
    metric.sparse_embedding()->embed(row, entries);
    embedded.append(entries);
  }
  return embedded;
}

// A large head keeps the lists short, and its panels may hold four values for each entry. But if a
// query meets most rows even so, as in long texts, a column is dense only where that is quicker.
double least_in_head(const Postings& postings, const SparseRows& rows) {
  const auto count = static_cast<double>(rows.rows);
  std::vector<double> counts = {0};
  for (const Postings::Column& column : postings.columns()) counts.push_back(column.count);
  std::ranges::sort(counts, std::greater());
  const Index most =
      std::min<Index>(4 * rows.starts[rows.rows] / rows.rows, std::ssize(counts) - 1);
  Index size = 0;
  while (size < most && counts[size] / count >= tuning::head_column) ++size;
  const auto tail = counts.begin() + size;
  const double listed =
      std::inner_product(tail, counts.end(), tail, 0.0) / count;  // by a mean query
  return std::max(*tail + 1, listed / count < tuning::met_rows ? 0 : count / 4);
}

double squared_gap(double value, double low, double high) {
  const double gap = value - std::clamp(value, low, high);
  return gap * gap;
}

}  // namespace

InvertedIndex::InvertedIndex(const Metric& metric) : InvertedIndex(embed_all(metric)) {}

InvertedIndex::InvertedIndex(const OwnedSparseRows& embedded)
    : postings_(embedded.view(), row_range(0, embedded.view().rows)),
      least_frequent_(least_in_head(postings_, embedded.view())),
      tree_(lengths_of(embedded.view()), {.leaf_size = mask_width, .full_leaves = true}),
      lengths_(tree_.size()),
      positions_(tree_.size()) {
  const SparseRows rows = embedded.view();
  postings_.fill(rows, tree_.order(), least_frequent_, mask_width);
  const kernel::Panel<double> lengths = tree_.panel(KdTree::root);
  for (RowId position = 0; const RowId row : tree_.order()) {
    const double head = lengths.coordinate(0)[position], tail = lengths.coordinate(1)[position];
    lengths_[position] = {head * head + tail * tail, head};
    positions_[row] = position++;
    longest_ = std::max<Index>(longest_, rows.starts[row + 1] - rows.starts[row]);
  }
}

Points InvertedIndex::lengths_of(const SparseRows& rows) const {
  Points points(rows.rows, 2);
  parallel_each(rows.rows, 1024, [&](Index row) {
    double squares[2] = {};
    rows.for_each(row, [&](std::int32_t column_index, double value) {
      squares[postings_.find(column_index).count < least_frequent_] += value * value;
    });
    for (const int part : {0, 1}) points(row, part) = std::sqrt(squares[part]);
  });
  return points;
}

Probe::Probe(const InvertedIndex& index)
    : index_(index),
      sums_(index.tree_.size(), 0.0),
      met_(divide_up(index.tree_.size(), mask_width), 0),
      met_list_(index.tree_.size() + 1),
      batch_(largest_batch + mask_width) {}

void Probe::start(const SparseEmbedding& queries, RowId row) {
  forget();
  queries.embed(row, entries_);
  double head_square = 0, tail_square = 0;
  for (const auto [column_index, value] : entries_) {
    const Postings::Column& column = index_.postings_.find(column_index);
    (column.slot > 0 ? head_square : tail_square) += value * value;
    if (column.slot > 0) {
      head_slots_.push_back(column.slot);
      head_values_.push_back(value);
    } else if (column.count > 0) {
      tail_.push_back({&column, value});
    }
  }
  square_ = head_square + tail_square;
  head_length_ = std::sqrt(head_square);
  tail_length_ = std::sqrt(tail_square);
  // The formula and the embedding's own rounding, and as much again for the lengths.
  rounding_ = 2 * embedding_error(index_.longest_ + std::ssize(entries_));
  batch_goal_ = std::clamp(8 * std::ssize(entries_), smallest_batch, largest_batch);
  sum_tail();
  waiting_.push_back({KdTree::root, least_in(KdTree::root)});
}

void Probe::forget() {
  if (!notes_met_) std::ranges::fill(sums_, 0.0);
  for (const RowId position : std::span(met_list_).first(met_count_)) {
    sums_[position] = 0;
    met_[position / mask_width] = 0;
  }
  met_count_ = met_taken_ = 0;
  is_past_shared_ = false;
  tail_.clear();
  head_slots_.clear();
  head_values_.clear();
  waiting_.clear();
}

void Probe::sum_tail() {
  double listed = 0;
  for (const Term& term : tail_) listed += term.column->count;
  notes_met_ = listed / static_cast<double>(sums_.size()) < tuning::met_rows;
  double* const sums = sums_.data();
  if (!notes_met_) {
    for (const auto [column, value] : tail_) {
      index_.postings_.for_each(*column,
                                [=](RowId position, double b) { sums[position] += value * b; });
    }
    return;
  }
  // The rows that share a rare column are the likeliest neighbours, and so come first.
  std::ranges::sort(tail_, {}, [](const Term& term) { return term.column->count; });
  Mask* const met = met_.data();
  RowId* end = met_list_.data();
  for (const auto [column, value] : tail_) {
    index_.postings_.for_each(*column, [&, a = value](std::uint32_t position, double b) {
      sums[position] += a * b;
      Mask& word = met[position / mask_width];
      *end = static_cast<RowId>(position);
      end += ~word >> position % mask_width & 1;
      word |= bit(position % mask_width);
    });
  }
  met_count_ = end - met_list_.data();
}

std::span<Probe::Candidate> Probe::next(double outer) {
  checkpoint();
  outer += underflow_error;
  batch_size_ = 0;
  take_met(outer);
  if (batch_size_ > 0) return {batch_.data(), batch_.data() + batch_size_};

  is_past_shared_ = notes_met_ && head_slots_.empty();
  while (!waiting_.empty() && batch_size_ < (is_past_shared_ ? 1 : batch_goal_)) {
    const auto [node, least] = waiting_.back();
    waiting_.pop_back();
    if (least > outer) continue;
    if (const NodeId left = index_.tree_[node].left; left == 0) {
      take_leaf(node, outer);
    } else {
      const Waiting a{left, least_in(left)}, b{left + 1, least_in(left + 1)};
      waiting_.push_back(a.least <= b.least ? b : a);
      waiting_.push_back(a.least <= b.least ? a : b);
    }
  }
  return {batch_.data(), batch_.data() + batch_size_};
}

void Probe::take_met(double outer) {
  const double share = 1 - rounding_, own = square_ * share - underflow_error;
  for (; met_taken_ < met_count_ && batch_size_ < batch_goal_; ++met_taken_) {
    const std::uint32_t position = met_list_[met_taken_];
    const auto [square, head] = index_.lengths_[position];
    double least = own + square * share - 2 * sums_[position];
    if (least - 2 * head_length_ * head > outer) continue;
    const double* lane = index_.postings_.panel(position / mask_width) + position % mask_width;
    for (std::size_t at = 0; at < head_slots_.size(); ++at) {
      least -= 2 * head_values_[at] * lane[head_slots_[at] * mask_width];
    }
    batch_[batch_size_] = {least, index_.tree_.order()[position]};
    batch_size_ += least <= outer;
  }
}

// Leaves are full, so each is one panel.
void Probe::take_leaf(NodeId leaf, double outer) {
  const KdTree::Node& node = index_.tree_[leaf];
  const Index number = node.begin / mask_width, size = node.size();
  const std::int64_t ends[] = {0, std::ssize(head_slots_)};
  alignas(64) double least[mask_width];
  kernels().sparse_products({ends, head_slots_.data(), {head_values_.data()}}, 0,
                            index_.postings_.panel(number), mask_width, least);
  const double share = 1 - rounding_, own = square_ * share - underflow_error;
  const double* sums = &sums_[node.begin];
  const InvertedIndex::Lengths* lengths = &index_.lengths_[node.begin];
  for (Index at = 0; at < size; ++at) {
    least[at] = own + lengths[at].square * share - 2 * (least[at] + sums[at]);
  }
  const RowIds rows = index_.tree_.rows(leaf);
  const Mask met = met_[number];
  for (Index at = 0; at < size; ++at) {
    if (least[at] <= outer && !(met >> at & 1)) batch_[batch_size_++] = {least[at], rows[at]};
  }
}

// Of the rows that are left to the leaves. The tails of those that were not met are orthogonal.
double Probe::least_in(NodeId node) const {
  const double *low = index_.tree_.low(node), *high = index_.tree_.high(node);
  const double tails = notes_met_ ? tail_length_ * tail_length_ + low[1] * low[1]
                                  : squared_gap(tail_length_, low[1], high[1]);
  return squared_gap(head_length_, low[0], high[0]) + tails -
         rounding_ * (square_ + high[0] * high[0] + high[1] * high[1]);
}

}  // namespace bosket
