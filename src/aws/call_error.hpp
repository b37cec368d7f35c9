#pragma once

#include <string>

#include "core/base/error.hpp"

namespace sortie::aws {

/// Why a call failed, after any retries.
struct Failure {
  enum class Kind {
    refused,       ///< the service understood and said no: see `name`
    denied,        ///< these keys may not do that
    no_keys,       ///< no source gave any; nothing was sent
    expired_keys,  ///< and their source has no fresh ones
    bad_keys,      ///< AWS does not know them, or the signature is wrong
    throttled,
    unavailable,  ///< the service's own fault: HTTP 5xx, or an answer that cannot be read
    no_answer,    ///< the network, TLS or a deadline
  };
  Kind kind = Kind::refused;
  std::string operation;
  std::string endpoint;
  int status = 0;       ///< HTTP; 0 without an answer
  std::string name;     ///< the service's, such as `ResourceInUse`. An answer to HEAD has none
  std::string message;  ///< the service's own words, or the network's
  /// Some attempt got no clear answer, so the request may have taken effect, whatever a later attempt was told.
  bool maybe_carried_out = false;
  std::string bucket_region;  ///< where S3 says that the bucket is

  [[nodiscard]] bool is_about_credentials() const {
    return kind == Kind::no_keys || kind == Kind::expired_keys || kind == Kind::bad_keys;
  }
};

/// An outside Error whose message names the operation and the endpoint. Its code follows the kind: `aws.refused`,
/// `aws.denied`, `aws.no-keys`, `aws.expired-keys`, `aws.bad-keys`, `aws.throttled`, `aws.unavailable`,
/// `aws.no-answer`.
class CallError : public Error {
 public:
  /// An empty hint means the usual one for the kind.
  explicit CallError(Failure failure, std::string hint = {});

  [[nodiscard]] const Failure& failure() const { return failure_; }
  [[nodiscard]] bool is(std::string_view name) const { return failure_.name == name; }
  [[nodiscard]] bool denied() const { return failure_.kind == Failure::Kind::denied; }

 private:
  Failure failure_;
};

}  // namespace sortie::aws
