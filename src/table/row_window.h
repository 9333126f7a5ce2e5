#pragma once

#include <algorithm>
#include <cstdint>

namespace tablehaul {

// Which of a source's rows are wanted, counted from 0.
struct RowWindow {
  uint64_t begin = 0;
  uint64_t end = UINT64_MAX;
  uint64_t batch = UINT64_MAX;  // no chunk crosses a multiple of this many, so that a load can commit there

  bool is_whole() const { return begin == 0 && end == UINT64_MAX; }

  // How many a chunk may take after `taken` rows. Those before `begin` come in chunks of their own.
  uint64_t room_after(uint64_t taken) const {
    return taken < begin ? begin - taken
                         : std::min(end - std::min(end, taken), batch - (taken - begin) % batch);
  }
};

}  // namespace tablehaul
