#pragma once

#include <set>

#include "recode/recoder.h"

namespace tablehaul::recode {

struct TreePlan {
  std::vector<Item> items;
  std::optional<Location> root;  // of the destination, unless that is a single file
  // If the source is a whole folder: its canonical URL, and those of all its files, chosen or not.
  std::string source_folder;
  std::set<std::string> sources;
};

struct TreeRequest {
  Location source;  // a folder, a glob, a file or a pipe
  bool is_pipe = false;
  Location destination;
  std::vector<std::string> tables;  // names or globs; none for all
  std::optional<Codec> codec;
};

// Which file goes where. It refuses any destination that is, or lies in, the source.
TreePlan plan_tree(const TreeRequest& request, const Note& note, const std::stop_token& stop);

// Leaves the files of one of `count` shares of about the same size. Every process that sees the same source
// makes the same shares.
void keep_share(TreePlan& plan, size_t index, size_t count);

// The path without any .gz, .zst or .bz2.
std::string unpacked_name(const std::string& path);

}  // namespace tablehaul::recode
