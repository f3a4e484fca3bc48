#include "density/optics/optics.hpp"

#include <algorithm>
#include <optional>

#include "runtime/job.hpp"

namespace bosket {
namespace {

struct Area {
  Index first;
  Index last;
};

// The plot, ended by an infinite wall. The slope at a position is that to the next; between two
// zeros or two infinities it is NaN, and so neither up nor down.
class Plot {
 public:
  Plot(std::span<const double> heights, std::span<const Index> predecessors,
       const XiOptions& options)
      : heights_(heights),
        predecessors_(predecessors),
        options_(options),
        factor_(1 - options.xi) {}

  double operator[](Index at) const { return at < std::ssize(heights_) ? heights_[at] : infinity; }
  double lowered(Index at) const { return (*this)[at] * factor_; }

  bool steep(Index at, bool upward) const {
    return upward ? ratio(at) <= factor_ : ratio(at) >= 1 / factor_;
  }

  // The steep area that begins here: it never turns back, nor stays flat for over min_samples.
  Area area_from(Index first, bool upward) const {
    Index last = first;
    for (Index at = first; at < std::ssize(heights_); ++at) {
      if (steep(at, upward)) {
        last = at;
      } else if ((upward ? ratio(at) > 1 : ratio(at) < 1) || at - last > options_.min_samples) {
        break;
      }
    }
    return {first, last};
  }

  // The cluster between two sides, cut so that its rims are of about one height.
  std::optional<Area> valley(Area down, Area up) const {
    const Plot& plot = *this;
    Index first = down.first, last = up.last;
    if (lowered(down.first) >= plot[up.last + 1]) {
      while (first < down.last && plot[first + 1] > plot[up.last + 1]) ++first;
    } else if (lowered(up.last + 1) >= plot[down.first]) {
      while (last > up.first && plot[last - 1] > plot[down.first]) --last;
    }
    // Rows at the end that were reached from outside do not belong.
    while (options_.predecessor_correction && last >= up.first && plot[first] <= plot[last] &&
           predecessors_[last] < first) {
      --last;
    }
    if (last < up.first || last - first + 1 < options_.min_cluster_size) return std::nullopt;
    return Area{first, last};
  }

 private:
  double ratio(Index at) const { return (*this)[at] / (*this)[at + 1]; }

  std::span<const double> heights_;
  std::span<const Index> predecessors_;
  XiOptions options_;
  double factor_;
};

}  // namespace

Buffer<Index> xi_clusters(std::span<const double> heights, std::span<const Index> predecessors,
                          const XiOptions& options) {
  struct Descent {
    Area area;
    double highest_since;
  };
  const Plot plot(heights, predecessors, options);
  std::vector<Descent> open;
  Buffer<Index> clusters;
  double highest = 0;  // since the last steep area
  for (Index at = 0; at < std::ssize(heights); ++at) {
    highest = std::max(highest, plot[at]);
    const bool downward = plot.steep(at, /*upward=*/false);
    if (!downward && !plot.steep(at, /*upward=*/true)) continue;
    checkpoint();

    // A descent stays open while the plot keeps well below its top.
    std::erase_if(open, [&](const Descent& descent) {
      return highest == infinity || !(highest <= plot.lowered(descent.area.first));
    });
    for (Descent& descent : open) descent.highest_since = std::max(descent.highest_since, highest);

    const Area area = plot.area_from(at, !downward);
    at = area.last;
    highest = 0;
    if (downward) {
      open.push_back({area, 0});
      continue;
    }
    for (auto descent = open.rbegin(); descent != open.rend(); ++descent) {
      if (plot.lowered(area.last + 1) < descent->highest_since) continue;
      if (const auto cluster = plot.valley(descent->area, area)) {
        clusters.insert(clusters.end(), {cluster->first, cluster->last});
      }
    }
  }
  return clusters;
}

}  // namespace bosket
