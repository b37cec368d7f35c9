#include <exception>

#include "aws/module/module.hpp"

namespace sortie::aws {
namespace {

class SdkTransport final : public Transport {
 public:
  SdkTransport() { start_signing(); }

  HttpReply send(const HttpRequest& request) override try {
    if (request.credentials.id.empty()) return http_.send(request, request.headers);
    if (const auto headers = sign(request)) return http_.send(request, *headers);
    return {.fault = HttpReply::Fault::network, .fault_text = "the request cannot be signed"};
  } catch (const std::exception& error) {
    return {.fault = HttpReply::Fault::network, .fault_text = error.what(), .sent = true};
  }

  Credentials load_credentials(const CredentialRequest& request) override try {
    return load_sdk_credentials(request, http_);
  } catch (const std::exception&) {
    return {};
  }

 private:
  Http http_;
};

}  // namespace
}  // namespace sortie::aws

/// Never destroyed: at exit other threads may still be sending, and OpenSSL may already be gone.
extern "C" [[gnu::visibility("default")]] sortie::aws::Transport* sortie_aws_transport() {
  static auto* const transport = new sortie::aws::SdkTransport;
  return transport;
}
