#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

namespace lockstep::test {

/// An HTTP server on a free port of 127.0.0.1 that sends prepared answers.
class LoopbackServer {
 public:
  LoopbackServer() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_, generic, size) != 0 || listen(socket_, 8) != 0 ||
        getsockname(socket_, generic, &size) != 0) {
      throw std::runtime_error("cannot listen on the loopback interface");
    }
    url_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
    thread_ = std::thread([this] {
      for (int client; (client = accept(socket_, nullptr, nullptr)) >= 0; close(client)) {
        serve(client);
      }
    });
  }
  ~LoopbackServer() {
    shutdown(socket_, SHUT_RDWR);
    thread_.join();
    close(socket_);
  }

  [[nodiscard]] const std::string& url() const { return url_; }

  /// Sets the whole response for "/path" or "GET /path". With an empty one, the server stays
  /// silent.
  void answer(const std::string& path, const std::string& response) {
    const std::scoped_lock lock(mutex_);
    responses_[path] = response;
  }
  /// Sends this in the place of the next answer, whatever is asked.
  void answer_once(const std::string& response) {
    const std::scoped_lock lock(mutex_);
    once_.push_back(response);
  }
  /// All requests so far, with their headers.
  std::string heard() {
    const std::scoped_lock lock(mutex_);
    return heard_;
  }
  int requests() {
    const std::scoped_lock lock(mutex_);
    return requests_;
  }

 private:
  void serve(int client) {
    std::string request;
    char byte = 0;
    while (!request.ends_with("\r\n\r\n") && read(client, &byte, 1) == 1) request += byte;
    std::string response = response_to(request);
    if (request.starts_with("HEAD") && !response.empty()) {
      response.resize(response.find("\r\n\r\n") + 4);
    }
    if (response.empty()) {
      recv(client, &byte, 1, 0);  // until the client gives up
    } else {
      send(client, response.data(), response.size(), MSG_NOSIGNAL);
    }
  }

  std::string response_to(const std::string& request) {
    const std::scoped_lock lock(mutex_);
    ++requests_;
    heard_ += request;
    if (!once_.empty()) {
      std::string response = once_.front();
      once_.pop_front();
      return response;
    }
    const std::string method_and_path = request.substr(0, request.find(" HTTP/"));
    auto found = responses_.find(method_and_path);
    if (found == responses_.end()) {
      found = responses_.find(method_and_path.substr(method_and_path.find(' ') + 1));
    }
    return found != responses_.end() ? found->second : "HTTP/1.0 404 Not Found\r\n\r\nnot found";
  }

  int socket_;
  std::string url_;
  std::mutex mutex_;
  std::map<std::string, std::string> responses_;
  std::deque<std::string> once_;
  std::string heard_;
  int requests_ = 0;
  std::thread thread_;
};

}  // namespace lockstep::test
