#include "io/http.hpp"

#include <curl/curl.h>
#include <strings.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <thread>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/log.hpp"
#include "io/numbers.hpp"

namespace lockstep::io {
namespace {

constexpr long connect_seconds = 15;
constexpr long most_redirects = 10;
constexpr long ok = 200;

/// One request in flight. Exceptions may not cross libcurl, so the callbacks keep them for `run`.
class Transfer {
 public:
  /// Without a sink, only the headers are asked for.
  Transfer(const HttpRequest& request, const BodySink* sink) : sink_(sink) {
    static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (initialised == CURLE_OK) handle_.reset(curl_easy_init());
    if (handle_ == nullptr) fail(ErrorKind::unavailable, "libcurl could not start.");
    set(CURLOPT_URL, request.url.c_str());
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    set(CURLOPT_PROTOCOLS_STR, "http,https");
#else
    set(CURLOPT_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS});
#endif
    if (!request.certificate_file.empty()) set(CURLOPT_CAINFO, request.certificate_file.c_str());
    if (!request.token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
    }
    if (sink == nullptr) set(CURLOPT_NOBODY, 1L);
    set(CURLOPT_USERAGENT, "lockstep");
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, most_redirects);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, std::min(connect_seconds, request.stall_seconds));
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, request.stall_seconds);
    set(CURLOPT_ERRORBUFFER, cause_);
    set(CURLOPT_HEADERFUNCTION, &callback<&Transfer::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &callback<&Transfer::take_body>);
    set(CURLOPT_WRITEDATA, this);
  }

  HttpResponse run() {
    const CURLcode code = curl_easy_perform(handle_.get());
    if (thrown_) std::rethrow_exception(thrown_);
    if (code == CURLE_OPERATION_TIMEDOUT) fail(ErrorKind::network, "the connection timed out.");
    if (code == CURLE_PARTIAL_FILE) {
      fail(ErrorKind::network, "the connection closed before the whole file had come.");
    }
    if (code != CURLE_OK) {
      fail(ErrorKind::network, "{}.", cause_[0] != 0 ? cause_ : curl_easy_strerror(code));
    }
    return {static_cast<int>(info<long>(CURLINFO_RESPONSE_CODE)),
            info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T), header_lines_};
  }

 private:
  template <void (Transfer::*take)(std::string_view)>
  static std::size_t callback(char* data, std::size_t size, std::size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      (transfer.*take)({data, size * count});
      return size * count;
    } catch (...) {
      transfer.thrown_ = std::current_exception();
      return 0;
    }
  }

  void take_header(std::string_view line) { header_lines_.emplace_back(line); }

  void take_body(std::string_view piece) {
    if (sink_ != nullptr && info<long>(CURLINFO_RESPONSE_CODE) == ok) (*sink_)(piece);
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(handle_.get(), option, value);
    if (code != CURLE_OK) fail(ErrorKind::unavailable, "{}.", curl_easy_strerror(code));
  }

  template <class Value>
  [[nodiscard]] Value info(CURLINFO what) const {
    Value value{};
    curl_easy_getinfo(handle_.get(), what, &value);
    return value;
  }

  const BodySink* sink_;
  std::vector<std::string> header_lines_;
  std::exception_ptr thrown_;
  char cause_[CURL_ERROR_SIZE] = {};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{nullptr, curl_easy_cleanup};
};

/// Waits as long as the server asks, within reason, or else twice as long each time.
HttpResponse with_retries(const HttpRequest& request, const BodySink* sink) {
  constexpr int most_tries = 5;
  constexpr double longest_wait = 60;
  constexpr std::chrono::milliseconds nap(50);
  for (int tries = 1;; ++tries) {
    HttpResponse response = Transfer(request, sink).run();
    const bool is_busy = response.status == 429 || response.status / 100 == 5;
    if (!is_busy || tries == most_tries) return response;
    const double seconds =
        std::clamp(parse_number(response.header("Retry-After"), '.').value_or(0.25 * (1 << tries)),
                   0.0, longest_wait);
    log_info("The server answered with HTTP {}. Trying again in {} s.", response.status, seconds);
    for (std::chrono::duration<double> left(seconds); left.count() > 0; left -= nap) {
      throw_if_interrupted();
      std::this_thread::sleep_for(nap);
    }
  }
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const std::string start = name + ":";
  for (const std::string& line : header_lines) {
    if (strncasecmp(line.c_str(), start.c_str(), start.size()) != 0) continue;
    const std::size_t first = line.find_first_not_of(" \t\r\n", start.size());
    if (first == std::string::npos) continue;
    return line.substr(first, line.find_last_not_of(" \t\r\n") + 1 - first);
  }
  return {};
}

HttpResponse http_head(const HttpRequest& request) { return with_retries(request, nullptr); }

HttpResponse http_get(const HttpRequest& request, const BodySink& sink) {
  return with_retries(request, &sink);
}

}  // namespace lockstep::io
