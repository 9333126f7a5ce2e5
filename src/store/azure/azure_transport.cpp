#include "store/azure/azure_transport.h"

#include <curl/curl.h>

#include <azure/core/http/http.hpp>
#include <mutex>

#include "base/buffer.h"
#include "base/handle.h"
#include "net/tls.h"

namespace tablehaul {
namespace {

namespace http = Azure::Core::Http;
using Azure::Core::Context;
using Clock = std::chrono::steady_clock;
using Curl = Handle<CURL, curl_easy_cleanup>;

class ReceivedBody final : public Azure::Core::IO::BodyStream {
 public:
  int64_t Length() const override { return static_cast<int64_t>(bytes.size()); }

  Buffer bytes;

 private:
  size_t OnRead(uint8_t* into, size_t most, const Context& /*context*/) override {
    const size_t count = bytes.view().copy(reinterpret_cast<char*>(into), most, position_);
    position_ += count;
    return count;
  }

  size_t position_ = 0;
};

struct Transfer {
  http::Request& request;
  const Context& context;
  std::chrono::seconds silence;
  Clock::time_point last_byte = Clock::now();
  std::unique_ptr<ReceivedBody> body = std::make_unique<ReceivedBody>();

  static size_t send(char* into, size_t /*one*/, size_t most, Transfer* self) noexcept {
    self->last_byte = Clock::now();
    try {
      return self->request.GetBodyStream()->Read(reinterpret_cast<uint8_t*>(into), most, Context());
    } catch (...) {
      return CURL_READFUNC_ABORT;
    }
  }

  static size_t receive(char* bytes, size_t /*one*/, size_t size, Transfer* self) noexcept {
    self->last_byte = Clock::now();
    try {
      self->body->bytes.append({bytes, size});
    } catch (const std::exception&) {
      return CURL_WRITEFUNC_ERROR;
    }
    return size;
  }

  // libcurl asks at least once a second.
  static int should_end(Transfer* self, curl_off_t, curl_off_t, curl_off_t,
                        curl_off_t) noexcept {  // NOLINT(readability-named-parameter)
    return self->context.IsCancelled() || Clock::now() - self->last_byte > self->silence ? 1 : 0;
  }
};

class Transport final : public http::HttpTransport {
 public:
  explicit Transport(std::chrono::seconds silence) : silence_(silence) {}

  std::unique_ptr<http::RawResponse> Send(http::Request& request, const Context& context) override {
    Curl curl = take_idle();
    Transfer transfer{.request = request, .context = context, .silence = silence_};
    Handle<curl_slist, curl_slist_free_all> headers(curl_slist_append(nullptr, "Expect:"));
    for (const auto& [name, value] : request.GetHeaders())
      curl_slist_append(headers.get(), std::string(name).append(": ").append(value).c_str());
    describe(curl.get(), transfer);
    curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, headers.get());
    const CURLcode code = curl_easy_perform(curl.get());
    context.ThrowIfCancelled();
    if (code != CURLE_OK)
      throw http::TransportException(code == CURLE_ABORTED_BY_CALLBACK ? "the request timed out"
                                                                       : curl_easy_strerror(code));

    long status = 0;
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
    auto response =
        std::make_unique<http::RawResponse>(1, 1, static_cast<http::HttpStatusCode>(status), "refused");
    for (curl_header* header = nullptr;
         (header = curl_easy_nextheader(curl.get(), CURLH_HEADER, -1, header)) != nullptr;)
      response->SetHeader(header->name, header->value);
    response->SetBodyStream(std::move(transfer.body));
    curl_easy_reset(curl.get());
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(curl));
    return response;
  }

 private:
  // Each keeps its connection.
  Curl take_idle() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return Curl(curl_easy_init());
    Curl curl = std::move(idle_.back());
    idle_.pop_back();
    return curl;
  }

  void describe(CURL* curl, Transfer& transfer) const {
    const http::Request& request = transfer.request;
    const std::string method = request.GetMethod().ToString();
    const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(curl, option, value); };
    set(CURLOPT_URL, request.GetUrl().GetAbsoluteUrl().c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_CUSTOMREQUEST, method.c_str());
    set(CURLOPT_NOBODY, method == "HEAD" ? 1L : 0L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, 10L);
    if (ca_file_) set(CURLOPT_CAINFO, ca_file_->c_str());
    set(CURLOPT_BUFFERSIZE, 512 * 1024L);
    set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
    set(CURLOPT_WRITEDATA, &transfer);
    set(CURLOPT_XFERINFOFUNCTION, &Transfer::should_end);
    set(CURLOPT_XFERINFODATA, &transfer);
    set(CURLOPT_NOPROGRESS, 0L);
    if (method != "PUT") return;
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_UPLOAD_BUFFERSIZE, 512 * 1024L);
    set(CURLOPT_INFILESIZE_LARGE, curl_off_t{transfer.request.GetBodyStream()->Length()});
    set(CURLOPT_READFUNCTION, &Transfer::send);
    set(CURLOPT_READDATA, &transfer);
    // If a used connection dies, libcurl tries again unseen, and a condition would then fail on our own blob.
    const auto headers = request.GetHeaders();
    set(CURLOPT_FRESH_CONNECT, headers.contains("if-match") || headers.contains("if-none-match") ? 1L : 0L);
  }

  std::chrono::seconds silence_;
  std::optional<std::string> ca_file_ = host_ca_file();
  std::mutex mutex_;
  std::vector<Curl> idle_;
};

}  // namespace

std::shared_ptr<http::HttpTransport> make_azure_transport(std::chrono::seconds silence) {
  return std::make_shared<Transport>(silence);
}

}  // namespace tablehaul
