#pragma once

#include <filesystem>
#include <string>

#include "engines/sagemaker/access.hpp"

namespace sortie::deploy {

struct Payload {
  std::string body;
  std::string content_type;
};

/// A request from a file's content. The default content type follows the file's name, or else whether it is JSON.
/// Text loses its byte order mark.
Payload payload_of(std::string content, const std::filesystem::path& file, const std::string& content_type);

/// What to ask for when the user does not say: CSV for CSV, NumPy for NumPy, else JSON.
std::string usual_accept(const Payload& request);

/// JSON as a value and other text as text. Null for anything else.
Value readable_body(const Payload& answer);

/// InvokeEndpoint, sent once. `options` has the call's other parameters by the API's names, such as `Accept`.
Payload invoke(aws::Session& session, const std::string& endpoint, const Payload& request, const Value& options);

struct Target {
  std::string endpoint_name;
  Value place;  ///< `region` and `profile`; null for an endpoint that was not deployed from here
};

/// The endpoint of a run or of a record, as for `records_of`; or else the one of that name.
Target find_target(const std::string& reference, sagemaker::Accesses& accesses);

}  // namespace sortie::deploy
