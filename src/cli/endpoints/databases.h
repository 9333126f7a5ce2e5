#pragma once

// Turns database endpoints into sources and loads, with their credentials.

#include "cli/options/options.h"
#include "db/catalog.h"
#include "db/load/load_destination.h"
#include "db/postgres/settings.h"
#include "net/steps.h"

namespace tablehaul {

bool is_database(const std::string& endpoint);
bool is_redshift(const std::string& endpoint);
bool is_teradata(const std::string& endpoint);

// Without secrets.
std::string describe_database(const std::string& endpoint);

// --into, or else the source table's own name. A usage error if there is neither.
std::vector<std::string> table_to_load(const Options& options);
// Refuses --key under a mode that has no use for it.
void check_key_option(const Options& options);

// What a source needs from the verb that reads it.
struct SourceContext {
  bool infers_types = false;
  Rejects* rejects = nullptr;  // for files
  Note note;
  StepReport report = ignore_steps;
  bool is_destination = false;  // of a copy, and so it has that side's secrets
};

// These may prompt for a password, but do not connect yet.
std::unique_ptr<Source> make_database_source(const std::string& endpoint, const Options& options,
                                             const SourceContext& context, const std::stop_token& stop);
postgres::Settings redshift_settings(const std::string& endpoint, const Options& options,
                                     const std::stop_token& stop);
// Null for a database that has no catalog for us to ask.
loading::Connect connector_of_source(const Options& options, const std::stop_token& stop);
loading::Connect connector_of_destination(const Options& options, const std::stop_token& stop);
loading::Load make_load(const Options& options, const std::stop_token& stop);

// Connects. Nothing for a null connector, or a database whose catalog we do not know.
std::optional<Catalog> known_catalog(const loading::Connect& connect, const std::stop_token& stop);

}  // namespace tablehaul
