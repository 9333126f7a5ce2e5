#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "base/url.h"
#include "cli/bcp_arguments.h"
#include "cli/bcp_verb.h"
#include "cli/console/report.h"
#include "cli/console/signals.h"
#include "cli/verbs/verbs.h"

namespace tablehaul {
namespace {

constexpr const char* kSourceHelp =
    "mssql://user@host/database, a JDBC or ADO.NET string, postgres://…, teradata://…, odbc:… or "
    "sqlite:PATH; or a file, glob, "
    "folder, dataset or "
    "Redshift manifest, on disk, at s3://… or at az://…; or - for standard input.";

constexpr const char* kJobHelp = "A YAML file, as docs/jobs.md describes.";

std::vector<Verb> declare_verbs() {
  return {
      {.name = "copy",
       .help = "Copy a table, a query's rows or files to a file, a dataset or a table.",
       .operands = {{"SRC", kSourceHelp},
                    {"DST",
                     "A path, s3://bucket/key, az://container/key or - for standard output. End it in / for "
                     "a dataset. Or a "
                     "database, with --into."}},
       .examples =
           "Examples:\n"
           "  tablehaul copy mssql://etl@db1/sales s3://lake/orders/ --table dbo.orders --out-format escaped "
           "--split-rows 10M\n"
           "  tablehaul copy postgres://etl@db2/shop items.csv.gz --query 'SELECT id, name FROM items'\n"
           "  tablehaul copy events.jsonl.gz mssql://etl@db1/dw --into 'dbo.events_{region}' --mode append "
           "--drift\n"
           "  tablehaul copy 'exports/*.csv.gz' orders.parquet --type 'total=decimal(12,2)'",
       .run = run_copy_verb},
      {.name = "inspect",
       .help = "Show a source's dialect, columns, types and first rows.",
       .operands = {{"SRC", kSourceHelp}},
       .examples = "Examples:\n  tablehaul inspect orders.csv\n  tablehaul inspect mssql://etl@db1/sales "
                   "--table dbo.orders",
       .run = run_inspect_verb},
      {.name = "verify",
       .help = "Check a dataset against its manifest, or any destination against its source.",
       .operands = {{"DST", "What a copy has written: a dataset, a file, or a database with --into."}},
       .examples = "Examples:\n  tablehaul verify s3://lake/orders/\n"
                   "  tablehaul verify postgres://etl@db2/dw --into orders --against mssql://etl@db1/sales "
                   "--table dbo.orders",
       .run = run_verify_verb},
      {.name = "run",
       .help = "Copy all the tables of a job, or go on where it stopped.",
       .operands = {{"JOB", kJobHelp}},
       .examples = "Example:\n  tablehaul run sales.yaml --report sales.html",
       .run = run_job_verb},
      {.name = "status",
       .help = "Show how far a job has got, from any machine.",
       .operands = {{"JOB", kJobHelp}},
       .run = run_status_verb},
      {.name = "plan",
       .help = "Store a job's plans at its destination, for run --shard.",
       .operands = {{"JOB", kJobHelp}},
       .run = run_plan_verb},
      {.name = "finalize",
       .help = "Commit what a job's shards have written.",
       .operands = {{"JOB", kJobHelp}},
       .run = run_finalize_verb},
      {.name = "submit",
       .help = "Run a job's shards on Slurm or Kubernetes.",
       .operands = {{"JOB", kJobHelp}},
       .examples = "Example:\n  tablehaul submit sales.yaml --engine slurm --shards 16",
       .run = run_submit_verb},
      {.name = "recode",
       .help = "Change the encoding of a file, a pipe or a tree of files.",
       .operands = {{"SRC",
                     "A file, glob or folder, on disk, at s3://… or at az://…; or - for standard input."},
                    {"DST", "A file, a folder, or - for standard output."}},
       .examples = "Examples:\n"
                   "  tablehaul recode az://exports/raw/ az://exports/utf8/ --in-encoding iso-8859-1\n"
                   "  tablehaul recode raw/ az://exports/load/ --in-encoding latin1 --for polybase --tables "
                   "'sales_*'\n"
                   "  tablehaul recode orders.txt.gz orders.txt --in-encoding windows-1252",
       .run = run_recode_verb},
      {.name = "manifest",
       .help = "Merge AWS SCT's manifests into one for each table, with its COPY for Redshift.",
       .operands =
           {{"PREFIX",
             "A folder in S3 that holds SCT's export or one table's data files; or a table,prefix CSV file."},
            {"DST", "The folder to write to, after any more prefixes."}},
       .examples = "Examples:\n"
                   "  tablehaul manifest s3://bucket/april/ s3://bucket/merged/ --iam-role default\n"
                   "  tablehaul manifest tables.csv s3://bucket/merged/ --execute redshift://etl@cluster/dw",
       .run = run_manifest_verb,
       .takes_more_operands = true},
      {.name = "sql",
       .help = "Print the statements that load a dataset into a warehouse.",
       .operands = {{"DATASET", "A dataset, or a delimited file or a folder of them."}},
       .examples = "Example:\n  tablehaul sql az://exports/orders/ --for synapse --into stage.orders",
       .run = run_sql_verb},
      {.name = "bcp",
       .help = "Take bcp's own arguments. A link named bcp does the same.",
       .operands = {{"OBJECT", "A table, or for queryout a query."},
                    {"DIRECTION", "in, out, queryout or format."},
                    {"FILE", "The data file, as for copy. Then bcp's flags, which docs/bcp.md lists."}},
       .examples = "Examples:\n"
                   "  tablehaul bcp sales.dbo.orders out s3://lake/orders.dat.gz -n -S db1 -U etl\n"
                   "  tablehaul bcp dbo.orders in orders.txt -c -t, -S db2,1433 -d dw -T -k -E"},
      {.name = "doctor",
       .help = "Test a connection step by step: DNS, TCP, TLS, login and permission.",
       .operands = {{"URL", "A database, or a folder that a copy would write to."}},
       .examples = "Examples:\n"
                   "  tablehaul doctor mssql://etl@db1/sales --table dbo.orders\n"
                   "  tablehaul doctor s3://lake/orders/",
       .run = run_doctor_verb},
  };
}

// Otherwise a file that we open could become standard error, and get our messages among its rows.
void occupy_closed_standard_streams() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(descriptor, F_GETFD) < 0)
      ::open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

// Copies the arguments, and stars out their secrets where `ps` would show them.
std::vector<std::string> take_arguments(std::span<char*> given) {
  std::vector<std::string> arguments(given.begin(), given.end());
  for (char* argument : given) std::ranges::copy(mask_secrets(argument), argument);
  return arguments;
}

}  // namespace
}  // namespace tablehaul

int main(int argc, char** argv) {
  using namespace tablehaul;
  occupy_closed_standard_streams();
  try {
    const std::vector<Verb> verbs = declare_verbs();
    std::vector<std::string> arguments = take_arguments({argv + 1, argv + argc});
    if (argc > 0 && std::filesystem::path(argv[0]).filename() == "bcp")
      arguments.insert(arguments.begin(), "bcp");
    if (!arguments.empty() && arguments.front() == "bcp" &&
        (arguments.size() != 2 || arguments.back() != "--help")) {
      hide_bcp_password({argv + 1, argv + argc});
      return run_bcp(verbs, std::span(arguments).subspan(1), handle_signals());
    }
    const std::optional<Command> command = parse_command_line(verbs, std::move(arguments));
    const int exit_code = command ? command->verb->run(command->options, handle_signals()) : kExitComplete;
    // A copy that has committed must not look failed, or it would be run again.
    const bool has_copied =
        command &&
        (command->verb->name == "copy" || command->verb->name == "recode" || command->verb->name == "run" ||
         command->verb->name == "finalize" || !command->options.execute.empty()) &&
        !command->options.dry_run;
    if (std::fflush(stdout) != 0 && !has_copied) throw system_error("cannot write to standard output", errno);
    return exit_code;
  } catch (const std::exception& failure) {
    return report_failure(as_error(failure));
  }
}
