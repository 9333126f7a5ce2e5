// The options for splitting, resuming, verifying, jobs and clusters.

#include <algorithm>
#include <array>

#include "cli/options/option_values.h"
#include "cli/options/options.h"

namespace tablehaul {
namespace {

constexpr std::array<std::string_view, 2> kEngines{"slurm", "kubernetes"};
constexpr int kMostShards = 1'000;  // Slurm's usual limit on an array

void set_shard(Options& options, const std::string& text) {
  const size_t slash = text.find('/');
  if (slash == std::string::npos) throw Error(Cause::usage, "write it as I/N, such as 0/4");
  const int count = whole_number(text.substr(slash + 1), 1, kMostShards);
  options.shard = {.index = static_cast<size_t>(whole_number(text.substr(0, slash), 0, count - 1)),
                   .count = static_cast<size_t>(count)};
}

// Those of copy that say what the destination looks like.
OptionGroup shared_with_copy(std::span<const OptionGroup> others) {
  OptionGroup shared{.title = "How the copy was made", .verbs = "verify"};
  constexpr std::array<std::string_view, 7> kNames{"out-format",
                                                   "into",
                                                   "map",
                                                   "fold-names",
                                                   "ignore-fields",
                                                   "into-password-file",
                                                   "into-access-token-file"};
  for (const OptionGroup& group : others) {
    for (const OptionSpec& spec : group.options) {
      if (group.verbs.contains("copy") && std::ranges::contains(kNames, spec.name))
        shared.options.push_back(spec);
    }
  }
  return shared;
}

}  // namespace

std::vector<OptionGroup> job_option_groups(std::span<const OptionGroup> others) {
  return {
      {"Splitting",
       "copy",
       {{"parallel", "N",
         "Copy this many ranges of a table, or runs of files, at once, and resume after a crash. What cannot "
         "be split is still loaded over N connections.",
         [](auto& o, auto& v) { o.load.connections = static_cast<unsigned>(whole_number(v, 1, 64)); }},
        {"split-by", "COLUMN",
         "Split the table by this column. The default is its partitioning, or its clustered or primary key.",
         [](auto& o, auto& v) { o.split_by = split_names(not_blank(v), '\0').front(); }},
        {"units", "N", "About how many ranges or runs of files to make. The default is four for each worker.",
         [](auto& o, auto& v) { o.units = whole_number(v, 2, 100'000); }},
        {"consistency", "shared|per-range",
         "With per-range, each range may see the table at another moment. The default is one shared view.",
         [](auto& o, auto& v) {
           o.is_per_range =
               choose("consistency", v, std::array<std::string_view, 2>{"shared", "per-range"}) == 1;
         }},
        {"watermark", "COLUMN", "Copy only the rows that are new by this column since the last copy.",
         [](auto& o, auto& v) { o.watermark = split_names(not_blank(v), '\0').front(); }}}},
      {"Resuming",
       "copy run plan submit",
       {{"restart", "", "Drop what an unfinished run has done, and begin again.",
         [](auto& o, auto& /*v*/) { o.restarts = true; }}}},
      {"Verifying",
       "verify",
       {{"against", "SRC",
         "The source to compare with. --table, --where and the --in-… options describe it, as for copy.",
         [](auto& o, auto& v) { o.against = not_blank(v); }},
        {"key", "A,B",
         "The columns by which to name the rows that differ. The default is the source's primary key.",
         [](auto& o, auto& v) { o.load.key = split_names(v, ','); }}}},
      shared_with_copy(others),
      {"Shards",
       "run recode",
       {{"shard", "I/N", "Do only share I of N, counting from 0. Then run finalize, or recode without this.",
         set_shard}}},
      {"Sign-off",
       "run status finalize",
       {{"report", "PATH", "Write one HTML page about every table.",
         [](auto& o, auto& v) { o.report = not_blank(v); }}}},
      {"Planning",
       "plan submit",
       {{"shards", "N", "How many tasks will share the job. The default is 4.",
         [](auto& o, auto& v) { o.cluster.shards = static_cast<size_t>(whole_number(v, 1, kMostShards)); }}}},
      {"Clusters",
       "submit",
       {{"engine", "slurm|kubernetes", "Send the job to Slurm, or print it for Kubernetes.",
         [](auto& o, auto& v) { o.cluster.engine = kEngines.at(choose("engine", v, kEngines)); }},
        {"sbatch", "OPTION", "Pass this to sbatch, as in --sbatch=--partition=io. It may be repeated.",
         [](auto& o, auto& v) { o.cluster.sbatch.push_back(not_blank(v)); }, /*may_repeat=*/true},
        {"image", "NAME", "The container image that holds tablehaul.",
         [](auto& o, auto& v) { o.cluster.image = not_blank(v); }},
        {"secret", "NAME",
         "The Kubernetes Secret whose keys become variables. The default is the job's name.",
         [](auto& o, auto& v) { o.cluster.secret = not_blank(v); }}}},
  };
}

}  // namespace tablehaul
