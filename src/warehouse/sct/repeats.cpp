#include "warehouse/sct/repeats.h"

#include <fmt/format.h>

#include <algorithm>

namespace tablehaul::sct {
namespace {

// Packed files this small may be of one size by chance, so only their content counts.
constexpr uint64_t kTellingSize = 1'000;

// Above the folders of the agent and the task.
std::string root_of(const std::string& task_folder) {
  return task_folder_of(task_folder_of(task_folder_of(task_folder)));
}

}  // namespace

std::optional<std::string> RepeatFinder::add(const std::string& folder, const std::string& source_table,
                                             const std::vector<const File*>& files) {
  std::optional<std::string> sign;
  const auto must_agree = [&](std::map<std::string, std::string>& seen, const std::string& value,
                              std::string_view otherwise) {
    if (!seen.empty() && !seen.contains(value))
      sign = fmt::format("{} and {} {}", seen.begin()->second, folder, otherwise);
    seen.try_emplace(value, folder);
  };
  const auto must_differ = [&](auto& seen, const auto& value, std::string_view otherwise) {
    if (const auto [first, is_new] = seen.try_emplace(value, folder); !is_new)
      sign = fmt::format("{} and {} {}", first->second, folder, otherwise);
  };
  must_agree(by_root_, root_of(folder), "were exported to different places");
  must_agree(by_source_, source_table, "come from different source tables");
  std::vector<uint64_t> sizes;
  for (const File* file : files) sizes.push_back(file->object.size);
  std::ranges::sort(sizes);
  if (sizes.back() > kTellingSize) must_differ(by_sizes_, sizes, "hold files of the same sizes");
  // In S3, the version is a digest of the content.
  must_differ(by_first_file_, files.front()->object.version, "start with the same file");
  return sign;
}

}  // namespace tablehaul::sct
