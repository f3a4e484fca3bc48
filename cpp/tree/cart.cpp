#include "tree/cart.hpp"

#include <mutex>

#include "tree/cart_node.hpp"
#include "tree/parting.hpp"

namespace bosket {
namespace {

// A leaf whose best split is known. Each node has a random stream of its own, so the order in which
// they are split leaves no trace.
struct Candidate {
  NodeId node;
  std::span<Sample> rows;
  Index depth;
  Random random;
  CartSplit split;
  double priority = 0;
};

class Grower {
 public:
  Grower(const RankedTable& table, const Target& target, const CartOptions& options, Index rows)
      : table_(table),
        target_(target),
        options_(options),
        drawn_(options.columns_drawn ? options.columns_drawn : table.size()),
        survey_(table, target, options),
        sapling_(target.width, /*recorded=*/target.numbers != nullptr),
        stage_("growing", rows),
        deck_(row_range(0, table.size())),
        splits_(drawn_) {}

  // Threads share the columns of a large node, and then take a small subtree each.
  Tree grow(std::span<Sample> samples, Random random) {
    const Index rows = std::ssize(samples);
    const bool shared = thread_count() > 1 && options_.max_leaves == 0 && rows * drawn_ > 4096;
    consider(0, samples, 0, random);
    grow_apart(split_open_leaves(shared ? rows / (4 * thread_count()) : 0));
    if (!gains_.empty()) prune_weakest_links();
    return sapling_.finish();
  }

 private:
  bool best_first() const { return options_.max_leaves > 0; }

  static bool is_worse(const Candidate& a, const Candidate& b) {
    return a.priority != b.priority ? a.priority < b.priority : a.node > b.node;
  }

  void consider(NodeId node, std::span<Sample> rows, Index depth, Random random) {
    CartSplit split = develop(node, rows, depth, random);
    if (split.column < 0) return stage_.advance(std::ssize(rows));
    const double priority = best_first() ? rounded(split.gain) : 0;
    open_.push_back({node, rows, depth, random, std::move(split), priority});
    if (best_first()) std::ranges::push_heap(open_, is_worse);
  }

  // Depth first or, if the leaves are limited, best first. Returns those of at most `small` rows,
  // which it leaves alone.
  std::vector<Candidate> split_open_leaves(Index small) {
    std::vector<Candidate> left_alone;
    for (Index leaves = 1; !open_.empty() && leaves != options_.max_leaves; ++leaves) {
      if (best_first()) std::ranges::pop_heap(open_, is_worse);
      Candidate next = std::move(open_.back());
      open_.pop_back();
      if (std::ssize(next.rows) <= small && next.depth + 1 != options_.max_depth) {
        left_alone.push_back(std::move(next));
        continue;
      }
      const Index on_left = partition(next.rows, next.split);
      const NodeId left = sapling_.add_leaves(2);
      consider(left + 1, next.rows.subspan(on_left), next.depth + 1, next.random.stream(1));
      consider(left, next.rows.first(on_left), next.depth + 1, next.random.stream(0));
      sapling_.attach(next.node, test_of(next.split, left), left);
      if (options_.ccp_alpha == 0) continue;
      gains_.resize(sapling_.size());
      gains_[next.node] = next.split.gain;
    }
    return left_alone;
  }

  void grow_apart(std::vector<Candidate> tops) {
    std::ranges::sort(tops, std::greater(), [](const Candidate& top) { return top.rows.size(); });
    std::vector<Sapling> cuttings;
    for (const Candidate& top : tops) cuttings.push_back(sapling_.cutting(top.node));
    std::mutex grafting;
    parallel_for(std::ssize(tops), [&](Index at) {
      const Index rows = std::ssize(tops[at].rows);
      Grower part(table_, target_, options_, rows);
      part.root_weight_ = root_weight_;
      part.sapling_ = std::move(cuttings[at]);
      const NodeId top = std::exchange(tops[at].node, 0);
      part.open_.push_back(std::move(tops[at]));
      part.split_open_leaves(0);
      stage_.advance(rows);

      // In any order: the nodes are numbered anew when the tree is finished.
      const std::lock_guard lock(grafting);
      if (!part.gains_.empty()) {
        gains_.resize(sapling_.size());
        gains_[top] = part.gains_[0];
        gains_.insert(gains_.end(), part.gains_.begin() + 1, part.gains_.end());
      }
      sapling_.graft(top, part.sapling_);
    });
  }

  // Gains that differ by rounding alone come out equal.
  static double rounded(double gain) {
    int exponent = 0;
    const double fraction = std::frexp(gain, &exponent);
    return std::ldexp(std::nearbyint(fraction * 0x1p30), exponent - 30);
  }

  // Scikit-learn's measure of a gain: the mean over the outputs, for each unit of the root's
  // weight.
  double gain_for(double decrease) { return decrease * target_.outputs * root_weight_; }

  CartSplit develop(NodeId node, Samples rows, Index depth, Random random) {
    const Index count = std::ssize(rows);
    if (count > 256) checkpoint();
    const bool varies = survey_.describe(sapling_, node, rows);
    if (depth == 0) root_weight_ = sapling_.weight(node);
    if (!varies || depth == options_.max_depth) return {};
    if (count < options_.min_split_rows || count / 2 < options_.min_leaf_rows) return {};
    const CartNode& summary = survey_.prepare(sapling_, node, rows, root_weight_);
    CartSplit split = search(summary, random);
    if (split.gain + summary.slack < gain_for(options_.min_decrease)) return {};
    if (split.gain < summary.slack) split.gain = 0;
    return split;
  }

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
        std::swap(deck_[place], deck_[swaps_.back()]);
      }
      table_.prefetch(RowIds(deck_).subspan(first, last - first));
    };
    const auto split_on = [&](Index column, CartSearch& own) {
      return own(table_, column, node, options_,
                 options_.random_cuts ? random.stream(2 + column) : random);
    };

    draw_beyond(drawn_);
    const std::span<const Index> places = contenders(node);
    for_each_column(std::ssize(places), node.terms.rows, searches_, [&](Index at, CartSearch& own) {
      splits_[at] = split_on(deck_[places[at]], own);
    });
    CartSplit* best = splits_.data();
    for (CartSplit& split : std::span(splits_).first(places.size())) {
      if (split.merit > best->merit + node.slack) best = &split;
    }
    for (Index place = drawn_; best->merit < -node.slack && place < table_.size(); ++place) {
      if (place % 256 == 0) checkpoint();
      draw_beyond(place + 1);
      CartSplit split = split_on(deck_[place], searches_.local());
      if (split.merit > best->merit + node.slack) *best = std::move(split);
    }
    for (; !swaps_.empty(); swaps_.pop_back()) {
      std::swap(deck_[swaps_.size() - 1], deck_[swaps_.back()]);
    }
    return std::move(*best);
  }

  // The places in the deck of the drawn columns, less those that are sure to be beaten.
  std::span<const Index> contenders(const CartNode& node) {
    contenders_.resize(drawn_);
    std::iota(contenders_.begin(), contenders_.end(), 0);
    if (drawn_ < 4 || table_.is_sparse() || !CartSearch::repays_bins(node, options_))
      return contenders_;
    std::vector<GainRange> ranges(drawn_);
    for_each_column(drawn_, node.terms.rows, searches_, [&](Index place, CartSearch& own) {
      ranges[place] = own.glance(table_, deck_[place], node, options_);
    });
    const double bar = std::ranges::max(ranges, {}, &GainRange::floor).floor - node.wide_gap();
    std::erase_if(contenders_, [&](Index place) { return ranges[place].ceiling < bar; });
    return contenders_;
  }

  // Moves the rows that go left to the front, and counts them. Both sides keep their order.
  Index partition(std::span<Sample> rows, const CartSplit& split) {
    const Rank missing = table_[split.column].missing();
    const Ranks ranks = table_.ranks(split.column, terms_of(rows), unpacked_);
    if (split.levels.empty()) {
      // One unsigned comparison asks whether a rank lies in (last_left, last_right].
      const Rank first = split.last_left + 1, span = missing + (split.missing != 0) - first;
      return part_rows(rows, ranks, aside_, [=](Rank rank) { return rank - first < span; });
    }
    std::uint8_t* side_of = room_for(side_of_, missing + 1);
    for (const auto& [rank, branch] : split.levels) side_of[rank] = branch;
    side_of[missing] = split.missing;
    return part_rows(rows, ranks, aside_, [=](Rank rank) { return side_of[rank] != 0; });
  }

  // A value of a kind that the node has not seen goes to the heavier child, the right on ties.
  Test test_of(const CartSplit& split, NodeId left) {
    const Branch usual = sapling_.weight(left) > sapling_.weight(left + 1) * (1 + 1e-12) ? 0 : 1;
    Test test = {.column = split.column, .missing = split.missing < 0 ? usual : split.missing};
    if (split.levels.empty()) {
      test.threshold = split.threshold(table_[split.column]);
      return test;
    }
    test.route_levels(
        std::ssize(split.levels),
        [&](Index at) { return table_[split.column].values[split.levels[at].rank]; },
        [&](Index at) { return split.levels[at].branch; }, usual);
    return test;
  }

  // The smallest subtree of least impurity plus ccp_alpha for each leaf.
  void prune_weakest_links() {
    const double price = gain_for(options_.ccp_alpha) * (1 + 1e-12);
    for (NodeId node = sapling_.size() - 1; node >= 0; --node) {
      if (sapling_.is_leaf(node)) continue;
      const NodeId left = sapling_[node].first_child;
      gains_[node] = std::max(gains_[node] - price + gains_[left] + gains_[left + 1], 0.0);
      if (gains_[node] == 0) sapling_.prune(node);
    }
  }

  const RankedTable& table_;
  const Target& target_;
  const CartOptions& options_;
  Index drawn_;
  double root_weight_ = 0;
  CartSurvey survey_;
  Sapling sapling_;
  Stage stage_;
  std::vector<Candidate> open_;
  std::vector<double> gains_;

  Buffer<RowId> deck_;  // the columns, in their order between two searches
  std::vector<Index> swaps_, contenders_;
  std::vector<CartSplit> splits_;
  PerThread<CartSearch> searches_;
  Buffer<Sample> aside_;
  Buffer<Rank> unpacked_;
  Buffer<std::uint8_t> side_of_;
};

}  // namespace

Learner cart(const CartOptions& options) {
  return {[options](const RankedTable& table, const Target& target, Buffer<Sample>& samples,
                    Random random) {
    CartOptions own = options;
    own.columns_drawn = std::min(own.columns_drawn, table.size());
    return Grower(table, target, own, std::ssize(samples)).grow(samples, random);
  }};
}

}  // namespace bosket
