#include "db/mssql/kerberos.h"

#include <fmt/format.h>
#include <gssapi/gssapi.h>
#include <gssapi/gssapi_krb5.h>

#include "base/error.h"

namespace tablehaul::mssql {
namespace {

std::string take_text(gss_buffer_desc& buffer) {
  std::string text =
      buffer.length == 0 ? "" : std::string(static_cast<const char*>(buffer.value), buffer.length);
  OM_uint32 ignored = 0;
  gss_release_buffer(&ignored, &buffer);
  return text;
}

void check(OM_uint32 major, OM_uint32 minor, const std::string& service) {
  if (GSS_ERROR(major) == 0) return;
  OM_uint32 ignored = 0;
  OM_uint32 position = 0;
  gss_buffer_desc reason = GSS_C_EMPTY_BUFFER;
  gss_display_status(&ignored, minor != 0 ? minor : major, minor != 0 ? GSS_C_MECH_CODE : GSS_C_GSS_CODE,
                     GSS_C_NO_OID, &position, &reason);
  throw Error(
      Cause::login, fmt::format("the Kerberos login to {} failed: {}", service, take_text(reason)),
      "Get a ticket with kinit, and connect by the server's full name or give its principal as server_spn.");
}

}  // namespace

struct KerberosExchange::State {
  gss_name_t name = GSS_C_NO_NAME;
  gss_ctx_id_t context = GSS_C_NO_CONTEXT;

  ~State() {
    OM_uint32 ignored = 0;
    gss_delete_sec_context(&ignored, &context, GSS_C_NO_BUFFER);
    gss_release_name(&ignored, &name);
  }
};

KerberosExchange::KerberosExchange(std::string service)
    : service_(std::move(service)), state_(std::make_unique<State>()) {
  // An empty realm lets krb5.conf or the KDC's referral find the server's own, which may not be the user's.
  std::string principal = service_.contains('@') ? service_ : service_ + "@";
  gss_buffer_desc name{.length = principal.size(), .value = principal.data()};
  OM_uint32 minor = 0;
  const OM_uint32 major = gss_import_name(&minor, &name, GSS_KRB5_NT_PRINCIPAL_NAME, &state_->name);
  check(major, minor, service_);
}

KerberosExchange::~KerberosExchange() = default;

std::string KerberosExchange::step(std::string_view from_server) {
  std::string received(from_server);
  gss_buffer_desc input{.length = received.size(), .value = received.data()};
  gss_buffer_desc output = GSS_C_EMPTY_BUFFER;
  OM_uint32 minor = 0;
  const OM_uint32 major =
      gss_init_sec_context(&minor, GSS_C_NO_CREDENTIAL, &state_->context, state_->name, gss_mech_krb5,
                           GSS_C_MUTUAL_FLAG | GSS_C_REPLAY_FLAG | GSS_C_INTEG_FLAG, 0,
                           GSS_C_NO_CHANNEL_BINDINGS, &input, nullptr, &output, nullptr, nullptr);
  std::string token = take_text(output);
  check(major, minor, service_);
  is_complete_ = (major & GSS_S_CONTINUE_NEEDED) == 0;
  return token;
}

}  // namespace tablehaul::mssql
