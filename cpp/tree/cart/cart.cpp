#include "tree/cart/cart.hpp"

#include <deque>
#include <queue>

#include "tree/cart/node_statistics.hpp"
#include "tree/cart/small_node.hpp"

namespace bosket {
namespace {

// Finds and applies the split of one node at a time. Each thread has its own.
class Splitter {
 public:
  Splitter(const RankedTable& table, const Target& target, const CartOptions& options,
           TreeBuilder* builder, PerThread<CartSearch>* searches)
      : table_(table),
        options_(options),
        drawn_(options.columns_drawn ? options.columns_drawn : table.size()),
        statistics_(table, target, options, *builder),
        searches_(*searches),
        order_(row_range(0, table.size())),
        splits_(drawn_) {}

  // Describes the node. The split's column is negative if it is to stay a leaf.
  CartSplit best_split(GrowingNode& node, Samples rows, Index depth, Random random, Bounds bounds,
                       const GrowingNode& root) {
    const Index count = std::ssize(rows);
    if (!statistics_.describe(node, rows) || depth == options_.max_depth) return {};
    if (count < options_.min_split_rows || count / 2 < options_.min_leaf_rows) return {};
    const CartNode& summary = statistics_.prepare(node, rows, bounds, root.weight);
    CartSplit split = search(summary, random);
    // Scikit-learn's decrease is the mean gain of the outputs, over the root's weight.
    if (split.gain + summary.slack < options_.min_decrease * summary.outputs * root.weight)
      return {};
    if (split.gain < summary.slack) split.gain = 0;
    return split;
  }

  // What a node would predict for these rows without constraints.
  double prediction(GrowingNode& node, Samples rows) {
    statistics_.describe(node, rows);
    return node.values.back();
  }

  // Moves the rows that go left to the front, and counts them. Both sides keep their order.
  Index partition(std::span<Sample> rows, const CartSplit& split) {
    const Rank missing = table_[split.column].missing();
    const Ranks ranks = table_.ranks(split.column, statistics_of(rows), unpacked_);
    if (split.levels.empty()) {
      // One unsigned test asks whether a rank goes right: it is beyond last_left, and known unless
      // missing goes right.
      const Rank first = split.last_left + 1, span = missing + (split.missing != 0) - first;
      return partition_rows(rows, ranks, aside_, [=](Rank rank) { return rank - first < span; });
    }
    std::uint8_t* side_of = room_for(side_of_, missing + 1);
    for (const auto& [rank, branch] : split.levels) side_of[rank] = branch;
    side_of[missing] = split.missing;
    return partition_rows(rows, ranks, aside_, [=](Rank rank) { return side_of[rank] != 0; });
  }

 private:
  // The best split on the columns drawn, the first on ties. While none splits, or only
  // one that chance would match, more are drawn.
  CartSplit search(const CartNode& node, Random random) {
    // Some columns are drawn before their turn, which gives the cache time to fetch them.
    const auto draw_beyond = [&](Index needed) {
      const Index first = std::ssize(swaps_), ahead = table_.is_sparse() ? 16 : 0;
      if (options_.columns_drawn == 0 || needed <= first) return;
      const Index last = std::min(needed + ahead, table_.size());
      for (Index place = first; place < last; ++place) {
        swaps_.push_back(place + random.below(table_.size() - place));
        std::swap(order_[place], order_[swaps_.back()]);
      }
      if (!has_list_) table_.prefetch(RowIds(order_).subspan(first, last - first));
    };

    list_columns(node.terms);
    draw_beyond(drawn_);
    splits_[0] = {};
    const RowIds columns = contenders(node, random);
    const Index count = std::ssize(columns), batch = CartSearch::batch(table_, options_);
    for_each_column(divide_up(count, batch), batch * node.terms.rows, searches_,
                    [&](Index at, CartSearch& own) {
                      const Index first = at * batch;
                      own(table_, columns.subspan(first, std::min(batch, count - first)), node,
                          options_, random, &splits_[first]);
                    });
    CartSplit* best = splits_.data();
    for (CartSplit& split : std::span(splits_).first(count)) {
      if (split.merit > best->merit + node.slack) best = &split;
    }
    for (Index place = drawn_; best->merit < -node.slack && place < table_.size(); ++place) {
      if (place % 256 == 0) checkpoint();
      draw_beyond(place + 1);
      if (is_all_zero(order_[place])) continue;
      CartSplit split;
      searches_.local()(table_, {&order_[place], 1}, node, options_, random, &split);
      if (split.merit > best->merit + node.slack) *best = std::move(split);
    }
    for (; !swaps_.empty(); swaps_.pop_back()) {
      std::swap(order_[swaps_.size() - 1], order_[swaps_.back()]);
    }
    return std::move(*best);
  }

  // A small node of a sparse table has a value in few columns, which its rows tell soonest.
  void list_columns(const LabelStatistics& terms) {
    for (const Index column : listed_) is_listed_[column] = false;
    listed_.clear();
    has_list_ =
        table_.is_sparse() && terms.rows * table_.cells_per_row() / drawn_ < tuning::row_columns;
    if (!has_list_) return;
    is_listed_.resize(table_.size());
    for (Index at = 0; at < terms.rows; ++at) {
      for (const RowId column : table_.columns_of(terms.samples[at * terms.per_row].row)) {
        if (!std::exchange(is_listed_[column], true)) listed_.push_back(column);
      }
    }
  }
  bool is_all_zero(Index column) const { return has_list_ && !is_listed_[column]; }

  // The drawn columns in their order, less those that are sure to be beaten.
  RowIds contenders(const CartNode& node, Random random) {
    if (has_list_ && options_.columns_drawn == 0) {
      std::ranges::sort(listed_);
      return listed_;
    }
    contenders_.assign(order_.begin(), order_.begin() + drawn_);
    if (has_list_) std::erase_if(contenders_, [&](RowId column) { return is_all_zero(column); });
    if (!table_.is_sparse() && drawn_ > 2 && SmallNodeScreen::suits(node, options_)) {
      screen_(table_, node, options_, random, contenders_);
      return contenders_;
    }
    if (table_.is_sparse() || !CartSearch::repays_bounds(node, options_) ||
        drawn_ < tuning::column_bounds)
      return contenders_;
    std::vector<GainBounds> ranges(drawn_);
    for_each_column(drawn_, node.terms.rows, searches_, [&](Index place, CartSearch& own) {
      ranges[place] = own.bound_gain(table_, order_[place], node, options_);
    });
    const double incumbent =
        std::ranges::max(ranges, {}, &GainBounds::lower).lower - node.wide_gap();
    contenders_.clear();
    for (Index place = 0; place < drawn_; ++place) {
      if (!(ranges[place].upper < incumbent)) contenders_.push_back(order_[place]);
    }
    return contenders_;
  }

  const RankedTable& table_;
  const CartOptions& options_;
  Index drawn_;
  NodeStatistics statistics_;
  SmallNodeScreen screen_;
  PerThread<CartSearch>& searches_;
  Buffer<RowId> order_;  // the columns, in their order between two searches
  std::vector<Index> swaps_;
  std::vector<RowId> contenders_, listed_;
  std::vector<std::uint8_t> is_listed_;
  bool has_list_ = false;
  std::vector<CartSplit> splits_;
  Buffer<Sample> aside_;
  Buffer<Rank> unpacked_;
  Buffer<std::uint8_t> side_of_;
};

// What the nodes of one tree share.
struct Growth {
  const RankedTable& table;
  const Target& target;
  const CartOptions& options;
  TreeBuilder builder;
  Stage stage;
  PerThread<CartSearch> searches;
  PerThread<Splitter> splitters;

  Splitter& splitter() { return splitters.local(table, target, options, &builder, &searches); }
};

// Each node has a random stream of its own, so the order in which they are split leaves no trace.
struct Subtree {
  Growth* growth;
  GrowingNode* node;
  std::span<Sample> rows;
  Index depth;
  Random random;
  Bounds bounds;
  CartSplit split;
  Index on_left = 0;
  double middle = 0;  // under a constraint, the bound between the children's predictions

  bool search() {
    split =
        growth->splitter().best_split(*node, rows, depth, random, bounds, growth->builder.root());
    if (const double own = node->values.back(); own < bounds.lower || own > bounds.upper) {
      node->values.back() = std::clamp(own, bounds.lower, bounds.upper);
      if (growth->target.classes) node->values[0] = 1 - node->values[1];
    }
    if (split.column >= 0) return true;
    keep_targets();
    growth->stage.advance(std::ssize(rows));
    return false;
  }
  Index branch() {
    Splitter& splitter = growth->splitter();
    on_left = splitter.partition(rows, split);
    node->children = growth->builder.make_leaves(2);
    if (split.direction) {
      const double left = splitter.prediction(node->children[0], rows.first(on_left));
      const double right = splitter.prediction(node->children[1], rows.subspan(on_left));
      middle = std::clamp(std::midpoint(left, right), bounds.lower, bounds.upper);
    }
    return 2;
  }

  // A systematic sample of a leaf's targets by weight. A light leaf of a bootstrap keeps them all.
  void keep_targets() const {
    const Index most = growth->options.kept_targets;
    // A pure leaf's value is its target, unless a constraint has clipped it.
    if (most == 0 || (node->statistics()[0] == 0 && !growth->table.is_constrained())) return;
    const double wanted = std::max<double>(std::round(node->weight), rows.size());
    const std::span targets = growth->builder.make_numbers(std::min<double>(wanted, most));
    const double step = node->weight / targets.size(), start = Random(random).uniform();
    auto next = rows.begin();
    double passed = next->weight;
    for (Index at = 0; at < std::ssize(targets); ++at) {
      while (passed <= (start + at) * step && next + 1 != rows.end()) passed += (++next)->weight;
      targets[at] = growth->target.numbers[next->row];
    }
    node->targets = targets;
  }

  Index divide() { return search() ? branch() : 0; }
  Index cost(Index side) const {
    const Index columns =
        growth->options.columns_drawn ? growth->options.columns_drawn : growth->table.size();
    return (side ? std::ssize(rows) - on_left : on_left) * (columns + 4);
  }
  Subtree part(Index side) const {
    Bounds own = bounds;
    if (split.direction) ((split.direction > 0) == (side == 0) ? own.upper : own.lower) = middle;
    return {growth,    &node->children[side], side ? rows.subspan(on_left) : rows.first(on_left),
            depth + 1, random.stream(side),   own};
  }

  // Sets the test, which depends on the children's weights. Cost-complexity pruning then keeps the
  // smallest subtree of least impurity plus ccp_alpha for each leaf; `cost` is what it saves.
  bool combine() const {
    const GrowingNode &left = node->children[0], &right = node->children[1];
    // A value of a kind that the node has not seen goes to the heavier child, the right on ties.
    const Branch heavier = left.weight > right.weight * (1 + tie_tolerance) ? 0 : 1;
    const Branch usual = growth->options.isolates ? 1 - heavier : heavier;
    const RankedColumn& column = growth->table[split.column];
    Test test = {.column = split.column, .missing = split.missing < 0 ? usual : split.missing};
    if (split.levels.empty()) {
      test.threshold = split.threshold(column);
    } else {
      test.route_levels(
          std::ssize(split.levels), [&](Index at) { return column.values[split.levels[at].rank]; },
          [&](Index at) { return split.levels[at].branch; }, usual);
    }
    growth->builder.set_test(*node, test);
    if (growth->options.ccp_alpha == 0) return false;
    const double price =
        growth->options.ccp_alpha * growth->target.outputs * growth->builder.root().weight;
    node->cost = std::max(split.gain - price * (1 + tie_tolerance) + left.cost + right.cost, 0.0);
    if (node->cost > 0) return false;
    node->prune();
    keep_targets();
    return false;
  }
};

// With a limit on the leaves, the greatest gain goes first, and of equal ones the earliest.
void grow_best_first(Subtree root, Index max_leaves) {
  std::deque<Subtree> nodes;
  std::priority_queue<std::pair<double, Index>> open;  // the gain, and minus the number
  const auto consider = [&](Subtree subtree) {
    if (!subtree.search()) return;
    int exponent = 0;  // gains that differ by rounding alone come out equal
    const double fraction = std::frexp(subtree.split.gain, &exponent);
    open.emplace(std::ldexp(std::nearbyint(fraction * 0x1p30), exponent - 30), -std::ssize(nodes));
    nodes.push_back(std::move(subtree));
  };
  consider(std::move(root));
  for (Index leaves = 1; !open.empty() && leaves != max_leaves; ++leaves, checkpoint()) {
    Subtree& best = nodes[-open.top().second];
    open.pop();
    best.branch();
    for (const Index side : {0, 1}) consider(best.part(side));
  }
  for (auto subtree = nodes.rbegin(); subtree != nodes.rend(); ++subtree) {
    subtree->node->is_leaf() ? subtree->keep_targets() : void(subtree->combine());
  }
}

}  // namespace

Learner cart(const CartOptions& options) {
  return {[options](const RankedTable& table, const Target& target, Buffer<Sample>& samples,
                    Random random) {
    CartOptions own = options;
    own.columns_drawn = std::min(own.columns_drawn, table.size());
    if (!target.numbers || target.outputs > 1) own.kept_targets = 0;
    const bool records = target.numbers || table.is_constrained();
    const bool sparse = !records && target.width >= TreeBuilder::least_sparse_width;
    Growth growth{table, target, own, TreeBuilder(target.width, records, sparse),
                  Stage("growing", std::ssize(samples))};
    Subtree root{&growth, &growth.builder.root(), samples, 0, random};
    own.max_leaves > 0 ? grow_best_first(root, own.max_leaves) : divide_and_conquer(root);
    return growth.builder.finish();
  }};
}

}  // namespace bosket
