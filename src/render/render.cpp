#include "render/render.hpp"

#include "render/document/document.hpp"
#include "render/markdown.hpp"
#include "render/page/page.hpp"

namespace trainpace {
namespace {

class NoMask final : public TextMask {
 public:
  void learn(std::string_view /*text*/) override {}
  void learn_host(std::string_view /*name*/) override {}
  std::string hide(std::string_view text) override { return std::string(text); }
};

std::string written(const Document& document, const Format& format) {
  const auto write = format.medium == Medium::html ? write_page : write_markdown;
  NoMask none;
  if (!format.mask) return write(document, none);
  // A name may stand alone before the text that gives it away, so the first writing is only for learning.
  for (const std::string& text : document.context) format.mask->hide(text);
  write(document, *format.mask);
  return write(document, *format.mask);
}

std::string in_format(const auto& answer, const Format& format) {
  if (format.medium == Medium::text) return render_text(answer, format.style);
  return format.medium == Medium::json ? render_json(answer) : written(document_of(answer), format);
}

}  // namespace

std::string render(const Report& report, const Format& format) { return in_format(report, format); }
std::string render(const Estimate& estimate, const Format& format) { return in_format(estimate, format); }
std::string render(const Comparison& comparison, const Format& format) {
  return in_format(comparison, format);
}
std::string render(const std::vector<PastRun>& runs, const Format& format) { return in_format(runs, format); }
std::string render(const std::vector<RuleHelp>& rules, const Format& format) {
  return in_format(rules, format);
}

}  // namespace trainpace
