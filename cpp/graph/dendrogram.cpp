#include "graph/dendrogram.hpp"

#include "graph/union_find.hpp"

namespace bosket {

Matrix linkage_matrix(const Edges& merges) {
  const Index rows = std::ssize(merges) + 1;
  Matrix linkage = large_matrix(rows - 1, 4);
  parallel_each(rows - 1, [&](Index step) { linkage(step, 2) = merges[step].weight; });
  UnionFind sets(rows);
  Buffer<RowId> made_by = parallel_fill(rows, -1);  // by root: the merge, if there has been one
  serial_each(rows - 1, [&](Index step) {
    sets.prefetch(merges, step, made_by.data());
    const RowId a = sets.find(merges[step].low), b = sets.find(merges[step].high);
    const auto cluster = [&](RowId root) -> double {
      return sets.size(root) == 1 ? root : rows + made_by[root];
    };
    const auto [first, second] = std::minmax({cluster(a), cluster(b)});
    const RowId root = sets.join(a, b);
    made_by[root] = static_cast<RowId>(step);
    linkage.row(step) << first, second, merges[step].weight, sets.size(root);
  });
  return linkage;
}

Buffer<RowId> first_leaves(const Matrix& linkage) {
  const Index merges = linkage.rows();
  Buffer<RowId> firsts(2 * merges + 1, 0);
  serial_each(merges, [&](Index undone) {
    const auto parts = linkage.row(merges - 1 - undone).cast<Index>();
    firsts[parts[0]] = firsts[2 * merges - undone];
    firsts[parts[1]] = firsts[parts[0]] + cluster_size(linkage, parts[0]);
  });
  return firsts;
}

Buffer<Index> cut(LinkageMatrix linkage, Index merges) {
  const Index rows = linkage.rows() + 1;
  Buffer<Index> labels(rows + merges);
  std::iota(labels.begin(), labels.end(), 0);
  serial_each(merges, [&](Index undone) {
    const Index step = merges - 1 - undone;
    for (const int side : {0, 1})
      labels[static_cast<Index>(linkage(step, side))] = labels[rows + step];
  });
  Buffer<Index> of_rows(labels.begin(), labels.begin() + rows);
  number_by_first_row(of_rows, rows + merges);
  return of_rows;
}

}  // namespace bosket
