// The options of manifest, and those for Redshift.

#include <array>

#include "cli/options/option_values.h"
#include "cli/options/options.h"

namespace tablehaul {
namespace {

using redshift::CopyOptions;

void add_copy_options(Options& options, const std::string& text) {
  options.redshift.copy.options.add(CopyOptions::parse(text));
}

// An option of COPY that has a flag of its own.
auto copy_option(const std::string& keyword) {
  return [keyword](Options& options, const std::string& value) {
    if (not_blank(value).contains(' ')) throw Error(Cause::usage, "it takes one word");
    add_copy_options(options, keyword + " " + value);
  };
}

void add_rewrite(Options& options, const std::string& text) {
  // Keys may hold = too.
  const size_t equals = text.contains("=s3://") ? text.find("=s3://") : text.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == text.size())
    throw Error(Cause::usage, "write it as s3://old/=s3://new/");
  const auto as_folder = [](const std::string& url) { return url.ends_with('/') ? url : url + "/"; };
  options.merge.rewrites.emplace_back(as_folder(text.substr(0, equals)), as_folder(text.substr(equals + 1)));
}

}  // namespace

std::vector<OptionGroup> redshift_option_groups() {
  return {
      {"Redshift",
       "copy manifest sql",
       {{"iam-role", "ROLE",
         "The role that COPY reads S3 with: its ARN, a chain of them, or default, which is the default.",
         [](auto& o, auto& v) { o.redshift.copy.iam_role = redshift::checked_role(v); }},
        {"region", "REGION", "The bucket's region, if it is not the cluster's.",
         [](auto& o, auto& v) { o.redshift.copy.options.set("REGION", not_blank(v)); }},
        {"slices", "N",
         "The cluster's slices. copy makes a multiple of this many parts, and manifest gives advice by it.",
         [](auto& o, auto& v) { o.redshift.slices = whole_number(v, 1, 4096); }},
        {"compupdate", "on|off|preset", "COPY's COMPUPDATE.", copy_option("COMPUPDATE")},
        {"statupdate", "on|off", "COPY's STATUPDATE.", copy_option("STATUPDATE")},
        {"maxerror", "N", "COPY's MAXERROR, for manifest.", copy_option("MAXERROR")},
        {"explicit-ids", "yes|no",
         "COPY's EXPLICIT_IDS, to keep identity values. The default is as in SCT's copy.sql, or no.",
         [](auto& o, auto& v) { o.redshift.copy.keeps_ids = yes_or_no(v); }},
        {"copy-options", "SQL",
         "More options for COPY, such as 'ACCEPTINVCHARS BLANKSASNULL EMPTYASNULL'. It may be repeated.",
         add_copy_options, /*may_repeat=*/true}},
       Goes::to_redshift},
      {"Loading Redshift",
       "copy",
       {{"stage", "URL", "For a redshift:// destination: a folder in S3 to pass the rows through.",
         [](auto& o, auto& v) { o.stage = not_blank(v); }}},
       Goes::to_redshift},
      {"Exports of AWS SCT",
       "copy inspect manifest",
       {{"rewrite", "OLD=NEW",
         "Change the start of the URLs in SCT's manifests, if the files have moved. It may be repeated.",
         add_rewrite, /*may_repeat=*/true},
        {"exclude", "FOLDER",
         "Leave out a folder or file, by its URL, or a folder by its name. It may be repeated.",
         [](auto& o, auto& v) { o.merge.excluded.push_back(not_blank(v)); }, /*may_repeat=*/true},
        {"unlisted", "stop|ignore|include",
         "What to do with data files that no manifest names. The default is stop.",
         [](auto& o, auto& v) {
           o.merge.unlisted = static_cast<sct::Unlisted>(
               choose("choice", v, std::array<std::string_view, 3>{"stop", "ignore", "include"}));
         }},
        {"keep-repeats", "", "Go on although a table seems to have been exported twice.",
         [](auto& o, auto& /*v*/) { o.merge.keeps_repeats = true; }}},
       Goes::from_sct},
      {"Merging manifests",
       "manifest",
       {{"tables", "A,B", "Only these tables, each as TABLE, SCHEMA.TABLE or a glob. It may be repeated.",
         [](auto& o, auto& v) { std::ranges::copy(split_names(v, ','), std::back_inserter(o.merge.tables)); },
         /*may_repeat=*/true},
        {"into", "NAME",
         "The table that the prefixes hold. For plain files, the default is the folder's name.",
         [](auto& o, auto& v) { o.load.into = split_names(v, '.'); }},
        {"schema", "NAME", "The schema to load into. The default is the descriptor's, or public.",
         [](auto& o, auto& v) { o.merge.schema = not_blank(v); }},
        {"copy-dialect", "SQL",
         "The options of COPY that say how the files are written, in place of SCT's. For example 'CSV "
         "IGNOREHEADER 1'.",
         [](auto& o, auto& v) { o.merge.dialect = CopyOptions::parse(v); }},
        {"location", "URL", "The folder in S3 that the manifests will be in, if DST is not.",
         [](auto& o, auto& v) { o.location = not_blank(v); }},
        {"overwrite", "",
         "Replace manifests and scripts that differ from the new ones. --mode replace does so too.",
         [](auto& o, auto& /*v*/) { o.overwrites = true; }},
        {"execute", "URL", "Run each COPY in this redshift:// database, under --mode.",
         [](auto& o, auto& v) { o.execute = not_blank(v); }},
        {"key", "A,B", "The columns that --mode upsert matches rows by. The default is the primary key.",
         [](auto& o, auto& v) { o.load.key = split_names(v, ','); }}}},
  };
}

}  // namespace tablehaul
