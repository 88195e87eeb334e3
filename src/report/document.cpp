#include "report/document.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace suitei::report {
namespace {

// Japanese fonts are named so that kanji take their Japanese forms in any locale.
constexpr std::string_view style_sheet = R"(
:root{color-scheme:light dark;--ink:#1c2530;--soft:#5d6975;--line:#dde2e7;--paper:#fff;
--right:37,110,190;--wrong:214,72,48}
@media(prefers-color-scheme:dark){:root{--ink:#e4e8ec;--soft:#9aa6b2;--line:#333c45;--paper:#14181d;
--right:96,160,230;--wrong:235,110,85}}
body{max-width:1040px;margin:2em auto;padding:0 20px;color:var(--ink);background:var(--paper);
font:15px/1.5 "Segoe UI",Helvetica,Arial,"Hiragino Sans","Yu Gothic","Noto Sans CJK JP",sans-serif}
h1{font-size:1.6em;overflow-wrap:anywhere}h2{font-size:1.15em;margin:2em 0 .2em}
p,small,dt{color:var(--soft)}p{margin:.4em 0 .8em}
dl{display:flex;flex-wrap:wrap;gap:12px}dt{font-size:.85em}dd{margin:0;font-size:1.6em;font-weight:600}
dl div{flex:1 0 auto;padding:10px 14px;border:1px solid var(--line);border-radius:8px}
section,details{overflow-x:auto}section>svg{max-width:100%;height:auto}
summary{cursor:pointer;margin:.8em 0 .3em;font-weight:600}
table{border-collapse:collapse;font-variant-numeric:tabular-nums}
th,td{padding:3px 12px;border-bottom:1px solid var(--line)}th{color:var(--soft);font-weight:500}
.bar{width:160px}.bar div{height:8px;border-radius:4px;background:rgb(var(--right))}
.matrix{font-size:12px}.matrix td{padding:0;border:1px solid var(--line);white-space:nowrap}
.matrix td:first-child,.matrix th{border:0;padding:2px 6px;color:inherit;vertical-align:bottom}
.matrix div{padding:2px 3px;min-width:26px;text-align:center}.matrix span{writing-mode:vertical-rl}
.cases td{vertical-align:top}.cases td:not(:last-child){white-space:nowrap}
mark{padding:1px 4px;border-radius:3px;color:inherit;background:rgba(var(--wrong),.25)}
.gold{background:rgba(var(--right),.25)}.found{border-bottom:3px solid rgb(var(--wrong))}
)";

std::string html_paragraph(const std::vector<std::string>& lines) {
  std::string html;
  for (const std::string& line : lines)
    html += (html.empty() ? "<p>" : "<br>") + escape_markup(line);
  return html.empty() ? html : html + "</p>\n";
}

std::string html_table(const Section& section) {
  if (section.cells.empty()) return "";
  std::string html = fmt::format("<table class=\"{}\">\n", section.style);
  for (const std::vector<Cell>& row : section.cells) {
    html += "<tr>";
    for (std::size_t c = 0; c < row.size(); ++c) {
      html += fmt::format(R"(<{0} style="text-align:{1}">{2}</{0}>)",
                          &row == section.cells.data() ? "th" : "td",
                          c < section.left_columns ? "left" : "right",
                          row[c].markup.empty() ? escape_markup(row[c].text) : row[c].markup);
    }
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

}  // namespace

Cell marked_up(std::string text, std::string markup) {
  Cell cell(std::move(text));
  cell.markup = std::move(markup);
  return cell;
}

std::string format_table(Rows rows, std::size_t left_columns) {
  std::vector<std::size_t> widths;
  for (std::vector<Cell>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t c = 0; c < row.size(); ++c) {
      row[c].text = printable(row[c].text, 100);
      widths[c] = std::max(widths[c], display_width(row[c].text));
    }
  }
  std::string text;
  for (const std::vector<Cell>& row : rows) {
    std::string line;
    for (std::size_t c = 0; c < row.size(); ++c) {
      const std::string padding(widths[c] - display_width(row[c].text), ' ');
      line += (c < left_columns ? row[c].text + padding : padding + row[c].text) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string as_text(const std::vector<Section>& sections) {
  std::string text;
  const auto add_block = [&](const std::string& block) {
    if (!block.empty()) text += (text.empty() ? "" : "\n") + block;
  };
  const auto add_lines = [&](const std::vector<std::string>& lines) {
    std::string block;
    for (const std::string& line : lines) block += printable(line, 1000) + '\n';
    add_block(block);
  };
  for (const Section& section : sections) {
    add_lines(section.above);
    add_block(format_table(section.cells, section.left_columns));
    add_lines(section.below);
  }
  return text;
}

std::string as_html(const std::vector<Section>& sections, const std::vector<Warning>& warnings) {
  std::string html = "<div>\n";
  for (const Section& section : sections) {
    const std::string heading = escape_markup(section.heading);
    const std::string body = html_paragraph(section.above) + section.figure + html_table(section) +
                             html_paragraph(section.below);
    html += section.folded
                ? fmt::format("<details><summary>{}</summary>\n{}</details>\n", heading, body)
                : fmt::format("<section>{}\n{}</section>\n",
                              heading.empty() ? "" : "<h2>" + heading + "</h2>", body);
  }
  for (const Warning& warning : warnings) html += html_paragraph({"Warning: " + warning.message});
  return html + "</div>\n";
}

std::string as_page(std::string_view title, std::string_view markup) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1>
{2}</body></html>
)",
                     escape_markup(title), style_sheet, markup);
}

std::string escape_markup(std::string_view text) {
  constexpr std::string_view special = "&<>\"'";
  std::string result;
  for (const char c : printable(text, text.size())) {
    if (special.find(c) == std::string_view::npos) {
      result += c;
    } else {
      result += "&#" + std::to_string(static_cast<int>(c)) + ';';
    }
  }
  return result;
}

}  // namespace suitei::report
