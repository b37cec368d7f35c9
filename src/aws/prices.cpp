#include "aws/prices.hpp"

#include <algorithm>
#include <charconv>

#include "aws/session.hpp"
#include "core/base/cache.hpp"
#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/catalog/regions.hpp"
#include "core/config/json.hpp"

namespace sortie::aws {
namespace {

constexpr std::chrono::days fresh_for{7};

/// The dearest rate of a product, if it is on-demand training: the same instance is also sold for spot, warm pools and
/// more.
double training_rate(const Value& product, const std::string& instance_type) {
  const std::string& usage = product["product"]["attributes"]["usagetype"].text();
  const std::string training = "Train:" + instance_type;
  if (usage != training && !usage.ends_with("-" + training)) return 0;
  if (lower(usage).contains("spot")) return 0;
  double dearest = 0;
  for (const auto& term : product["terms"]["OnDemand"].entries()) {
    for (const auto& dimension : term.value["priceDimensions"].entries()) {
      const std::string& text = dimension.value["pricePerUnit"]["USD"].text();
      double rate = 0;
      std::from_chars(text.data(), text.data() + text.size(), rate);
      dearest = std::max(dearest, rate);
    }
  }
  return dearest;
}

/// 0 when AWS lists none.
double ask_aws(const Prices::Question& question, Progress& progress) {
  const auto match = [](const char* field, const std::string& value) {
    return Value::map({{"Type", "TERM_MATCH"}, {"Field", field}, {"Value", value}});
  };
  Value input = Value::map({{"ServiceCode", "AmazonSageMaker"},
                            {"Filters", Value::list({match("regionCode", question.region),
                                                     match("instanceName", question.instance_type)})}});
  Session session({.region = question.region, .profile = question.profile}, progress);
  const CallOptions in_its_region{.region = std::string(catalog::partition_of(question.region).global_region)};
  double rate = 0;
  do {
    const Value page = session.call(Service::pricing, "GetProducts", input, in_its_region);
    for (const auto& text : page["PriceList"].texts())
      rate = std::max(rate, training_rate(config::parse_json(text).value_or(Value()), question.instance_type));
    input.set("NextToken", page["NextToken"]);
  } while (!input["NextToken"].text().empty());
  return rate;
}

}  // namespace

std::expected<double, std::string> Prices::look_up(const Question& question, bool may_ask) {
  // GovCloud has no Price List endpoint, and China's prices are in yuan.
  if (const auto partition = catalog::partition_of(question.region).name;
      partition == "aws-us-gov" || partition == "aws-cn")
    return std::unexpected("AWS has no price list in USD to ask in " + question.region);
  const fs::path file = cache_folder(Cache::prices) / digest_of(question.region + " " + question.instance_type);
  const Value cached = config::read_json_file(file).value_or(Value());
  const bool is_fresh = now() - time_from_seconds(cached["time"].number()) < fresh_for;
  if (cached["usd"].number() > 0 && (is_fresh || !may_ask)) return cached["usd"].number();
  if (!may_ask) return std::unexpected("it is not in the cache, which `sortie check --online` fills");
  try {
    const double rate = ask_aws(question, progress_);
    if (rate <= 0) return std::unexpected("AWS lists none in " + question.region);
    make_cache_folder(Cache::prices);
    write_file(file, config::to_json(Value::map({{"usd", rate}, {"time", seconds_since_1970(now())}})));
    return rate;
  } catch (const CallError& error) {
    return std::unexpected(error.what());
  }
}

std::expected<double, std::string> Prices::per_hour(const Question& question) {
  const bool may_ask = asking_ == Asking::always || (asking_ == Asking::for_a_cap && question.for_a_cap);
  const auto key = question.region + " " + question.instance_type + (may_ask ? " asked" : "");
  if (const auto found = answered_.find(key); found != answered_.end()) return found->second;
  return answered_[key] = look_up(question, may_ask);
}

}  // namespace sortie::aws
