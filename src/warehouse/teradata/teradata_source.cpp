#include "warehouse/teradata/teradata_source.h"

#include <fmt/format.h>

#include "base/system.h"
#include "files/file_source.h"
#include "format/teradata/columns.h"
#include "table/schema_text.h"
#include "warehouse/teradata/export_stream.h"

namespace tablehaul::teradata {
namespace {

// The definitions of the chosen columns alone.
std::string schema_of(const std::string& schema, const std::vector<std::string>& chosen) {
  if (chosen.empty()) return schema;
  const std::vector<ColumnDefinition> all = parse_definitions(schema);
  std::vector<std::string> names;
  for (const ColumnDefinition& column : all) names.push_back(column.field.name);
  std::string text;
  for (const std::string& name : chosen) {
    const std::optional<size_t> found = find_name(names, name);
    if (!found)
      throw Error(Cause::usage, fmt::format("--columns names \"{}\", which --schema does not have", name));
    text += (text.empty() ? "(" : ",") + kDoubleQuotes.name(names[*found]);
    for (const SqlToken& token : all[*found].tokens) text.append(" ").append(token.written);
  }
  return text + ")";
}

class TeradataSource final : public Source {
 public:
  TeradataSource(Settings settings, const Selection& selection, InputOptions input, Rejects& rejects)
      : settings_(std::move(settings)), input_(std::move(input)), rejects_(rejects) {
    if (input_.schema_text.empty())
      throw Error(Cause::usage, "an export from Teradata does not say what its columns are",
                  "Give --schema the output of SHOW TABLE.");
    input_.format = "teradata";
    input_.schema_text = schema_of(input_.schema_text, selection.columns);
    std::vector<std::string> names;
    for (const StoredColumn& column : parse_columns(input_.schema_text, {.encoding = "utf-8"})) {
      names.push_back(column.field.name);
      job_.has_large_values |= column.is_large;
    }
    job_.select = select_for(settings_, selection, names);
  }

  std::string describe() const override { return settings_.describe(); }

  Plan plan(const std::stop_token& /*stop*/) override {
    Settings shown = settings_;
    shown.password = "********";
    return {.units = {{.statement =
                           settings_.tool == "fexp" ? fastexport_script(shown, job_) : tpt_job(shown, job_)}},
            .consistency = "as-queried"};
  }

  std::unique_ptr<Reader> open(const Unit& /*unit*/, const std::stop_token& stop) override {
    const InputFile stream{.location = {.key = "the export from " + describe()},
                           .open =
                               [this](const std::stop_token& own) {
                                 return start_export(settings_, job_, reported_rows_, input_.note, own);
                               },
                           .check_record_count = [this](uint64_t records) { check_count(records); }};
    file_ = make_file_source({.description = describe(), .files = {stream}}, input_, rejects_);
    return file_->open(file_->plan(stop).units.front(), stop);
  }

 private:
  void check_count(uint64_t records) const {
    if (records == reported_rows_) return;
    throw Error(Cause::server,
                fmt::format("{} reports {}, but {} arrived", settings_.tool,
                            format_count(reported_rows_, "row"), format_count(records)),
                "Run it again.", Error::Retry::may_help);
  }

  Settings settings_;
  InputOptions input_;
  Rejects& rejects_;
  Export job_{.run = unique_id(), .path = "FIFO"};
  uint64_t reported_rows_ = 0;
  std::unique_ptr<Source> file_;
};

}  // namespace

std::unique_ptr<Source> make_source(Settings settings, const Selection& selection, InputOptions input,
                                    Rejects& rejects) {
  return std::make_unique<TeradataSource>(std::move(settings), selection, std::move(input), rejects);
}

}  // namespace tablehaul::teradata
