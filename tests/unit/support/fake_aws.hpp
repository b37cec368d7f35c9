#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <deque>
#include <mutex>

#include "aws/s3.hpp"
#include "core/base/environment.hpp"
#include "core/base/files.hpp"
#include "core/base/manual_clock.hpp"

namespace sortie::aws {

inline HttpReply answer(int status, std::string body = "", Headers headers = {}) {
  return {.sent = true, .status = status, .headers = std::move(headers), .body = std::move(body)};
}
inline HttpReply json_error(const std::string& name, int status = 400) {
  return answer(status, R"({"__type": ")" + name + R"(", "message": "no"})");
}
inline HttpReply xml_error(const std::string& name, int status) {
  return answer(status, "<Error><Code>" + name + "</Code><Message>no</Message></Error>");
}
inline HttpReply lost_reply() { return {.fault = HttpReply::Fault::network, .fault_text = "reset", .sent = true}; }
inline HttpReply no_connection() { return {.fault = HttpReply::Fault::network, .fault_text = "refused"}; }

/// Gives its `replies` in order, then `otherwise`.
struct FakeTransport : Transport {
  struct Sent : HttpRequest {
    std::string content;
  };

  HttpReply send(const HttpRequest& request) override {
    const std::scoped_lock lock(mutex);
    sent.push_back({request, std::string(request.body)});
    auto reply = replies.empty() ? otherwise : replies.front();
    if (!replies.empty()) replies.pop_front();
    if (request.on_body && reply.status / 100 == 2 && !reply.body.empty())
      request.on_body(reply.headers, std::exchange(reply.body, ""));
    return reply;
  }
  Credentials load_credentials(const CredentialRequest& request) override {
    asked.push_back(request.source);
    return sdk_credentials;
  }

  std::mutex mutex;
  std::deque<HttpReply> replies;
  HttpReply otherwise = answer(200);
  std::deque<Sent> sent;
  Credentials sdk_credentials;
  std::vector<CredentialRequest::Source> asked;
};

/// A session over a FakeTransport that never sleeps, with an empty home and no variables but made-up credentials.
class FakeAws : public testing::Test {
 public:
  FakeAws() {
    clearenv();
    set("HOME", home.path());
    set("AWS_ACCESS_KEY_ID", "testkey");
    set("AWS_SECRET_ACCESS_KEY", "testsecret");
    set("AWS_EC2_METADATA_DISABLED", "true");
  }
  ~FakeAws() override {
    clearenv();
    for (const auto& [name, value] : saved_) set(name, value);
  }

  static void set(const std::string& name, const std::string& value) { setenv(name.c_str(), value.c_str(), 1); }
  void configure(std::string_view text) const { write_file(home.path() / ".aws/config", text); }

  /// Made at the first use, from `options`.
  Session& session() {
    if (!session_) session_.emplace(options, progress);
    return *session_;
  }
  S3& s3() { return s3_ ? *s3_ : s3_.emplace(session()); }

  /// Why the work failed.
  static Failure failure(const std::function<void()>& work) {
    try {
      work();
    } catch (const CallError& error) {
      return error.failure();
    }
    ADD_FAILURE() << "it did not fail";
    return {};
  }

  TemporaryFolder home;
  ManualClock clock{now()};
  std::shared_ptr<FakeTransport> wire = std::make_shared<FakeTransport>();
  std::vector<Milliseconds> pauses;
  Progress progress;
  SessionOptions options{
      .region = "us-west-2", .transport = wire, .pause = [this](Milliseconds span) { pauses.push_back(span); }};

 private:
  Named<std::string> saved_ = all_variables();
  std::optional<Session> session_;
  std::optional<S3> s3_;
};

}  // namespace sortie::aws
