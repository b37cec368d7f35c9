#pragma once

#include "aws/s3.hpp"
#include "aws/xml.hpp"

// What s3.cpp and s3_multipart.cpp share.

namespace sortie::aws {

Request s3_request(std::string operation, std::string method, const S3Uri& uri, const Named<std::string>& query = {});

/// Encryption and metadata: the headers of the request that starts an object.
Headers creation_headers(const PutOptions& options);
/// If-None-Match: a header of the request that makes it visible.
void add_condition(Headers& headers, const PutOptions& options);

/// The root of an answer; an Error when it is not XML.
Element xml_answer(const Request& request, const HttpReply& reply);

}  // namespace sortie::aws
