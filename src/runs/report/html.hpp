#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "job/mask.hpp"

namespace sortie::report {

/// Writes HTML. Every text and attribute value is masked and escaped here, so no caller can forget to.
class Html {
 public:
  /// An attribute with an empty value is left out.
  using Attributes = std::initializer_list<std::pair<const char*, std::string_view>>;

  /// Closes its element when it is destroyed.
  class [[nodiscard]] Element {
   public:
    Element(Html& html, const char* tag) : html_(html), tag_(tag) {}
    Element(const Element&) = delete;
    Element& operator=(const Element&) = delete;
    ~Element() { html_.close(tag_); }

   private:
    Html& html_;
    const char* tag_;
  };

  explicit Html(job::Mask mask) : mask_(std::move(mask)) {}

  Element open(const char* tag, Attributes attributes = {});
  void leaf(const char* tag, Attributes attributes, std::string_view content = {});
  void text(std::string_view content);
  /// Only for Sortie's own markup, styles and scripts.
  void trusted(std::string_view markup) { out_ += markup; }

  std::string take() { return std::move(out_); }

 private:
  void close(const char* tag);

  job::Mask mask_;
  std::string out_;
};

}  // namespace sortie::report
