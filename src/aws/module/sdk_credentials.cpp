#include <aws/core/Aws.h>
#include <aws/core/auth/GeneralHTTPCredentialsProvider.h>
#include <aws/core/auth/LoginCredentialsProvider.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/client/ClientConfiguration.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/core/http/HttpClient.h>
#include <aws/core/http/standard/StandardHttpRequest.h>
#include <aws/core/http/standard/StandardHttpResponse.h>
#include <aws/core/platform/Environment.h>

#include <iterator>

#include "aws/module/module.hpp"

namespace sortie::aws {
namespace {

using Source = CredentialRequest::Source;

/// The SDK's providers make their own HTTP clients, which ignore CA bundles, proxies and endpoints, and ask the
/// metadata service for a region. They get this one instead. One look-up runs at a time.
class ProviderClient final : public Aws::Http::HttpClient {
 public:
  explicit ProviderClient(Http& http) : http_(http) {}
  void serve(CredentialRequest request) { wanted_ = std::move(request); }

  std::shared_ptr<Aws::Http::HttpResponse> MakeRequest(const std::shared_ptr<Aws::Http::HttpRequest>& request,
                                                       Aws::Utils::RateLimits::RateLimiterInterface*,
                                                       Aws::Utils::RateLimits::RateLimiterInterface*) const override {
    const auto reply = exchange(*request);
    auto response = std::make_shared<Aws::Http::Standard::StandardHttpResponse>(request);
    if (reply.fault != HttpReply::Fault::none) {
      response->SetClientErrorType(Aws::Client::CoreErrors::NETWORK_CONNECTION);
      response->SetClientErrorMessage(reply.fault_text);
      return response;
    }
    response->SetResponseCode(static_cast<Aws::Http::HttpResponseCode>(reply.status));
    for (const auto& [name, value] : reply.headers) response->AddHeader(name, value);
    response->GetResponseBody() << reply.body;
    return response;
  }

 private:
  [[nodiscard]] HttpReply exchange(const Aws::Http::HttpRequest& request) const {
    const auto url = request.GetURIString();
    const auto path_start = std::min(url.size(), url.find('/', url.find("//") + 2));
    std::string body;
    if (const auto& stream = request.GetContentBody()) {
      stream->clear();
      stream->seekg(0);
      body.assign(std::istreambuf_iterator<char>(*stream), {});
    }
    HttpRequest outgoing{
        .method = Aws::Http::HttpMethodMapper::GetNameForHttpMethod(request.GetMethod()),
        .origin = url.substr(0, path_start),
        .target = url.substr(path_start),
        .body = body,
        .ca_bundle = wanted_.ca_bundle,
        .silence = Seconds(wanted_.source == Source::instance ? 1 : 10),
    };
    for (const auto& [name, value] : request.GetHeaders()) {
      if (name != "host") outgoing.headers.emplace_back(name, value);
    }
    if (wanted_.source == Source::instance || wanted_.source == Source::container)
      return http_.send(outgoing, outgoing.headers, Route::direct);

    const bool is_oidc = url.starts_with("https://oidc.");
    if (!is_oidc && !url.starts_with("https://portal.sso.")) return {.status = 404};
    if (const auto& custom = is_oidc ? wanted_.sso_oidc_origin : wanted_.sso_origin; !custom.empty())
      outgoing.origin = custom;
    return http_.send(outgoing, outgoing.headers);
  }

  Http& http_;
  CredentialRequest wanted_;
};

class ProviderClientFactory final : public Aws::Http::HttpClientFactory {
 public:
  explicit ProviderClientFactory(std::shared_ptr<ProviderClient> client) : client_(std::move(client)) {}

  [[nodiscard]] std::shared_ptr<Aws::Http::HttpClient> CreateHttpClient(
      const Aws::Client::ClientConfiguration&) const override {
    return client_;
  }
  [[nodiscard]] std::shared_ptr<Aws::Http::HttpRequest> CreateHttpRequest(
      const Aws::String& uri, Aws::Http::HttpMethod method, const Aws::IOStreamFactory& streams) const override {
    return CreateHttpRequest(Aws::Http::URI(uri), method, streams);
  }
  [[nodiscard]] std::shared_ptr<Aws::Http::HttpRequest> CreateHttpRequest(
      const Aws::Http::URI& uri, Aws::Http::HttpMethod method, const Aws::IOStreamFactory& streams) const override {
    auto request = std::make_shared<Aws::Http::Standard::StandardHttpRequest>(uri, method);
    request->SetResponseStreamFactory(streams);
    return request;
  }

 private:
  std::shared_ptr<ProviderClient> client_;
};

std::shared_ptr<ProviderClient> start_sdk(Http& http) {
  auto client = std::make_shared<ProviderClient>(http);
  Aws::SDKOptions options;
  options.httpOptions.httpClientFactory_create_fn = [client] {
    return std::make_shared<ProviderClientFactory>(client);
  };
  Aws::InitAPI(options);
  return client;
}

Aws::Auth::AWSCredentials ask_provider(const CredentialRequest& request) {
  using Aws::Auth::GeneralHTTPCredentialsProvider;
  using Aws::Environment::GetEnv;
  const auto configuration = [&] {
    auto made = std::make_shared<Aws::Client::ClientConfiguration>(request.profile.c_str(), /*shouldDisableIMDS=*/true);
    made->region = made->credentialProviderConfig.region = request.region;
    made->allowSystemProxy = true;
    return made;
  };
  switch (request.source) {
    case Source::sso:
      return Aws::Auth::SSOCredentialsProvider(request.profile, configuration()).GetAWSCredentials();
    case Source::login:
      return Aws::Auth::LoginCredentialsProvider(configuration()->ResolveCredentialProviderConfig())
          .GetAWSCredentials();
    case Source::container: {
      GeneralHTTPCredentialsProvider provider(
          GetEnv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), GetEnv("AWS_CONTAINER_CREDENTIALS_FULL_URI"),
          GetEnv("AWS_CONTAINER_AUTHORIZATION_TOKEN"), GetEnv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"));
      return provider.IsValid() ? provider.GetAWSCredentials() : Aws::Auth::AWSCredentials();
    }
    case Source::instance:
      return Aws::Auth::InstanceProfileCredentialsProvider().GetAWSCredentials();
  }
  return {};
}

}  // namespace

Credentials load_sdk_credentials(const CredentialRequest& request, Http& http) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  static const auto client = start_sdk(http);
  client->serve(request);
  Aws::Config::ReloadCachedConfigFile();
  const auto found = ask_provider(request);
  return {.id = found.GetAWSAccessKeyId(),
          .secret = found.GetAWSSecretKey(),
          .token = found.GetSessionToken(),
          .expires = Time(Milliseconds(found.GetExpiration().Millis()))};
}

}  // namespace sortie::aws
