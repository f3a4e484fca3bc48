#include "tree/c45/level_branches.hpp"

#include "tree/c45/c45.hpp"
#include "tree/split/scan.hpp"

namespace bosket {

void LevelBranches::make_for(GrowingNode& node, Samples rows) {
  if (std::ssize(node.children) >= levels_of(node) || rows.empty()) return;
  const RankedColumn& column = table_[node.column];
  if (1.0 * levels_of(node) / std::ssize(rows) < tuning::all_branches) return make_all(node);
  const Histogram taken =
      histograms_.local()(table_, node.column, statistics_of(rows, std::ssize(node.values)))
          .known(column);
  // Rows that all lack the value are shared among all branches.
  if (sum_of(taken.sums, taken.count * taken.width) < 2 * c45_slack) return make_all(node);

  std::vector<double> levels;
  for (const Step& step : node.steps) levels.push_back(step.limit);
  for (Index at = 0; at < taken.count; ++at) levels.push_back(column.values[taken.ranks[at]]);
  std::inplace_merge(levels.begin(), levels.begin() + std::ssize(node.steps), levels.end());
  levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
  if (std::ssize(levels) == levels_of(node)) return make_all(node);
  if (levels.size() == node.children.size()) return;
  Test test = {.column = node.column, .branches = Branch(levels.size())};
  for (Branch at = 0; at < test.branches; ++at) test.add_step(levels[at], at);
  rebranch(node, std::move(test));
}

// A step's limit is its level, but for the last one of a node that has them all.
void LevelBranches::rebranch(GrowingNode& node, Test test) {
  const GrowingNode before = node;
  test.missing = every_branch;
  builder_.split(node, test);
  for (const Step& step : before.steps) {
    node.children[branch_among(test.steps, step.limit)] = before.children[step.branch];
  }
}

void LevelBranches::complete(Index rows) {
  Index nodes = 0;
  for (std::vector<GrowingNode*> waiting = {&builder_.root()}; !waiting.empty();) {
    GrowingNode& node = *waiting.back();
    waiting.pop_back();
    if (std::ssize(node.children) < levels_of(node)) checkpoint(), make_all(node);
    Overgrowth::check(nodes += std::ssize(node.children), rows);
    for (GrowingNode& child : node.children) {
      if (!child.is_leaf()) waiting.push_back(&child);
    }
  }
}

}  // namespace bosket
