// libcurl has one path of certificates compiled in, and distributions differ in where they keep theirs. The
// SDKs' credential providers and ODBC drivers make handles that we never see. So the program exports this
// function in front of libcurl's own, and every handle starts with the host's bundle.

#include <curl/curl.h>
#include <dlfcn.h>

#include "net/tls.h"

extern "C" CURL* curl_easy_init() {
  static const auto make = reinterpret_cast<decltype(&curl_easy_init)>(::dlsym(RTLD_NEXT, "curl_easy_init"));
  CURL* const handle = make();
  if (const auto file = tablehaul::host_ca_file(); file && handle != nullptr) {
    curl_easy_setopt(handle, CURLOPT_CAINFO, file->c_str());
    curl_easy_setopt(handle, CURLOPT_PROXY_CAINFO, file->c_str());
  }
  return handle;
}
