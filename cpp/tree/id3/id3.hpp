#pragma once

#include "tree/learner.hpp"

namespace bosket {

struct Id3Options {
  Index max_depth;
  Index bins;
};

// ID3 (Quinlan 1986). It records the gain of each split, in bits.
Learner id3(const Id3Options& options);

}  // namespace bosket
