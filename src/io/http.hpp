#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

/// Requests follow redirects, and are made again after the status 429 or 5xx. A failure of the
/// network is an Error whose message is the bare cause.
namespace lockstep::io {

struct HttpRequest {
  std::string url;
  /// The certificates to trust, where they are not the system's.
  std::string certificate_file{};
  /// How long the server may stay silent.
  long stall_seconds = 30;
  /// A bearer token, which a redirect to another host or port does not get.
  std::string token{};
};

struct HttpResponse {
  int status = 0;
  /// The final answer's Content-Length, or -1.
  long long body_size = -1;
  /// Those of every redirect, then those of the final answer.
  std::vector<std::string> header_lines;

  /// The first value of a header, or an empty string.
  [[nodiscard]] std::string header(const std::string& name) const;
};

HttpResponse http_head(const HttpRequest& request);

/// Takes a piece of a body. It may throw, which ends the transfer.
using BodySink = std::function<void(std::string_view piece)>;

/// Only a body that comes with the status 200 reaches the sink.
HttpResponse http_get(const HttpRequest& request, const BodySink& sink);

}  // namespace lockstep::io
