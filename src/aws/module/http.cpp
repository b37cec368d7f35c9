#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <utility>

#include "aws/module/module.hpp"

namespace sortie::aws {
namespace {

using Clock = std::chrono::steady_clock;
using Fault = HttpReply::Fault;

// libcurl's own default is a path in the environment that it was built for, which a wheel does not have.
const char* system_ca_bundle() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return nullptr;
}

std::string seconds_text(Milliseconds span) { return std::to_string(std::chrono::ceil<Seconds>(span).count()) + "s"; }

/// One request and its answer, on a borrowed handle.
class Exchange {
 public:
  Exchange(const HttpRequest& request, CURL* handle) : request_(request), handle_(handle) {}

  void prepare(const Headers& headers, Route route) {
    curl_easy_reset(handle_);
    set(CURLOPT_URL, (request_.origin + request_.target).c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_USERAGENT, "sortie/" SORTIE_VERSION);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_FRESH_CONNECT, request_.new_connection ? 1L : 0L);
    set(CURLOPT_BUFFERSIZE, 256L * 1024);
    set(CURLOPT_ERRORBUFFER, error_.data());
    const char* bundle = request_.ca_bundle.empty() ? system_ca_bundle() : request_.ca_bundle.c_str();
    if (bundle != nullptr) {
      set(CURLOPT_CAINFO, bundle);
      set(CURLOPT_PROXY_CAINFO, bundle);
    }
    set_proxy(route);
    set_method();
    set_headers(headers);
    set_callbacks();
  }

  HttpReply run(CURLM* multi) {
    constexpr int poll_milliseconds = 50;
    curl_multi_add_handle(multi, handle_);
    int running = 1;
    while (curl_multi_perform(multi, &running) == CURLM_OK && running > 0 && !must_give_up())
      curl_multi_poll(multi, nullptr, 0, poll_milliseconds, nullptr);
    int waiting = 0;
    const CURLMsg* done = curl_multi_info_read(multi, &waiting);
    if (reply_.fault == Fault::none) note_result(done != nullptr ? done->data.result : CURLE_FAILED_INIT);
    reply_.status = status();
    curl_multi_remove_handle(multi, handle_);
    curl_easy_reset(handle_);
    return std::move(reply_);
  }

 private:
  template <class T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(handle_, option, value);
  }

  void set_proxy(Route route) {
    // libcurl reads every proxy variable that the AWS tools do but this one.
    const char* upper_case = std::getenv("HTTP_PROXY");
    if (route == Route::direct) {
      set(CURLOPT_PROXY, "");
    } else if (upper_case != nullptr && std::getenv("http_proxy") == nullptr && request_.origin.starts_with("http:")) {
      set(CURLOPT_PROXY, upper_case);
    }
  }

  void set_method() {
    if (request_.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (request_.method == "POST" || request_.method == "PUT") {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_POSTFIELDS, request_.body.empty() ? "" : request_.body.data());
    }
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  }

  void set_headers(const Headers& headers) {
    const auto add = [&](const std::string& line) { lines_.reset(curl_slist_append(lines_.release(), line.c_str())); };
    for (const auto& [name, value] : headers) add(value.empty() ? name + ";" : name + ": " + value);
    // A name alone keeps libcurl from adding that header.
    for (const char* name : {"expect", "content-type", "accept"}) {
      if (header(headers, name).empty()) add(std::string(name) + ":");
    }
    set(CURLOPT_HTTPHEADER, lines_.get());
  }

  void set_callbacks() {
    set(CURLOPT_PREREQDATA, this);
    set(CURLOPT_PREREQFUNCTION, +[](void* self, char*, char*, int, int) { return of(self).about_to_send(); });
    set(CURLOPT_HEADERDATA, this);
    set(
        CURLOPT_HEADERFUNCTION, +[](char* bytes, std::size_t, std::size_t size, void* self) {
          of(self).take_header({bytes, size});
          return size;
        });
    set(CURLOPT_WRITEDATA, this);
    set(
        CURLOPT_WRITEFUNCTION, +[](char* bytes, std::size_t, std::size_t size, void* self) -> std::size_t {
          return of(self).take_body({bytes, size}) ? size : CURL_WRITEFUNC_ERROR;
        });
  }

  static Exchange& of(void* self) { return *static_cast<Exchange*>(self); }

  // libcurl comes here a second time when a kept connection has died without an answer.
  int about_to_send() {
    moved_at_ = Clock::now();
    if (!std::exchange(reply_.sent, true)) return CURL_PREREQFUNC_OK;
    fail(Fault::network, "the connection closed before the answer came");
    return CURL_PREREQFUNC_ABORT;
  }

  void take_header(std::string_view line) {
    moved_at_ = Clock::now();
    const auto colon = line.find(':');
    if (line.starts_with("HTTP/")) reply_.headers.clear();
    if (line.starts_with("HTTP/") || colon == std::string_view::npos) return;
    std::string name(line.substr(0, colon));
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    auto value = line.substr(std::min(line.size(), line.find_first_not_of(" \t", colon + 1)));
    reply_.headers.emplace_back(std::move(name), value.substr(0, value.find_last_not_of(" \t\r\n") + 1));
  }

  bool take_body(std::string_view bytes) {
    constexpr std::size_t largest_kept = 256 << 20;
    if (request_.on_body && status() / 100 == 2) {
      if (!request_.on_body(reply_.headers, bytes)) fail(Fault::cancelled, "cancelled");
    } else if (reply_.body.append(bytes).size() > largest_kept) {
      fail(Fault::network, "the answer is too large");
    }
    moved_at_ = Clock::now();
    return reply_.fault == Fault::none;
  }

  [[nodiscard]] int status() const {
    long code = 0;
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }

  bool must_give_up() {
    const auto time = Clock::now();
    curl_off_t uploaded = 0;
    curl_easy_getinfo(handle_, CURLINFO_SIZE_UPLOAD_T, &uploaded);
    if (std::exchange(uploaded_, uploaded) != uploaded) moved_at_ = time;
    if (request_.cancelled && request_.cancelled()) {
      fail(Fault::cancelled, "cancelled");
    } else if (time - moved_at_ > request_.silence) {
      fail(Fault::timeout,
           (reply_.sent ? "no answer within " : "no connection within ") + seconds_text(request_.silence));
    } else if (request_.deadline > Milliseconds(0) && time - started_at_ > request_.deadline) {
      fail(Fault::timeout, "no complete answer within " + seconds_text(request_.deadline));
    }
    return reply_.fault != Fault::none;
  }

  void note_result(CURLcode result) {
    // A server may refuse a large upload and hang up before it has all of it.
    if (result == CURLE_OK || (result == CURLE_SEND_ERROR && status() >= 300)) return;
    const bool certificate = result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
    fail(certificate ? Fault::certificate : Fault::network,
         error_[0] != 0 ? error_.data() : curl_easy_strerror(result));
  }

  void fail(Fault fault, std::string text) {
    reply_.fault = fault;
    reply_.fault_text = std::move(text);
  }

  const HttpRequest& request_;
  CURL* handle_;
  HttpReply reply_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> lines_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_{};
  Clock::time_point started_at_ = Clock::now();
  Clock::time_point moved_at_ = started_at_;
  curl_off_t uploaded_ = 0;
};

}  // namespace

/// What one thread at a time sends through. The multi handle owns the kept connections.
struct Http::Line {
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(), curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle{curl_easy_init(), curl_easy_cleanup};
};

Http::Http() { curl_global_init(CURL_GLOBAL_DEFAULT); }
Http::~Http() = default;

std::unique_ptr<Http::Line> Http::take_line() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::make_unique<Line>();
  auto line = std::move(idle_.back());
  idle_.pop_back();
  return line;
}

HttpReply Http::send(const HttpRequest& request, const Headers& headers, Route route) {
  auto line = take_line();
  Exchange exchange(request, line->handle.get());
  exchange.prepare(headers, route);
  auto reply = exchange.run(line->multi.get());
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(line));
  return reply;
}

}  // namespace sortie::aws
