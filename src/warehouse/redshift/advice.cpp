#include "warehouse/redshift/advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quantity.h"

namespace tablehaul::redshift {

std::vector<std::string> advise_on_files(std::vector<uint64_t> sizes, std::optional<uint64_t> slices) {
  constexpr uint64_t kSmallest = 1'000'000;
  constexpr uint64_t kLargest = 1'000 * kSmallest;
  std::ranges::sort(sizes);
  const uint64_t median = sizes[(sizes.size() - 1) / 2];
  std::vector<std::string> advice;
  if (slices && sizes.size() < *slices) {
    advice.push_back(fmt::format("only {} of the {} slices will have a file to load", sizes.size(), *slices));
  } else if (slices && sizes.size() % *slices != 0 && sizes.size() < 10 * *slices) {
    advice.push_back(fmt::format("{} are no multiple of {} slices, so {} will wait at the end",
                                 format_count(sizes.size(), "file"), *slices,
                                 *slices - sizes.size() % *slices));
  }
  if (sizes.back() > 2 * median)
    advice.push_back(fmt::format(
        "the sizes are skewed: the largest file has {} and the median {}, so its slice finishes last",
        format_size(sizes.back()), format_size(median)));
  if (sizes.back() > kLargest)
    advice.emplace_back("files over 1 GB load slowly; tablehaul copy --for redshift cuts them evenly");
  if (median < kSmallest && sizes.size() > 10 * slices.value_or(100))
    advice.emplace_back("most files are under 1 MB; tablehaul copy --for redshift joins them");
  return advice;
}

}  // namespace tablehaul::redshift
