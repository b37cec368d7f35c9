#pragma once

#include <pugixml.hpp>

#include <optional>

#include "aws/s3.hpp"

namespace sortie::aws {

/// The request for an operation, in its service's protocol. It points into `body`.
Request encode(Service service, std::string_view operation, const Value& input, std::string& body);

/// Empty when the body is not what that protocol answers.
std::optional<Value> decode(Service service, std::string_view operation, std::string_view body);

/// What is wrong with a reply, if anything. It leaves `endpoint` and `maybe_carried_out` to the caller.
std::optional<Failure> failure_of(const Request& request, const HttpReply& reply);

/// Empty when the text is not well formed, or is nested more than 64 deep.
pugi::xml_document parse_xml(std::string_view text);

Request s3_request(std::string operation, std::string method, const S3Uri& uri, const Named<std::string>& query = {});

/// If-None-Match: a header of the request that makes an object visible.
void add_condition(Headers& headers, const PutOptions& options);

/// A CallError when the answer is not XML.
pugi::xml_document xml_answer(const Request& request, const HttpReply& reply);

}  // namespace sortie::aws
