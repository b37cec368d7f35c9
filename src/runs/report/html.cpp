#include "runs/report/html.hpp"

#include "core/base/encoding.hpp"

namespace sortie::report {

Html::Element Html::open(const char* tag, Attributes attributes) {
  out_.append("<").append(tag);
  for (const auto& [name, value] : attributes) {
    if (value.empty()) continue;
    out_.append(" ").append(name).append("=\"");
    text(value);
    out_ += '"';
  }
  out_ += '>';
  return {*this, tag};
}

void Html::close(const char* tag) { out_.append("</").append(tag).append(">"); }

void Html::leaf(const char* tag, Attributes attributes, std::string_view content) {
  const auto element = open(tag, attributes);
  text(content);
}

void Html::text(std::string_view content) {
  const std::string shown = mask_.applied_to(content);
  for (std::string_view rest = shown; !rest.empty();) {
    const char32_t character = take_character(rest).value_or(replacement_character);
    switch (character) {
      case '&':
        out_ += "&amp;";
        break;
      case '<':
        out_ += "&lt;";
        break;
      case '>':
        out_ += "&gt;";
        break;
      case '"':
        out_ += "&quot;";
        break;
      default:
        const bool is_control =
            (character < ' ' && character != '\n' && character != '\t') || (character >= 0x7F && character <= 0x9F);
        append_character(out_, is_control ? replacement_character : character);
    }
  }
}

}  // namespace sortie::report
