#include "core/config/yaml_events.hpp"

#include <fmt/format.h>
#include <yaml.h>

#include <new>

#include "core/config/yaml_advice.hpp"

namespace sortie::config {
namespace {

std::string_view view(const yaml_char_t* text) { return text == nullptr ? "" : reinterpret_cast<const char*>(text); }

/// libyaml's parser and its latest event.
class Events {
 public:
  explicit Events(const SourceText& passage) : passage_(passage) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(passage.text.data()),
                                 passage.text.size());
  }
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  const yaml_event_t& next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) fail();
    return event_;
  }

 private:
  [[noreturn]] void fail() const {
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    if (parser_.error == YAML_READER_ERROR) {
      throw input_error(
          {.code = "config.encoding",
           .message = fmt::format("YAML does not allow the invisible character U+{:04X}", parser_.problem_value),
           .hint = R"(delete it, or write it as an escape in double quotes, such as "\e")",
           .position = passage_.position_at(parser_.problem_offset)});
    }
    throw syntax_error(passage_, {.problem = parser_.problem,
                                  .context = parser_.context == nullptr ? "" : parser_.context,
                                  .line = static_cast<int>(parser_.problem_mark.line) + 1,
                                  .column = static_cast<int>(parser_.problem_mark.column) + 1,
                                  .context_line = static_cast<int>(parser_.context_mark.line) + 1,
                                  .context_column = static_cast<int>(parser_.context_mark.column) + 1});
  }

  const SourceText& passage_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

YamlPlace place_of(const yaml_event_t& event, const yaml_char_t* anchor = nullptr, const yaml_char_t* tag = nullptr) {
  return {.start = {event.start_mark.line, event.start_mark.column},
          .end = {event.end_mark.line, event.end_mark.column},
          .anchor = view(anchor),
          .tag = view(tag)};
}

void collect(const yaml_event_t& event, YamlCollector& collector) {
  if (event.type == YAML_SCALAR_EVENT) {
    const auto& scalar = event.data.scalar;
    collector.add_scalar(place_of(event, scalar.anchor, scalar.tag),
                         {reinterpret_cast<const char*>(scalar.value), scalar.length},
                         scalar.style == YAML_PLAIN_SCALAR_STYLE);
  } else if (event.type == YAML_ALIAS_EVENT) {
    collector.add_alias(place_of(event), view(event.data.alias.anchor));
  } else if (event.type == YAML_SEQUENCE_START_EVENT) {
    const auto& list = event.data.sequence_start;
    collector.open(place_of(event, list.anchor, list.tag), YamlNode::Kind::list,
                   list.style == YAML_FLOW_SEQUENCE_STYLE ? YamlStyle::brackets : YamlStyle::block);
  } else if (event.type == YAML_MAPPING_START_EVENT) {
    const auto& map = event.data.mapping_start;
    collector.open(place_of(event, map.anchor, map.tag), YamlNode::Kind::map,
                   map.style == YAML_FLOW_MAPPING_STYLE ? YamlStyle::brackets : YamlStyle::block);
  } else if (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT) {
    collector.close();
  }
}

}  // namespace

YamlNodes scan_yaml(const SourceText& passage) {
  if (passage.text.empty()) return {};
  Events events(passage);
  YamlCollector collector(passage);
  while (true) {
    const yaml_event_t& event = events.next();
    if (event.type == YAML_STREAM_END_EVENT) return std::move(collector).nodes();
    collect(event, collector);
  }
}

}  // namespace sortie::config
