#pragma once

#include <string>
#include <utility>
#include <vector>

#include <absl/strings/string_view.h>

namespace rooflined::ctl {

// Markup. Any string that is put into it is escaped, so nobody's text can become a tag.
class Html {
 public:
  using Attributes = std::vector<std::pair<const char*, std::string>>;

  // `content` is any mix of Html and text.
  template <class... Content>
  static Html Tag(const char* name, const Attributes& attributes, const Content&... content) {
    Html inner;
    (void)(inner << ... << content);
    return Enclose(name, attributes, inner);
  }

  Html& operator<<(const Html& more);
  Html& operator<<(absl::string_view text);

  // A whole page, which may load and run nothing.
  std::string AsPage(absl::string_view title) const;

 private:
  static Html Enclose(const char* name, const Attributes& attributes, const Html& inner);

  std::string markup_;
};

// A tag with at most a class.
template <class... Content>
Html Tag(const char* name, const std::string& css_class, const Content&... content) {
  return Html::Tag(name,
                   css_class.empty() ? Html::Attributes{} : Html::Attributes{{"class", css_class}},
                   content...);
}

// It scrolls sideways where it does not fit. `rows` are <tr>.
Html Table(const std::string& css_class, const std::vector<std::string>& headings,
           const Html& rows);

Html Section(const char* heading, const Html& content);
Html SimulatedBanner();

}  // namespace rooflined::ctl
