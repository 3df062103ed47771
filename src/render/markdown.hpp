// A document as GitHub's Markdown, to paste into an issue.
#pragma once

#include <string>

#include "model/text_mask.hpp"
#include "render/document/document.hpp"

namespace trainpace {

std::string write_markdown(const Document& document, TextMask& mask);

// One line that shows as exactly this text: no markup, link, mention or reference comes of it.
std::string literal_markdown(std::string_view text);

}  // namespace trainpace
