#include <fmt/format.h>

#include <algorithm>

#include "bytes/encoding_names.h"
#include "cli/console/progress.h"
#include "cli/copy/copy_summary.h"
#include "cli/endpoints/sources.h"
#include "cli/endpoints/stores.h"
#include "cli/endpoints/warehouses.h"
#include "cli/secrets.h"
#include "cli/verbs/summary.h"
#include "cli/verbs/verbs.h"
#include "files/open_file.h"
#include "recode/row_recoder.h"
#include "recode/table_scripts.h"
#include "table/schema_text.h"

namespace tablehaul {
namespace {

using namespace recode;
using State = Outcome::State;

void check_options(const Options& options) {
  if (options.mode != Mode::create && options.mode != Mode::replace)
    throw Error(Cause::usage, fmt::format("recode has no --mode {}", name_of(options.mode)),
                "A rerun adds new files by itself.");
  if (options.codec == Codec::snappy)
    throw Error(Cause::usage, "snappy is only for Parquet", "Use gzip or zstd for text.");
  check_warehouse_options(options);
  if (options.target == warehouse::Target::redshift)
    throw Error(Cause::usage, "recode does not write for Redshift", "Use tablehaul copy --for redshift.");
  if (options.target) {
    if (options.byte_order_mark)
      throw Error(Cause::usage, "--for decides on the byte order mark",
                  "For one, pass --out-encoding utf-16.");
    return;
  }
  const auto is_of_rows = [](DialectOptions dialect) {
    if (dialect.encoding != kNetezzaEncoding) dialect.encoding.reset();
    return has_input_options({.dialect = std::move(dialect)});
  };
  const InputOptions& input = options.input;
  if (is_of_rows(input.dialect) || is_of_rows(options.out_dialect) || input.format || input.skip_lines ||
      !input.schema.empty() || !input.types.empty() || !options.load.into.empty()) {
    throw Error(Cause::usage,
                "recode reads rows only with --for, so it has no use for their format, columns or table",
                "Leave those options out, or use tablehaul copy.");
  }
}

std::unique_ptr<Recoder> byte_recoder(const Options& options) {
  const std::string to = options.out_dialect.encoding.value_or(std::string(kUtf8));
  const ByteOrderMark mark =
      options.byte_order_mark.value_or(asks_for_mark(to) ? ByteOrderMark::yes : ByteOrderMark::no);
  if (mark == ByteOrderMark::yes && byte_order_mark_of(to).empty())
    throw Error(Cause::usage, to + " has no byte order mark");
  return make_byte_recoder({.from = options.input.dialect.encoding.value_or(""),
                            .to = to,
                            .mark = mark,
                            .trusts_encoding = options.input.trusts_encoding,
                            .level = options.level});
}

std::string progress_of(const RecodeTally& tally, std::chrono::duration<double> elapsed) {
  const uint64_t read = tally.bytes_read;
  return fmt::format("{} to go, {} read, {}/s{}", format_count(tally.files_left, "file"), format_size(read),
                     format_size(static_cast<uint64_t>(static_cast<double>(read) / elapsed.count())),
                     what_is_left(read, tally.bytes_to_read, elapsed));
}

class RecodeCommand {
 public:
  explicit RecodeCommand(const Options& options) : options_(options) {
    for (const Loss loss : options.allowed_losses) tally_.losses.allow(loss);
  }

  VerbOutcome run(const std::stop_token& stop) {
    check_options(options_);
    if (options_.target)
      check_dialect(*options_.target,
                    Dialect::of("csv", with_defaults_of(*options_.target, options_.out_dialect)),
                    options_.codec.value_or(Codec::none));
    const Location source = locate_to_read(options_.endpoints[0], options_);
    const Location destination = locate(options_.endpoints[1], options_);
    outcome_["source"] = source.url();
    outcome_["destination"] = destination.url();
    plan_ = plan_tree(
        {.source = source,
         .is_pipe = is_pipe(source),
         .destination = destination,
         .tables = options_.tables,
         .codec = options_.codec},
        [this](const std::string& text) { tell(text); }, stop);
    const std::unique_ptr<Recoder> recoder =
        options_.target ? row_recoder(*options_.target) : byte_recoder(options_);
    const Journal journal(plan_, stop);
    std::optional<TableScripts> scripts = plan_scripts(journal);
    if (scripts && !options_.dry_run) scripts->remove_old();
    if (const std::optional<Shard> shard = options_.shard) {
      if (!plan_.root) throw Error(Cause::usage, "--shard is for a folder");
      scripts.reset();  // the last run writes them
      keep_share(plan_, shard->index, shard->count);
    }

    std::optional<Progress> progress;
    if (shows_progress(options_))
      progress.emplace([this](auto elapsed) { return progress_of(tally_, elapsed); });
    const std::vector<Outcome> outcomes =
        run_recode(plan_, journal, *recoder,
                   {.replaces = options_.mode == Mode::replace,
                    .is_dry = options_.dry_run,
                    .is_shared = options_.shard.has_value(),
                    .files_at_once = options_.files_at_once,
                    .budget = options_.budget,
                    .on_failure = [this](const Error& failure) { fail(failure); }},
                   tally_, stop);
    progress.reset();
    for (const Error& failure :
         scripts && !options_.dry_run ? scripts->write(outcomes, stop) : std::vector<Error>())
      fail(failure);
    if (plan_.root && !options_.shard) settle_orphans(*plan_.root, journal.orphans(plan_, stop));
    summarise(outcomes);
    return finish();
  }

  void fail(const Error& failure) {
    if (exit_code_ == kExitComplete) outcome_["error"] = to_json(failure);
    outcome_["status"] = "failed";
    exit_code_ =
        exit_code_ == kExitComplete ? exit_code_of(failure) : std::min(exit_code_, exit_code_of(failure));
    if (!options_.json || !writes_to_standard_output(options_)) report_failure(failure);
  }

  VerbOutcome finish() const {
    print_summary(options_, outcome_);
    return {.exit_code = exit_code_, .bytes = bytes_done_};
  }

 private:
  void tell(const std::string& text) { add_note(options_, text, outcome_); }

  std::unique_ptr<Recoder> row_recoder(warehouse::Target target) {
    for (const Item& item : plan_.items) {
      const std::string folder = folder_of(item.path);
      if (schemas_.contains(folder)) continue;
      const std::string file =
          fmt::format("{}/{}.sql", options_.schemas, table_in(plan_.root.value_or(item.destination), folder));
      schemas_[folder] =
          options_.schemas.empty() ? options_.input.schema : parse_schema(read_text_file(file, 16 * kMiB));
    }
    if (schemas_.size() > 1 && !options_.load.into.empty() && !options_.load.into.back().contains("{table}"))
      throw Error(Cause::usage, "--into names one table, and there are several",
                  "Write it as --into 'stage.{table}'.");
    InputOptions first = options_.input;
    first.schema = schemas_.begin()->second;
    if (read_as_bare_export(first, plan_.items.front().source))
      tell("files not named .csv or .tsv are taken to have no header; pass --in-header yes if they have one");
    return make_row_recoder(
        {.target = target,
         .input = options_.input,
         .schema_of = [this](const Item& item) { return schemas_.at(folder_of(item.path)); },
         .output = options_.out_dialect,
         .level = options_.level});
  }

  // If their sources were only renamed, a load of the folder would have their rows twice.
  void settle_orphans(const Location& root, const std::vector<std::string>& keys) {
    if (keys.empty() || exit_code_ != kExitComplete) return;
    const std::string files =
        fmt::format("{} whose source is gone, such as {}", format_count(keys.size(), "file"),
                    root.store->url_of(keys.front()));
    if (options_.mode != Mode::replace)
      return fail(Error(Cause::conflict, "the destination still holds " + files,
                        "Pass --mode replace to remove them, or name the source by a glob to keep them."));
    if (!options_.dry_run) root.store->remove(keys);
    tell((options_.dry_run ? "would remove " : "removed ") + files);
  }

  void check_table_names(const Location& root) const {
    std::map<std::string, std::string> folders;  // by table
    std::map<std::string, std::string> in_root;  // by name, less digits and extensions
    for (const Item& item : plan_.items) {
      const std::string folder = folder_of(item.path);
      if (const auto other = folders.try_emplace(fold_case(table_in(root, folder)), folder).first;
          other->second != folder)
        throw Error(Cause::conflict,
                    fmt::format("the folders {} and {} would both be the table {}", other->second, folder,
                                table_in(root, folder)),
                    "Rename one, or recode them apart.");
      std::string stem = item.path.substr(0, item.path.find('.'));
      std::erase_if(stem, [](char c) { return c >= '0' && c <= '9'; });
      if (folder.empty()) in_root.try_emplace(stem, item.path);
    }
    if (in_root.size() > 1 && options_.load.into.empty())
      throw Error(Cause::conflict,
                  fmt::format("{} and {} would be loaded as one table", in_root.begin()->second,
                              in_root.rbegin()->second),
                  "If they are one, name it with --into. If not, give each table a folder of its own.");
  }

  std::optional<TableScripts> plan_scripts(const Journal& journal) {
    if (!options_.target) return std::nullopt;
    if (!plan_.root) {
      tell("only a folder gets a _load.sql; tablehaul sql prints one for a file");
      return std::nullopt;
    }
    const Location root = *plan_.root;
    check_table_names(root);
    if (const std::optional<std::string> note = note_on_location(options_, root)) tell(*note);
    return TableScripts(plan_, journal, [&](const std::string& folder) {
      return audience_for(options_, placement_for(options_, root, folder, /*is_dataset=*/false));
    });
  }

  void summarise(const std::vector<Outcome>& outcomes) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    const std::array<std::string_view, 3> states{options_.dry_run ? "planned" : "written", "skipped",
                                                 "failed"};
    uint64_t bytes = 0;
    uint64_t changed_earlier = 0;
    Json files = Json::array();
    for (size_t index = 0; const Outcome& outcome : outcomes) {
      const Item& item = plan_.items[index++];
      const std::string_view state = states.at(static_cast<size_t>(outcome.state));
      files.push_back(
          {{"source", item.source.name()}, {"destination", item.destination.url()}, {"status", state}});
      if (outcome.failure) files.back()["error"] = to_json(*outcome.failure);
      if (outcome.state == State::written) bytes += outcome.record.size;
      if (outcome.state != State::failed) bytes_done_ += outcome.record.size;
      if (outcome.state == State::skipped) changed_earlier += outcome.record.changed;
      if (options_.dry_run && !options_.json)
        fmt::print("{:<9}{} -> {}\n", state, visible(item.source.name()), visible(item.destination.url()));
    }
    const auto count = [&](State state) {
      return static_cast<uint64_t>(std::ranges::count(outcomes, state, &Outcome::state));
    };
    for (const State state : {State::written, State::skipped, State::failed})
      outcome_[states.at(static_cast<size_t>(state))] = count(state);
    if (options_.dry_run && exit_code_ == kExitComplete) outcome_["status"] = "planned";
    outcome_["bytes"] = bytes;
    outcome_["seconds"] = rounded_seconds(elapsed.count());
    std::vector<std::string> lines =
        summarise_losses(tally_.losses, options_.target ? "value" : "character", outcome_);
    outcome_["changed_earlier"] = changed_earlier;
    outcome_["files"] = std::move(files);
    if (changed_earlier > 0)
      lines.push_back(fmt::format("The skipped files hold {} from --allow-loss.",
                                  format_count(changed_earlier, "change")));
    if (!options_.dry_run && (plan_.root ? !options_.quiet || count(State::failed) > 0
                                         : !options_.quiet && exit_code_ == kExitComplete)) {
      lines.insert(
          lines.begin(),
          fmt::format(
              "Recoded {} to {}: {}, in {}{}{}.", format_count(count(State::written), "file"),
              outcome_["destination"].get<std::string>(), format_size(bytes), format_duration(elapsed),
              count(State::skipped) > 0
                  ? fmt::format("; skipped {} already done", format_count(count(State::skipped)))
                  : "",
              count(State::failed) > 0 ? fmt::format("; {} failed", format_count(count(State::failed)))
                                       : ""));
    }
    if (!options_.json) std::ranges::for_each(lines, print_note);
  }

  const Options& options_;
  TreePlan plan_;
  std::map<std::string, Schema> schemas_;  // by folder
  RecodeTally tally_;
  uint64_t bytes_done_ = 0;  // by earlier runs too
  int exit_code_ = kExitComplete;
  Json outcome_{{"status", "complete"}};
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

VerbOutcome recode_and_report(const Options& options, const std::stop_token& stop) {
  RecodeCommand command(options);
  try {
    return command.run(stop);
  } catch (const std::exception& failure) {
    command.fail(as_error(failure));
    return command.finish();
  }
}

int run_recode_verb(const Options& options, const std::stop_token& stop) {
  return recode_and_report(options, stop).exit_code;
}

}  // namespace tablehaul
