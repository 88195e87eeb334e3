#include "report/crf_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "report/escape.h"

namespace suitei::crf {
namespace {

using report::escape_markup;

// Japanese fonts are named so that kanji take their Japanese forms in any locale.
constexpr std::string_view report_style = R"(
:root{color-scheme:light dark;--ink:#1c2530;--soft:#5d6975;--line:#dde2e7;--paper:#fff;
--right:37,110,190;--wrong:214,72,48}
@media(prefers-color-scheme:dark){:root{--ink:#e4e8ec;--soft:#9aa6b2;--line:#333c45;--paper:#14181d;
--right:96,160,230;--wrong:235,110,85}}
body{max-width:1040px;margin:2em auto;padding:0 20px;color:var(--ink);background:var(--paper);
font:15px/1.5 "Segoe UI",Helvetica,Arial,"Hiragino Sans","Yu Gothic","Noto Sans CJK JP",sans-serif}
h1{font-size:1.6em;overflow-wrap:anywhere}h2{font-size:1.15em;margin:2em 0 .2em}
p,small,dt{color:var(--soft)}p{margin:0 0 .8em}
dl{display:flex;flex-wrap:wrap;gap:12px}dd{margin:0;font-size:1.6em;font-weight:600}
dl div{flex:1 0 140px;padding:10px 14px;border:1px solid var(--line);border-radius:8px}
section{overflow-x:auto}.pair{display:flex;flex-wrap:wrap;gap:0 40px}.pair section{flex:1 1 380px}
table{border-collapse:collapse;font-variant-numeric:tabular-nums}
th,td{padding:3px 12px;text-align:right;border-bottom:1px solid var(--line)}
thead th{color:var(--soft)}th{font-weight:500}th:first-child,.left{text-align:left}
.bar{width:160px}.bar div{height:8px;border-radius:4px;background:rgb(var(--right))}
.matrix{font-size:12px}.matrix th{border:0;padding:2px 6px;white-space:nowrap;color:inherit}
.matrix td{padding:2px 3px;min-width:26px;text-align:center;border:1px solid var(--line)}
.matrix thead th{vertical-align:bottom;text-align:center}.matrix thead span{writing-mode:vertical-rl}
mark{padding:1px 4px;border-radius:3px;color:inherit;background:rgba(var(--wrong),.25)}
.mistakes td:not(:last-child){white-space:nowrap}
.gold,.found{padding:1px 0}.gold{background:rgba(var(--right),.25)}
.found{border-bottom:3px solid rgb(var(--wrong))}.cases td{vertical-align:top}.cases{width:100%}
.cases th{color:var(--soft);white-space:nowrap;vertical-align:top}.cases td:last-child{width:55%}
.tag{display:inline-block;margin-right:.6em}.tag b{font-weight:600}
summary{cursor:pointer;margin:.8em 0 .3em;font-weight:600}
svg{width:100%;max-width:520px}svg text{font-size:12px;fill:var(--soft)}.grid{stroke:var(--line)}
.ideal{stroke:var(--soft);stroke-dasharray:5 4}.point{fill:rgb(var(--right))}
.curve{fill:none;stroke:rgb(var(--right));stroke-width:2}
)";

}  // namespace

std::string percent_text(double share) { return fmt::format("{:.2f}%", 100 * share); }

std::string report_section(std::string_view heading, std::string_view note, std::string_view body) {
  return fmt::format("<section><h2>{}</h2><p>{}</p>\n{}</section>\n", heading, note, body);
}

std::string report_page(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1>
{2}</body></html>
)",
                     escape_markup(title), report_style, body);
}

std::string marked_text(std::string text, Extent gold, Extent found) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  std::array cuts{gold.begin, gold.end, found.begin, found.end, text.size()};
  std::ranges::sort(cuts);
  std::string html;
  for (std::size_t begin = 0; const std::size_t end : cuts) {
    const auto is_in = [&](Extent part) { return part.begin <= begin && begin < part.end; };
    const std::string part = escape_markup(Extent{begin, end}.of(text));
    html += part.empty() || !(is_in(gold) || is_in(found))
                ? part
                : fmt::format(R"(<span class="{} {}">{}</span>)", is_in(gold) ? "gold" : "",
                              is_in(found) ? "found" : "", part);
    begin = end;
  }
  return html;
}

std::string place_text(std::string_view file, std::uint64_t line, std::size_t sequence) {
  if (line == 0) return fmt::format("sequence {}", sequence + 1);
  return fmt::format("{}:{}", escape_markup(file.substr(file.rfind('/') + 1)), line);
}

}  // namespace suitei::crf
