#pragma once

#include <string>

#include "core/base/error.hpp"

namespace sortie::aws {

/// Why a call failed, after any retries.
struct Failure {
  enum class Kind {
    refused,              ///< the service rejected the request: see `name`
    denied,               ///< the credentials lack the permission
    no_credentials,       ///< no source gave any; nothing was sent
    expired_credentials,  ///< and their source has no fresh ones
    bad_credentials,      ///< AWS does not know them, or the signature is wrong
    throttled,
    unavailable,  ///< the service's own fault: HTTP 5xx, or an answer that cannot be read
    no_answer,    ///< the network, TLS or a deadline
  };
  Kind kind = Kind::refused;
  std::string operation;
  std::string endpoint;
  int status = 0;       ///< HTTP; 0 without an answer
  std::string name;     ///< the service's, such as `ResourceInUse`. An answer to HEAD has none
  std::string message;  ///< from the service or the network library
  /// Some attempt got no clear answer, so the request may have taken effect, whatever later attempts returned.
  bool maybe_carried_out = false;
  std::string bucket_region;  ///< where S3 says that the bucket is

  [[nodiscard]] bool is_about_credentials() const {
    return kind == Kind::no_credentials || kind == Kind::expired_credentials || kind == Kind::bad_credentials;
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
