#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "aws/call_error.hpp"
#include "aws/credentials.hpp"
#include "aws/services.hpp"
#include "aws/settings.hpp"
#include "aws/transport.hpp"
#include "core/base/progress.hpp"
#include "core/config/value.hpp"

namespace sortie::aws {

struct SessionOptions {
  std::string region;   ///< the job's; empty to find it as `find_region` does
  std::string profile;  ///< the job's. A profile named here wins over credentials in the environment
  /// For tests: in place of the AWS module, and of sleeping between attempts.
  std::shared_ptr<Transport> transport;
  std::function<void(Milliseconds)> pause;
};

struct CallOptions {
  /// For a call that must not happen twice, such as CreateTrainingJob. It is sent again only when the last attempt
  /// surely had no effect (throttled, expired token, no connection). Else `Failure::maybe_carried_out` is set.
  bool at_most_once = false;
  /// An attempt ends when no byte moves for this long. Default: SORTIE_AWS_TIMEOUT, else 20 s.
  std::optional<Seconds> timeout;
  /// In place of the usual number, for a call that is only nice to have.
  std::optional<int> attempts;
  /// In place of the session's: for an image in another region, or prices.
  std::string region;
  /// For cleaning up after Ctrl-C.
  bool despite_interrupt = false;
  /// In place of the session's credentials, for the calls to STS that obtain those.
  std::optional<Credentials> signer;
};

/// A call that `Session::call` cannot encode: S3's, InvokeEndpoint.
struct Request {
  Service service = Service::s3;
  std::string operation;  ///< for messages
  std::string method = "POST";
  std::string target = "/";  ///< path and query, already escaped (`url_escape`)
  Headers headers;
  std::string_view body;
  std::string bucket;  ///< goes into the host name or in front of the path, as the endpoint needs
  /// Takes the body of a good answer as it comes. Once it has taken any, the request is not sent again.
  std::function<void(const Headers&, std::string_view)> on_body;
};

struct Identity {
  std::string account;
  std::string arn;
};

/// One user's access to AWS in one region. Any thread may call it. It loads the AWS module at its first call.
/// A failed call is a CallError; Ctrl-C is the usual Error. Retries are reported to `progress`, which must outlive it.
class Session {
 public:
  /// An input Error when there is no region (`aws.no-region`), or the named profile is missing (`aws.no-profile`).
  Session(const SessionOptions& options, Progress& progress);

  [[nodiscard]] const std::string& region() const { return region_; }
  [[nodiscard]] Progress& progress() const { return progress_; }
  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] const std::string& ca_bundle() const { return ca_bundle_; }
  [[nodiscard]] Transport& transport() const { return transport_ ? *transport_ : module_transport(); }

  /// `input` and the answer are as the API reference shows them, for Batch too. STS and IAM answer in XML: that
  /// gives the content of `<OperationResult>`, with every leaf as text and `<member>`s as lists.
  Value call(Service service, std::string_view operation, const Value& input = Value::map(),
             const CallOptions& options = {});
  /// Signs, sends and retries. The reply is a 2xx.
  HttpReply send(const Request& request, const CallOptions& options = {});

  /// GetCallerIdentity, asked once.
  Identity identity();
  /// The credentials in use, renewed when they are about to expire: for a tool or a container that needs its own.
  Credentials credentials() { return credentials_.current(); }

 private:
  class Attempts;

  /// The request for its endpoint, still without credentials.
  [[nodiscard]] HttpRequest address(const Request& request, const CallOptions& options) const;

  Profile profile_;
  std::string region_;
  std::string ca_bundle_;
  Seconds timeout_;
  std::optional<int> max_attempts_;
  std::shared_ptr<Transport> transport_;
  std::function<void(Milliseconds)> pause_;
  Progress& progress_;
  CredentialCache credentials_;
  std::mutex identity_mutex_;
  std::optional<Identity> identity_;
};

}  // namespace sortie::aws
