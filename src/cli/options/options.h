#pragma once

// Every option is declared once, as an OptionSpec. The flags, --help and docs/options.md all come from those.

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataset/output_options.h"
#include "db/load/load_options.h"
#include "db/selection.h"
#include "files/input_options.h"
#include "recode/byte_recoder.h"
#include "store/s3/s3_store.h"
#include "warehouse/redshift/audience.h"
#include "warehouse/sct/merge.h"
#include "warehouse/target.h"

namespace tablehaul {

enum class BadRecords : uint8_t { stop, reject, discard };

// Which endpoints an option is for.
enum class Goes : uint8_t { anywhere, to_files, to_tables, to_redshift, from_sct };

// One of several processes that share a job.
struct Shard {
  size_t index = 0;
  size_t count = 1;
};

struct ClusterOptions {
  std::string engine;
  size_t shards = 4;
  std::string image;
  std::string secret;
  std::vector<std::string> sbatch;
};

// What the user asked for, before defaults that depend on the endpoints.
struct Options {
  std::vector<std::string> endpoints;
  NamedValues typed;  // every option that was given, without its dashes

  Selection selection;
  std::optional<std::string> password;  // bcp's -P
  std::string password_file;
  std::string access_token_file;
  std::string into_password_file;
  std::string into_access_token_file;

  InputOptions input;
  std::optional<BadRecords> bad_records;
  std::optional<uint64_t> max_rejects;
  std::string rejects;
  RejectStyle reject_style;
  size_t rows_to_show = 10;
  std::string format_file_to_write;

  Mode mode = Mode::create;
  std::optional<std::string> out_format;
  std::optional<bcp::FormatFile> out_format_file;
  DialectOptions out_dialect;
  std::optional<Codec> codec;
  std::optional<int> level;
  std::optional<uint64_t> split_rows;
  std::optional<uint64_t> split_size;
  bool parquet_nanoseconds = false;
  std::vector<Loss> allowed_losses;
  S3Options s3;
  loading::LoadOptions load;
  std::map<Goes, std::string> given;  // one of the options that were given, for each kind of destination

  std::vector<std::string> tables;
  std::optional<recode::ByteOrderMark> byte_order_mark;
  std::optional<unsigned> files_at_once;
  bool lists_encodings = false;

  std::optional<warehouse::Target> target;
  std::string location;
  std::string schemas;

  redshift::Settings redshift;
  std::string stage;
  sct::MergeOptions merge;
  std::string execute;
  bool overwrites = false;

  std::string split_by;
  std::optional<size_t> units;
  bool is_per_range = false;
  std::string watermark;
  bool restarts = false;
  std::optional<Shard> shard;
  ClusterOptions cluster;
  std::string report;
  std::string against;

  MemoryBudget budget;
  bool dry_run = false;
  bool json = false;
  bool quiet = false;
};

struct OptionSpec {
  std::string name;             // without the dashes
  std::string_view value_name;  // empty for a flag
  std::string_view help;
  std::function<void(Options& options, const std::string& value)> apply;
  bool may_repeat = false;
};

struct OptionGroup {
  std::string_view title;
  std::string_view verbs;  // separated by spaces
  std::vector<OptionSpec> options;
  Goes goes = Goes::anywhere;
};

std::span<const OptionGroup> option_groups();
// Its parts, each in a file of its own.
std::vector<OptionGroup> common_option_groups();
std::vector<OptionGroup> load_option_groups();
std::vector<OptionGroup> recode_option_groups();
std::vector<OptionGroup> redshift_option_groups();
std::vector<OptionGroup> record_option_groups();
std::vector<OptionGroup> job_option_groups(std::span<const OptionGroup> others);

// Applies it, with its name in any error.
void apply_option(const OptionGroup& group, const OptionSpec& spec, const std::string& value,
                  Options& options);

inline constexpr std::array<std::string_view, 4> kModeNames{"create", "append", "replace", "upsert"};
std::string_view name_of(Mode mode);

}  // namespace tablehaul
